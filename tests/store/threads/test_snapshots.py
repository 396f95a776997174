"""A long thread's snapshot: what it spares, and that it is never more than a cache."""

from datetime import timedelta

import pytest
from sqlalchemy import delete, insert, select, update

from signoff import Approval
from signoff.agents.definitions.reader import Reader
from signoff.agents.journal import entries as e
from signoff.agents.journal import snapshots as live_parts
from signoff.agents.loop.material import gather
from signoff.agents.loop.planner import Planner
from signoff.agents.loop.work import RunTool
from signoff.agents.workflows.note_access import note_access
from signoff.store.database.database import StoreUnavailable
from signoff.store.database.tables import InboxItem, JournalEntry, Thread
from signoff.store.database.tables.snapshots import Snapshot
from signoff.store.database.unreadable import Damaged
from signoff.store.operations.rekey import rekey
from signoff.store.search import index
from signoff.store.threads import entries, folding, journals, leases, snapshots
from tests.faults.kit import Tripwire, connection_lost
from tests.store.operations.kit import stored
from tests.store.operations.seals.kit import (
    NEW,
    OLD,
    append_unsealed,
    entry,
    erase,
    failures,
    rows,
    sql,
    use,
)
from tests.store.search.kit import found
from tests.store.threads.long_threads import PASTS, long_thread
from tests.support.world import ADMIN, FRANKIE, MORGAN, RILEY


@pytest.fixture
def read(monkeypatch):
    """The kinds of the entries that are read from the store."""
    kinds, parse = [], entries.entry_of
    monkeypatch.setattr(entries, "entry_of", lambda *row: kinds.append(row[0]) or parse(*row))
    return kinds


def snapshot(world):
    (row,) = rows(world, select(Snapshot))
    return row


def live(world):
    (row,) = rows(world, select(Thread.id))
    return journals.load(world.database, row["id"], live=True)


def uses_its_snapshot(world):
    return not live(world).state.is_whole


@pytest.mark.parametrize("past", PASTS)
def test_nothing_from_a_click_to_the_tool_reads_the_history(lite, bank, read, past):
    use(lite, NEW)
    long_thread(lite, bank, 400, [past], Approval(approvers=[MORGAN, FRANKIE], quorum=2))
    card, slack, most = lite.card, lite.slack, {}

    def step(name, action, *arguments):
        read.clear()
        action(*arguments)
        most[name] = len(read)

    step("the Reject form", slack.click, MORGAN, card, "Reject")
    step("the Edit form", slack.click, MORGAN, card, "Edit")
    step("an edit", slack.submit, MORGAN, {"amount": "30"})
    lite.settle()
    card = lite.card
    step("a decision", slack.click, FRANKIE, card, "Approve")
    step("a second click", slack.click, MORGAN, card, "Approve")
    assert "already" in lite.told(MORGAN)
    lite.drain()
    bank.then(lambda: most.update({"the job, up to its tool": len(read)}))
    read.clear()
    lite.settle()

    assert (bank.paid, lite.answer.endswith("Paid.")) == ([30], True)
    assert {name: count for name, count in most.items() if count > 50} == {}
    assert failures(lite) == {}


def test_a_short_thread_has_none(lite, bank):
    long_thread(lite, bank, snapshots.SHORTEST - 20)
    lite.click(MORGAN, "Approve")

    assert rows(lite, select(Snapshot)) == []


def test_it_does_not_grow_with_the_thread(lite, bank):
    for length in (400, 1200):
        long_thread(lite, bank, length)
    short, long = sorted(len(each["data"]) for each in rows(lite, select(Snapshot)))

    assert long < short * 1.1


def test_the_history_loads_inside_a_transaction_too(world, bank):
    thread_id = long_thread(world, bank)
    thread = live(world)
    with world.database.transaction():
        assert "c0" in thread.state.calls
    with journals.editing(world.database, thread_id) as (_, thread):
        thread.journal.record(e.ReturnedLate(call="c0", attempt=1, content="Late"))

    assert live(world).state.calls["c0"].progress.late.content == "Late"


