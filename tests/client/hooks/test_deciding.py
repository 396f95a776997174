"""From a client's input to a card, and from people's decision back to the client."""

import pytest

from signoff.client.hooks.clients import CLIENTS
from tests.client.hooks.laptop import card_of, finish
from tests.deployment.rig import Deployment
from tests.support.api import new_token
from tests.support.servers import eventually
from tests.support.world import MORGAN, RILEY

APPROVED = "Approved in Signoff."
ALLOW = {"permissionDecision": "allow", "permissionDecisionReason": APPROVED}
EDITED = "git push origin 'é😀'  # \\n $HOME"


@pytest.mark.parametrize(
    ("client", "output"),
    [
        ("claude", {"hookSpecificOutput": {"hookEventName": "PreToolUse", **ALLOW}}),
        ("codex", None),
        ("gemini", {"decision": "allow", "reason": APPROVED}),
    ],
)
def test_an_approved_call_is_allowed_in_the_clients_own_words(lite, laptop, client, output):
    hook = laptop.start(laptop.shell("cd app && git push", client), client)
    card = card_of(lite, hook)
    for fact in ("git push", str(laptop.project), CLIENTS[client].title, "riley"):
        assert fact in card.text
    lite.click(MORGAN, "Approve")
    assert finish(hook).output == output


@pytest.mark.parametrize("client", CLIENTS)
def test_a_rejections_reason_goes_back_to_the_agent(lite, laptop, client):
    hook = laptop.start(laptop.shell(client=client), client)
    card_of(lite, hook)
    lite.reject(MORGAN, "Not in the “freeze” 🧊")
    ended = finish(hook)
    assert "Not in the “freeze” 🧊" in ended.block
    assert '"deny"' in ended.out


def test_a_response_blocks_the_call_and_reaches_the_agent(lite, laptop):
    hook = laptop.start(laptop.shell())
    lite.slack.click(MORGAN, card_of(lite, hook), "Respond")
    lite.submit(MORGAN, Response="Open a pull request")
    assert "Open a pull request" in finish(hook).block


@pytest.mark.parametrize("client", CLIENTS)
def test_an_edit_reaches_the_client_exactly(lite, laptop, client):
    hook = laptop.start(laptop.shell(client=client, description="Push", timeout=9), client)
    card_of(lite, hook)
    lite.edit(MORGAN, command=EDITED)
    said = finish(hook).output["hookSpecificOutput"]
    given = said["tool_input" if client == "gemini" else "updatedInput"]
    assert given == {"command": EDITED, "description": "Push", "timeout": 9}
    if client != "gemini":
        assert said["permissionDecision"] == "allow"
        assert "é😀" in said["additionalContext"]


def test_edit_is_not_offered_for_a_command_that_came_as_a_list(lite, laptop):
    hook = laptop.start(laptop.shell(["bash", "-lc", "git push"], "codex"), "codex")
    assert "Edit" not in card_of(lite, hook).buttons


def test_a_patch_that_codex_gives_to_its_shell_tool_is_an_edit(lite, laptop):
    patch = "*** Begin Patch\n*** Add File: web.yml\n+replicas: 0\n*** End Patch"
    given = {"command": ["apply_patch", patch], "workdir": "deploy"}
    hook = laptop.start(laptop.event("shell", given, "codex"), "codex")
    assert "Change to deploy/web.yml" in card_of(lite, hook).text


def test_the_card_names_the_folder_that_gemini_runs_a_command_in(lite, laptop):
    hook = laptop.start(laptop.shell(client="gemini", dir_path="../other"), "gemini")
    assert f"In {laptop.project.parent / 'other'}," in card_of(lite, hook).text


def test_the_card_says_that_an_empty_file_is_made(lite, laptop):
    hook = laptop.start(laptop.event("Write", {"file_path": "deploy/.skip", "content": ""}))
    assert "It is new, and empty." in card_of(lite, hook).text


def test_the_least_input_gets_a_card_and_rejoins_it_under_another_call_id(lite, laptop):
    least = {"tool_name": "Bash", "tool_input": {"command": "git push"}}
    assert "pending" in laptop.run(least | {"tool_use_id": "first"}, timeout=1).block
    lite.settle()
    lite.click(MORGAN, "Approve")
    assert laptop.run(least | {"tool_use_id": "second"}).allows


@pytest.mark.parametrize(
    ("limits", "remedy"),
    [({}, "made with --channel"), ({"requesters": [RILEY, MORGAN]}, "only one --requester")],
)
def test_a_token_that_cannot_place_a_call_blocks_it_and_says_what_would(
    lite, laptop, limits, remedy
):
    laptop.connect(lite.url, new_token(lite, "hooks", name="other", **limits))
    assert remedy in laptop.run(laptop.shell()).block


def test_an_mcp_tool_has_one_name_whatever_gemini_calls_it(lite, laptop):
    context = {"server_name": "issue_tracker", "tool_name": "close_issue"}
    name = "mcp_issue_tracker_close_issue"
    hook = laptop.start(laptop.event(name, {"id": 7}, "gemini", mcp_context=context), "gemini")
    card_of(lite, hook)
    lite.edit(MORGAN, id="8")
    assert finish(hook).output["hookSpecificOutput"]["tool_input"] == {"id": 8}


