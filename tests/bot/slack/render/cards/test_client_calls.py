"""The cards of coding agents' and MCP clients' calls, and where a token is named."""

import pytest

from tests.support.client_calls import FOLDER, Laptop, deploy
from tests.support.world import ADMIN, MORGAN

SCRIPT = "\n".join(f"echo step-{number} && make target-{number}" for number in range(30))
SLACKS_MARKUP = "<!channel> <@U0ADMIN> *bold* `x` <https://example.com|y>"


@pytest.fixture
def laptop(lite):
    return Laptop(deploy(lite))


def parts(element, kind):
    if isinstance(element, dict):
        if element.get("type") == kind:
            yield element
        element = list(element.values())
    for child in element if isinstance(element, list) else ():
        yield from parts(child, kind)


def boxes(message):
    return [box["elements"][0]["text"] for box in parts(message.blocks, "rich_text_preformatted")]


def whole_call(world):
    world.click(MORGAN, "View all")
    return world.slack.modal(MORGAN).text


@pytest.mark.parametrize("command", ["git push", '"$GIT" push', "[ -f a ] && [ -f b ]", SCRIPT])
def test_a_command_is_shown_whole_as_code_with_its_folder_client_and_person(lite, laptop, command):
    laptop.shell(command)

    assert boxes(lite.card) == [command]
    for named in (FOLDER, "Claude Code", "Bash", "@Riley", "riley, says the client", "laptop"):
        assert named in lite.card.text.replace("`", "")
    assert lite.card.text.count(command.partition("\n")[0]) == 1
    assert not {"asked:", "API"} & set(lite.card.text.split())
    assert "View all" not in lite.card.buttons


def test_a_command_that_is_too_long_is_cut_aloud_and_whole_in_view_all(lite, laptop):
    laptop.shell("echo " + "😀" * 3000 + " && rm -rf /srv")

    assert "Part of this card is cut" in lite.card.text
    assert ("rm -rf" in lite.card.text, "rm -rf /srv" in whole_call(lite)) == (False, True)


def test_what_else_changes_a_commands_effect_stays_on_its_card(lite, laptop):
    laptop.shell(arguments={"command": "git push", "dangerouslyDisableSandbox": True})

    assert "dangerouslyDisableSandbox" in lite.card.text


def test_invisible_characters_are_spelt_out_wherever_the_client_puts_them(lite, laptop):
    laptop.shell("git\u200b push\rls", folder="/home/\u202eppa", user="ri\u200bley")

    for spelt in ("git<U+200B>", "<U+000D>", "<U+202E>ppa", "ri<U+200B>ley"):
        assert spelt in lite.card.text
    assert not set("\u200b\u202e\r") & set(lite.card.text + lite.root.text)


def test_the_clients_words_are_never_markup(lite, bank):
    laptop = Laptop(deploy(lite, bank.agent(approval=True)))
    said = dict.fromkeys(["client", "session", "folder", "user"], SLACKS_MARKUP)
    body = {"agent": "billing", "tool": "refund", "arguments": {"amount": 5}, **said}
    thread_id = laptop.post("/mcp/calls", body)["id"]
    lite.ask(f"thread {thread_id}", ADMIN)
    lite.ask("inbox", MORGAN)

    for message in (lite.root, lite.card, *lite.slack.private(ADMIN), *lite.slack.private(MORGAN)):
        assert "<!channel>" in message.text
        assert "channel" not in str([message.fallback, *parts(message.blocks, "mrkdwn")])


def test_a_long_folder_is_cut_on_the_card_and_whole_in_view_all(lite, laptop):
    laptop.shell(folder=(folder := "/deep" * 200))

    assert "(cut)" in lite.card.text
    assert folder in whole_call(lite)


def test_an_edit_shows_its_diff_and_repeats_neither_the_text_nor_the_path(lite, laptop):
    laptop.write(".env", "DEBUG=1\nPORT=80\n", "DEBUG=0\nPORT=80\n")

    (diff,) = boxes(lite.card)
    assert [line[0] for line in diff.splitlines()] == ["-", "+", " "]
    assert (lite.card.text.count("DEBUG=0"), lite.card.text.count(".env")) == (1, 1)
    assert ("file=.env" in lite.card.fallback, "DEBUG" in lite.card.fallback) == (True, False)
    assert f"{FOLDER}/.env" in whole_call(lite)


def test_a_diff_of_5000_lines_says_how_many_are_cut(lite, laptop):
    laptop.write("data.txt", None, "".join(f"row {number}\n" for number in range(5000)))

    assert "Cut: 4,940 more changed lines" in lite.card.text
    assert "Part of this card is cut" in lite.card.text


@pytest.mark.parametrize("label", ["About b.py", "More files"])
def test_a_patch_stays_on_the_card_if_any_of_its_files_has_no_diff(lite, laptop, label):
    facts = {"Change to a.py": {"diff": {"before": "1\n", "after": "2\n"}}, label: "No diff."}
    patch = "*** Begin Patch\n*** Update File: b.py\n+import os\n*** End Patch"
    laptop.write("a.py", "", "", arguments={"command": patch}, facts=facts, editable=[])

    assert "+import os" in lite.card.text


def test_an_approvers_edit_shows_the_new_text_in_place_of_the_clients_diff(lite, laptop):
    laptop.write(".env", "DEBUG=1\n", "DEBUG=0\n")
    card = lite.card
    lite.edit(MORGAN, content="DEBUG=2\n")

    text = lite.slack.latest(card).text
    assert ("DEBUG=2" in text, "DEBUG=1" in text) == (True, False)
    assert "The client's diff is left out" in text


def test_an_mcp_call_has_its_tools_card_with_the_client_in_place_of_a_request(lite, bank):
    Laptop(deploy(lite, bank.agent(approval=True))).mcp("billing", "refund", amount=250)

    for named in ("refund", "billing", "250", "From Zed for @Riley", FOLDER, "laptop"):
        assert named in lite.card.text
    assert not {"asked:", "reason,", "API"} & set(lite.card.text.split())


@pytest.mark.parametrize("way", ["command", "edit", "approval"])
def test_the_token_is_named_on_the_root_the_card_the_inbox_and_the_look_up(lite, way):
    laptop = Laptop(deploy(lite), name := "n" * 64)
    ask = {
        "command": lambda it: laptop.shell(f"git push {it}", folder="/deep" * 200),
        "edit": lambda it: laptop.write(f"{it}.txt", None, "text\n"),
        "approval": lambda it: laptop.post("/approvals", {"action": it}, key=it)["id"],
    }[way]
    *_, thread_id = [ask(f"call{number}") for number in range(12)]
    lite.ask(f"thread {thread_id}", ADMIN)
    lite.ask("inbox", MORGAN)
    inbox = lite.slack.private(MORGAN)[-1]
    lite.slack.click(MORGAN, inbox, "Review")

    for shown in (lite.root, lite.cards()[-1], lite.slack.modal(MORGAN)):
        assert name in shown.text
    assert inbox.text.count(name) == inbox.buttons.count("Review")
    assert lite.told(ADMIN).count(name) == 2  # In its heading and its timeline.


def test_a_root_says_which_token_cancelled(lite, laptop):
    asked = laptop.post("/approvals", {"action": "deploy"}, key="first")
    laptop.post(f"/approvals/{asked['id']}/cancel", {})

    assert "Cancelled by the token laptop" in lite.root.text.replace("`", "").replace("*", "")