def test_what_an_older_release_appends_is_applied_to_it(world, bank):
    thread_id = long_thread(world, bank)
    append_unsealed(world, thread_id, "cancelled", "{}")

    assert uses_its_snapshot(world)
    assert (live(world).state.info.ending, live(world).state.open_waits) == ("cancelled", [])


def changed(**values):
    return lambda world, _: sql(world, update(Snapshot).values(**values))


def with_another_amount(world, _):
    text = world.database.cipher.open(snapshot(world)["data"])
    sql(world, update(Snapshot).values(data=text.replace("250", "999")))


def from_another_journal(world, _):
    sql(world, update(JournalEntry).filter_by(number=snapshot(world)["length"]).values(link="x"))


SPOILED = {
    "missing": lambda world, _: sql(world, delete(Snapshot)),
    "unreadable": changed(data="fernet:nonsense"),
    "moved": changed(length=Snapshot.length - 1),
    "ahead": changed(length=Snapshot.length + 1),
    "altered": with_another_amount,
    "of another journal": from_another_journal,
    "of another fold": lambda _, patch: patch.setattr(live_parts, "VERSION", "other"),
}


@pytest.mark.parametrize("how", SPOILED)
def test_one_that_will_not_do_is_ignored_and_made_again(lite, bank, monkeypatch, how):
    use(lite, NEW)
    long_thread(lite, bank, 80)
    SPOILED[how](lite, monkeypatch)
    assert not uses_its_snapshot(lite)

    lite.slack.click(MORGAN, lite.card, "Approve")

    assert uses_its_snapshot(lite)
    lite.settle()
    assert bank.paid == [250]


@pytest.mark.parametrize("keys", [[NEW], []])
def test_one_with_a_checksum_is_ignored_under_a_key_and_else_fails_verifying(lite, bank, keys):
    use(lite, *keys)
    thread = journals.load(lite.database, long_thread(lite, bank, 80))
    (last,) = rows(lite, select(JournalEntry).filter_by(number=thread.row.length))
    thread.state.root.calls[0].progress.arguments = {"amount": 999}
    use(lite)
    with lite.database.transaction() as connection:
        snapshots.write(lite.database.cipher, connection, thread.state, last)
    use(lite, *keys)

    assert uses_its_snapshot(lite) == (not keys)
    assert ("snapshot was changed" in str(failures(lite))) == (not keys)


def test_a_damaged_history_is_refused_once_it_is_needed(lite, bank):
    long_thread(lite, bank, 80)
    sql(lite, delete(JournalEntry).filter_by(number=3))
    state = live(lite).state

    with pytest.raises(Damaged, match="an entry is missing"):
        state.calls.get("c0")


def test_it_is_encrypted_and_rekeyed(world, bank):
    use(world, OLD)
    long_thread(world, bank, 80)
    assert "TELLTALE" in world.database.cipher.open(snapshot(world)["data"])
    assert "TELLTALE" not in stored(world)

    use(world, NEW, OLD)
    rekey(world.database, "cli", {})
    assert uses_its_snapshot(world)
    use(world, NEW)

    assert "TELLTALE" in world.database.cipher.open(snapshot(world)["data"])
    world.click(MORGAN, "Approve")
    assert bank.paid == [250]


def test_it_is_erased_with_its_thread_and_does_not_come_back(world, bank):
    thread_id = long_thread(world, bank, 80)
    world.click(MORGAN, "Approve")
    copy = snapshot(world)

    erase(world)
    with journals.editing(world.database, thread_id) as (_, thread):
        thread.journal.record(e.Noted(text="Later", by=ADMIN))

    assert "TELLTALE" not in stored(world)
    sql(world, insert(Snapshot).values(copy))
    assert not live(world).state.info.follow_up.startswith("TELLTALE")


def test_it_goes_when_an_older_release_erases_its_thread(world, bank):
    thread_id = long_thread(world, bank, 80)
    sql(world, entry(thread_id, kind="wrote").values(data='{"text":""}'))
    assert snapshot(world)

    append_unsealed(world, thread_id, "erased", "{}")

    assert rows(world, select(Snapshot)) == []


