"""A decision is saved without a lock only if the thread is still as it was loaded."""

import pytest
from sqlalchemy import update

from signoff.store.database.tables import Thread, WaitFlag
from signoff.store.threads import actions, journals
from tests.faults.kit import Bank
from tests.store.threads.test_costs import Meter
from tests.support.world import MORGAN


def meanwhile(monkeypatch, world, statement):
    """Runs a statement between a click's judging and its recording."""
    record = actions.record_on_waits

    def overtaken(*arguments):
        with world.database.transaction() as connection:
            connection.execute(statement)
        return record(*arguments)

    monkeypatch.setattr(actions, "record_on_waits", overtaken)


def test_a_load_is_one_statement(world):
    Bank().deploy(world, approval=True).ask()
    thread_id = world.thread.row.id

    assert Meter(world).cost_of(journals.load, world.database, thread_id)[0] == 1


@pytest.mark.parametrize("change", [{}, {"status": "held"}, {"root": "1.2"}, {"seal": ""}])
def test_a_click_reads_the_row_again_only_if_it_has_changed(world, monkeypatch, change):
    Bank().deploy(world, approval=True).ask()
    meanwhile(monkeypatch, world, update(Thread).values(deaths=0, **change))
    card, meter = world.card, Meter(world)

    world.slack.click(MORGAN, card, "Approve")

    reads = [each for each, _ in meter.statements if each.startswith("SELECT thread.id")]
    assert len(reads) == bool(change)
    assert world.thread.journal.entries[-1].kind == "decided"


def test_the_flag_settles_who_was_first_even_if_the_row_is_unchanged(world, monkeypatch):
    Bank().deploy(world, approval=True).ask()
    meanwhile(monkeypatch, world, update(WaitFlag).values(processed=True))

    world.slack.click(MORGAN, world.card, "Approve")

    assert world.thread.journal.entries[-1].kind == "paused"
