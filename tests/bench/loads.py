"""People who put cycles through a deployment."""

import time
from concurrent.futures import ThreadPoolExecutor

# Between a card and its click. People take longer than the 5 s between a worker's passes, so a
# waiting thread is summarised and indexed, and the click finds nothing still in flight.
READING_SECONDS = 6


def steady(deployment, count, per_second, reading=READING_SECONDS):
    """One person's requests, evenly spaced. Returns the threads' ids."""
    return _cycles(deployment, [(index / per_second, None) for index in range(count)], reading)


def crowd(deployment, count):
    """All at once, each from a person and in a channel that the processes haven't seen."""
    asks = [(0, deployment.slack.newcomer()) for _ in range(count)]
    return _cycles(deployment, asks, READING_SECONDS)


def _cycles(deployment, asks, reading):
    slack, start = deployment.slack, time.monotonic()

    def cycle(after, asker):
        time.sleep(max(0, start + after - time.monotonic()))
        slack.card(thread_id := slack.ask(asker))
        time.sleep(reading)
        slack.approve(thread_id)
        slack.answer(thread_id)
        return thread_id

    with ThreadPoolExecutor(len(asks)) as people:
        return list(people.map(cycle, *zip(*asks, strict=True)))


def one_at_a_time(deployment, count):
    """When each thread's click was sent, to a deployment with nothing else to do."""
    slack, clicked = deployment.slack, {}
    thread_ids = [slack.ask() for _ in range(count)]
    for thread_id in thread_ids:
        slack.card(thread_id)
    for thread_id in thread_ids:
        deployment.wait_until_sent()
        time.sleep(0.05)
        clicked[thread_id] = time.time()
        slack.approve(thread_id)
        slack.answer(thread_id)
    return clicked
