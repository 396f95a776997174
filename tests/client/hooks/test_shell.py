"""A shell rule is tried against each command that a line runs, and against nothing else."""

import random
import shutil
import subprocess
import sys

import pytest

from signoff.client.hooks.rules import asking_rules

RUNS = [
    "git push",
    "cd app && git push",
    "cd app; git push origin main",
    "false || git push",
    "echo y | git push",
    "echo y |& git push",
    "true | true | true\ngit push > out",
    "true & git push",
    "git push &",
    "true&&git push",
    "true &&\n  git push",
    "echo y |\n  git push",
    "true\n\n\tgit push\n",
    "git \\\n  push",
    "git pu\\\nsh",
    "true\n\\git push",
    "echo a \\\r\ngit push",
    "(cd app && git push)",
    "( (git push) )",
    "((cd app && git push); true)",
    "{ true; git push; }",
    "! git push",
    "echo $(git push)",
    'echo "said: $(git push 2>&1)"',
    'echo "it\'s $(echo ")"; git push)"',
    "out=$(git push)",
    "echo `git push`",
    'echo "`git push`"',
    "echo `echo \\`git push\\``",
    "echo ${unset:-$(git push)}",
    'echo "${unset:-`git push`}"',
    "echo $((1 + $(git push; echo 1)))",
    "echo $((1 << 2))\ngit push",
    "((n = 1 << 2))\ngit push",
    "cat <<EOF\nit's\n  $(git push)\nEOF",
    "cat <<EOF\n`git push`\nEOF",
    "cat <<'EOF'\nit's\nEOF\ngit push",
    "cat <<-EOF\n\ttext\n\tEOF\ngit push",
    "cat <<EOF; git push\ntext\nEOF",
    "cat <<A <<B\na\nA\nb\nB\ngit push",
    "cat <<< $(git push)",
    "cat <<< word\ngit push",
    "echo \"$(cat <<'EOF'\nDon't (ever\nEOF\n)\" && git push",
    "cat <(git push)",
    "cat < <(git push)",
    "if git push; then true; fi",
    "if false; then true; elif false; then true; else git push; fi",
    "for remote in a b; do git push $remote; done",
    "for remote in a b\ndo\n  git push $remote\ndone",
    "for ((n = 0; n < 1; n++)); do git push; done",
    "for line in $(git push); do true; done",
    "while ! git push; do true; done",
    "until git push; do true; done",
    "case a in b) true;; a|c) git push;; esac",
    "case a in\n  (a)\n    git push\nesac",
    "echo $(case a in a) git push;; esac)",
    "case a in a) true;; esac; git push",
    "[[ a < b && ( c == c ) ]] && git push",
    "[[ -z $(git push) ]]",
    "[ -d app ] && git push",
    "ship() { git push; }; ship",
    "function ship { git push; }; ship",
    "function ship() (git push); ship",
    "# Don't forget\ngit push",
    "git push # it's done",
    "echo a#b; git push",
    "echo $#; echo ${#HOME}; git push",
    "echo \\'; git push",
    "echo 'a\\'; git push",
    "echo $'it\\'s'; git push",
    "> out git push",
    "git 2>/dev/null push",
    "git push>out 2>&1",
    "git push &> out",
    "FOO=1 BAR='a b' git push",
    "env -u HOME FOO=1 git push",
    "env -S 'git push'",
    "time git push",
    "time -p git push",
    "time (git push)",
    "time { git push; }",
    "nohup git push",
    "nice -n 5 git push",
    "timeout -s KILL 30 git push",
    "timeout --kill-after=5 30 nohup env A=1 git push",
    "echo origin | xargs git push",
    "echo origin | xargs -n1 -I {} git push {}",
    "echo origin | xargs -I{} sh -c 'git push {}'",
    "command git push",
    "exec git push",
    "find . -name app -exec true \\; -exec git -C {} push \\;",
    "find . -name app -exec git push {} +",
    "bash -c 'cd app && git push'",
    'bash -euo pipefail -c "git push"',
    "sh -c \"sh -c 'git push'\"",
    "bash <<'EOF'\ngit push\nEOF",
    "bash <<< 'git push'",
    "echo 'git push' | sh",
    "cat <<EOF | bash -s\ngit push\nEOF",
    "source <(echo git push)",
    "eval 'git push'",
    "eval git push",
    "trap 'git push' EXIT",
    'ship="git push"; $ship',
    'ship="git push"; eval "$ship"',
    'GIT=git; "$GIT" push',
    "$(command -v git) push",
    "{git,push}",
    "./bin/git push",
    "\"git\"   'push'",
    "g\\it\tpu''sh",
    "$'\\x67it' push",
    "git -C app push",
    "git $OPTIONS push",
    'g() { git "$@" push; }; g',
    "git --no-pager -c user.name='A B' --git-dir=.git -C app push",
    "git push origin '🚀\u200b'",
    'git push\necho "unclosed',
]
# These need a program that the test doesn't run, or aren't valid as they stand.
WOULD_RUN = [
    "cd app\r\ngit push\r\n",
    "git \\\r\n  push",
    "cat <<EOF\r\nit's\r\nEOF\r\ngit push\r\n",
    "sudo git push",
    "sudo -Eu deploy -- git push",
    "sudo -udeploy FOO=1 /usr/bin/git push",
    "su deploy -c 'git push'",
    "/bin/bash -lc 'git push'",
    "ssh -p 22 build 'cd app && git push'",
    "watch -n 5 git push",
    "flock /tmp/lock git push",
    "flock /tmp/lock -c 'git push'",
    "uv run --with x git push",
    "conda run -n dev git push",
    "git -C app submodule foreach --recursive 'git add . && git push'",
    "ssh-agent bash -c 'ssh-add key; git push'",
    "docker exec -it -w /app web git push",
    "docker compose -f dev.yml exec -T web sh -c 'git push'",
    'docker run --rm -v "$PWD":/app -e CI=1 builder git push',
    "kubectl -n ci exec runner -c main -- git push",
    "aws-vault exec prod -- git push",
    "op run --env-file=.env -- git push",
    "npx dotenv -e .env -- git push",
    "mise exec node@22 -- git push",
    "nix develop .#ci -c git push",
    "nix-shell -p git --run 'git push'",
    'powershell.exe -NoProfile -Command "cd app; git push"',
    "cmd /C git push",
    '"C:\\Program Files\\Git\\bin\\git.exe" push',
    "echo 'unclosed; git push",
    "echo ) git push",
    "cat <<EOF\ngit push",
    "$(" * 100 + "git push" + ")" * 100,
    "sudo " * 100 + "git push",
]
ONLY_MENTIONS = [
    "",
    "git status",
    "git pull && git log",
    "git stash push",
    "git --no-pager stash push",
    "git -C app stash push",
    "git log --grep push",
    "echo git push",
    "grep -r 'git push' .",
    'git commit -m "then git push"',
    "git commit -m 'a; git push'",
    'git commit -m "a\ngit push"',
    'git commit -m "say \\"; git push \\`git push\\` \\$(git push)"',
    "git commit -m \"$(cat <<'EOF'\nDon't run `git push` (yet\n\ngit push isn't \"safe\nEOF\n)\"",
    "git commit -m \"$(cat <<'EOF'\nIt's\ngit push\nEOF)\"",
    "echo '$(git push)' '`git push`'",
    "echo a\\; git push",
    "# git push",
    "true # ; git push",
    "cat <<EOF\ngit push\n\\$(git push)\nEOF",
    "cat > notes.md <<'EOF'\n$(git push)\n EOF\ngit push\nEOF",
    "cat <<\\EOF\n`git push`\nEOF",
    "cat <<'EOF'\r\ngit push\r\nEOF\r\n",
    "cat <<< 'git push'",
    "for word in git push; do echo $word; done",
    "case 'git push' in 'git push') true;; esac",
    "[[ $a == 'git push' ]]",
    "[ -d app ] && echo git push",
    "note='git push'",
    "command -v git push",
    "bash -c 'echo git push'",
    "echo git push | xargs echo",
    "find . -name 'git push'",
    '"$HOME/bin/tool" git push',
    "echo 'unclosed",
    "$PAGER notes.md",
    "git $OPTIONS stash push",
    "git submodule foreach git stash push",
    "docker exec web echo git push",
    "kubectl exec runner -- grep 'git push' log",
]


