"""The ways to read each command of a line, and the commands that it runs in its turn."""

import re
from collections.abc import Iterator

from signoff.client.hooks.shell import DEEPEST, Script, SimpleCommand

_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*(\[[^\]]*\])?\+?=")
_COMPUTED = re.compile(r"[$`*?]|[{\[].")
_MOST_READINGS = 12
_SHELLS = {"sh", "bash", "zsh", "dash", "ksh", "ash", "fish", "su", "runuser", "script"}
_CONTAINER_OPTIONS = (
    "-e -u -w -v -p -l -h -m --env --env-file --user --workdir --volume --volumes-from --mount "
    "--publish --label --hostname --memory --cpus --gpus --name --network --net --platform "
    "--entrypoint --add-host --cap-add --pull --index"
)
# For each program that runs another: its options that take a value, and how many operands
# come before the command.
_WRAPPERS = {
    "sudo": ("-u -g -h -p -C -D -R -T -U -r -t --user --group --host --prompt --chdir", 0),
    "doas": ("-u -C", 0),
    "env": ("-u -C -P --unset --chdir", 0),
    "time": ("-f -o --format --output", 0),
    "timeout": ("-s -k --signal --kill-after", 1),
    "gtimeout": ("-s -k --signal --kill-after", 1),
    "nice": ("-n --adjustment", 0),
    "ionice": ("-c -n --class --classdata", 0),
    "stdbuf": ("-i -o -e", 0),
    "xargs": ("-a -d -E -I -J -L -n -P -s --arg-file --delimiter --max-args --max-procs", 0),
    "exec": ("-a", 0),
    "flock": ("-w -E --timeout", 1),
    "chroot": ("--userspec --groups", 1),
    "caffeinate": ("-t -w", 0),
    "npx": ("-p --package", 0),
    "uvx": ("-p --python --from --with", 0),
    "uv run": ("-p --python --with --project --directory --package --group --extra --env-file", 0),
    "direnv exec": ("", 1),
    "conda run": ("-n -p --name --prefix --cwd", 0),
    "sshpass": ("-p -f -d -P", 0),
    "ssh-agent": ("-a -E -P -t", 0),
    "xcrun": ("--sdk -sdk --toolchain", 0),
    "wsl": ("-d -u --distribution --user --cd", 0),
    **{
        f"{program} {verb}": (_CONTAINER_OPTIONS, 1)
        for program in ("docker", "podman", "docker compose", "docker-compose")
        for verb in ("exec", "run")
    },
    **dict.fromkeys(["unbuffer", "proxychains", "proxychains4", "parallel"], ("", 0)),
    **dict.fromkeys(["nohup", "setsid", "command", "builtin", "busybox", "noglob"], ("", 0)),
    **dict.fromkeys(["bunx", "npm exec", "pnpm exec", "pnpm dlx", "yarn dlx"], ("", 0)),
    **dict.fromkeys(["poetry run", "pipenv run", "pipx run", "bundle exec"], ("", 0)),
}
# These join their operands, and give them to a shell.
_EVALUATORS = {
    "eval": ("", 0),
    "trap": ("", 0),
    "watch": ("-n --interval", 0),
    "git submodule foreach": ("", 0),
    "ssh": ("-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -R -S -W -w", 1),
}
# These run the words after one of their own, whatever their other options are.
_MARKERS = {
    **dict.fromkeys(["kubectl exec", "oc exec", "mise exec", "mise x", "aws-vault exec"], "--"),
    **dict.fromkeys(["op run", "doppler run", "infisical run", "dotenv", "dotenvx run"], "--"),
    **dict.fromkeys(["nix develop", "nix shell"], "-c --command"),
}
# And these give them to a shell.
_SCRIPT_MARKERS = {
    **dict.fromkeys(["pwsh", "powershell"], "-c -command"),
    "cmd": "/c /k //c",
    "nix-shell": "--run --command",
}
_RUNNERS = {*_WRAPPERS, *_EVALUATORS, *_MARKERS, *_SCRIPT_MARKERS}
# Any other option may have a value. Without these, `git --no-pager stash push` reads as a push.
_FLAGS = {"git": {"--no-pager", "--paginate", "-p", "-P", "--bare", "--no-optional-locks"}}


