"""Cancelling, retrying, reassigning and forking from the page of a thread."""

import pytest

from signoff import Agent
from signoff.store.threads import lookup
from signoff.testing import Raw
from tests.bot.console.thread import kit
from tests.bot.console.thread.kit import address, checkpoints
from tests.support.console import Visitor
from tests.support.world import ADMIN, AUDITOR, RILEY, SAM


def offered(visitor, path):
    return {each.removesuffix("…") for each in visitor.get(path).buttons if each.endswith("…")}


def threads(world):
    return len(lookup.list_threads(world.database, lookup.Filters()).threads)


def fail(world):
    refusal = Raw({"error": {"message": "No such model"}}, status=404)
    world.deploy(kit.keeper, script=lambda turn: refusal).ask()
    assert world.thread.row.status == "failed"
    return address(world)


def test_each_action_is_offered_only_to_those_who_may_take_it(lite):
    lite.deploy().ask(kit.REFUND)
    waiting = address(lite)
    riley, admin, auditor = (Visitor(lite, each) for each in (RILEY, ADMIN, AUDITOR))
    assert offered(riley, waiting) == {"Cancel", "Fork"}
    assert offered(admin, waiting) == {"Cancel", "Fork", "Reassign"}
    assert offered(auditor, waiting) == set()
    assert "Reassign" in admin.get(waiting).follow("Reassign…").texts("main button")
    assert "Only admins can retry" in riley.get(waiting, do="retry").text

    failed = fail(lite)
    assert offered(riley, failed) == {"Cancel", "Fork"}
    assert offered(admin, failed) == {"Cancel", "Fork", "Retry"}
    lite.deploy(Agent(name="keeper", instructions="Keep.", requesters=[ADMIN]))
    assert offered(riley, failed) == {"Cancel"}


@pytest.mark.parametrize("person", [AUDITOR, SAM, RILEY])
def test_a_form_sent_without_the_right_changes_nothing(lite, person):
    path, visitor = fail(lite), Visitor(lite, person)
    for action in ["retry"] if person == RILEY else ["cancel", "retry", "fork"]:
        assert visitor.post(f"{path}?do={action}", words="Go", checkpoint=1).status == 403
    assert (threads(lite), lite.thread.row.length) == (1, 2)


def test_cancelling_asks_first_records_the_reason_and_withdraws_the_card(lite):
    lite.deploy().ask(kit.REFUND)
    form = Visitor(lite, RILEY).get(address(lite)).follow("Cancel…")
    assert lite.thread.row.status == "waiting"

    page = form.press("Cancel the thread", words="Wrong order\r\n<b>sorry</b> ")
    lite.settle()

    last = lite.thread.journal.entries[-1]
    assert (last.kind, last.by, last.why) == ("cancelled", RILEY, "Wrong order\n<b>sorry</b>")
    assert "Riley cancelled it: Wrong order <b>sorry</b>" in page.text
    assert lite.cards() == []
    again = form.press("Cancel the thread", words="Still wrong")
    assert "already cancelled" in again.text
    assert again.texts("textarea") == ["Still wrong"]


def test_a_retry_goes_on_and_the_same_form_never_retries_twice(lite):
    path, admin = fail(lite), Visitor(lite, ADMIN)
    form = admin.get(path).follow("Retry…")
    for _ in range(2):
        assert form.press("Retry the thread").status == 200
        lite.settle()
    assert (len(checkpoints(lite, "retried")), lite.thread.row.status) == (1, "failed")

    lite.model.script = lambda turn: "Back"
    admin.get(path, do="retry").press("Retry the thread")
    lite.settle()
    assert "Back" in lite.answer


def test_a_fork_starts_once_at_its_checkpoint_in_its_sources_channel(lite):
    lite.deploy().ask(kit.REFUND, channel="C0FINANCE")
    source, (at,) = lite.thread.row.id, checkpoints(lite, "returned")
    form = Visitor(lite, RILEY).get(address(lite), tab="state", at=at).follow("Fork here…")

    pages = [form.press("Start the fork", words="Refund $20 on order A17") for _ in range(2)]
    lite.settle()

    fork = lite.thread
    assert threads(lite) == 2
    assert all(page.url.endswith(fork.row.id) for page in pages)
    assert (fork.journal.entries[1].checkpoint, fork.row.requester) == (at, RILEY)
    roots = [each for each in lite.slack.messages("C0FINANCE") if not each.thread_ts]
    assert f"in a fork of `{source}`" in str(roots[-1].blocks)
    assert lite.slack.replies(roots[-1])
    assert f"Checkpoint {at}" in pages[0].follow(f"{source} at {at}").texts("h2")

    form.press("Start the fork", words="Other words, after going back")
    assert threads(lite) == 3


@pytest.mark.parametrize("where", ["a private agent", "direct messages", "another's channel"])
def test_a_fork_of_a_private_thread_goes_to_the_forkers_direct_messages(lite, where):
    agent = Agent(name="pay", instructions="Pay.", private=where == "a private agent")
    lite.slack.add_channel("C0SMALL", "small", private=True, members=[RILEY])
    channel = {"direct messages": lite.slack.dm(RILEY), "another's channel": "C0SMALL"}
    lite.deploy(agent, script=lambda turn: "Paid").ask(channel=channel.get(where, "C0GENERAL"))
    before = len(lite.slack.messages(None))

    page = Visitor(lite, ADMIN).get(address(lite), do="fork").press("Start the fork", words="More")
    lite.settle()

    assert "in your direct messages" in page.text
    assert lite.thread.row.status == "done"
    assert {each.channel for each in lite.slack.messages(None)[before:]} == {lite.slack.dm(ADMIN)}


def test_a_refused_fork_names_the_cause_and_keeps_what_was_typed(lite):
    lite.deploy().ask(kit.REFUND)
    form = Visitor(lite, RILEY).get(address(lite), do="fork")
    for checkpoint, words, cause in [
        ("99", kit.ODD, "has the checkpoints 1 to"),
        ("two", "Again", "Checkpoint: Use a whole number"),
        ("", "Again", "Say which checkpoint"),
        ("2", " ", "The request is empty"),
        ("2", "x" * 200_000, "200,000 characters long"),
    ]:
        page = form.press("Start the fork", checkpoint=checkpoint, words=words)
        assert (page.status, threads(lite)) == (400, 1)
        assert cause in page.texts("[role=alert]")[0]
        assert page.html.textarea.get_text().removeprefix("\n") == words
        assert page.html.select_one("[name=checkpoint]")["value"] == checkpoint
