"""Two deployments side by side, alike but that callers are waiting on one of them."""

import asyncio
import json
import resource
import time
from collections import Counter
from contextlib import contextmanager
from multiprocessing import get_context
from statistics import median
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, Request, build_opener

from signoff.bot.sandbox.slack.client import ACK_SECONDS
from signoff.client.connection import LONGEST_POLL
from tests.bench import clones, meters
from tests.bench.deployment import deploy
from tests.bench.measures import in_turn
from tests.bench.report import Row, compare, number
from tests.bench.slack import CHANNELS, PATIENCE
from tests.bench.workload import require
from tests.support.api import TOKEN
from tests.support.crowd import request
from tests.support.servers import eventually

_CROWDS = {1000: 1.5, 5000: None}  # With the target for a click's ratio.


def measure(lab, options):
    crowds = {200: 1.5} if options.quick else _CROWDS
    with (
        deploy(lab, "web", "worker", SIGNOFF_API_TOKEN=TOKEN) as busy,
        deploy(lab, "web", "worker", SIGNOFF_API_TOKEN=TOKEN) as quiet,
    ):
        for deployment in (quiet, busy):
            ids = _pending_approvals(deployment, max(crowds))
            deployment.cycle()  # To warm up.
        for size, target in crowds.items():
            yield from _compare(busy, quiet, ids[:size], target, options.rounds)


def _compare(busy, quiet, ids, target, rounds):
    clicks, (web,), (quiet_web,) = {busy: [], quiet: []}, busy.pids("web"), quiet.pids("web")
    with _callers(busy, ids) as replies:
        arriving = _clicks([busy], 5)[busy]
        began, cpu = time.monotonic(), meters.cpu(web) - meters.cpu(quiet_web)
        for _ in range(rounds):
            # As long as a poll, so that each round has every poll end and begin again.
            for deployment, taken in _clicks([busy, quiet], LONGEST_POLL).items():
                clicks[deployment].append(taken)
        cpu = meters.cpu(web) - meters.cpu(quiet_web) - cpu
        cores = cpu / (time.monotonic() - began)
        threads = [meters.threads(web)], [meters.threads(quiet_web)]
        connections = busy.store.connections("web"), quiet.store.connections("web")
    middles = ([median(each) for each in clicks[deployment]] for deployment in (busy, quiet))
    yield compare(f"{len(ids):,} long polls against none: click, p50", *middles, "ms", target)
    limit = ACK_SECONDS * 1000
    for when, each in [("as they all connect", [arriving]), ("later", clicks[busy])]:
        slowest = max(map(max, each))
        title = f"… slowest click {when}"
        yield Row(title, f"{number(slowest)} ms", "", f"under {limit:,}", slowest < limit)
    yield compare("… threads of web", *threads, "")
    yield Row("… database connections in web's pool", "{} against {}".format(*connections))
    yield Row("… further CPU of web", f"{cores:.2f} cores")
    yield Row("… replies", ", ".join(f"{count:,} {kind}" for kind, count in replies.most_common()))


def _pending_approvals(deployment, count):
    url = deployment.slack.request_url.replace("/slack/events", "/v1/approvals")
    body = {"action": "deploy", "arguments": {"service": "web"}, "channel": CHANNELS[0]}
    asking = Request(url, json.dumps(body).encode(), {"Authorization": f"Bearer {TOKEN}"})
    with build_opener(ProxyHandler({})).open(asking, timeout=30) as reply:
        deployment.slack.card(original := json.load(reply)["id"])
    deployment.wait_until_sent()
    store, unsorted = deployment.store, "SELECT 1 FROM inbox WHERE summary = ''"
    eventually(lambda: not store.sql.execute(unsorted).fetchone(), what="a summary")
    clones.clone(store, original, count)
    return [clones.id_of(store, each + 1) for each in range(count)]


def _clicks(deployments, seconds):
    """The milliseconds of each click's acknowledgement, in each deployment, for that long."""
    taken, end = {each: [] for each in deployments}, time.monotonic() + seconds
    while time.monotonic() < end:
        for deployment in in_turn(deployments, len(taken[deployments[0]])):
            slack = deployment.slack
            slack.card(thread_id := slack.ask())
            deployment.wait_until_sent()
            taken[deployment].append(slack.approve(thread_id).seconds * 1000)
            slack.answer(thread_id)
            deployment.wait_until_sent()
    return taken


@contextmanager
def _callers(deployment, ids):
    """In another process, or their work would be timed too. Afterwards it has their replies."""
    context, replies = get_context("spawn"), Counter()
    ours, theirs = context.Pipe()
    port = urlsplit(deployment.slack.request_url).port
    process = context.Process(target=_call, args=(port, ids, theirs), daemon=True)
    process.start()
    try:
        require(ours.poll(PATIENCE) and ours.recv(), "The callers didn't start.")
        yield replies
        ours.send("stop")
        replies.update(ours.recv())
    finally:
        process.kill()
        process.join()
    require(replies["held"] and "wrong" not in replies, f"The callers got {replies}.")


def _call(port, ids, pipe):
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    # Or this one process would open thousands of sockets before it wrote to the first.
    replies, connecting = Counter(), asyncio.Semaphore(200)

    async def wait_for(approval_id):
        while True:
            kind, pause = await _poll(port, approval_id, connecting)
            replies[kind] += 1
            await asyncio.sleep(pause)

    async def run():
        callers = [asyncio.create_task(wait_for(each)) for each in ids]
        pipe.send("started")
        await asyncio.to_thread(pipe.recv)
        replies.update("wrong" for each in callers if each.done())
        pipe.send(replies)

    asyncio.run(run())


async def _poll(port, approval_id, connecting):
    """What kind of reply one poll gets, on a connection of its own, and the pause that it asks."""
    try:
        async with connecting:
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
            writer.write(request(f"/approvals/{approval_id}?wait={LONGEST_POLL}"))
        try:
            status, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
            headers = dict(line.split(": ", 1) for line in lines)
            body = json.loads(await reader.readexactly(int(headers["Content-Length"])))
        finally:
            writer.close()
    except (OSError, asyncio.IncompleteReadError):
        return "cut off", 1
    pause = int(headers.get("Retry-After", 0))
    if " 503 " in status:
        return "turned away", pause
    if body.get("status") != "pending":
        return "wrong", 1
    return "given no place" if pause else "held", pause
