"""A digest that is kept elsewhere shows what the store alone can't."""

import re
from datetime import timedelta
from io import BytesIO, TextIOWrapper

import pytest
from sqlalchemy import delete, select, update

from signoff.agents.journal import entries as e
from signoff.store.database.tables import (
    Digest,
    DigestItem,
    JournalEntry,
    Operation,
    SealState,
    Thread,
)
from signoff.store.operations import operator_log, pauses, pruning, rekey
from signoff.store.operations.seals import digests
from signoff.store.operations.seals.verify import DIGESTS
from signoff.store.seals import links
from signoff.store.seals.log import LOG
from signoff.store.threads import journals
from tests.faults.kit import together
from tests.store.operations.seals import kit
from tests.store.operations.seals.kit import NEW, OLD, failures, finished, rows, sql, use, waiting
from tests.support.world import MORGAN


def test_it_is_posted_once_a_day_and_verifies_as_pasted_from_slack(world, cli):
    thread_id, keep = finished(world), world.service.runtime.keep_seals
    keep()
    for _ in range(2):
        world.now += timedelta(days=1)
        assert together(keep, keep, keep) == [None] * 3
        keep()
    world.settle()

    first, second = world.ops()
    stamp = re.search(r"digest-\S+", second)[0]
    wrapped = f"> `{stamp[:30]}\r\n> {stamp[30:].upper()}`."
    for pasted in ([first, second], [wrapped], ["--digest", stamp]):
        assert "matches the" in cli("audit", "--verify", *pasted, **world.environment()).text
    assert "not a whole" in cli("audit", "--verify", stamp[:-3], **world.environment()).refusal
    kit.remove(world, thread_id)
    ran = cli("audit", "--verify", second, **world.environment())
    assert (ran.status, f"FAILED {thread_id}: It was removed." in ran.out) == (1, True)


@pytest.mark.parametrize(
    "arguments",
    [["--verify", "--tool", "x"], ["--digest", "--format", "csv"], ["x"], ["--verify", ""]],
)
def test_options_that_would_be_ignored_are_refused(signoff, arguments):
    assert "digest" in signoff("audit", *arguments).refusal


def test_it_holds_after_growth_erasing_pruning_and_two_new_keys(world, cli):
    finished(world)
    waiting(world)
    kept = digests.parse(cli("audit", "--digest", **world.environment()).text)
    world.click(MORGAN, "Approve")
    for keys in ([OLD], [NEW, OLD]):
        use(world, *keys)
        finished(world)
        assert rekey.rekey(world.database, "cli", skipped := {}).doubt == ""
        use(world, keys[0])
        assert (skipped, failures(world, *kept)) == ({}, {})
        kept.append(digests.make(world.database))
        assert kit.erase(world)
        world.now += timedelta(days=40)
        pruning.prune(world.database)
    assert failures(world, *kept) == {}


def test_a_thread_that_is_put_back_as_it_was_is_named_by_any_later_digest(world):
    use(world, OLD)
    thread_id = waiting(world)
    (before,) = rows(world, select(Thread))
    world.click(MORGAN, "Approve")
    digests.make(world.database)
    tail = delete(JournalEntry).where(JournalEntry.number > before["length"])
    sql(world, tail, update(Thread).values(before))
    waiting(world)

    found = failures(world, digests.make(world.database))

    assert list(found) == [thread_id]
    assert "Its end was removed" in found[thread_id]


def test_removing_a_thread_from_the_digests_too_still_fails(lite):
    thread_id, _ = finished(lite), finished(lite)
    kept = digests.make(lite.database)
    kit.remove(lite, thread_id)
    sql(lite, delete(DigestItem).filter_by(chain=thread_id))
    assert list(failures(lite, kept)) == [DIGESTS]

    sql(lite, delete(Digest), delete(DigestItem), update(Thread).values(digested=0))
    digests.make(lite.database)
    assert failures(lite) == {}
    assert str(kept) in failures(lite, kept)[DIGESTS]


