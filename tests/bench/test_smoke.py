"""The benchmarks call Signoff's internals, so a change to those could break them unseen."""

from contextlib import closing

from tests.bench import lab, trials
from tests.bench.contenders.signoff import Contender


def test_the_in_process_contender_completes_a_cycle(postgres):
    with lab.model() as model_url:
        contender = Contender(postgres.create_database(), model_url)
        with closing(contender.store):
            trials.check(contender, trials.run_cycles(contender, 1))
