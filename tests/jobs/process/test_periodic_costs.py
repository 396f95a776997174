"""A pass of any background task reads a few rows, however many threads wait."""

from contextlib import closing
from datetime import timedelta

import pytest
from sqlalchemy import event

from signoff import Approval
from tests.bench import clones
from tests.bench.internals import Store

WAITING = 3000


def rows_in(plan):
    read = plan["Actual Rows"] + plan.get("Rows Removed by Filter", 0)
    own = read * plan["Actual Loops"] if "Scan" in plan["Node Type"] else 0
    return own + sum(map(rows_in, plan.get("Plans", [])))


def one_pass_of_each(runtime):
    for task in (runtime._beats, *runtime._tasks):
        task._one_pass()


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
@pytest.mark.parametrize("statistics", ["current", "from a busy moment"])
def test_no_pass_reads_through_the_waiting_threads(world, bank, statistics):
    bank.deploy(world, approval=Approval(expires_after=timedelta(days=30))).ask()
    runtime, statements = world.service.runtime, {}
    one_pass_of_each(runtime)
    with closing(Store(world.database_url)) as store:
        clones.clone(store, world.thread.row.id, WAITING)
        if statistics != "current":
            store.sql.execute(
                "UPDATE thread SET untallied = 'x', indexed = 0; UPDATE inbox SET summary = '';"
                "ANALYZE thread, inbox;"
                "UPDATE thread SET untallied = '', indexed = length; UPDATE inbox SET summary = 'x'"
            )

        @event.listens_for(world.database.engine, "before_cursor_execute")
        def note(connection, cursor, statement, parameters, context, many):
            statements[statement] = parameters[0] if many else parameters

        one_pass_of_each(runtime)

        rows = {}
        for statement, parameters in statements.items():
            with store.sql.transaction(force_rollback=True):
                plans = store.sql.execute(f"EXPLAIN (ANALYZE, FORMAT JSON) {statement}", parameters)
                rows[statement] = rows_in(plans.fetchone()[0][0]["Plan"])
    assert len(rows) > 15
    assert {statement: count for statement, count in rows.items() if count > 20} == {}