def test_with_no_key_it_shows_seals_that_were_made_anew_and_an_emptied_log(lite):
    thread_id = finished(lite)
    operator_log.commit(lite.database, "cli", "acted")
    kept = digests.make(lite.database)
    kit.blame(lite, thread_id)
    kit.forge(lite, thread_id)
    sql(lite, delete(Operation), update(SealState).values(log_seal=""))
    assert list(failures(lite, kept)) == [thread_id, LOG]


def test_a_thread_cannot_be_kept_out_of_the_digests(lite):
    thread_id = finished(lite)
    sql(lite, update(Thread).values(digested=Thread.sealed_length))
    assert list(failures(lite, digests.make(lite.database))) == [thread_id]


def test_each_reads_only_what_has_moved_and_a_large_first_one_goes_in_batches(lite, monkeypatch):
    monkeypatch.setattr(digests, "BATCH", 2)
    ids = [waiting(lite) for _ in range(5)]
    first = digests.make(lite.database)
    assert (first.number, digests.make(lite.database)) == (3, first)
    lite.click(MORGAN, "Approve", lite.cards()[0])

    second = digests.make(lite.database)

    assert rows(lite, select(DigestItem.chain).filter_by(digest=4)) == [{"chain": ids[0]}]
    assert failures(lite, first, second) == {}


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_it_waits_for_no_transaction_and_the_next_has_what_that_wrote(world):
    thread_id = finished(world)
    with journals.editing(world.database, thread_id) as (connection, thread):
        thread.journal.record(e.Noted(text="In flight"))
        thread.save(connection, "done")
        first = digests.make(world.database)
    second = digests.make(world.database)

    lengths = world.database.scalars(select(DigestItem.length).order_by(DigestItem.digest))
    assert lengths == [thread.row.length - 1, thread.row.length]
    assert failures(world, first, second) == {}


def test_after_a_restore_earlier_digests_hold_and_later_ones_say_why_they_do_not(lite):
    waiting(lite)
    earlier, tables = digests.make(lite.database), Thread.metadata.sorted_tables
    backup = {table: rows(lite, select(table)) for table in tables}
    lite.click(MORGAN, "Approve")
    later = digests.make(lite.database)
    sql(lite, *map(delete, reversed(tables)))
    sql(lite, *(table.insert().values(row) for table in tables for row in backup[table]))
    lite.now += timedelta(hours=1)
    pauses.mark_restored(lite.database, "cli")

    assert failures(lite, earlier, digests.make(lite.database)) == {}
    assert "A backup was restored on" in failures(lite, later)[DIGESTS]


@pytest.mark.parametrize("keys", [[], [OLD]], ids=["no key", "a stolen key"])
def test_content_that_a_digest_covers_cannot_be_changed_by_calling_it_erased(lite, keys):
    use(lite, *keys)
    thread_id, cipher = finished(lite), lite.database.cipher
    kept = digests.make(lite.database)
    theirs = select(JournalEntry.data).order_by(JournalEntry.number)
    forged = [cipher.open(it).replace("TELLTALE", "FORGED") for it in lite.database.scalars(theirs)]
    for number, data in enumerate(forged, start=1):
        sql(lite, kit.entry(thread_id, number=number).values(data=data))
    chain = links.Chain.of(cipher, lite.thread.row)
    chain.forget_content(len(forged), links.remains_of(forged))
    sql(lite, update(Thread).values(chain.columns(lite.thread.row.updated_at)))
    with journals.editing(lite.database, thread_id) as (_, thread):
        thread.journal.record(e.Erased(by="cli"))

    assert "entry 1 has content" in failures(lite, kept)[thread_id]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_saved_channel_verifies_whatever_else_it_says(lite, signoff, monkeypatch, encoding):
    finished(lite)
    saved = f"Zoë deployed build 7-{'ab' * 20}.\r\n{digests.make(lite.database)}\r\n"
    monkeypatch.setattr("sys.stdin", TextIOWrapper(BytesIO(saved.encode(encoding)), "utf-8"))
    assert "matches the 1 digest" in signoff("audit", "--verify", "-").text
