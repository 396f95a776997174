"""The states in which threads are recorded. A case stands for the last thread that it starts.

They share one database and run in this order. The first few touch every thread, or move the clock.
The last few leave work undone, which the next `settle` would do.
"""

from contextlib import suppress
from datetime import timedelta
from unittest.mock import patch

from signoff.agents.examples import effects
from signoff.agents.journal.entries import ReturnedLate
from signoff.store.operations import pauses, retention
from signoff.store.threads import actions, holds
from signoff.testing import Raw
from tests.bot.slack.listeners.talk import say
from tests.releases import company, wiki_server
from tests.support.api import call, signal
from tests.support.client_calls import Laptop
from tests.support.world import ADMIN, FRANKIE, MORGAN, RILEY, SAM, Crash

CASES = {}


def case(play):
    CASES[play.__name__] = play
    return play


def newest_card(world):
    return world.cards(None)[-1]


def ask_a_broken_model(world, request, reply):
    with patch.object(world.model, "script", lambda turn: reply):
        world.ask(request)


@case
def erased(world):
    world.ask("payer erased")
    world.click(MORGAN, "Approve", newest_card(world))
    world.wait(days=2)
    retention.erase(world.database, timedelta(days=1), "alex")


@case
def restored(world):
    world.ask("payer restored")
    pauses.mark_restored(world.database, "alex")
    world.settle()


@case
def escalated(world):
    world.ask("escalating escalated")
    world.wait(minutes=61)
    world.wait(minutes=61)


@case
def rotated(world):
    with patch.object(company, "ON_CALL", [MORGAN]):
        world.ask("rotating rotated")
    world.wait(minutes=10)


@case
def reassigned(world):
    world.ask("payer reassigned")
    world.ask(f"thread {world.thread.row.id}", ADMIN)
    world.click(ADMIN, "Reassign", world.slack.private(ADMIN)[-1])
    world.submit(ADMIN, Approvers=[SAM], Reason="Both are away")


@case
def first_of_two_gates(world):
    world.ask("two_gates first_of_two_gates")


@case
def second_of_two_gates(world):
    world.ask("two_gates second_of_two_gates")
    world.click(MORGAN, "Approve", newest_card(world))


@case
def nested_and_one_vote_short(world):
    world.ask("hr Give Dana access")
    world.click(MORGAN, "Approve", newest_card(world))


@case
def nested_edited_and_one_vote_short(world):
    world.ask("hr Give Dana access")
    world.edit(MORGAN, newest_card(world), days="7")


@case
def unknown_outcome(world):
    world.ask("bank Wire 5")


@case
def suspension(world):
    world.ask("suspending suspension")


@case
def question(world):
    world.ask("clerk Pick a colour")


@case
def signal_after_a_handoff(world):
    world.ask("desk Send the parcel")
    signal(world, "weighed", {"weight": 3})  # Early, so it is kept.


@case
def timer(world):
    world.ask("sleeper Sleep")


@case
def unread_message(world):
    world.ask("payer unread_message")
    say(world, RILEY, "@Signoff one_more", thread=world.root)


@case
def continued(world):
    world.ask("scales Weigh it")
    say(world, RILEY, "@Signoff Again", thread=world.root)


@case
def cancelled(world):
    world.ask("payer cancelled")
    world.ask(f"cancel {world.thread.row.id} Not needed")


@case
def failed(world):
    ask_a_broken_model(world, "ungated failed", Raw({}, 400))


@case
def retried(world):
    ask_a_broken_model(world, "payer retried", Raw({}, 400))
    world.ask(f"retry {world.thread.row.id} The model is mended", ADMIN)


@case
def late_result(world):
    world.ask("bank Wire 5")
    (call_id,) = world.thread.state.calls
    late = ReturnedLate(call=call_id, attempt=1, content="Wired.")
    actions.record_late(world.database, world.thread.row.id, late)
    world.settle()


@case
def private(world):
    world.ask("payroll private")


@case
def card_sent_elsewhere(world):
    world.ask("misdirected card_sent_elsewhere")


@case
def fork(world):
    world.ask("payer source")
    world.click(MORGAN, "Approve", newest_card(world))
    world.ask(f"fork {world.thread.row.id} fork")


@case
def decimal_with_a_preview(world):
    world.ask("treasury Move a million")


@case
def schema_default(world):
    world.ask("wiki Update the page")