def test_an_unanswered_call_rejoins_its_card_and_the_approval_is_spent_once(lite, laptop):
    assert "pending" in laptop.run(laptop.shell(description="Push"), timeout=1).block
    lite.settle()
    reworded = laptop.shell(description="Try again", timeout=5000, run_in_background=False)
    reason = laptop.run(reworded, timeout=1).block
    assert "same call again" in reason
    assert "/archives/C0GENERAL/" in reason
    lite.settle()
    lite.click(MORGAN, "Approve")

    assert laptop.run(reworded).allows
    assert "pending" in laptop.run(reworded, timeout=1).block
    lite.settle()
    assert len(lite.cards()) == 1


def test_of_two_hooks_that_wait_for_one_card_only_one_is_allowed(lite, laptop):
    hooks = [laptop.start(laptop.shell()) for _ in range(2)]
    card_of(lite, hooks[0])
    lite.click(MORGAN, "Approve")
    first = eventually(lambda: next((each for each in hooks if each.poll() is not None), None))
    assert finish(first).allows
    hooks.remove(first)
    card_of(lite, hooks[0])
    lite.reject(MORGAN, "Once is enough")
    assert "Once is enough" in finish(hooks[0]).block


def test_an_approval_does_not_cover_the_same_command_outside_the_sandbox(lite, laptop):
    card_of(lite, hook := laptop.start(laptop.shell(), timeout=1))
    assert finish(hook).block
    lite.click(MORGAN, "Approve")
    hook = laptop.start(laptop.shell(dangerouslyDisableSandbox=True))
    assert "dangerouslyDisableSandbox" in card_of(lite, hook).text


def test_an_approval_does_not_cover_a_file_that_changed_meanwhile(lite, laptop):
    (file := laptop.project / "deploy/app.conf").write_text("workers = 4\n")
    hook = laptop.start(laptop.event("Write", {"file_path": str(file), "content": "workers = 8\n"}))
    assert "workers = 4" in card_of(lite, hook).text
    file.write_text("workers = 4\ntls = on\n")
    lite.click(MORGAN, "Approve")

    assert "tls = on" in card_of(lite, hook).text
    lite.click(MORGAN, "Approve")
    assert finish(hook).allows


def test_a_small_edit_to_a_large_file_shows_its_lines(lite, laptop):
    file = laptop.project / "deploy/hosts"
    file.write_text("".join(f"host-{number} 😀\r\n" for number in range(50_000)))
    given = {"file_path": str(file), "old_string": "host-31337 ", "new_string": "gone "}
    hook = laptop.start(laptop.event("Edit", given))
    card = card_of(lite, hook)
    assert "host-31336" in card.text
    assert "line 31,338" in card.text
    assert "Edit" not in card.buttons
    lite.click(MORGAN, "Approve")
    assert finish(hook).allows


def test_a_patch_of_many_files_with_long_names_gets_a_card(lite, laptop):
    names = [f"deploy/{'long-' * 45}/{number}.conf" for number in range(80)]
    patch = "".join(f"*** Add File: {name}\n+on\n" for name in names)
    given = {"command": f"*** Begin Patch\n{patch}*** End Patch\n"}
    hook = laptop.start(laptop.event("apply_patch", given, "codex"), "codex")
    card_of(lite, hook)
    lite.click(MORGAN, "Approve")
    assert finish(hook).has_no_opinion


@pytest.mark.parametrize("size", [90_000, 150_000, 199_000])
def test_a_write_that_fits_in_a_request_gets_a_card_though_its_diff_may_not(lite, laptop, size):
    given = {"file_path": "deploy/big", "content": "a line é\n" * (size // 10)}
    hook = laptop.start(laptop.event("Write", given))
    assert ("too large" in card_of(lite, hook).text) == (size > 100_000)
    lite.click(MORGAN, "Approve")
    assert "updatedInput" not in finish(hook).output["hookSpecificOutput"]


def test_a_call_too_large_for_a_card_is_blocked_only_if_it_needs_one(laptop):
    def write(path):
        return laptop.run(laptop.event("Write", {"file_path": path, "content": "x" * 5_000_000}))

    assert "smaller steps" in write("deploy/big").block
    assert write("notes/big").has_no_opinion


def test_a_wait_outlives_a_killed_web_process(offline, rules_file, tmp_path, redis_server):
    settings = {"DATABASE_URL": f"sqlite:///{tmp_path}/real.db", "REDIS_URL": redis_server.url}
    with Deployment(tmp_path, None, SIGNOFF_AGENTS=str(rules_file), **settings) as site:
        site.run("migrate")
        rights = ("--can", "hooks", "--channel", "C0GENERAL", "--requester", RILEY)
        offline.connect(site.url, site.run("tokens", "create", "laptop", *rights).strip())
        web, _ = site.start("web", "worker")
        hook = offline.start(offline.shell(), timeout=120)
        card = site.card()
        web.kill()
        site.start("web")
        assert hook.poll() is None
        site.click(MORGAN, card, "Approve")
        assert finish(hook).allows
