"""Many clicks at once on one web process, while a worker acts on them."""

import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

from signoff.bot.sandbox.slack import Ack
from signoff.bot.sandbox.slack.client import ACK_SECONDS
from signoff.bot.sandbox.slack.delivery import post_signed
from tests.bench import releases
from tests.bench.contenders import FIRST
from tests.bench.deployment import deploy
from tests.bench.measures import in_turn
from tests.bench.meters import percentile
from tests.bench.report import Row, compare, spread
from tests.bench.slack import PATIENCE
from tests.support.servers import eventually

_AT_ONCE = 50


def measure(lab, options):
    clicks, found = 100 if options.quick else 500, defaultdict(list)
    for round_number in range(max(options.rounds - 1, 1)):  # Each is slow.
        for release in in_turn(releases.chosen(options), round_number):
            found[release].append(_round(lab, release, clicks))
    rounds = found["signoff"]
    taken = [count for count, _ in rounds]
    title = f"A burst of {clicks} clicks, {_AT_ONCE} at a time: committed and acknowledged"
    yield Row(title, spread(taken), "", "all", min(taken) == clicks)
    for percent in (50, 99):
        yield Row(f"… p{percent}", spread([percentile(each, percent) for _, each in rounds], "ms"))
    slowest, limit = [max(each) for _, each in rounds], ACK_SECONDS * 1000
    yield Row("… slowest", spread(slowest, "ms"), "", f"under {limit:,}", max(slowest) < limit)
    if theirs := [max(each) for _, each in found[FIRST]]:
        yield compare(f"… slowest, against {FIRST}", slowest, theirs, "ms", 0.4)


def _round(lab, release, clicks):
    with deploy(lab, "web", "worker", release=release) as deployment:
        slack = deployment.slack
        deployment.cycle()  # To warm up.
        with ThreadPoolExecutor(4) as people:
            thread_ids = list(people.map(lambda _: slack.ask(), range(clicks)))
        payloads = _clicks_on(slack, thread_ids)
        deployment.wait_until_settled()
        # From another process, or the stand-in's work would be timed too.
        with ProcessPoolExecutor(1, get_context("spawn")) as sender:
            acks = sender.submit(_send, slack.request_url, slack.signing_secret, payloads).result()
        # A click that was turned away gets a 200 too, so only the database can tell.
        store = deployment.store
        eventually(lambda: store.count("done") == len(store.decisions()), PATIENCE, "the refunds")
        deployment.check(committed := store.decisions())
        taken = sum(
            status == 200 and thread_id in committed and committed[thread_id] <= ended
            for thread_id, (status, _, ended) in zip(thread_ids, acks, strict=True)
        )
        return taken, [(ended - began) * 1000 for _, began, ended in acks]


def _clicks_on(slack, thread_ids):
    """The payloads, kept instead of sent."""
    payloads = []
    slack.transport = lambda kind, payload: payloads.append(payload) or Ack(200)
    for thread_id in thread_ids:
        slack.approve(thread_id)
    slack.transport = None
    return payloads


def _send(url, secret, payloads):
    def click(payload):
        began = time.time()
        return post_signed(url, secret, "interactive", payload).status, began, time.time()

    with ThreadPoolExecutor(_AT_ONCE) as people:
        return list(people.map(click, payloads))
