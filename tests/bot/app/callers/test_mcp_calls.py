"""What becomes of an MCP client's call, and when the same call is a new one."""

from datetime import timedelta

import pytest

from signoff import Agent, Approval, OutcomeUnknown, Signal, Step, ToolContext, tool
from signoff.agents.journal.entries import Failed
from signoff.bot.sandbox.slack.directory import BOT_USER_ID
from signoff.store.operations import pauses, retention
from signoff.store.threads import actions, journals
from tests.client.mcp.kit import REFUND, Caller, Shop
from tests.faults.kit import together
from tests.support.api import TOKEN, signal
from tests.support.world import ADMIN, MORGAN, RILEY


@pytest.fixture
def shop():
    return Shop(approval=Approval(expires_after=timedelta(days=20)))


@pytest.fixture
def caller(lite, shop):
    yield Caller(lite.deploy(shop.agent))
    assert lite.model.requests == []


def respond(world):
    world.click(MORGAN, "Respond")
    (label,) = world.slack.modal(MORGAN).fields
    world.submit(MORGAN, **{label: "Use a voucher"})


ENDINGS = {
    "rejected": (
        lambda it: it.reject(MORGAN, "Too late"),
        f"{MORGAN}, so it did not run. Reason: Too late",
    ),
    "responded": (respond, "not the tool's result: Use a voucher"),
    "expired": (lambda it: it.wait(days=21), "nobody approved it before it expired"),
    "cancelled": (
        lambda it: it.ask(f"cancel {it.thread.row.id}"),
        "was cancelled. The tool did not run.",
    ),
}


@pytest.mark.parametrize("status", ENDINGS)
def test_each_way_not_to_run_is_explained(lite, shop, caller, status):
    end, words = ENDINGS[status]
    caller.call("refund", **REFUND)
    end(lite)

    view = caller.call("refund", **REFUND)
    assert (view["status"], shop.refunds) == (status, [])
    assert words in view["text"]


def test_an_edit_says_what_ran_and_is_found_by_the_first_arguments(lite, shop, caller):
    caller.call("refund", **REFUND)
    lite.edit(MORGAN, amount="25")

    text = caller.call("refund", **REFUND)["text"]
    assert text == f"Edited by {MORGAN} before approval: amount = 25.0.\nRefunded 25 on A-1."
    assert shop.refunds == [("A-1", 25)]


def test_an_unknown_outcome_stays_pending_until_people_settle_it(lite):
    sent = []

    @tool
    def send() -> None:
        sent.append("letter")
        raise OutcomeUnknown("The line dropped.")

    caller = Caller(lite.deploy(Shop(send).agent))
    caller.call("send")
    lite.wait(days=2)
    assert caller.call("send")["waits_for"] == "unknown_outcome"
    lite.click(ADMIN, "Mark done")

    assert "it took effect, but its result was lost" in caller.call("send")["text"]
    assert sent == ["letter"]


def test_a_call_that_is_cancelled_while_it_runs_does_not_claim_that_nothing_ran(lite):
    seen = []

    @tool
    def send(ctx: ToolContext) -> str:
        actions.cancel(lite.database, ctx.thread_id, RILEY)
        seen.append(caller.read(ctx.thread_id).json()["text"])
        return "Sent"

    caller = Caller(lite.deploy(Shop(send).agent))

    assert "Sent" in caller.call("send")["text"]
    assert seen == ["The call was cancelled. The tool had started, so it may have taken effect."]


def test_a_pause_holds_the_call(lite, shop, caller):
    pauses.pause(lite.database, "tool take_one", ADMIN)
    assert (caller.call("take_one")["waits_for"], shop.stock) == ("operator", 3)

    pauses.resume(lite.database, "tool take_one", ADMIN)
    lite.wait()
    assert caller.call("take_one")["text"] == "2 left"


@pytest.mark.parametrize(
    ("name", "arguments", "minutes"),
    [("count_stock", {}, 1), ("take_one", {}, 15), ("refund", REFUND, 7 * 24 * 60)],
)
def test_an_uncollected_outcome_is_kept_longer_the_more_it_took(
    lite, caller, name, arguments, minutes
):
    id = caller.call(name, **arguments)["id"]
    if lite.cards():
        lite.wait(days=10)  # The time counts from the outcome.
        lite.click(MORGAN, "Approve")

    lite.wait(minutes * 60 - 5)
    assert caller.call(name, **arguments)["id"] == id
    lite.wait(10)
    assert caller.call(name, **arguments)["id"] != id


