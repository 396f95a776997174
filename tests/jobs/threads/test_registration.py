"""RQ's own tools see each worker process."""

import os
import threading

import pytest
from rq import Worker
from rq.suspension import resume, suspend

from signoff.jobs.threads.queue import ThreadQueue, connect
from signoff.jobs.threads.registration import Registration
from signoff.store.database.database import StoreUnavailable
from signoff.store.operations import health
from tests.support.servers import eventually
from tests.support.world import MORGAN


@pytest.fixture
def queue(redis_server):
    return ThreadQueue(connect(redis_server.url))


def listed(queue):
    return [(it.name, it.pid, it.get_state()) for it in Worker.all(queue=queue.rq)]


def test_a_process_is_listed_from_its_start_to_its_stop(
    lite, bank, redis_server, queue, monkeypatch
):
    def down(*arguments):
        raise StoreUnavailable("It is down.", in_doubt=False)

    monkeypatch.setattr("signoff.jobs.process.runtime.POLL_SECONDS", 0.05)
    monkeypatch.setattr("signoff.jobs.threads.workers.POLL_SECONDS", 1)
    monkeypatch.setattr(health, "deregister", down)
    bank.deploy(lite, approval=True).ask()
    lite.slack.click(MORGAN, lite.card, "Approve")
    settings = {"REDIS_URL": redis_server.url, "SIGNOFF_CONCURRENCY": "1"}
    runtime = lite.process(bank.agent(approval=True), **settings).runtime
    us, released = (runtime.heartbeat.id, os.getpid()), threading.Event()
    bank.then(released.wait)

    runtime.start()
    try:
        eventually(lambda: listed(queue) == [(*us, "busy")])
        redis_server.client.flushall()  # While its only thread is in the tool.
        eventually(lambda: listed(queue) == [(*us, "busy")])
        released.set()
        eventually(lambda: listed(queue) == [(*us, "idle")])
        suspend(redis_server.client)
        eventually(lambda: listed(queue) == [(*us, "suspended")])
        resume(redis_server.client)
        eventually(lambda: listed(queue) == [(*us, "idle")])
    finally:
        released.set()
        runtime.stop()
    eventually(lambda: listed(queue) == [])


@pytest.mark.parametrize("lost", ["its birth", "the sets"])
def test_a_beat_mends_a_registration_that_is_partly_lost(queue, lost):
    registration, redis = Registration(queue, "ours", lambda: False), queue.rq.connection
    registration.beat()
    if lost == "its birth":
        redis.hdel("rq:worker:ours", "birth", "pid")
    else:
        redis.delete("rq:workers", "rq:workers:signoff")

    registration.beat()

    assert redis.connection_pool.connection_kwargs["socket_timeout"] == 15
    assert listed(queue) == [("ours", os.getpid(), "idle")]
    assert 0 < redis.ttl("rq:worker:ours") <= 80


def test_a_new_worker_clears_a_killed_one_from_the_count(queue):
    queue.rq.connection.sadd("rq:workers:signoff", "rq:worker:killed")
    Registration(queue, "ours", lambda: False).beat()
    assert Worker.count(queue=queue.rq) == 1


@pytest.mark.filterwarnings("error")
def test_the_redis_in_the_process_takes_a_registration_quietly():
    queue = ThreadQueue(connect(None))
    Registration(queue, "ours", lambda: False).beat()
    assert listed(queue) == [("ours", os.getpid(), "idle")]