class Command:
    def __init__(self, exact: str, looser: set[str], inner: list["Command"]) -> None:
        self.exact = exact  # Its words without quotes, and then the files that it writes to.
        self.looser = looser  # Such as without variables, the program's folder or its options.
        self.inner = inner  # What it runs, as sudo and `bash -c` do.


class Line:
    """If `is_clear` is false, it may run a command that isn't among `commands`."""

    def __init__(self, text: str) -> None:
        self.is_clear = True
        self.pipelines: set[str] = set()
        # Each level of `sudo` or `eval` reads its text again, so the total has a limit.
        self._characters_left = 4 * len(text) + 10_000
        self.commands = self._script(text.replace("\r\n", "\n"), 0)
        if "\\\r\n" in text:  # To bash, that backslash doesn't continue the line.
            self.commands += self._script(text.replace("\\\r\n", "\n").replace("\r\n", "\n"), 0)

    def _script(self, text: str, depth: int) -> list[Command]:
        script = Script(text, depth)
        self.is_clear &= script.is_whole
        for pipeline in script.pipelines:
            self.pipelines.add(" | ".join(" ".join(each.words) for each in pipeline))
        distinct = {(*it.written, "", *it.writes, it.input): it for it in script.commands}
        return [self._command(each.words, each, depth) for each in distinct.values()]

    def _command(self, words: list[str], source: SimpleCommand, depth: int) -> Command:
        exact = " ".join([*words, *source.writes])
        start = next((at for at, it in enumerate(words) if not _ASSIGNMENT.match(it)), len(words))
        if start == len(words):
            return Command(exact, set(), [])
        program = words[start].replace("\\", "/").rpartition("/")[2].removesuffix(".exe")
        operands = words[start + 1 :]
        readings = [words[start:], [program, *operands], *_without_options(program, operands)]
        readings.append(source.written[len(source.written) - len(words) + start :])
        looser = {" ".join(each) for each in readings}
        looser.add(" ".join([program, *operands, *source.writes]))
        self._characters_left -= len(exact) + len(source.input or "") if depth else 0
        if depth >= DEEPEST or self._characters_left < 0:
            self.is_clear = False
            return Command(exact, looser - {exact}, [])
        if _COMPUTED.search(program) or "$(" in words[start] or "`" in words[start]:
            self.is_clear = False
        inner = list(self._inner(program, operands, source, depth + 1))
        return Command(exact, looser - {exact}, inner)

    def _inner(
        self, program: str, operands: list[str], source: SimpleCommand, depth: int
    ) -> Iterator[Command]:
        program, operands = _with_subcommand(program, operands)
        if program in _SHELLS:
            yield from self._shell(operands, source, depth)
        elif program in _MARKERS:
            if rest := _after_marker(operands, _MARKERS[program]):
                yield self._command(rest, source, depth)
        elif program in _SCRIPT_MARKERS:
            rest = _after_marker(operands, _SCRIPT_MARKERS[program])
            yield from self._script(" ".join(rest), depth)
        elif program in ("source", "."):
            yield from self._file(operands, depth)
        elif program in _EVALUATORS:
            rest = _after_options(operands, *_EVALUATORS[program])
            script = " ".join(rest[:1] if program == "trap" else rest)
            yield from self._script(script or source.input or "", depth)
        elif program == "find":
            for words in _find_actions(operands):
                yield self._command(words, _bare(words), depth)
        elif program in _WRAPPERS:
            rest = _after_options(operands, *_WRAPPERS[program])
            options = operands[: len(operands) - len(rest)]
            if program == "command" and {"-v", "-V"} & set(options):
                return
            if program == "env" and any(it.startswith(("-S", "--split")) for it in options):
                self.is_clear = False
            elif program in ("flock", "npx") and "-c" in options:
                yield from self._script(" ".join(rest), depth)
            elif rest:
                yield self._command(rest, source, depth)
            elif program == "sudo":  # With -i or -s, it is a shell.
                yield from self._script(source.input or "", depth)

    def _shell(self, operands: list[str], source: SimpleCommand, depth: int) -> list[Command]:
        for at, word in enumerate(operands):
            if word.startswith("--command="):
                return self._script(word.partition("=")[2], depth)
            if word == "--command" or (word[:1] == "-" and word[1:].isalpha() and "c" in word):
                script = "".join(_after_options(operands[at + 1 :], "-o -O", 0)[:1])
                return self._script(script, depth)
        rest = [] if "-s" in operands else _after_options(operands, "-o -O", 0)
        if source.input is not None:
            return self._script(source.input, depth) + (self._file(rest, depth) if rest else [])
        return self._file(rest, depth)

    def _file(self, words: list[str], depth: int) -> list[Command]:
        """`bash deploy.sh` runs deploy.sh, whose own commands are out of sight."""
        if words and not words[0].startswith(("<(", "/dev/")):
            return [self._command(words, _bare(words), depth)]
        self.is_clear = False  # The script comes from another command.
        return []


