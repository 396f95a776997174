"""A commit claims its own messages, which are then drawn from the journal in hand."""

from contextlib import closing

import pytest
from pydantic import SecretStr
from sqlalchemy import update

from signoff import Agent, Approval
from signoff.agents.journal import entries as e
from signoff.store.database.database import Database, StoreUnavailable
from signoff.store.database.tables import Lane
from signoff.store.threads import absences, actions, journals, lanes
from signoff.testing import Call
from tests.bot.slack.offers import gated
from tests.faults.kit import Tripwire, connection_lost, direct, later, status
from tests.jobs.outbox.test_outbox import during_next
from tests.store.threads.test_costs import Meter
from tests.support.world import MORGAN, RILEY, SAM

POST = "chat.postMessage"


def start(world, bank, *turns, approval=True):
    """Post the root, and leave the agent's work to be done."""
    bank.deploy(world.send_from_commits(), *turns, approval=approval).slack.command(RILEY, "Go")
    world.send()


@pytest.mark.parametrize("changed", ["the same message", "another"])
def test_what_is_owed_while_a_lane_is_claimed_goes_out_with_no_poll(world, bank, changed):
    bank.deploy(world.send_from_commits(), approval=True).ask()
    card, elsewhere = world.card, Database(world.database_url, world.clock)
    first = world.thread.row.id
    world.slack.command(SAM, "Go")  # Its commit has claimed the lane, for its root.
    second = world.thread.row.id
    with closing(elsewhere):
        actions.cancel(elsewhere, first if changed == "another" else second, RILEY)
    world.send()

    assert lanes.due_targets(world.database) == []
    assert (card in world.cards()) == (changed != "another")


def test_what_a_writer_records_after_its_commit_is_not_shown(lite, bank):
    start(lite, bank)
    journals_in_use = []
    lite.database.on_commit = lambda journal, since: journals_in_use.append(journal)
    lite.advance()

    journals_in_use[-1].record(e.Cancelled(by=RILEY, why=""))
    lite.send()

    assert "Approve" in lite.card.buttons


def test_a_journal_that_its_worker_still_holds_is_loaded_afresh(lite, bank):
    start(lite, bank)
    lite.settle()
    with journals.editing(lite.database, lite.thread.row.id) as (connection, thread):
        thread.journal.record(e.Reminded(wait=next(iter(thread.state.waits))))
        thread.save(connection, "running", holder="a worker")

    (meter := Meter(lite)).cost_of(lite.send)

    assert any("FROM entry" in statement for statement, _ in meter.statements)


def test_an_answer_that_had_to_wait_masks_a_secret_that_another_process_has_seen_since(lite):
    agent = Agent("clerk", "clerk", [gated([], {"password": SecretStr})])
    lite.send_from_commits().deploy(agent, script=lambda turn: "It is TELLTALE")
    lite.slack.command(RILEY, "Go")
    lite.send()
    with lite.database.transaction() as connection:
        connection.execute(update(Lane).values(ready_at=lite.now.replace(year=9999)))
    lite.advance()
    lite.send()

    lite.database.on_enqueued = None
    lite.model.script = lambda turn: Call("act", {"password": "TELLTALE"})
    lite.slack.say(RILEY, "@Signoff Use it", thread=lite.root)
    lite.advance()
    with lite.database.transaction() as connection:
        connection.execute(update(Lane).values(ready_at=lite.now))
    lite.settle()

    (answer,) = (each for each in lite.replies if "answered" in each.fallback)
    assert "TELLTALE" not in answer.text


def test_a_copy_that_gets_the_id_of_its_card_is_not_drawn_as_that_card_first_stood(lite, bank):
    bank.deploy(lite.send_from_commits(), approval=Approval([MORGAN]))
    lite.slack.command(RILEY, "Go", lite.slack.dm(RILEY))
    lite.send()
    with lite.database.transaction() as connection:
        connection.execute(update(Lane).values(ready_at=lite.now.replace(year=9999)))
    lite.advance()
    actions.cancel(lite.database, lite.thread.row.id, RILEY)
    with lite.database.transaction() as connection:
        connection.execute(update(Lane).values(ready_at=lite.now))

    lite.settle()

    assert [each.buttons for each in direct(lite, MORGAN)] == [[]]


def test_a_commit_does_not_overtake_its_threads_earlier_post(world, bank):
    start(world, bank)
    world.slack.fail(POST)
    world.advance()
    world.send()
    with journals.editing(world.database, world.thread.row.id) as (_, thread):
        thread.journal.record(e.Noted(text="Later"))

    world.send()
    assert world.replies == []
    world.wait(1)
    assert ["Later" in each.text for each in world.replies] == [False, True]


@pytest.mark.parametrize("side", ["before", "after"])
def test_a_commit_in_doubt_leaves_no_lane_claimed(world, bank, side):
    start(world, bank)
    Tripwire().watch_commits(world.database).arm(f"{side} commit", 1, connection_lost(world))
    with (
        pytest.raises(StoreUnavailable),
        journals.editing(world.database, world.thread.row.id) as it,
    ):
        it[1].journal.record(e.Noted(text="In doubt"))

    world.send()
    assert len(world.replies) == (side == "after")
    world.advance()
    world.send()
    assert world.card


def test_a_lane_that_an_outage_left_claimed_is_taken_up_by_the_next_poll(lite, bank):
    bank.deploy(lite.send_from_commits()).slack.command(RILEY, "Go")
    Tripwire().watch_commits(lite.database).arm("before commit", 1, connection_lost(lite))
    lite.send()
    assert status(lite) == "starting"

    lite.service.runtime.lanes.open_due()
    lite.send()

    assert status(lite) == "running"


def test_the_claim_of_a_process_that_died_runs_out(world, bank):
    other = world.process(bank.agent(approval=True))
    start(world, bank)
    world.advance()

    assert world.drain(other) == []
    later(world)
    world.drain(other)
    assert world.card


def test_a_process_that_stops_during_a_commit_sends_what_it_claimed(lite, bank):
    lanes = bank.deploy(lite).service.runtime.lanes
    lite.database.on_enqueued = lanes.notify
    lite.database.on_commit = lambda journal, since: lanes.close()

    lite.slack.command(RILEY, "Go")

    assert status(lite) == "running"


def test_a_process_that_is_out_of_threads_posts_once(lite, bank, monkeypatch):
    threads = bank.deploy(lite.send_from_commits()).service.runtime.lanes.threads
    queue = threads.submit

    def submit(*work):
        queue(*work)  # An executor queues the work first, for the threads that it already has.
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threads, "submit", submit)
    during_next(monkeypatch, lite, "chat_postMessage", lite.send)
    lite.slack.command(RILEY, "Go")
    lite.send()

    assert len(lite.slack.messages("C0GENERAL")) == 1


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_a_click_does_not_wait_for_a_lane_that_is_locked(world, bank):
    start(world, bank)
    world.settle()

    with world.database.transaction() as connection:
        connection.execute(update(Lane).values(holder=None))
        world.slack.click(MORGAN, world.card, "Approve")
    world.settle()

    assert (bank.paid, world.cards()) == ([250], [])


def test_a_card_names_the_delegate_of_an_approver_who_is_away(world, bank):
    start(world, bank, approval=Approval([MORGAN], allow_delegation=True))
    absences.begin(world.database, MORGAN, SAM, world.now.replace(year=9999))
    world.advance()
    world.send()
    assert "@Sam" in world.card.text