@case
def bare_approval_with_a_default(world):
    body = {"action": "update_page", "arguments": {"id": "p-1"}, "schema": wiki_server.SCHEMA}
    call(world, "POST", "/approvals", body | {"channel": "C0FINANCE"}, key="b-1").raise_for_status()


@case
def masked_refund(world):
    world.ask(f"masked_refunds {company.UNLOCK_THEN_REFUND}")


@case
def pydantic_ai(world):
    world.ask("pydantic-ai pydantic_ai")


@case
def strands(world):
    world.ask("strands strands")


@case
def langgraph(world):
    world.ask("langgraph langgraph")


@case
def open_batch(world):
    """Of its five calls, the second is rejected."""
    world.ask("batching Pay them")
    world.click(MORGAN, "Pick some", newest_card(world))
    world.submit(MORGAN, **{"Calls 1 to 5": ["2. invoice=batch-2"], "Decision": "Reject them"})


@case
def diff_and_table(world):
    world.ask("previewing diff_and_table")


def allow(world, request):
    world.ask(request)
    world.click(MORGAN, "Allow…", newest_card(world))
    world.submit(MORGAN, **{"For": "30 days", "Later calls": "2 calls"})


@case
def revoked_grant(world):
    allow(world, "revoking revoked_grant")
    world.ask("grants", MORGAN)
    world.click(MORGAN, "Revoke", world.slack.private(MORGAN)[-1])


@case
def vote_by_a_grant(world):
    """The grant stands, with one use left."""
    allow(world, "allowing gave_a_grant")
    world.ask("allowing vote_by_a_grant")


@case
def vote_by_a_delegate(world):
    """Frankie is still away."""
    world.ask("away @Sam for 7 days", FRANKIE)
    world.ask("delegating vote_by_a_delegate")
    world.click(SAM, "Approve", newest_card(world))


@case
def with_material(world):
    """The model refused the image, and a tool has posted a file."""
    above = world.slack.say(SAM, "Invoice with_material is overdue").message
    shared = [("due.csv", "\ufeffinvoice;amount\r\nwith_material;12,50"), ("scan.png", b"\x89PNG")]
    files = [world.slack.add_file(*each) for each in shared]
    world.slack.say(RILEY, "@Signoff filer with_material", thread=above, files=files)
    with patch.object(world.model, "images", False):
        world.settle()


@case
def compacted(world):
    with patch.object(world.model, "context", 2000):
        world.ask("reader compacted")


@case
def kept_note(world):
    world.ask("noter Dana prefers Linux")


def laptop_of(world, name):
    """Its token's secret is made of the case's name, so that a test can use it again."""
    with patch("secrets.token_hex", return_value=name.ljust(64, "0")):
        return Laptop(world, name)


@case
def tokens_approval(world):
    body = {"action": "deploy", "arguments": {"replicas": 3}}
    laptop_of(world, "tokens_approval").post("/approvals", body, key="build-7")


@case
def open_hook_call(world):
    laptop_of(world, "open_hook_call").write(".env", "DEBUG=1\n", "DEBUG=0\n")


@case
def collected_hook_call(world):
    laptop = laptop_of(world, "collected_hook_call")
    thread_id = laptop.shell("git push")
    world.click(MORGAN, "Approve", newest_card(world))
    laptop.collect("hooks", thread_id)


@case
def open_mcp_call(world):
    laptop_of(world, "open_mcp_call").mcp("payer", "pay", invoice="open_mcp_call")


@case
def parked(world):
    ask_a_broken_model(world, "payer parked", Raw({}, 429, {"Retry-After": "1800"}))


@case
def held(world):
    pauses.pause(world.database, holds.scope(agent="ungated"), "alex", "An incident")
    world.ask("ungated held")


@case
def attempt_with_no_result(world):
    world.ask("payer attempt_with_no_result")
    with patch.object(effects, "record", side_effect=Crash), suppress(Crash):
        world.click(MORGAN, "Approve", newest_card(world))


@case
def approved_and_not_run(world):
    world.ask("payer approved_and_not_run")
    world.slack.click(MORGAN, newest_card(world), "Approve")


@case
def unsent_card(world):
    world.slack.command(RILEY, "payer unsent_card")
    world.drain()
    world.service.runtime.advancer.advance(world.thread.row.id)


@case
def unread_material(world):
    alert = {"title": "Disk full", "text": "db-1 is at 99%"}
    world.slack.say(RILEY, "@Signoff payer unread_material", attachments=[alert])
    world.drain()


@case
def unsent_root(world):
    world.slack.command(RILEY, "payer unsent_root")
