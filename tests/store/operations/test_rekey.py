"""`signoff rekey` moves everything under the first key, so that the others can go."""

import json
import random
import re
import sqlite3
import threading
from contextlib import closing
from datetime import timedelta

import pytest
from sqlalchemy import delete, event, insert, select, update

from signoff import Approval
from signoff.agents.journal import entries as e
from signoff.bot.views import audit
from signoff.store.database.cipher import Cipher
from signoff.store.database.database import Database
from signoff.store.database.tables import JournalEntry, Outbox, Thread, sealed_columns
from signoff.store.operations import health, rekey, retention
from signoff.store.threads import journals, lookup
from tests.bot.slack.offers import deploy
from tests.releases import company, integrations, kit, records
from tests.store.operations.kit import stored
from tests.support.processes import Process
from tests.support.servers import eventually
from tests.support.world import FRANKIE, MORGAN, Crash

OLD, NEW, LOST = "+/" * 21 + "A=", "n" * 42 + "A=", "l" * 42 + "A="
DONE = "Everything is under the first key"
sqlite_only = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
postgresql_only = pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)


@pytest.fixture
def run_rekey(world, cli):
    def run(*keys):
        return cli("rekey", **world.environment(SIGNOFF_ENCRYPTION_KEY=",".join(keys)))

    return run


@pytest.fixture
def rotating(world):
    """The store as the command opens it."""
    with closing(Database(world.database_url, keys=[NEW, OLD])) as database:
        yield database


def use(world, *keys):
    world.database.cipher = Cipher(keys)


def tokens(world):
    """From every column, whether or not it is marked as sealed."""
    return re.findall(r"fernet:[\w=-]+", stored(world))


def opened(world, *keys):
    return sorted(map(Cipher(keys).open, tokens(world)))


def finish_a_thread(world, *keys):
    use(world, *keys)
    deploy(world, {"note": "TELLTALE"})
    world.ask("TELLTALE request")
    world.click(MORGAN, "Approve", world.cards()[-1])
    return world.thread.row.id


def lengthen(world, count, text="Hi"):
    row, seal = world.thread.row, world.database.cipher.seal
    same = {"thread_id": row.id, "at": world.now, "version": 1, "kind": "noted"}
    entries = [
        {**same, "number": row.length + number, "data": seal(json.dumps({"text": text}))}
        for number in range(1, count + 1)
    ]
    with world.database.transaction() as connection:
        connection.execute(insert(JournalEntry), entries)
        connection.execute(update(Thread).filter_by(id=row.id).values(length=row.length + count))


def before_each_write(monkeypatch, action):
    """Between the reading of a batch and its rewriting."""
    replace = rekey._SealedColumn.replace

    def interrupted(column, changes):
        action()
        return replace(column, changes)

    monkeypatch.setattr(rekey._SealedColumn, "replace", interrupted)


def test_afterwards_the_new_key_alone_reads_everything_and_nothing_is_in_the_clear(
    world, run_rekey
):
    finish_a_thread(world)
    finish_a_thread(world, OLD)
    finish_a_thread(world, NEW, OLD)
    before = list(audit.records(world.database, audit.Selection()))

    ran = run_rekey(NEW, OLD)

    assert DONE in ran.text
    assert re.search(r"Rekeying .*100%.*\nChecking .*100%", ran.err)
    assert "TELLTALE" not in stored(world)
    assert "TELLTALE" in str(opened(world, NEW))
    use(world, NEW)
    *after, began, ended = audit.records(world.database, audit.Selection())
    assert after == before
    assert (began.event, began.by[:3]) == ("operation", "cli")
    assert f"rekeyed {len(tokens(world)) * 2 // 3} value(s), and skipped 0" in ended.detail
    assert world.ask("threads").text.count("TELLTALE request") == 3


def test_an_approved_call_runs_and_its_policy_reads_the_earlier_ones(world, run_rekey):
    def over_100(args, ctx):
        return args.amount + sum(call.arguments["amount"] for call in ctx.earlier_calls()) > 100

    use(world, OLD)
    ran = deploy(world, {"amount": 60}, approval=Approval(when=over_100))
    world.ask()
    world.ask()
    world.slack.click(MORGAN, world.card, "Approve")

    assert DONE in run_rekey(NEW, OLD).text
    use(world, NEW)
    world.settle()

    assert len(ran) == 2


WHOLE_RECORDS = [file for file in kit.PLAIN + kit.ENCRYPTED if file.parent.name == "baf7e80"]