def test_its_trigger_works_with_no_search_path_as_in_a_restore_of_data(world, bank):
    thread_id = long_thread(world, bank, 80)
    with world.database.transaction() as connection:
        table = "entry"
        if not world.database.is_sqlite:
            table = connection.exec_driver_sql("SELECT current_schema()").scalar() + ".entry"
            connection.exec_driver_sql("SET LOCAL search_path = ''")
        connection.exec_driver_sql(
            f"INSERT INTO {table} (thread_id, number, at, version, kind, data) "
            f"VALUES ('{thread_id}', 999, '2030-01-01', 1, 'erased', '')"
        )

    assert rows(world, select(Snapshot)) == []


def test_none_is_made_by_a_worker_that_could_not_read_an_entry(lite, bank, monkeypatch):
    use(lite, OLD)
    thread_id = long_thread(lite, bank, 80)
    with journals.editing(lite.database, thread_id) as (connection, thread):
        thread.save(connection, "running", due_at=lite.now)
    lease = leases.acquire(lite.database, thread_id, "us", timedelta(seconds=30))
    use(lite, NEW, OLD)
    lite.slack.click(MORGAN, lite.card, "Approve")
    use(lite, OLD)
    monkeypatch.setattr(snapshots, "EVERY", 1)

    lease.journal.record(e.Parked(until=lite.now, why="The model is down."))
    lease.release(lite.now)

    use(lite, NEW, OLD)
    assert live(lite).state.open_waits == []


def test_a_follow_up_reads_no_history_and_replaces_a_missing_one(lite, bank, read):
    long_thread(lite, bank, 200)
    root, counts = lite.root, []
    sql(lite, delete(Snapshot))
    for text in ("@signoff one thing", "@signoff and another"):
        read.clear()
        lite.slack.say(RILEY, text, thread=root)
        counts.append(len(read))

    assert counts[1] < 20
    assert len(live(lite).state.info.unread) == 2


def test_a_commit_that_withdraws_waits_reads_no_history(lite, bank):
    with journals.editing(lite.database, long_thread(lite, bank)) as (_, thread):
        thread.journal.record(e.Failed(why="It broke."))

    assert not thread.state.is_whole
    assert rows(lite, select(InboxItem)) == []


def test_indexing_what_is_new_reads_no_history(lite, bank, read):
    thread_id = long_thread(lite, bank)
    index.catch_up(lite.database)
    lite.click(MORGAN, "Approve")
    read.clear()

    index.catch_up(lite.database)

    assert 0 < len(read) < 20
    assert found(lite, approval="pending") == []
    assert found(lite, "250") == [thread_id]


def test_a_tool_uses_notes_without_the_history(lite, bank, read):
    long_thread(lite, bank)
    journal = live(lite).journal
    read.clear()

    note_access(journal, lite.service.context.deployment.catalog, journal.state.root.calls[0], None)

    assert read == []


def cut_off_the_history(lite, monkeypatch):
    monkeypatch.setattr(folding, "_with_retries", lambda read, *span: read(*span))
    monkeypatch.setattr(lite.database, "url", lite.database.url.set(database="/nowhere/x.db"))


def test_an_outage_does_not_lose_what_came_with_a_message(lite, bank, monkeypatch):
    long_thread(lite, bank, 200, ["follow-ups"])
    journal = live(lite).journal
    journal.record(e.Attached(place=1))
    cut_off_the_history(lite, monkeypatch)

    with pytest.raises(StoreUnavailable):
        gather(journal, Reader())

    assert journal.state.info.ungathered


def test_an_attempt_that_an_outage_kept_from_committing_is_made_after_it(lite, bank, monkeypatch):
    thread_id = long_thread(lite, bank)
    lite.slack.click(MORGAN, lite.card, "Approve")
    lease = leases.acquire(lite.database, thread_id, "us", timedelta(seconds=30))
    plan = Planner(lease.journal, lite.service.context.deployment.catalog).plan
    Tripwire().watch_commits(lite.database).arm("before commit", 1, connection_lost(lite))
    with monkeypatch.context() as patch:
        cut_off_the_history(lite, patch)
        with pytest.raises(StoreUnavailable):
            lease.next_work(plan)

    assert isinstance(lease.next_work(plan), RunTool)