def test_only_collecting_an_outcome_makes_the_same_call_new(lite, caller):
    id = caller.call("refund", **REFUND)["id"]
    assert caller.collect(id).json()["status"] == "pending"
    lite.click(MORGAN, "Approve")
    assert caller.call("refund", **REFUND)["id"] == id

    codes = [caller.collect(id, claim).status_code for claim in ("mine", "mine", "theirs")]
    assert codes == [200, 200, 409]
    assert caller.read(id).json()["text"] == "Refunded 40 on A-1."
    assert caller.call("refund", **REFUND)["id"] != id


def test_asks_that_race_make_one_call(world, shop):
    caller = Caller(world.deploy(shop.agent))
    for left in (2, 1):  # The second round races to replace a collected call.
        ids = together(*[lambda: caller.send("POST", "/mcp/calls", caller.body("take_one"))] * 6)
        (id,) = {each["id"] for each in ids}
        world.settle()
        assert (caller.collect(id).json()["text"], shop.stock) == (f"{left} left", left)


def test_a_call_is_rejoined_after_its_tool_is_gone(lite, caller):
    caller.call("refund", **REFUND)
    lite.click(MORGAN, "Approve")
    lite.deploy(Agent("shop"))

    assert caller.call("refund", **REFUND)["text"] == "Refunded 40 on A-1."
    assert caller.post("refund", {"order": "B-2", "amount": 1}).status_code == 422


def test_no_reply_or_fork_brings_in_a_model(lite, caller):
    id = caller.call("refund", **REFUND)["id"]
    lite.click(MORGAN, "Approve")
    lite.say(f"<@{BOT_USER_ID}> Refund it again", thread_ts=lite.root.ts)
    lite.ask(f"fork {id} Refund it again")

    assert "no conversation" in lite.told(RILEY)
    assert (lite.thread.row.id, lite.thread.row.status) == (id, "done")


def failed_call(world, caller):
    pauses.pause(world.database, "tool take_one", ADMIN)
    id = caller.call("take_one")["id"]
    with journals.editing(world.database, id) as (_, thread):
        thread.journal.record(Failed(why="Its workers kept dying."))
    pauses.resume(world.database, "tool take_one", ADMIN)
    return id


@pytest.mark.parametrize(("was_told", "stock"), [(False, 2), (True, 3)])
def test_a_retry_runs_a_failed_call_unless_its_client_has_moved_on(
    lite, shop, caller, was_told, stock
):
    id = failed_call(lite, caller)
    if was_told:
        assert caller.collect(id).json()["status"] == "failed"

    lite.ask(f"retry {id}", user=ADMIN)
    assert (lite.thread.row.status, shop.stock) == ("done", stock)


def test_a_tool_can_ask_sleep_and_post_in_slack(lite):
    morning = lite.now + timedelta(hours=9)

    @tool(idempotent=True)
    def report(ctx: ToolContext) -> str:
        region = ctx.ask("Which region?", ["EU", "US"])
        ctx.sleep_until(morning)
        ctx.post_file("sales.csv", "1,2")
        return region

    caller = Caller(lite.deploy(Shop(report).agent))
    assert caller.call("report")["waits_for"] == "question"
    lite.click(RILEY, "EU")
    assert caller.call("report")["waits_for"] == "timer"
    lite.wait(hours=10)

    view = caller.call("report")
    assert (view["text"], view["files"]) == ("EU", ["sales.csv"])
    assert "--requester" in Caller(lite, name="ci", requesters=[]).call("report")["text"]


def test_a_failed_call_that_was_made_again_cannot_be_retried_beside_it(lite, shop, caller):
    first = failed_call(lite, caller)
    lite.wait(minutes=2)
    assert caller.call("take_one")["text"] == "2 left"

    lite.ask(f"retry {first}", user=ADMIN)
    assert shop.stock == 2
    assert "made the call again" in caller.read(first).json()["text"]


def test_an_erased_call_is_gone_and_not_an_empty_success(lite, caller):
    id = caller.call("refund", **REFUND)["id"]
    lite.click(MORGAN, "Approve")
    lite.wait(days=40)
    assert retention.erase(lite.database, timedelta(days=30), ADMIN) == 1

    assert (caller.read(id).status_code, caller.collect(id).status_code) == (404, 404)
    assert caller.call("refund", **REFUND)["status"] == "pending"


def test_a_signal_is_refused_and_brings_no_old_outcome_back(lite):
    steps = [Step("open", signals=[Signal("paid", to="closed")]), Step("closed")]
    caller = Caller(lite.deploy(Shop(steps=steps).agent, SIGNOFF_API_TOKEN=TOKEN))
    waiting, old = caller.call("refund", **REFUND)["id"], caller.call("count_stock")["id"]
    lite.wait(minutes=2)

    assert [signal(lite, "paid", to=id).status_code for id in (waiting, old)] == [409, 409]
    assert caller.call("count_stock")["id"] != old
