"""Workers delete the bookkeeping that nothing will read again, and nothing else."""

import re
from datetime import timedelta

import pytest
from pydantic import SecretStr
from sqlalchemy import event, func, insert, select

from signoff import Agent, Approval, Signal, Step
from signoff.jobs.outbox.batch import BURST
from signoff.store.database.tables import Arrival, Lane, Outbox, Thread
from signoff.store.derived import outbox
from signoff.store.operations import pauses, pruning, retention
from signoff.store.seals.log import SAVE_STATE
from signoff.store.threads import deliveries, edit_limits, lanes
from signoff.testing import Call, Raw
from tests.bot.slack.listeners.test_shortcut import look_up
from tests.bot.slack.offers import deploy, gated, offer
from tests.faults.kit import later, together
from tests.support.api import TOKEN, call, signal
from tests.support.processes import Process
from tests.support.scripts import plays
from tests.support.servers import eventually
from tests.support.world import ADMIN, MORGAN, RILEY

API = {"SIGNOFF_API_TOKEN": TOKEN}
ASKED = {"action": "deploy", "arguments": {"replicas": 3}, "channel": "C0GENERAL"}
ELSEWHERE = Approval(channel="C0FINANCE")


def read(world, query):
    with world.database.transaction() as connection:
        return connection.scalars(query).all()


def count(world, table):
    return read(world, select(func.count()).select_from(table))[0]


def kinds(world):
    return sorted(read(world, select(Outbox.kind)))


def prune_after(world, days):
    world.now += timedelta(days=days)
    pruning.prune(world.database)


def erase(world):
    return retention.erase(world.database, timedelta(0), "cli")


def test_a_worker_prunes_by_itself_and_leaves_no_job_in_redis(world, redis_server):
    tomorrow = f"{world.now + timedelta(days=1):%F}"
    world.now -= timedelta(days=40)
    pauses.pause(world.database, "tool other", ADMIN)
    with world.database.transaction() as connection:  # The day's digest would use a lane.
        connection.execute(SAVE_STATE.values(posted_on=tomorrow))
    offer(world)
    world.click(MORGAN, "Approve")
    assert (count(world, Arrival), count(world, Lane)) == (1, 3)
    assert kinds(world) == ["answer", "card", "report", "root"]

    with Process("worker", environment=world.environment(REDIS_URL=redis_server.url)):
        eventually(lambda: not count(world, Lane), 60, "the pruning")
        assert (count(world, Arrival), kinds(world)) == (0, ["card", "root"])

        world.slack.command(RILEY, "Again")
        eventually(lambda: world.thread.row.length > 1, what="the worker to take it")
        eventually(lambda: not redis_server.client.keys("rq:job:*"), what="the job to go")


def test_a_key_holds_while_its_thread_is_open_and_for_30_days_after(world):
    world.deploy(**API)

    def ask():
        return call(world, "POST", "/approvals", ASKED, key="build-1").json()["id"]

    first = ask()
    for days in (31, 400, 20):
        prune_after(world, days)
        assert ask() == first
    world.click(MORGAN, "Approve")
    for days in (15, 14):
        prune_after(world, days)
        assert ask() == first

    prune_after(world, 2)
    assert ask() != first


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_a_key_that_is_pruned_just_as_it_comes_again_starts_a_thread(world):
    world.deploy(**API)
    first = call(world, "POST", "/approvals", ASKED, key="build-1").json()["id"]
    world.click(MORGAN, "Approve")
    once = [lambda: prune_after(world, 31)]

    @event.listens_for(world.database.engine, "after_cursor_execute")
    def prune_meanwhile(connection, cursor, statement, *rest):
        if statement.startswith("INSERT INTO arrival") and once:
            once.pop()()

    assert call(world, "POST", "/approvals", ASKED, key="build-1").json()["id"] != first


def test_a_failed_thread_keeps_its_key_until_it_is_erased_since_it_can_be_retried(world):
    world.deploy(Agent("clerk"), script=lambda turn: Raw({}, 400)).ask()

    prune_after(world, 400)
    assert count(world, Arrival) == 1
    erase(world)
    prune_after(world, 31)
    assert count(world, Arrival) == 0