def _bare(words: list[str]) -> SimpleCommand:
    command = SimpleCommand()
    command.words = command.written = words
    return command


def _with_subcommand(program: str, operands: list[str]) -> tuple[str, list[str]]:
    """A name such as "docker compose exec", if that runs a command, and the words after it."""
    for words in ([program, *operands], *_without_options(program, operands)):
        for length in (3, 2):
            if (name := " ".join(words[:length])) in _RUNNERS:
                return name, words[length:]
    return program, operands


def _after_marker(words: list[str], markers: str) -> list[str]:
    names = markers.split()
    return next((words[at + 1 :] for at, it in enumerate(words) if it.lower() in names), [])


def _after_options(words: list[str], with_values: str, operands: int) -> list[str]:
    """The words after a program's own options and operands."""
    names, at = with_values.split(), 0
    while at < len(words):
        word = words[at]
        if word.startswith("-"):
            # In a cluster such as -Eu, the first letter that takes a value takes the rest.
            letters = "" if word.startswith("--") else word[1:]
            valued = next((n for n, it in enumerate(letters, 1) if f"-{it}" in names), None)
            at += word in names or valued == len(letters)
        elif (operands := operands - 1) < 0:
            break
        at += 1
    return words[at:]


def _find_actions(operands: list[str]) -> Iterator[list[str]]:
    action: list[str] | None = None
    for word in [*operands, ";"]:
        if action is None:
            action = [] if word in ("-exec", "-execdir", "-ok", "-okdir") else None
        elif word == ";" or (word == "+" and action[-1:] == ["{}"]):
            yield action
            action = None
        else:
            action.append(word)


def _without_options(program: str, operands: list[str]) -> Iterator[list[str]]:
    """Readings without the options before a subcommand, as in `docker compose -f FILE down`."""
    flags = _FLAGS.get(program, set())
    starts = _subcommand_places(operands, 0, flags)
    yield from ([program, *operands[at:]] for at in starts if at)
    for at in {*starts[:2], *starts[-2:]} if program not in _FLAGS else ():
        later = _subcommand_places(operands, at + 1, flags)
        yield from ([program, operands[at], *operands[it:]] for it in later if it > at + 1)


def _subcommand_places(words: list[str], start: int, flags: set[str]) -> list[int]:
    """Where a subcommand may be, since the word after an option may be that option's value."""
    places, may_be_value = [], False
    for at in range(start, len(words)):
        word = words[at]
        if word.startswith(("-", "+")):
            may_be_value = "=" not in word and word not in flags
            continue
        places.append(at)
        if not (may_be_value or word.startswith("$")):  # A variable may hold options.
            break
        may_be_value = False
    half = _MOST_READINGS // 2
    return places if len(places) <= _MOST_READINGS else places[:half] + places[-half:]
