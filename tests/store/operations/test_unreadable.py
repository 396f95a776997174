"""One thread that can't be read is named and skipped, and keeps nothing from the others."""

import json
import re
from datetime import timedelta

import pytest
import requests
from sqlalchemy import delete, update

from signoff import Agent
from signoff.store.database.cipher import Cipher
from signoff.store.database.tables import JournalEntry, Thread
from signoff.store.derived import counters
from signoff.store.threads import journals
from signoff.testing import Raw
from tests.bot.slack.offers import deploy
from tests.faults.kit import Bank, die, dies, later
from tests.support.world import ADMIN, MORGAN, RILEY

LOST = Cipher(["l" * 42 + "A="])


def first_entry(**values):
    return lambda id: update(JournalEntry).filter_by(thread_id=id, number=1).values(values)


# How a thread is spoilt, and what is then said of it.
WAYS = {
    "lost key": (first_entry(data=LOST.seal("{}")), "SIGNOFF_ENCRYPTION_KEY"),
    "newer release": (first_entry(version=99), "newer Signoff"),
    "cut short": (first_entry(data='{"text": "Sec'), "can't be parsed"),
    "missing entry": (
        lambda id: delete(JournalEntry).filter_by(thread_id=id, number=1),
        "an entry is missing",
    ),
    "out of place": (first_entry(kind="noted", data='{"text": "Hi"}'), "don't fit together"),
}


every_way = pytest.mark.parametrize("way", WAYS)


@pytest.fixture
def way():
    """They all raise one kind of error, so most tests need only one."""
    return "lost key"


@pytest.fixture(autouse=True)
def long_ago(world):
    """The command line goes by the real clock, so the threads are made in the past."""
    world.now -= timedelta(days=2)


def execute(world, statement):
    with world.database.transaction() as connection:
        connection.execute(statement)


def three_threads(world, way, rejected=True):
    """Returns their ids. The second is spoilt."""
    deploy(world)
    ids = []
    for name in ("First", "Second", "Third"):
        world.ask(f"{name} request")
        ids.append(world.thread.row.id)
        if rejected:
            world.reject(MORGAN, f"{name} reason")
    execute(world, WAYS[way][0](ids[1]))
    return ids


def assert_named(ran, thread_id, why):
    named, last = ran.err.splitlines()
    assert ran.status == 1
    assert named.startswith(f"Skipped {thread_id}. ")
    assert why in named
    assert last.startswith("signoff: 1 thread(s) can't be read")


@every_way
def test_audit_exports_the_other_threads_and_the_operations(world, cli, way):
    first, spoilt, third = three_threads(world, way)
    cli("pause", **world.environment())

    lines = cli("audit", **world.environment())
    table = cli("audit", "--format", "csv", **world.environment())

    assert {json.loads(each)["thread"] for each in lines.out.splitlines()} == {first, third, None}
    assert len(table.out.splitlines()) == len(lines.out.splitlines()) + 1
    for ran in (lines, table):
        assert_named(ran, spoilt, WAYS[way][1])


def test_erase_erases_the_others_as_its_dry_run_said(world, cli, way):
    _, spoilt, _ = three_threads(world, way)

    dry = cli("erase", "--older-than", "1", "--dry-run", **world.environment())
    real = cli("erase", "--older-than", "1", **world.environment())

    assert dry.out == "2 thread(s) would be erased.\n"
    assert real.out == "Erased the content of 2 thread(s).\n"
    for ran in (dry, real):
        assert_named(ran, spoilt, WAYS[way][1])
    titles = world.ask("threads").text
    assert (titles.count("(erased)"), "Second request" in titles) == (2, True)


def test_stats_shows_the_rest_in_the_terminal_and_in_slack(world, cli, way):
    _, spoilt, _ = three_threads(world, way)

    ran = cli("stats", **world.environment())

    for text in (ran.out, world.ask("stats", ADMIN).text):
        assert "First reason" in text
        assert "Third reason" in text
        assert f"1 thread(s) that can't be read: {spoilt}" in text
    assert_named(ran, spoilt, WAYS[way][1])


def test_the_inbox_shows_the_other_cards_and_says_what_it_leaves_out(world, way):
    _, spoilt, _ = three_threads(world, way, rejected=False)

    for text in (world.slack.open_home(MORGAN).text, world.ask("inbox", MORGAN).text):
        assert "First request" in text
        assert "Third request" in text
        assert f"leaves out 1 thread(s) that can't be read: {spoilt}" in text


def test_an_admin_sees_a_failed_thread_that_cannot_be_read_and_why(world, way):
    world.deploy(Agent("clerk"), script=lambda turn: Raw({}, 400)).ask()
    spoilt = world.thread.row.id
    execute(world, WAYS[way][0](spoilt))

    home = world.slack.open_home(ADMIN).text

    assert spoilt in home
    assert WAYS[way][1] in home


@every_way
def test_the_messages_of_unreadable_threads_take_no_turn_from_the_others(world, way):
    deploy(world, pace=1)
    for _ in range(12):
        world.slack.command(RILEY, "Spoilt")
        execute(world, WAYS[way][0](world.thread.row.id))

    world.ask("Sound")

    assert "Sound" in world.card.text


def test_restored_marks_the_others_and_warns_of_the_rest(world, cli, way):
    first, spoilt, third = three_threads(world, way, rejected=False)

    ran = cli("restored", **world.environment())

    assert ran.out.startswith("2 unfinished thread(s)")
    assert all(journals.load(world.database, each).state.info.restored for each in (first, third))
    assert_named(ran, spoilt, WAYS[way][1])
    assert "could repeat an effect" in ran.err


def test_doctor_names_it_checks_the_others_and_fails(world, cli, way):
    first, spoilt, third = three_threads(world, way, rejected=False)

    ran = cli("doctor", **world.environment())  # With the examples, which lack the threads' agent.

    assert re.findall(r"Thread (\S+) would be affected", ran.out) == [first, third]
    assert re.search(rf"Skipped {spoilt}. .*{WAYS[way][1]}", ran.out)
    assert re.search(rf"FAIL +database .*{spoilt}", ran.out)


def test_a_call_whose_attempt_is_missing_does_not_run_again(world):
    bank = Bank()
    bank.then(die)
    bank.deploy(world)
    with dies():
        world.ask()
    execute(world, delete(JournalEntry).filter_by(kind="attempted"))

    later(world)
    world.advance()

    assert bank.paid == [250]


def test_a_damaged_title_spoils_no_list(world):
    deploy(world)
    world.ask("First request")
    execute(world, update(Thread).values(title='"Cut sho'))
    world.ask("Second request")

    for text in (world.ask("threads").text, world.slack.open_home(RILEY).text):
        assert "(damaged)" in text
        assert "Second request" in text


@pytest.mark.parametrize("line", ['["2026-', "7", '["2026-03-01", [[]]]'])
def test_damaged_counts_stop_neither_metrics_nor_the_tally(world, cli, caplog, line):
    deploy(world)
    world.ask()
    spoilt = world.thread.row.id
    execute(world, update(Thread).values(untallied=Thread.untallied + f"{line}\n"))
    world.ask()
    started = 'signoff_threads_started_total{agent="clerk"} 2.0'

    assert started in requests.get(f"{world.url}/metrics", timeout=10).text
    assert_named(cli("stats", **world.environment()), spoilt, "damaged")

    counters.roll_up(world.database)
    assert spoilt in caplog.text
    assert started in requests.get(f"{world.url}/metrics", timeout=10).text
    assert "Left out" not in cli("stats", **world.environment()).text
