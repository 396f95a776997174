"""What a refund cycle costs, in things that can be counted. docs/performance.md has the timings."""

import re
from collections import Counter
from contextlib import closing

import pytest
from sqlalchemy import event

from signoff import Agent, tool
from signoff.jobs.process.runtime import Runtime
from signoff.store.database.database import Database
from signoff.store.derived import counters
from signoff.testing import Call
from tests.bench import clones
from tests.bench.internals import Store
from tests.faults.kit import REFUND, Bank
from tests.support.endpoint import Endpoint
from tests.support.scripts import plays
from tests.support.world import ADMIN, MORGAN, RILEY, SAM

SMALL_TABLES = {"absence", "alarm", "hold", "lane", "process", "tally"}


@tool
def find_order() -> str:
    return "Delivered."


def deploy(world, look_ups=1):
    agent = Agent("billing", "billing", [find_order, Bank().tool(approval=True)])
    return world.deploy(agent, script=plays(*[[Call("find_order", {})]] * look_ups, [REFUND]))


def cycle(world):
    world.ask(user=SAM)
    world.click(MORGAN, "Approve", world.cards()[-1])
    assert world.answer.endswith("Receipt 1")


class Meter:
    def __init__(self, world):
        self.statements, self.transactions = [], 0
        event.listen(world.database.engine, "before_cursor_execute", self._note)
        event.listen(world.database.engine, "commit", self._count)

    def _note(self, connection, cursor, statement, parameters, context, many):
        if not statement.startswith("BEGIN"):
            self.statements.append((statement, parameters[0] if many else parameters))

    def _count(self, connection):
        self.transactions += 1

    def cost_of(self, action, *arguments):
        """Statements and transactions."""
        self.statements, self.transactions = [], 0
        action(*arguments)
        return len(self.statements), self.transactions


def test_each_stage_of_a_cycle_has_its_count_of_statements_and_transactions(world):
    runtime, meter = deploy(world).send_from_commits().service.runtime, Meter(world)
    costs = {"command": meter.cost_of(world.slack.command, RILEY, "Go")}
    costs["post the root"] = meter.cost_of(world.send)
    advance = runtime.advancer.advance, world.thread.row.id
    costs["run to the gate"] = meter.cost_of(*advance)
    costs["post the card"] = meter.cost_of(world.send)
    costs["click"] = meter.cost_of(world.slack.click, MORGAN, world.card, "Approve")
    costs["update the card"] = meter.cost_of(world.send)
    costs["resume"] = meter.cost_of(*advance)
    costs["post the answer"] = meter.cost_of(world.send)

    assert world.answer.endswith("Receipt 1")
    assert world.drain() + world.advance() == []
    release = int(world.database.is_sqlite)  # PostgreSQL does it with the record of a delivery.
    assert costs == {
        "command": (6, 1),
        "post the root": (2 + release, 1),
        "run to the gate": (14, 4),
        "post the card": (1 + release, 1),
        "click": (7, 2),
        "update the card": (1 + release, 1),
        "resume": (12, 4),
        "post the answer": (2, 1),
    }


def test_a_transaction_adds_two_round_trips_to_its_statements(postgres):
    with closing(Endpoint(postgres.port)) as endpoint:
        database = Database(endpoint.url(postgres.create_database()))
        for _ in range(2):  # The first one connects.
            endpoint.round_trips = 0
            with database.transaction() as connection:
                connection.exec_driver_sql("SELECT 1")
        assert endpoint.round_trips == 1 + 2
        database.close()


def test_a_step_costs_the_same_however_long_the_journal_is(world):
    meter, costs = Meter(world), []
    for look_ups in (1, 9, 17):  # A longer one also writes a snapshot now and then.
        advance = deploy(world, look_ups).service.runtime.advancer.advance
        world.slack.command(RILEY, "Go")
        world.drain()
        costs.append(meter.cost_of(advance, world.thread.row.id))
        assert sum("FROM entry" in statement for statement, _ in meter.statements) == 1

    statements, transactions = costs[0]
    assert costs[1:] == [(statements + 6 * more, transactions + 2 * more) for more in (8, 16)]


def test_a_cycle_is_two_jobs_and_five_calls_to_slack(lite, monkeypatch):
    jobs = []
    monkeypatch.setattr(Runtime, "wake", lambda runtime, thread_id: jobs.append(thread_id))
    cycle(deploy(lite))
    lite.wait(60)

    assert jobs == [lite.thread.row.id] * 2
    sent = Counter(method for method, _ in lite.slack.calls if method.startswith("chat."))
    assert sent == {"chat.postMessage": 3, "chat.update": 2}


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_no_everyday_statement_reads_through_the_waiting_threads(world):
    deploy(world).ask()
    counters.roll_up(world.database)
    with closing(Store(world.database_url)) as store:
        clones.clone(store, world.thread.row.id, 3000)
        meter = Meter(world)
        cycle(world)
        assert "refund" in world.ask("inbox", MORGAN).text
        assert "refund" in world.ask(f"thread {clones.id_of(store, 7)}", ADMIN).text
        assert "billing" in world.ask("threads status:done", ADMIN).text
        world.service.runtime.watchdog.check_once()
        counters.roll_up(world.database)

    scans = {}
    with world.database.transaction() as connection:
        for statement, parameters in list(meter.statements):
            plan = connection.exec_driver_sql(f"EXPLAIN {statement}", parameters).scalars()
            if scanned := set(re.findall(r"Seq Scan on (\w+)", "\n".join(plan))) - SMALL_TABLES:
                scans[statement] = scanned
    assert scans == {}