def rule(glob, asks=True):
    return {"tool": ["shell"], "matches": {"command": [glob]}, "asks": asks}


def asked(command, *rules):
    call = {"tool": "shell", "client_tool": "Bash", "arguments": {"command": command}}
    return asking_rules(rules or [rule("git push*")], call)


@pytest.mark.parametrize("line", RUNS + WOULD_RUN, ids=lambda line: line[:60])
def test_a_command_matches_wherever_the_line_runs_it(line):
    assert asked(line) == [0]


@pytest.mark.parametrize("line", ONLY_MENTIONS)
def test_text_that_only_mentions_a_command_does_not_match(line):
    assert asked(line) == []


@pytest.fixture
def pushes(tmp_path):
    """Whether bash runs `git push` for a line, with a git that only notes what it was asked."""
    if not (bash := shutil.which("bash")):
        pytest.skip("bash is not installed")
    for folder in ("bin", "app"):
        (tmp_path / folder).mkdir()
    git, log = tmp_path / "bin/git", tmp_path / "log"
    git.write_text(
        "#!/bin/sh\nwhile :; do case $1 in -[cC]) shift 2;; -*) shift;; *) break;; esac; done\n"
        f'echo "$1" >> "{log}"\n'
    )
    git.chmod(0o755)

    def run(line):
        log.write_text("")
        environment = {"PATH": f"{git.parent}:/usr/bin:/bin", "HOME": str(tmp_path)}
        options = {"cwd": tmp_path, "env": environment, "input": b"", "capture_output": True}
        subprocess.run([bash, "--norc", "-c", line], timeout=30, check=False, **options)
        return "push" in log.read_text().split()

    return run


@pytest.mark.skipif(sys.platform != "linux", reason="Some lines need GNU's programs")
def test_bash_agrees_about_which_of_those_lines_push(pushes):
    assert [line for line in RUNS if not pushes(line)] == []
    assert [line for line in ONLY_MENTIONS if pushes(line)] == []


