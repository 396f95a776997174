"""What older releases wrote is sealed on upgrade and marked so, and nothing else is."""

import json
from datetime import timedelta

import pytest
from sqlalchemy import insert, update

from signoff.bot.cli import doctor
from signoff.bot.config.settings import Settings
from signoff.store.database import schema
from signoff.store.database.tables import Operation, SealState, Thread
from signoff.store.operations import operator_log, rekey
from signoff.store.operations.erased_entries import emptied
from signoff.store.operations.seals import digests, late
from signoff.store.seals import links
from signoff.store.seals.log import LOG
from signoff.store.threads import journals, leases, lookup
from signoff.store.threads.entries import data_of
from tests.releases import company, records
from tests.releases.kit import ENCRYPTED, PLAIN, label, read
from tests.store.operations.kit import stored
from tests.store.operations.seals import kit
from tests.store.operations.seals.kit import OLD, failures, finished, late_rows, sql, use, waiting
from tests.support.world import MORGAN

RECORDS = [
    pytest.param(database, file, id=label(file))
    for database, files in [("sqlite", PLAIN), ("postgresql", ENCRYPTED)]
    for file in files
    if "kept_digest" not in read(file)
]


@pytest.mark.parametrize(("database_url", "file"), RECORDS, indirect=["database_url"])
def test_a_releases_record_is_sealed_late_and_verifies_once_erased(world, file):
    keys = [company.KEY] if file in ENCRYPTED else []
    records.restore(world, read(file))
    schema.migrate(world.database)
    use(world, *keys)
    world.now += timedelta(days=1)
    ids = lookup.active_between(world.database, None, None)

    assert late.catch_up(world.database) == late.Outcome(sealed=len(ids))

    assert set(late_rows(world)) - {LOG} == set(ids)
    for thread_id in ids:
        for entry in journals.load(world.database, thread_id).journal.entries:
            before, after = (links.facts_of(data_of(it)) for it in (entry, emptied(entry)))
            assert before == after
    kept = digests.make(world.database)
    kit.erase(world)
    assert failures(world, kept) == {}


def older_thread(world):
    kit.strip(world, thread_id := finished(world))
    kit.begin_upgrade(world)
    return thread_id


def test_migrating_without_the_key_leaves_the_sealing_to_one_who_has_it(lite, signoff):
    older_thread(lite)
    use(lite, OLD)
    thread_id, key = older_thread(lite), {"SIGNOFF_ENCRYPTION_KEY": OLD}

    assert "needs their key" in signoff("migrate").text
    assert "Set SIGNOFF_ENCRYPTION_KEY" in signoff("migrate", "--seal-late").refusal
    assert "still sealing" in signoff("audit", "--verify", **key).out
    assert "Sealed 2 older thread(s)" in signoff("migrate", **key).text
    assert f"Sealed late, {thread_id}: " in signoff("audit", "--verify", **key).text


def test_a_pass_that_runs_out_of_time_is_finished_by_the_next(lite):
    older_thread(lite)
    assert late.catch_up(lite.database, seconds=-1).is_unfinished
    assert late.catch_up(lite.database).sealed == 1


def test_a_thread_that_a_worker_has_is_sealed_once_it_lets_go(lite):
    kit.strip(lite, thread_id := waiting(lite))
    kit.begin_upgrade(lite)
    lite.slack.click(MORGAN, lite.card, "Approve")
    leases.acquire(lite.database, thread_id, "worker", timedelta(seconds=30))
    assert late.catch_up(lite.database) == late.Outcome(is_unfinished=True)
    lite.wait()
    assert (late.catch_up(lite.database).sealed, failures(lite)) == (1, {})


def erase_as_an_older_release(world, thread_id, leave=emptied):
    entries = journals.load(world.database, thread_id).journal.entries
    for number, entry in enumerate(entries, start=1):
        data = world.database.cipher.seal(data_of(leave(entry)))
        sql(world, kit.entry(thread_id, number=number).values(data=data))
    kit.append_unsealed(world, thread_id, "erased", "{}")


def test_old_processes_may_go_on_appending_and_erasing_through_a_rollout(world):
    erased, appended = finished(world), waiting(world)
    kit.run_old_process(world, hours=1)
    late.catch_up(world.database)
    kept, salt = digests.make(world.database), journals.load(world.database, erased).row.salt

    erase_as_an_older_release(world, erased)
    kit.append_unsealed(world, appended)
    sql(world, insert(Operation).values(at=world.now, actor="cli", action="acted", reason=""))
    operator_log.commit(world.database, "cli", "acted too")
    world.click(MORGAN, "Approve")
    world.now += timedelta(hours=2)
    late.catch_up(world.database)

    assert failures(world, kept) == {}
    assert late_rows(world).keys() == {erased, appended, LOG}
    assert json.loads(salt) not in stored(world)
    assert not late.is_upgrading(world.database)


def test_during_a_rollout_what_was_sealed_is_not_sealed_again_once_changed(lite):
    changed, cut, not_erased = finished(lite), finished(lite), finished(lite)
    kit.run_old_process(lite, hours=1)
    kit.blame(lite, changed)
    kit.append_unsealed(lite, changed)
    sql(lite, update(Thread).filter_by(id=cut).values(kit.NO_SEAL))
    erase_as_an_older_release(lite, not_erased, leave=lambda entry: entry)

    assert late.catch_up(lite.database).refused.keys() == {changed, cut, not_erased}
    assert failures(lite).keys() == {changed, cut, not_erased}


def test_once_the_upgrade_is_over_only_an_operator_can_have_rows_sealed(lite, signoff):
    thread_id = older_thread(lite)
    signoff("migrate")
    kit.strip(lite, thread_id)

    signoff("migrate")
    assert f"FAILED {thread_id}: " in signoff("audit", "--verify").out

    assert signoff("migrate", "--seal-late").status == 0
    assert "vouched for by an operator" in signoff("audit", "--verify").text
    assert "vouched for the rows" in signoff("audit").text


def test_posing_as_an_upgrade_after_a_week_gets_nothing_accepted(lite):
    use(lite, OLD)
    thread_id, _ = finished(lite), finished(lite)
    lite.now += timedelta(days=8)
    kit.strip(lite, thread_id)
    kit.begin_upgrade(lite)
    assert late.catch_up(lite.database).sealed == 0

    sql(lite, update(SealState).values(is_upgrading=True, upgraded_at=lite.now))
    assert late.catch_up(lite.database).sealed == 1
    assert "sealed afresh over a week after" in failures(lite)[thread_id]


def test_the_doctor_warns_until_all_is_sealed_and_keyed(lite, monkeypatch):
    def warnings():
        return [it for it in doctor.Doctor(Settings.read()).database() if "seal" in it]

    monkeypatch.setenv("DATABASE_URL", str(lite.database.url))
    monkeypatch.setattr(doctor, "open_store", lambda: lite.database)
    older_thread(lite)
    assert "have rows with no seal. Workers" in warnings()[0]
    late.catch_up(lite.database)
    assert warnings() == []
    use(lite, OLD)
    assert "Run: signoff rekey" in warnings()[0]
    rekey.rekey(lite.database, "cli", {})
    assert warnings() == []

    use(lite)
    operator_log.commit(lite.database, "cli", "acted without the key")
    assert "signoff migrate --seal-late" in warnings()[0]
