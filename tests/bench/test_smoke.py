"""The benchmarks call Signoff's internals, so a change to those could break them unseen."""

from contextlib import closing

import pytest

from tests.bench import clones, lab, releases, running_total, soak, sql_log, trials
from tests.bench.contenders.signoff import Contender


@pytest.fixture(scope="module")
def model_url():
    with lab.model() as url:
        yield url


def test_a_cycle_completes_and_so_does_a_settled_threads_copy(postgres, model_url):
    contender = Contender(postgres.create_database(), model_url)
    with closing(contender.store) as store:
        original = trials.pause(contender)
        assert store.backlogs() >= {"tallies", "index"}
        store.settle()
        store.index()
        store.digest()
        clones.clone(store, original.thread_id, 3)
        assert store.count("waiting") == 4
        assert not store.backlogs()
        store.sweeper(None)()
        buttons = original, store.button(clones.id_of(store, 2))
        trials.check(contender, [trials.finish(contender, each) for each in buttons])


def test_a_running_total_counts_the_calls_that_were_copied_in(postgres, model_url):
    sizes = {postgres.create_database(): 12}
    ((milliseconds,),) = running_total.trial(Contender, None, model_url, sizes, True, 1, 1)
    assert milliseconds > 0


def test_the_log_is_read_as_transactions_with_their_control_apart():
    log = (
        "web|7 3/1|LOG:  statement: BEGIN; SET LOCAL lock_timeout = '2s'\n"
        "worker|8 4/1|LOG:  statement: SELECT 'a;b'\n\tFROM t\n"
        "|9 5/1|LOG:  statement: SELECT 'the benchmarks own'\n"
        "web|7 3/1|LOG:  execute _pg3_0: INSERT INTO t VALUES ($1)\n"
        "web|7 3/1|LOG:  execute <unnamed>: INSERT INTO t VALUES ($1)\n"
        "web|7 3/1|LOG:  statement: COMMIT\n"
    )
    found = [(it.statements, len(it.executed), it.control) for it in sql_log.transactions(log)]
    assert found == [(1, 2, 3), (1, 1, 0)]


def test_a_soak_fails_a_slow_leak_but_not_a_warm_up():
    samples = [{"leak": 100 + n / 5, "warm-up": min(20 * n, 100)} for n in range(60)]
    assert {row.measure: row.met for row in soak.judge(samples)} == {"leak": False, "warm-up": True}


def test_a_checkout_without_the_first_release_is_told_how_to_get_it(monkeypatch, tmp_path):
    monkeypatch.setattr(releases, "ROOT", tmp_path)
    monkeypatch.setattr(releases, "_FOLDER", tmp_path / "first")
    with pytest.raises(SystemExit, match="git fetch --unshallow"):
        releases.programs(releases.FIRST)