def test_a_signal_is_never_taken_twice_even_by_a_thread_that_is_continued_years_later(world):
    steps = [Step("OPEN", signals=[Signal("paid", to="PAID")]), Step("PAID")]
    clerk = Agent("clerk", steps=steps, handoffs=[Agent("renewals", steps=steps, entry=False)])
    world.deploy(clerk, script=lambda turn: "Noted.", **API).ask()
    assert signal(world, "paid").status_code == 202
    assert world.thread.row.status == "done"
    prune_after(world, 800)
    assert count(world, Arrival) == 0

    renew = Call("handoff_to_renewals", {"context": "Another year"})
    world.model.script = lambda turn: renew if turn.tools else "Waiting."
    world.slack.say(RILEY, "@Signoff Renew it", thread=world.root)
    world.settle()

    assert signal(world, "paid").json()["status"] == "duplicate"
    assert world.thread.state.root.step == "OPEN"
    assert signal(world, "paid", key="second").status_code == 202


def test_a_card_that_waited_for_years_is_updated(world):
    ran = offer(world)
    card = world.card
    prune_after(world, 800)

    world.click(MORGAN, "Approve")

    assert (len(ran), "Done" in world.root.text) == (1, True)
    assert "Approved by @Morgan" in world.slack.latest(card).text


def test_a_thread_that_is_continued_years_later_updates_its_root_and_its_old_card(world):
    agent = Agent("clerk", "clerk", [gated([], {"note": str, "password": SecretStr})])
    script = plays(Call("act", {"note": "a", "password": "the-first"}))
    world.deploy(agent, script=script).ask("Remember TELLTALE")
    card = world.card
    world.click(MORGAN, "Approve")
    assert "TELLTALE" in world.slack.latest(card).text
    prune_after(world, 800)

    world.model.script = lambda turn: Call("act", {"note": "b", "password": "TELLTALE"})
    world.slack.say(RILEY, "@Signoff Use it", thread=world.root)
    world.settle()

    assert "In progress" in world.root.text
    assert "TELLTALE" not in world.root.text + world.slack.latest(card).text


@pytest.mark.parametrize(
    ("verb", "is_erased", "shown"),
    [("retry", False, "Done"), ("cancel", False, "Cancelled"), ("cancel", True, "Cancelled")],
)
def test_a_thread_that_failed_years_ago_updates_its_root(world, verb, is_erased, shown):
    world.deploy(Agent("clerk"), script=lambda turn: Raw({}, 400)).ask()
    if is_erased:
        erase(world)
    prune_after(world, 800)
    world.model.script = lambda turn: "Fine now."

    world.ask(f"{verb} {world.thread.row.id}", ADMIN)

    assert shown in world.root.text


def test_the_shortcut_works_on_every_message_until_erasure_and_under_the_root_after(world):
    offer(world, approval=ELSEWHERE)
    (card,) = world.cards("C0FINANCE")
    world.click(MORGAN, "Approve", card)

    def finds(*messages):
        for message in messages:
            assert f"Thread {world.thread.row.id}" in look_up(world, RILEY, message).text
            world.slack.close(RILEY)

    prune_after(world, 800)
    finds(world.root, *world.replies, world.slack.latest(card))

    erase(world)
    assert kinds(world) == ["report"]
    finds(world.root, *world.replies)


def test_erase_also_takes_the_messages_of_threads_that_were_erased_before(world):
    offer(world)
    card = world.card
    world.click(MORGAN, "Approve")
    erase(world)
    world.click(MORGAN, "Approve", card)
    assert "card" in kinds(world)
    world.ask("Still open")

    assert erase(world) == 0

    assert kinds(world) == ["card", "report", "report", "root"]


def test_what_is_still_owed_is_sent_however_old_it_is(world):
    offer(world, approval=False)
    world.slack.command(RILEY, "Again")
    world.drain()
    world.advance()
    pauses.pause(world.database, "everything", ADMIN)

    prune_after(world, 800)
    world.settle()

    assert world.answer
    assert "paused everything" in world.ops()[-1]