@pytest.mark.parametrize("file", WHOLE_RECORDS, ids=kit.label)
def test_what_a_release_stored_needs_only_the_new_key_afterwards(world, run_rekey, file):
    def contents():
        rows = lookup.list_threads(world.database, lookup.Filters(), size=1000).threads
        return [(row.title, journals.load(world.database, row.id).journal.entries) for row in rows]

    with integrations.agents(world.model) as more:
        kit.take_up(world, file, more)
        before = contents()

        assert DONE in run_rekey(NEW, company.KEY).text

        use(world, NEW)
        assert "hunter2" in str(opened(world, NEW))
        assert "hunter2" not in stored(world)
        assert contents() == before
        name = "nested_edited_and_one_vote_short"
        waiting = kit.RecordedThread(world, name, records.cases(kit.read(file))[name]["thread_id"])
        waiting.click(FRANKIE, "Approve")
        assert len(kit.runs_of("grant", password="hunter2", days=7)) == 1


def test_what_cannot_be_decrypted_is_named_and_left_as_it_is(world, run_rekey):
    lost = finish_a_thread(world, LOST)
    untouched = set(tokens(world))
    damaged = finish_a_thread(world, OLD)
    finish_a_thread(world, OLD)
    with world.database.transaction() as connection:
        connection.execute(update(Thread).filter_by(id=damaged).values(title="fernet:é"))

    ran = run_rekey(NEW, OLD)

    assert (ran.status, DONE in ran.out) == (1, False)
    assert set(re.findall(r"Skipped (\S+)\. ", ran.err)) == {lost, damaged}
    assert untouched < set(tokens(world))
    assert all(map(Cipher([NEW]).open, set(tokens(world)) - untouched - {"fernet:é"}))


def test_without_a_key_it_is_refused(world, run_rekey):
    assert "Set SIGNOFF_ENCRYPTION_KEY" in run_rekey().refusal


def test_a_long_thread_goes_in_small_batches_and_a_second_run_does_only_the_rest(
    world, rotating, run_rekey, monkeypatch
):
    finish_a_thread(world, OLD)
    lengthen(world, 8, "x" * 300_000)
    lengthen(world, 10_000)
    before, batches = opened(world, OLD), []

    def note(column, changes, replace=rekey._SealedColumn.replace):
        if len(batches) == 20:
            raise Crash
        batches.append([each["old"] for each in changes])
        return replace(column, changes)

    with monkeypatch.context() as patch:
        patch.setattr(rekey._SealedColumn, "replace", note)
        with pytest.raises(Crash):
            rekey.rekey(rotating, "cli", {})

    assert max(map(len, batches)) == rekey.BATCH_ROWS
    assert max(len("".join(each)) for each in batches) <= rekey.BATCH_CHARS
    left = len(before) - sum(map(len, batches))
    assert f"Rewrote {left:,} value(s)" in run_rekey(NEW, OLD).text
    assert opened(world, NEW) == before
    assert "Rewrote 0 value(s)" in run_rekey(NEW).text


# A finished thread has no inbox rows, and this one gave no grant and kept no file or note.
EMPTY = ("inbox", "standing_grant", "file", "note", "snapshot")
WITH_ROWS = [it for it in sealed_columns() if it.table.name not in EMPTY]


@pytest.mark.parametrize("batch", range(len(WITH_ROWS)))
def test_what_is_erased_meanwhile_does_not_come_back(world, rotating, monkeypatch, batch):
    finish_a_thread(world, OLD)
    use(world, NEW, OLD)
    turns = iter(range(100))

    def erase():
        if next(turns) == batch:
            assert retention.erase(world.database, timedelta(0), "cli") == 1

    before_each_write(monkeypatch, erase)
    assert rekey.rekey(rotating, "cli", {}).doubt == ""

    assert "TELLTALE" not in str(opened(world, NEW))
    assert "(erased)" in world.ask("threads").text


def test_erase_holds_a_long_thread_for_only_a_few_statements(world):
    finish_a_thread(world, OLD)
    with journals.editing(world.database, world.thread.row.id) as (connection, thread):
        for _ in range(1000):
            thread.journal.record(e.Noted(text="TELLTALE"))
        thread.save(connection, "done")
        connection.execute(delete(Outbox).filter_by(kind="notice"))
    statements = []
    event.listen(world.database.engine, "before_cursor_execute", lambda *sent: statements.append(1))

    assert retention.erase(world.database, timedelta(0), "cli") == 1

    assert len(statements) < 50
    assert "TELLTALE" not in str(opened(world, OLD))