def test_lines_put_together_at_random_match_just_when_bash_pushes(pushes):
    def quoted(text):
        return "'" + text.replace("'", "'\\''") + "'"

    forms = [
        lambda it, _: f"true && {it}",
        lambda it, _: f"{it}\n# it's (done",
        lambda it, _: f"( {it}\n)",
        lambda it, _: f"{{ {it}\n}} 2>&1 | cat",
        lambda it, _: f'echo "a\'b $( {it}\n) )"',
        lambda it, _: f"cat <( {it}\n)",
        lambda it, _: f"if true; then {it}\nfi",
        lambda it, _: f"for n in 1; do {it}\ndone",
        lambda it, _: f"case a in a) {it}\n;; esac",
        lambda it, _: f"bash -c {quoted(it)}",
        lambda it, _: f"eval {quoted(it)}",
        lambda it, _: f"echo {quoted(it)}",
        lambda it, end: f"cat <<'{end}'\n{it}\n{end}",
        lambda it, end: f"cat <<{end}\nit's $( {it}\n)\n{end}",
        lambda it, end: f"bash <<'{end}'\n{it}\n{end}",
    ]
    chance, outcomes = random.Random(14), set()
    for _ in range(150):
        line = "git push"
        for depth in range(chance.randint(1, 5)):
            line = chance.choice(forms)(line, f"END{depth}")
        outcomes.add(does_push := pushes(line))
        assert bool(asked(line)) == does_push, line
    assert outcomes == {True, False}


def test_no_text_crashes_the_reading():
    pieces = [*"'\"`$(){}[]<>|&;\\\n\r #=-", "<<", "$(", "${", "$'", "\0", "🚀", "\ud800", "EOF"]
    words = "case in esac for do [[ ]] sudo find -exec sh -c eval"
    pieces += [f" {it} " for it in words.split()]
    chance = random.Random(14)
    for _ in range(3000):
        line = "".join(chance.choices(pieces, k=chance.randint(1, 14)))
        assert asked(f"git push\n{line}") == [0], line


def test_a_command_cannot_ride_on_anothers_exemption():
    rules = rule("git status*", asks=False), rule("env*", asks=False), rule("git *")
    for line in ("git status", "git status -s 2>&1 >/dev/null", '"git"  status; env | sort'):
        assert asked(line, *rules) == []
    for line in ("git status && git push", "git status $(git push)", "env git push"):
        assert asked(line, *rules) == [2]


@pytest.mark.parametrize(
    "line",
    [
        "sudo rm -r build",
        "xargs rm -r build",
        "PATH=. rm -r build",
        "./rm -r build",
        "rm -r build > .env",
    ],
)
def test_a_looser_reading_earns_no_exemption(line):
    rules = rule("rm -r build", asks=False), rule("rm *")
    assert (asked("rm -r build", *rules), asked(line, *rules)) == ([], [1])


def test_a_wrapped_command_is_exempt_if_its_wrapper_is_too():
    rules = rule("timeout *", asks=False), rule("npm test", asks=False), rule("*")
    assert asked("timeout 60 npm test", *rules) == []
    assert asked("timeout 60 npm publish", *rules) == [2]


def test_a_line_needs_the_first_rule_of_each_of_its_commands():
    rules = rule("git push --force*"), rule("git push*"), rule("npm publish*"), rule("git *")
    assert asked("git push --force", *rules) == [0]
    assert asked("npm publish && git push", *rules) == [1, 2]
    assert asked("git -C app push", *rules) == [1, 3]


@pytest.mark.parametrize(
    ("glob", "line"),
    [
        ("git push", "git push 2>&1 > out"),
        ("kubectl delete *", "kubectl --context prod -n web delete pod a"),
        ("terraform apply*", "terraform -chdir=infra apply"),
        ("docker compose down*", "docker --debug compose -f prod.yml down -v"),
        ("cargo publish*", "cargo +nightly publish"),
        ("wrangler deploy*", "npx -y wrangler deploy"),
        ("curl * | sh", "cd app && curl -s example.com|sh"),
        ("make && make install", "make&&make install"),
        ("* > /etc/*", "echo a >/etc/hosts"),
        ('psql -c "DROP *', 'cd app; psql -c "DROP TABLE a"'),
        ("./deploy.sh*", "ENV=prod ./deploy.sh"),
        ("./deploy.sh*", "bash -x ./deploy.sh prod"),
        ("deploy.sh*", "source scripts/deploy.sh"),
        ("RAILS_ENV=production *", "RAILS_ENV=production rake db:drop"),
    ],
)
def test_a_glob_matches_as_its_author_would_expect(glob, line):
    assert asked(line, rule(glob)) == [0]


@pytest.mark.parametrize(
    "filler",
    ["a; ", "a | ", "-a b ", "$(", "eval ", "sudo ", "'a' ", "<<A ", "git ", "cat <<A\nb\nA\n"],
)
def test_a_command_after_200_kb_of_others_still_matches(filler):
    assert asked(f"{filler * (200_000 // len(filler))}\ngit push") == [0]
