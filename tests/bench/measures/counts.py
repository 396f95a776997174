"""A cycle's transactions, statements and edits, as PostgreSQL and Slack see them.

Requests and clicks are made one at a time. Polling is whatever also happens at rest. A worker's
passes fall in few of the stages, so they are what is left over after the median stage.
"""

import time
from collections import Counter
from statistics import median

from tests.bench import loads, releases, sql_log
from tests.bench.deployment import deploy
from tests.bench.report import Row, number, with_limit
from tests.bench.workload import require

_REST_SECONDS = 16  # Every task but the minutely ones comes round.
_LAST_WORDS_SECONDS = 0.2  # A sender tidies up after its last message.
_TARGETS = {"transactions": 18, "statements": 45, "chat.update calls": 2}


def measure(lab, options):
    cycles = 5 if options.quick else 15
    counted = {release: _count(lab, release, cycles) for release in releases.chosen(options)}
    ours = counted.pop("signoff")
    for index, (name, amount) in enumerate(ours.items()):
        title = f"… {name}" if index else f"A deployed cycle: {name}"
        row = Row(title, number(amount))
        for release, theirs in counted.items():
            row = row._replace(figure=f"{row.figure} against {release}'s {number(theirs[name])}")
            row = row._replace(ratio=f"{amount / theirs[name]:.2f}" if theirs[name] else "")
        yield with_limit(row, amount, _TARGETS.get(name))


def _count(lab, release, cycles):
    with deploy(lab, "web", "worker", release=release, log_sql=True) as deployment:
        slack, log = deployment.slack, sql_log.Reader(lab.postgres.log)
        done = loads.steady(deployment, 3, 5, reading=0.5)  # To warm up.
        deployment.wait_until_settled()
        time.sleep(1)  # Or a cycle's last transactions would be taken for polling.
        log.take()
        time.sleep(_REST_SECONDS)
        at_rest, calls, began = log.take(), len(slack.calls), time.monotonic()
        polls, everything, asks, clicks = set(at_rest), [], [], []

        def take(stages=None):
            deployment.wait_until_sent()
            time.sleep(_LAST_WORDS_SECONDS)
            everything.extend(found := log.take())
            if stages is not None:
                stages.append(_tally(each for each in found if each not in polls))

        for _ in range(cycles):
            slack.card(thread_id := slack.ask())
            done.append(thread_id)
            take(asks)
        time.sleep(loads.READING_SECONDS)
        take()
        for thread_id in done[-cycles:]:
            slack.approve(thread_id)
            slack.answer(thread_id)
            take(clicks)
        deployment.wait_until_settled()
        take()
        seconds, methods = time.monotonic() - began, Counter(it for it, _ in slack.calls[calls:])
        deployment.check(done)
    whole = _tally(each for each in everything if each not in polls)
    own = {name: sum(median(it[name] for it in each) for each in (asks, clicks)) for name in whole}
    require(own["statements"], "PostgreSQL's log has none of the cycles' statements.")
    later = {name: max(whole[name] / cycles - own[name], 0) for name in whole}
    polled = len(everything) - whole["transactions"]
    return own | {
        "chat.update calls": methods["chat.update"] / cycles,
        "all calls to Slack": methods.total() / cycles,
        "transactions of background work, besides": later["transactions"],
        "statements of background work, besides": later["statements"],
        "polling transactions a second, meanwhile": polled / seconds,
        "polling transactions a second, at rest": len(at_rest) / _REST_SECONDS,
    }


def _tally(transactions):
    found = list(transactions)
    return {
        "transactions": len(found),
        "statements": sum(each.statements for each in found),
        "the same, counting each row of a batch": sum(len(each.executed) for each in found),
        "BEGIN, SET, COMMIT and the like, besides": sum(each.control for each in found),
    }
