"""A short chaos run, with every kind of work and of fault."""

import shutil

import pytest

from tests.chaos.faults import FAULTS
from tests.chaos.run import run_chaos
from tests.chaos.workload import FEWEST
from tests.support.servers import pgbouncer_bin, postgres_bin


@pytest.mark.skipif(
    not (postgres_bin() and pgbouncer_bin() and shutil.which("redis-server")),
    reason="It needs PostgreSQL, PgBouncer and Redis",
)
def test_nothing_is_unapproved_repeated_lost_or_stuck_under_faults(tmp_path):
    figures, violations = run_chaos(tmp_path, threads=FEWEST, faults=20, seed=1)

    assert {name: found for name, found in violations.items() if found} == {}
    assert figures["threads"].total() == FEWEST
    assert figures["faults"].keys() == FAULTS.keys()
    assert figures["effects"]["pay"]
    assert figures["acknowledged decisions"]
    assert figures["of those, on batches"]
