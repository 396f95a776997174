"""Gates are pointed out by the stated rules, and only on enough evidence."""

import re
from contextlib import closing

import pytest
from cryptography.fernet import Fernet
from sqlalchemy import select

from signoff import Approval
from signoff.bot.app.actor import Actor
from signoff.bot.app.oversight.overview import overview as overview_for
from signoff.store.database.cipher import Cipher
from signoff.store.database.tables.backlog import LongWait
from signoff.store.operations import backlog
from tests.bench.measures.overview import fill
from tests.bot.console.overview.kit import approve_after, overview
from tests.bot.deciding.kit import HOSTS, HOUR, Ops
from tests.store.threads.test_costs import Meter
from tests.support.console import Visitor
from tests.support.world import ADMIN, FRANKIE, MORGAN, World

NONE = ["No gate fits the rule."]


def test_a_gate_is_always_approved_within_seconds_after_twenty_clicks_and_no_other_verdict(lite):
    ops = Ops(lite).deploy()
    ops.ask(*HOSTS)
    lite.click(MORGAN, "Approve all")
    approve_after(ops, *[4] * 16, 600, 600)
    assert overview(lite).texts("#waved li") == NONE

    approve_after(ops, 4)
    page = overview(lite)
    assert "All 44 calls approved unchanged, 9 in 10 within 5 s" in page.texts("#waved li")[0]
    assert "/threads?tool=restart&since=" in page.html.select_one("#waved li a")["href"]

    approve_after(ops, 600)
    assert overview(lite).texts("#waved li") == NONE
    approve_after(ops, *[4] * 9)
    assert overview(lite).texts("#waved li") != NONE
    ops.ask("web")
    lite.edit(MORGAN, service="api")
    assert overview(lite).texts("#waved li") == NONE


def test_work_piles_up_where_five_cards_have_waited_four_hours(world):
    ops = Ops(world).deploy(Approval(approvers=[MORGAN]), Approval(approvers=[FRANKIE]))
    ops.ask(*HOSTS[:6])  # One card, which stays at the first gate.
    approve_after(ops, *[1] * 5)
    world.wait(hours=3.9)
    assert overview(world).texts("#piling li") == NONE

    world.wait(hours=0.2)
    page = overview(world)
    assert page.texts("#piling li") == [
        "restart gate 2: 1 of Frankie 5 cards open for over 4 h, the oldest posted 4 h ago."
    ]
    assert page.html.select_one("#piling li a")["href"].endswith("?tool=restart&status=waiting")

    world.click(FRANKIE, "Approve", world.cards()[-1])
    assert overview(world).texts("#piling li") == NONE
    backlog.sort_by_gate(world.database, {})
    assert len(world.database.scalars(select(LongWait.wait_id))) == 6 + 4


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_it_opens_while_the_database_is_read_only(world):
    Ops(world).deploy().ask("web")
    world.wait(hours=5)
    admin = Visitor(world, ADMIN)

    with world.database.transaction() as connection:
        name = world.database.url.database
        connection.exec_driver_sql(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
    world.database.close()  # Only new sessions get the setting.

    assert "Not counted yet: 1 long wait." in admin.get("/overview").text


def test_work_that_keeps_expiring_piles_up_too(lite):
    ops = Ops(lite).deploy(expires_after=HOUR)
    ops.ask(*HOSTS[:4])
    lite.wait(hours=2)
    assert overview(lite).texts("#piling li") == NONE
    ops.ask("web")
    lite.wait(hours=2)
    page = overview(lite)
    assert "5 of 5 calls expired unanswered" in page.texts("#piling li")[0]
    assert page.texts(".breakdown tbody tr") == ["restart 5 0% 0% – –"]

    ops.ask(*HOSTS[:21])
    lite.click(MORGAN, "Approve all")
    assert overview(lite).texts("#piling li") == NONE


def test_it_says_which_long_waits_it_leaves_out(lite, monkeypatch):
    lite.database.cipher = right = Cipher([Fernet.generate_key().decode()])
    ops = Ops(lite).deploy()
    for host in HOSTS[:6]:
        ops.ask(host)
    lite.wait(hours=5)
    lite.database.cipher = Cipher([Fernet.generate_key().decode()])
    text = overview(lite).text
    assert "6 thread(s) that can't be read" in text
    assert "Not counted yet: 6 long waits" in text

    lite.database.cipher = right
    monkeypatch.setattr(backlog, "MOST_WAITS", 5)
    text = overview(lite).text
    assert "At least 5 cards open" in text
    assert "Not counted yet" not in text


def test_more_threads_take_no_more_statements_and_none_reads_through_them(postgres):
    costs = []
    for size in (500, 4000):
        with closing(World(postgres.create_database())) as world:
            fill(world, size, tools=1)
            arguments = world.service.deployment, Actor(ADMIN), {}, 90, "approver"
            while (shown := overview_for(*arguments)).unsorted_waits:
                pass
            assert sum(shown.volume["Threads"]) == size
            meter = Meter(world)
            costs.append(meter.cost_of(overview_for, *arguments))
            scanned = _scanned(world, dict(meter.statements))
    assert costs[0] == costs[1]
    assert scanned <= {"tally", "inbox", "long_wait"}


def _scanned(world, statements):
    with world.database.transaction() as connection:
        plans = [connection.exec_driver_sql(f"EXPLAIN {it[0]}", it[1]) for it in statements.items()]
        lines = [line for plan in plans for line in plan.scalars()]
    return set(re.findall(r"Seq Scan on (\w+)", "\n".join(lines)))
