"""`signoff hook CLIENT --install`, on settings as people save them."""

import json
import sys
from pathlib import Path

import json5
import pytest

from signoff.client.hooks.clients import CLIENTS
from tests.client.hooks.laptop import card_of, finish
from tests.support.world import MORGAN

FILES = {
    "claude": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
}
THEIRS = {"matcher": "Bash", "hooks": [{"type": "command", "command": "lint // é /* not */"}]}
SETTINGS = {"model": "é😀", "n": 1.50, "hooks": {"Stop": [THEIRS], "PreToolUse": [THEIRS]}}


@pytest.fixture
def install(cli, tmp_path, monkeypatch):
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return lambda client, *more, **variables: cli("hook", client, "--install", *more, **variables)


def save(client, content):
    (file := Path(FILES[client])).parent.mkdir(exist_ok=True)
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return file


def entry(client, file=None):
    settings = json5.loads(Path(file or FILES[client]).read_text("utf-8-sig"))
    (hook,) = settings["hooks"][CLIENTS[client].event][-1]["hooks"]
    return hook


def is_kept_in(after, before):
    """Whether `after` is `before` with characters added."""
    rest = iter(after)
    return all(each in rest for each in before)


@pytest.mark.parametrize("client", CLIENTS)
def test_the_installed_line_works_with_no_path_and_a_space_in_pythons(
    install, lite, laptop, tmp_path, monkeypatch, client
):
    (tmp_path / "Riley's tools").symlink_to(sys.prefix)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "Riley's tools/bin/python"))
    assert "SIGNOFF_TOKEN" in install(client, SIGNOFF_TOKEN="a-secret").text
    assert "already" in install(client).text
    assert "a-secret" not in Path(FILES[client]).read_text()
    hook = laptop.start(laptop.shell(client=client), line=entry(client)["command"])
    card_of(lite, hook)
    lite.click(MORGAN, "Approve")
    assert finish(hook).status == 0


@pytest.mark.parametrize(("client", "limit"), [("claude", 90), ("codex", 90), ("gemini", 90_000)])
def test_installing_again_updates_the_entry_and_the_client_outwaits_the_hook(
    install, client, limit
):
    assert "Installed" in install(client).text
    first = Path(FILES[client]).read_bytes()
    assert "already" in install(client).text
    assert Path(FILES[client]).read_bytes() == first

    assert install(client, "--timeout", "60").text
    assert Path(FILES[client]).read_text().count("signoff hook") == 1
    assert "--timeout 60 " in entry(client)["command"]
    assert entry(client)["timeout"] == limit


def test_gemini_is_told_to_pass_the_variables_on_and_codex_needs_trust(install):
    assert install("gemini").text
    assert entry("gemini")["env"]["SIGNOFF_TOKEN"] == "${SIGNOFF_TOKEN:-}"
    assert "trust the hook" in install("codex").text


def test_an_entry_written_by_hand_is_made_to_block(install):
    own = {"type": "command", "command": "signoff hook claude", "async": True, "statusMessage": "…"}
    save("claude", json.dumps({"hooks": {"PreToolUse": [THEIRS, {"hooks": [own]}]}}))
    assert install("claude").text
    assert set(entry("claude")) == {"type", "command", "timeout", "statusMessage"}
    assert "exit 2" in entry("claude")["command"]


def test_a_matcher_that_leaves_tools_unchecked_is_kept_and_pointed_out(install):
    assert "Its matcher" not in install("claude").text
    group = {"matcher": "Bash", "hooks": [{"type": "command", "command": "signoff hook claude"}]}
    file = save("claude", json.dumps({"hooks": {"PreToolUse": [group]}}))
    assert 'Its matcher is "Bash"' in install("claude").text
    assert '"matcher": "Bash"' in file.read_text()


@pytest.mark.parametrize(
    "command",
    ["lint && signoff hook claude", "X=1 signoff hook claude", "signoff hook claude | tee log"],
)
def test_what_someone_added_to_the_hooks_command_is_not_lost(install, command):
    before = json.dumps({"hooks": {"PreToolUse": [{"hooks": [{"command": command}]}]}})
    file = save("claude", before)
    assert "would be lost" in install("claude").refusal
    assert file.read_text() == before


@pytest.mark.parametrize("indent", [None, 2, 4, "\t"])
@pytest.mark.parametrize(("bom", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_everything_else_keeps_its_meaning_and_its_spelling(install, indent, bom, newline):
    text = json.dumps(SETTINGS, indent=indent, ensure_ascii=False).replace("1.5", "1.50") + "\n"
    file = save("claude", before := bom + text.replace("\n", newline))
    assert install("claude").text
    after = file.read_bytes().decode()
    assert is_kept_in(after, before)
    assert after.count("\n") == after.count(newline)
    settings = json.loads(after.removeprefix(bom))
    assert settings["hooks"]["PreToolUse"].pop()["matcher"] == "*"
    assert settings == SETTINGS


@pytest.mark.parametrize(
    "before",
    [
        "",
        " \n",
        "// Nothing yet",
        "{ /* } */ }",
        '{\n  "url": "http://x" // The last, with no comma\n}\n// The end',
        '{"hooks": {"BeforeTool": [ // None\n]}}',
        '{"hooks": {}, "hooks": {"AfterTool": []}}',
    ],
)
def test_geminis_comments_are_kept(install, before):
    file = save("gemini", before)
    assert install("gemini").text
    assert is_kept_in(file.read_text(), before.strip())
    assert "hook gemini" in entry("gemini")["command"]


@pytest.mark.parametrize("client", ["codex", "gemini"])
def test_a_bom_is_dropped_where_the_client_could_not_read_it(install, client):
    file = save(client, '\ufeff{"hooks": null}')
    assert install(client).text
    assert json.loads(file.read_text())["hooks"]


@pytest.mark.parametrize(
    ("before", "why"),
    [
        ('{\n"a": 1,\n}', "at line"),
        ("{} // Claude Code takes no comments", "at line 1"),
        ("[]", "JSON object"),
        ('{"hooks": []}', "must be an object"),
        ('{"hooks": {"PreToolUse": {}}}', "must be an array"),
        ("{}".encode("utf-16"), "UTF-8"),
        ('{"a": "é"}'.encode("latin-1"), "UTF-8"),
    ],
)
def test_settings_that_cannot_be_read_are_left_as_they_are(install, before, why):
    content = (file := save("claude", before)).read_bytes()
    assert why in install("claude").refusal
    assert file.read_bytes() == content
    assert list(file.parent.iterdir()) == [file]


def test_a_link_stays_a_link_and_the_file_keeps_its_mode(install, tmp_path):
    real = save("claude", "{}").rename(tmp_path / "dotfiles.json")
    real.chmod(0o640)
    Path(FILES["claude"]).symlink_to(real)
    assert install("claude").text
    assert Path(FILES["claude"]).is_symlink()
    assert entry("claude", real)
    assert real.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("client", CLIENTS)
def test_user_settings_are_in_the_home_folder_and_a_second_hook_is_pointed_out(install, client):
    assert "twice" not in install(client, "--user").text
    assert entry(client, f"home/{FILES[client]}")
    assert not Path(FILES[client]).exists()
    assert "twice" in install(client).text


def test_user_settings_follow_the_clients_own_variable(install, tmp_path):
    assert install("codex", "--user", CODEX_HOME=str(tmp_path / "elsewhere")).text
    assert entry("codex", "elsewhere/hooks.json")


def test_settings_that_turn_hooks_off_are_pointed_out(install):
    save("claude", '{"disableAllHooks": true}')
    assert "nothing is checked" in install("claude").text
