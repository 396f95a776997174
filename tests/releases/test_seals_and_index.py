"""Seals, digests and the search index are hashes, so what goes into them is a stored format."""

import pytest

from signoff.store.operations.seals import digests, verify
from tests.releases import kit, records
from tests.support.world import ADMIN, FRANKIE

sealed = pytest.mark.parametrize(
    ("database_url", "file"),
    [
        pytest.param(database, file, id=kit.label(file))
        for database, files in [("sqlite", kit.PLAIN), ("postgresql", kit.ENCRYPTED)]
        for file in files
        if "kept_digest" in kit.read(file)
    ],
    indirect=["database_url"],
)


@sealed
def test_a_sealed_record_verifies_against_its_digest_also_once_it_has_gone_on(world, file):
    kit.take_up(world, file, [])
    record = kit.read(file)
    kept = [digests.Stamp(*each) for each in record["kept_digest"]]
    name = "second_of_two_gates"
    thread = kit.RecordedThread(world, name, records.cases(record)[name]["thread_id"])

    def doubted():
        chains = list(verify.verify(world.database, kept))
        assert len(chains) > len(record["thread"])  # The operators' log too.
        return [each for each in chains if each.problem or each.late]

    assert doubted() == []
    thread.click(FRANKIE, "Approve")
    assert (thread.payments, doubted()) == (1, [])


@sealed
def test_a_stored_index_still_finds_its_threads(world, file):
    kit.take_up(world, file, [])
    wanted = records.cases(kit.read(file))["first_of_two_gates"]["thread_id"]
    for search in ("first_of_two_gates", "tool:pay approval:pending"):
        world.slack.command(ADMIN, f"threads {search}")
        assert wanted in world.told(ADMIN)
