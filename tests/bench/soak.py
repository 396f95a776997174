"""An hour of steady, mixed load on real processes. Run it with: make soak

It prints what they held late in the run against early, and exits with 1 if something has grown.
"""

import argparse
import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from statistics import median

from cryptography.fernet import Fernet

from tests.bench import meters, report
from tests.bench.deployment import deploy
from tests.bench.lab import Lab
from tests.bench.loads import READING_SECONDS
from tests.bench.slack import PATIENCE
from tests.bench.workload import require
from tests.deployment.rig import in_time
from tests.support.servers import eventually

_APPROVERS = [f"U0DECIDER{number:02}" for number in range(20)]
_REGULARS, _NEWCOMER_SHARE = 300, 0.05
_ENDINGS = {"approve": 60, "edit": 15, "reject": 15, "follow up": 10}  # In percent.
_SAMPLES, _WARM_UP = 600, 1 / 6
_MOST_GROWTH = 1.05
_BY_CHANCE = 2  # A small count may be this much higher.
# A sent message's row says where it is, for as long as its thread is kept. So these follow the
# number of threads, and it is each thread's share that must be flat.
_KEPT = ("outbox: rows in all", "outbox: kB in all, with indexes")


def read_options():
    parser = argparse.ArgumentParser("python -m tests.bench.soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=60, help="by default 60")
    parser.add_argument("--load", type=float, default=3, help="threads a second; by default 3")
    options = parser.parse_args()
    if not (options.minutes * 60 * options.load >= 30 and options.load > 0):
        parser.error("--minutes and --load must come to 30 threads or more")
    return options


class People:
    """Regulars and some newcomers, each with a channel, and the approvers who answer them."""

    def __init__(self, slack):
        self._slack, self._dice, self._free = slack, random.Random(0), SimpleQueue()
        self._regulars = [slack.newcomer() for _ in range(_REGULARS)]
        for approver in _APPROVERS:
            slack.add_user(approver, approver.title())
            self._free.put(approver)

    def draw(self):
        """Who asks next, and how it ends."""
        is_new = self._dice.random() < _NEWCOMER_SHARE
        asker = self._slack.newcomer() if is_new else self._dice.choice(self._regulars)
        return asker, self._dice.choices(list(_ENDINGS), _ENDINGS.values())[0]

    def play(self, asker, ending):
        slack = self._slack
        card = slack.card(thread_id := slack.ask(asker))
        time.sleep(READING_SECONDS)
        self._decide(card, ending)
        slack.answer(thread_id)
        if ending == "follow up":
            require(in_time(slack.say(asker[0], "@Signoff Is it done?", thread=card)), "No ack.")
            slack.answer(thread_id, 1)
        return thread_id

    def _decide(self, card, ending):
        forms = {"edit": ("Edit", {"amount": "41"}), "reject": ("Reject", {"Reason": "Too late"})}
        label, values = forms.get(ending, ("Approve", None))
        approver = self._free.get()  # A person has one form open at a time.
        try:
            acks = [self._slack.click(approver, card, label)]
            if values:
                eventually(lambda: self._has_form(approver), what=f"the form of {label}")
                acks.append(self._slack.submit(approver, values))
        finally:
            self._free.put(approver)
        require(all(in_time(ack) and not ack.errors for ack in acks), f"{label} failed: {acks}")

    def _has_form(self, person):
        return (modal := self._slack.modal(person)) and "submit" in modal.view


def sample(deployment):
    store, redis, held = deployment.store, deployment.redis.client, {}
    for role in ("web", "worker"):
        (pid,) = deployment.pids(role)
        held[f"{role}: MB of memory"] = meters.resident_mb(pid)
        held[f"{role}: operating-system threads"] = meters.threads(pid)
        held[f"{role}: file descriptors"] = meters.descriptors(pid)
        held[f"{role}: database connections"] = store.connections(role)
    threads = max(store.one("SELECT count(*) FROM thread"), 1)
    rows = store.one("SELECT count(*) FROM outbox")
    size = store.one("SELECT pg_total_relation_size('outbox')")
    return held | {
        "Redis: connections": redis.info("clients")["connected_clients"],
        "Redis: keys": redis.dbsize(),
        "outbox: rows owed": store.owed(),
        "outbox: rows for every 100 threads": 100 * rows / threads,
        "outbox: bytes for each thread": size / threads,
        **dict(zip(_KEPT, (rows, size / 1000), strict=True)),
    }


def run(deployment, seconds, per_second):
    """The samples, at even intervals, and the number of threads."""
    people, start, samples, playing, ended = People(deployment.slack), time.monotonic(), [], {}, {}
    with ThreadPoolExecutor(round(per_second * READING_SECONDS) * 4 + 8) as pool:
        for number in range(round(seconds * per_second)):
            time.sleep(max(0, start + number / per_second - time.monotonic()))
            asker, ending = people.draw()
            playing[pool.submit(people.play, asker, ending)] = ending
            for future in [each for each in playing if each.done()]:  # A failure ends it now.
                ended[future.result()] = playing.pop(future)
            if len(samples) < _SAMPLES * number / (seconds * per_second):
                samples.append(sample(deployment))
                deployment.slack.forget(2 * PATIENCE)
        require(len(playing) < per_second * 60, "The deployment couldn't keep up with the load.")
    ended |= {future.result(): ending for future, ending in playing.items()}
    deployment.wait_until_settled()
    rejected = sum(ending == "reject" for ending in ended.values())
    deployment.check([each for each in ended if ended[each] != "reject"], rejected)
    return samples, len(ended)


def judge(samples):
    """The last quarter against the first, after the warm-up."""
    steady = samples[round(len(samples) * _WARM_UP) :]
    quarter = len(steady) // 4
    for name in samples[0]:
        early, late = (
            median(each[name] for each in part) for part in (steady[:quarter], steady[-quarter:])
        )
        figure = f"{report.number(late)} against {report.number(early)}"
        row = report.Row(name, figure, f"{late / early:.2f}" if early else "")
        if name not in _KEPT:
            target = f"at most {_MOST_GROWTH}, or {_BY_CHANCE} more"
            row = row._replace(
                target=target, met=late <= max(early * _MOST_GROWTH, early + _BY_CHANCE)
            )
        yield row


def main():
    options = read_options()
    settings = {
        "SIGNOFF_APPROVERS": ",".join(_APPROVERS),
        "SIGNOFF_ENCRYPTION_KEY": Fernet.generate_key().decode(),
    }
    with Lab() as lab:
        lab.open()
        with deploy(lab, "web", "worker", **settings) as deployment:
            samples, threads = run(deployment, options.minutes * 60, options.load)
        rows = list(judge(samples))
        print(f"{report.table(rows)}\n\n{report.hardware(lab)}")
    print(f"{threads:,} threads in {options.minutes:g} minutes. Figures are late against early.")
    return any(row.met is False for row in rows)


if __name__ == "__main__":
    sys.exit(main())
