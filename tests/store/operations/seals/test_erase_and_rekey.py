"""Erasing and rekeying keep the record verifiable, and hide nothing that was done to it."""

import json
from contextlib import contextmanager
from datetime import timedelta
from itertools import count

import pytest
from sqlalchemy import event, select

from signoff.store.database.tables import JournalEntry
from signoff.store.operations import rekey, retention
from signoff.store.operations.seals import checks, digests
from signoff.store.seals import links
from tests.store.operations.kit import stored
from tests.store.operations.seals import kit
from tests.store.operations.seals.kit import NEW, OLD, failures, finished, rows, sql, use
from tests.support.world import Crash


@pytest.fixture
def signoff(signoff, lite):
    lite.now -= timedelta(hours=1)  # The command line goes by the real clock.
    return signoff


def test_a_thread_that_does_not_verify_is_erased_only_on_demand_and_still_fails(lite, signoff):
    altered, _ = finished(lite), finished(lite)
    kit.blame(lite, altered)

    for more in (["--dry-run"], []):
        ran = signoff("erase", "--older-than", "0", *more)
        assert (ran.status, "1 thread(s)" in ran.out) == (1, True)
        assert f"Skipped {altered}" in ran.err
        assert "1 thread(s) can't be read or don't verify." in ran.err
    assert "TELLTALE" in stored(lite)
    assert "1 thread(s)" in signoff("erase", "--older-than", "0", "--even-if-altered").text

    assert "TELLTALE" not in stored(lite)
    assert signoff("migrate", "--seal-late").status == 1
    assert list(failures(lite)) == [altered]


def test_what_is_left_cannot_confirm_a_guess_at_what_was_erased(lite):
    finished(lite)
    (first,), salt = rows(lite, select(JournalEntry).filter_by(number=1)), lite.thread.row.salt
    assert links.fingerprint(salt, 1, first["data"]) == first["fingerprint"]
    kit.erase(lite)
    assert json.loads(salt) not in stored(lite)


def test_with_a_key_the_salt_is_never_in_the_clear(lite):
    use(lite, OLD)
    finished(lite)
    assert json.loads(lite.database.cipher.open(lite.thread.row.salt)) not in stored(lite)


def test_an_erased_verdict_is_held_by_an_older_digest_even_with_no_key(lite):
    thread_id = finished(lite)
    kept = digests.make(lite.database)
    kit.erase(lite)
    (decided,) = rows(lite, select(JournalEntry).filter_by(kind="decided"))
    forged = decided["data"].replace('"approve"', '"reject"')

    sql(lite, kit.entry(thread_id, kind="decided").values(data=forged))

    assert f"Entry {decided['number']} was changed" in failures(lite, kept)[thread_id]


def test_a_thread_that_is_erased_while_it_is_checked_is_not_blamed(lite, monkeypatch):
    finished(lite)
    entries = checks.entries

    def erasing_first(*arguments):
        monkeypatch.setattr(checks, "entries", entries)
        assert kit.erase(lite) == 1
        return entries(*arguments)

    monkeypatch.setattr(checks, "entries", erasing_first)
    assert failures(lite) == {}


@pytest.mark.parametrize("before", [[], [OLD]], ids=["first key", "next key"])
@pytest.mark.parametrize("change", [kit.blame, kit.strip, kit.append_unsealed])
def test_rekey_hides_nothing(lite, before, change):
    use(lite, *before)
    altered, _ = finished(lite), finished(lite)
    change(lite, altered)
    use(lite, NEW, *before)
    rekey.rekey(lite.database, "cli", {})
    use(lite, NEW)
    assert list(failures(lite)) == [altered]


def test_a_first_key_needs_a_rekey_and_what_that_keys_is_marked(lite, signoff):
    thread_id, key = finished(lite), {"SIGNOFF_ENCRYPTION_KEY": NEW}
    assert "run: signoff rekey" in signoff("audit", "--verify", **key).out
    assert signoff("rekey", **key).status == 0
    assert f"Sealed late, {thread_id}: first keyed at" in signoff("audit", "--verify", **key).text
    assert f"FAILED {thread_id}: It can't be checked" in signoff("audit", "--verify").out


@pytest.mark.parametrize("since", ["a rekey", "a week"])
def test_a_keyed_seal_that_was_swapped_for_one_with_no_key_is_not_keyed_again(lite, since):
    use(lite, OLD)
    thread_id, _ = finished(lite), finished(lite)
    if since == "a rekey":
        rekey.rekey(lite.database, "cli", {})
    else:
        lite.now += timedelta(days=8)
    kit.blame(lite, thread_id)
    kit.forge(lite, thread_id)

    rekey.rekey(lite.database, "cli", skipped := {})

    assert list(skipped) == list(failures(lite)) == [thread_id]


@contextmanager
def dying_at_write(world, number):
    writes = count(1)

    def die(connection, cursor, statement, *rest):
        if not statement.startswith(("SELECT", "BEGIN")) and next(writes) == number:
            raise Crash

    event.listen(world.database.engine, "before_cursor_execute", die)
    try:
        yield
    finally:
        event.remove(world.database.engine, "before_cursor_execute", die)


@pytest.mark.parametrize(
    "work",
    [
        lambda database: retention.erase(database, timedelta(0), "cli"),
        lambda database: rekey.rekey(database, "cli", {}),
    ],
    ids=["erase", "rekey"],
)
def test_a_crash_at_any_write_leaves_the_record_verifiable(world, work):
    use(world, OLD)
    finished(world)
    kept, tables = digests.make(world.database), JournalEntry.metadata.sorted_tables
    before = {table: rows(world, select(table)) for table in tables}
    use(world, NEW, OLD)
    for number in count(1):
        sql(world, *(table.delete() for table in reversed(tables)))
        sql(world, *(table.insert().values(its) for table, its in before.items() if its))
        try:
            with dying_at_write(world, number):
                work(world.database)
            break
        except Crash:
            assert failures(world, kept) == {}

    assert number > 10
    assert failures(world, kept) == {}
