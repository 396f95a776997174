"""What a search reads doesn't grow with the store, and its shortcuts lose no thread."""

from contextlib import contextmanager
from datetime import timedelta

from sqlalchemy import event, select

from signoff.bot.app import lookup
from signoff.bot.app.actor import Actor
from signoff.store.database.tables import Thread
from signoff.store.search import index, intersection
from signoff.store.threads.requests import Filters
from tests.store.search.kit import found, search
from tests.support.many_threads import SEARCHES, ManyThreads


def rows_in(plan):
    read = plan["Actual Rows"] + plan.get("Rows Removed by Filter", 0)
    own = read * plan["Actual Loops"] if "Scan" in plan["Node Type"] else 0
    return own + sum(map(rows_in, plan.get("Plans", [])))


@contextmanager
def counting(database):
    """Rows that PostgreSQL's scans read, or tens of steps of SQLite's virtual machine."""
    counts = []

    def count(connection, cursor, statement, parameters, context, executemany):
        driver = connection.connection.driver_connection
        if database.is_sqlite:
            driver.set_progress_handler(lambda: counts.append(1), 10)
        elif statement.startswith("SELECT"):
            explained = driver.execute(f"EXPLAIN (ANALYZE, FORMAT JSON) {statement}", parameters)
            counts.append(rows_in(explained.fetchone()[0][0]["Plan"]))

    event.listen(database.engine, "before_cursor_execute", count)
    yield counts
    event.remove(database.engine, "before_cursor_execute", count)
    database.engine.dispose()


def test_a_list_or_a_search_reads_no_more_among_eight_times_the_threads(world):
    store, work = ManyThreads(world), {name: [] for name in SEARCHES}

    for size in (750, 6000):
        store.grow_to(size)
        for name, wanted in SEARCHES.items():
            with counting(world.database) as counts:
                store.search(*wanted)
            work[name].append(sum(counts))

    # A small table may be read whole, so the large one's figure must also be small in itself.
    limits = {name: min(2 * few + 20, 1000) for name, (few, _) in work.items()}
    assert {name: it for name, it in work.items() if not 0 < it[1] <= limits[name]} == {}


def test_walking_in_stretches_finds_each_match_once_and_in_order(world, monkeypatch):
    monkeypatch.setattr(intersection, "_FIRST_STRETCH", 1)
    monkeypatch.setattr(intersection, "_LONGEST_STRETCH", 7)
    monkeypatch.setattr("signoff.store.search.results._MOST_AT_ONCE", 3)
    ManyThreads(world).grow_to(150)
    waiting = select(Thread.id).filter_by(status="waiting").order_by(Thread.created_at.desc())

    pages = [found(world, "order post", page=n, size=20, tool="issue_refund") for n in range(1, 5)]

    assert [each for page in pages for each in page] == world.database.scalars(waiting)
    assert len(pages[0]) == 20


def test_only_a_persons_search_stops_after_many_threads_in_vain_and_it_says_how_to_go_on(
    lite, monkeypatch
):
    monkeypatch.setattr(intersection, "_FIRST_STRETCH", 2)
    monkeypatch.setattr(intersection, "_MOST_IN_VAIN", 10)
    store, work = ManyThreads(lite), []
    old = store.ask("E5", 10, "it came late and damaged")
    lite.now += timedelta(days=300)
    index.catch_up(lite.database)

    for size in (150, 1200):
        store.grow_to(size)
        with counting(lite.database) as counts:
            stopped = search(lite, "damaged late")
        work.append(sum(counts))

    assert work[1] < 1.5 * work[0]
    assert (stopped.threads, ['"since"' in note for note in stopped.notes]) == ([], [True])
    assert found(lite, "damaged late", since="2000-01-01") == [old]
    deployment, operator = lite.service.context.deployment, Actor("cli", "operator")
    whole = lookup.list_threads(deployment, operator, Filters(text="damaged late"))
    assert ([each.id for each in whole.threads], whole.notes) == ([old], ())
    common = search(lite, "damaged order")
    assert (len(common.threads), common.notes) == (100, ())
