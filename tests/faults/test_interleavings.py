"""Narrow orders of events, forced one by one."""

import threading
from datetime import timedelta

import pytest

from signoff.agents.journal import entries as e
from signoff.jobs.threads.queue import ThreadQueue
from signoff.jobs.threads.workers import start_workers
from signoff.store.database.database import StoreUnavailable
from signoff.store.threads import deliveries, journals, lanes, leases
from tests.faults.kit import Tripwire, connection_lost, status, twin_card
from tests.support.servers import eventually
from tests.support.world import ADMIN, MORGAN, RILEY

on_postgresql = pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)


def cancel_while(world, action):
    """The action starts, and all that it owes is sent, while a cancel has yet to commit."""

    def act_and_send():
        action()
        world.drain()

    other = threading.Thread(target=act_and_send)
    with journals.editing(world.database, world.thread.row.id) as (connection, thread):
        thread.journal.record(e.Cancelled(by=ADMIN, why=""))
        thread.save(connection, "cancelled")
        other.start()
        other.join(0.5)
    other.join()
    world.wait()


@on_postgresql
def test_a_twin_card_that_is_adopted_during_a_cancel_is_withdrawn_too(world, bank):
    twin = twin_card(world, bank)

    cancel_while(world, lambda: world.slack.click(MORGAN, twin, "Edit"))

    assert world.cards() == []


@on_postgresql
def test_a_card_is_redirected_only_between_writes_to_its_thread(world, bank):
    """Or a write would mark the old row as outdated, and miss the new one."""
    bank.deploy(world, approval=True).slack.command(RILEY, "Go")
    world.drain()
    world.advance()
    claim = lanes.claim(world.database, "C0GENERAL", "us", timedelta(seconds=30))
    (card,) = (each for each in claim.messages if each.kind == "card")
    redirect = threading.Thread(target=deliveries.redirect, args=[world.database, card, ["C0OPS"]])

    with journals.editing(world.database, card.thread_id):
        redirect.start()
        redirect.join(0.5)
        assert "C0OPS" not in lanes.due_targets(world.database)
    redirect.join()
    assert "C0OPS" in lanes.due_targets(world.database)


def test_a_click_during_a_lease_is_acted_on_though_parking_had_to_be_tried_again(world, bank):
    bank.deploy(world, approval=True).ask()
    thread_id = world.thread.row.id
    with journals.editing(world.database, thread_id) as (connection, thread):
        thread.save(connection, "running", due_at=world.now)
    lease = leases.acquire(world.database, thread_id, "us", timedelta(seconds=30))
    world.slack.click(MORGAN, world.card, "Approve")

    in_an_hour = world.now + timedelta(hours=1)
    Tripwire().watch_commits(world.database).arm("before commit", 1, connection_lost(world))
    with pytest.raises(StoreUnavailable):
        lease.release(in_an_hour, "parked")
    lease.release(in_an_hour, "parked")
    world.settle()

    assert bank.paid == [250]


def test_a_process_takes_back_a_lane_that_it_could_not_release(world, bank):
    bank.deploy(world).slack.command(RILEY, "Go")
    drain = world.service.runtime.drain
    Tripwire().watch_commits(world.database).arm("before commit", 2, connection_lost(world))
    with pytest.raises(StoreUnavailable):
        drain.drain_lane("C0GENERAL")

    drain.drain_lane("C0GENERAL")

    assert status(world) == "running"


def test_a_worker_that_is_stopping_does_not_drop_the_job_that_it_was_waiting_for(redis_server):
    queue, stopping, taken = ThreadQueue(redis_server.client), threading.Event(), []
    start_workers(queue, 1, taken.append, stopping)
    eventually(lambda: redis_server.client.info("clients")["blocked_clients"])

    stopping.set()
    queue.enqueue(["t-1"])

    eventually(lambda: taken == ["t-1"])