@postgresql_only
def test_while_it_waits_for_a_row_it_holds_no_other(world, rotating):
    finish_a_thread(world, OLD)
    entries = select(JournalEntry.number).with_for_update(nowait=True)
    waiters = "SELECT count(*) FROM pg_locks WHERE NOT granted"
    worker = threading.Thread(target=rekey.rekey, args=(rotating, "cli", {}))

    with world.database.transaction() as connection:
        connection.execute(entries.filter_by(number=3))
        worker.start()
        eventually(lambda: connection.exec_driver_sql(waiters).scalar())
        connection.execute(entries)  # It would raise if any were locked.
    worker.join()

    assert opened(world, NEW)


def test_what_is_written_behind_it_with_the_old_key_is_caught(world, rotating, monkeypatch):
    finish_a_thread(world, OLD)
    writes = [lambda: finish_a_thread(world, OLD, NEW), lambda: None]
    before_each_write(monkeypatch, lambda: writes and writes.pop()())

    assert rekey.rekey(rotating, "cli", {}).doubt == ""

    assert str(opened(world, NEW)).count("TELLTALE request") == 4  # Two requests, two titles.


def test_a_writer_that_keeps_using_the_old_key_is_reported(world, run_rekey, monkeypatch):
    finish_a_thread(world, OLD, NEW)
    before_each_write(monkeypatch, lambda: world.slack.command(MORGAN, "Go"))

    ran = run_rekey(NEW, OLD)

    assert (ran.status, DONE in ran.out) == (1, False)
    assert "still writing with another key" in ran.err


def running(world, *its_keys, says=True):
    use(world, *its_keys)
    heartbeat = world.service.runtime.heartbeat
    heartbeat.beat()
    if says:
        health.record_key_ids(world.database, heartbeat.id)


@pytest.mark.parametrize("its_keys", [[OLD], []], ids=["old", "none"])
def test_it_does_not_lock_a_running_process_out(world, run_rekey, its_keys):
    finish_a_thread(world, *its_keys)
    running(world, *its_keys)
    before = stored(world)

    assert "A running process lacks the first key" in run_rekey(NEW, OLD).refusal
    assert stored(world) == before


@pytest.mark.parametrize(
    ("says", "doubt"), [(True, "writes with another key"), (False, "older Signoff")]
)
def test_an_idle_process_that_may_write_with_the_old_key_is_reported(world, run_rekey, says, doubt):
    finish_a_thread(world, OLD)
    running(world, OLD, NEW, says=says)

    ran = run_rekey(NEW, OLD)

    assert (ran.status, DONE in ran.out, doubt in ran.err) == (1, False, True)
    assert opened(world, NEW)


def test_a_real_worker_says_which_keys_it_has(world, run_rekey, redis_server):
    finish_a_thread(world, OLD)
    settings = {"SIGNOFF_ENCRYPTION_KEY": f"{NEW},{OLD}", "REDIS_URL": redis_server.url}

    with Process("worker", environment=world.environment(**settings)):
        eventually(lambda: any(health.running_key_ids(world.database)), 90)
        assert "lacks the first key" in run_rekey(LOST, OLD).refusal
        assert DONE in run_rekey(NEW, OLD).text

    assert NEW not in stored(world)


def in_the_files(tmp_path):
    return b"".join(each.read_bytes() for each in tmp_path.glob("test.db*"))


@sqlite_only
def test_the_write_ahead_log_is_emptied_while_processes_run(world, run_rekey, tmp_path):
    finish_a_thread(world)
    running(world, NEW)

    assert DONE in run_rekey(NEW).text

    assert b"TELLTALE" not in in_the_files(tmp_path)


@sqlite_only
def test_with_no_process_running_not_even_a_stray_copy_is_left(world, run_rekey, tmp_path):
    thread_id, draw = finish_a_thread(world), random.Random(1)
    same = {"thread_id": thread_id, "at": world.now, "version": 1, "kind": "noted"}
    entries = [
        {**same, "number": number, "data": json.dumps("TELLTALE " * draw.choice([1, 5, 30, 120]))}
        for number in draw.sample(range(100, 10_000), 3000)
    ]
    with world.database.transaction() as connection:
        connection.execute(insert(JournalEntry), entries)

    assert DONE in run_rekey(NEW).text

    assert in_the_files(tmp_path).count(b"TELLTALE") == 0


@sqlite_only
def test_a_reader_that_keeps_old_pages_in_the_files_is_reported(world, run_rekey, tmp_path):
    finish_a_thread(world)
    with closing(sqlite3.connect(tmp_path / "test.db", isolation_level=None)) as backup:
        backup.execute("BEGIN")
        backup.execute("SELECT * FROM entry").fetchall()
        ran = run_rekey(NEW)

    assert (ran.status, "files still hold their old values" in ran.err) == (1, True)
    assert DONE in run_rekey(NEW).text
    assert b"TELLTALE" not in in_the_files(tmp_path)