def test_a_lane_stays_while_it_is_claimed_rate_limited_or_paced(world):
    deploy(world, pace=1)
    with world.database.transaction() as connection:
        outbox.add(connection, "C0CLAIMED", world.now, thread_id=None, kind="report")
    lanes.claim(world.database, "C0CLAIMED", "another", timedelta(seconds=30))
    edit_limits.limit(world.database, world.now + timedelta(days=3))
    for _ in range(BURST):
        world.slack.command(RILEY, "Go")
    world.drain()

    prune_after(world, 0)
    assert count(world, Lane) == 3
    prune_after(world, 2)
    assert read(world, select(Lane.target)) == [edit_limits.EDITS]


def test_a_frozen_sender_does_not_take_a_new_message_for_its_pruned_one(world):
    deploy(world)
    pauses.pause(world.database, "tool first", ADMIN)
    world.drain()
    frozen = lanes.claim(world.database, "C0OPS", "frozen", timedelta(seconds=30))
    later(world)
    world.settle()
    pruning.prune(world.database)
    pauses.pause(world.database, "tool second", ADMIN)

    (report,) = frozen.messages
    deliveries.sent(world.database, frozen, [(report, deliveries.Posted("C0OPS", "1.2", ""))])
    world.settle()

    assert "paused tool second" in world.ops()[-1]


def backlog(world, threads):
    """A year-old request for each. Every other thread is done, and the rest wait."""
    then = world.now - timedelta(days=365)
    about = {"agent": "clerk", "requester": RILEY, "title": '"Go"', "created_at": then}
    about |= {"updated_at": then, "channel": "C0GENERAL", "root": "1.2"}
    ids = [f"t-{number}" for number in range(threads)]
    rows = {
        Thread: [
            {"id": id, "status": "waiting" if number % 2 else "done", **about}
            for number, id in enumerate(ids)
        ],
        Arrival: [{"key": id, "thread_id": id, "at": then, "digest": ""} for id in ids],
        Outbox: [
            {"thread_id": owner, "kind": kind, "target": "C0GENERAL", "posted_id": "1.3"}
            for id in ids
            for owner, kind in [(id, "root"), (id, "answer"), (id, "callback"), (None, "report")]
        ],
        Lane: [{"target": id, "ready_at": then, "paced_until": then} for id in ids],
    }
    with world.database.transaction() as connection:
        for table, values in rows.items():
            connection.execute(insert(table), values)


def test_several_workers_share_a_backlog_in_small_batches(world):
    backlog(world, 1500)
    changed = []
    event.listen(
        world.database.engine,
        "after_cursor_execute",
        lambda connection, cursor, statement, *rest: (
            statement.startswith(("DELETE", "UPDATE")) and changed.append(cursor.rowcount)
        ),
    )

    together(*[lambda: pruning.prune(world.database)] * 3)

    assert [count(world, table) for table in (Arrival, Outbox, Lane)] == [750, 1500 + 2 * 750, 0]
    assert 0 < max(changed) <= 2 * pruning.BATCH


def test_a_pass_reads_through_neither_the_waiting_threads_nor_their_messages(world):
    backlog(world, 3000)
    pruning.prune(world.database)
    offer(world, approval=False)
    with world.database.transaction() as connection:
        just_due = {"key": "late", "thread_id": "t-0", "at": world.now - timedelta(days=31)}
        connection.execute(insert(Arrival), {**just_due, "digest": ""})
        connection.exec_driver_sql("ANALYZE")
    statements = []
    event.listen(
        world.database.engine,
        "before_cursor_execute",
        lambda connection, cursor, *sent: statements.append(sent[:2]),
    )

    pruning.prune(world.database)

    queries = [each for each in statements if each[0].startswith(("SELECT", "DELETE", "UPDATE"))]
    assert not [each for each in queries if each[0].startswith("UPDATE")]
    explain = "EXPLAIN QUERY PLAN" if world.database.is_sqlite else "EXPLAIN"
    with world.database.transaction() as connection:
        plans = [
            connection.exec_driver_sql(f"{explain} {text}", values) for text, values in queries
        ]
        plan = "\n".join(row[-1] for rows in plans for row in rows)
    assert "arrival_by_age" in plan
    assert "note_deleted" in plan or not world.database.is_sqlite  # PostgreSQL sees it is empty.
    small = {"absence", "home_viewer", "lane", "note", "standing_grant"}
    assert set(re.findall(r"(?:Seq Scan on|SCAN) (\w+)", plan)) <= small, plan
