"""Jobs are RQ's, nobody who queues one waits for Redis, and idle workers share one poll."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from redis import Connection, RedisError
from rq import SimpleWorker
from rq.serializers import JSONSerializer
from rq.suspension import resume, suspend

from signoff.jobs.threads.enqueuer import Enqueuer
from signoff.jobs.threads.queue import ThreadQueue, connect
from signoff.jobs.threads.workers import start_workers
from tests.support.servers import eventually, free_port

performed = []


def advance(thread_id):
    performed.append(thread_id)


def queued(queue):
    return [job.args[0] for job in queue.rq.get_jobs()]


def connected(queue):
    enqueuer = Enqueuer(queue)
    enqueuer.put("t-0")
    enqueuer.flush()
    queue.rq.connection.flushall()
    return enqueuer


@pytest.fixture
def stopping():
    yield (event := threading.Event())
    event.set()


def test_rqs_own_worker_performs_a_job(redis_server, monkeypatch):
    monkeypatch.setattr("signoff.jobs.threads.queue._JOB_NAME", f"{__name__}.advance")
    monkeypatch.setattr(SimpleWorker, "_install_signal_handlers", lambda worker: None)
    monkeypatch.setattr(SimpleWorker, "subscribe", lambda worker: None)  # It can take 60 s to end.
    queue = ThreadQueue(redis_server.client)
    queue.enqueue(["t-1", "t-2"])
    assert all(redis_server.client.ttl(job.key) > 0 for job in queue.rq.get_jobs())

    SimpleWorker([queue.rq], serializer=JSONSerializer).work(burst=True, logging_level="ERROR")

    assert performed == ["t-1", "t-2"]


def test_a_job_is_sent_by_its_caller_and_only_once(redis_server):
    queue = ThreadQueue(connect(redis_server.url))
    enqueuer = connected(queue)

    enqueuer.put("t-1")
    eventually(lambda: queued(queue) == ["t-1"])
    enqueuer.put("t-2")
    enqueuer.flush()

    assert queued(queue) == ["t-1", "t-2"]


def test_a_job_sent_on_a_stale_connection_is_sent_again(redis_server):
    queue = ThreadQueue(connect(redis_server.url))
    enqueuer = connected(queue)
    redis_server.client.client_kill_filter(_type="normal")

    enqueuer.put("t-1")
    enqueuer.flush()

    assert queued(queue) == ["t-1"]


def test_a_refused_job_leaves_no_reply_behind_for_the_next(redis_server):
    queue = ThreadQueue(connect(redis_server.url))
    enqueuer = connected(queue)
    redis_server.client.set(queue.rq.key, "not a list")
    enqueuer.put("t-1")
    with pytest.raises(RedisError):
        enqueuer.flush()

    redis_server.client.delete(queue.rq.key)
    enqueuer.put("t-2")
    enqueuer.flush()

    assert queued(queue) == ["t-2"]


@pytest.mark.parametrize("was_connected", [False, True])
def test_no_caller_waits_for_a_frozen_redis(redis_server, was_connected):
    queue = ThreadQueue(connect(redis_server.url))
    enqueuer = connected(queue) if was_connected else Enqueuer(queue)
    long_id = "t-" + "x" * 500  # A few thousand of these would fill the socket's buffers.

    with ThreadPoolExecutor(2) as pool:
        os.kill(redis_server.process.pid, signal.SIGSTOP)
        try:
            pool.submit(lambda: [enqueuer.put(long_id) for _ in range(20_000)]).result(10)
            flushed = pool.submit(enqueuer.flush)
            pool.submit(enqueuer.put, "t-2").result(10)
        finally:
            os.kill(redis_server.process.pid, signal.SIGCONT)
        flushed.result()
    enqueuer.flush()

    assert set(queued(queue)) == {long_id, "t-2"}


def test_only_the_flush_hears_of_a_dead_redis():
    enqueuer = Enqueuer(ThreadQueue(connect(f"redis://127.0.0.1:{free_port()}")))
    enqueuer.put("t-1")
    with pytest.raises(RedisError):
        enqueuer.flush()


def test_idle_workers_share_one_poll_and_all_take_jobs(redis_server, stopping):
    queue, all_busy = ThreadQueue(connect(redis_server.url)), threading.Barrier(9)
    start_workers(queue, 8, lambda thread_id: all_busy.wait(), stopping)
    eventually(lambda: redis_server.client.info("clients")["blocked_clients"])

    queue.enqueue(f"t-{number}" for number in range(8))
    all_busy.wait(30)

    eventually(lambda: not redis_server.client.keys("rq:job:*"))
    assert sum(each["cmd"] == "blpop" for each in redis_server.client.client_list()) == 1


def test_a_job_that_comes_after_rq_suspend_waits_in_its_place_for_rq_resume(redis_server, stopping):
    queue, taken, redis = ThreadQueue(connect(redis_server.url)), [], redis_server.client
    start_workers(queue, 1, taken.append, stopping)
    eventually(lambda: redis.info("clients")["blocked_clients"])

    suspend(redis)
    queue.enqueue(["t-1", "t-2"])
    eventually(lambda: taken or "cmdstat_lpush" in redis.info("commandstats"))
    assert (taken, queued(queue)) == ([], ["t-1", "t-2"])

    resume(redis)
    eventually(lambda: taken == ["t-1", "t-2"])


def test_a_worker_sends_nothing_between_its_poll_and_the_job(redis_server, stopping, monkeypatch):
    monkeypatch.setattr("signoff.jobs.threads.workers.POLL_SECONDS", 14)
    queue, sends, seen = ThreadQueue(connect(redis_server.url)), [], []
    start_workers(queue, 1, lambda _: seen.append(sends.count(threading.get_ident())), stopping)
    eventually(lambda: redis_server.client.info("clients")["blocked_clients"])
    send = Connection.send_packed_command

    def noting_who(*arguments, **options):
        sends.append(threading.get_ident())
        send(*arguments, **options)

    monkeypatch.setattr(Connection, "send_packed_command", noting_who)
    queue.enqueue(["t-1"])

    eventually(lambda: seen)
    assert seen == [0]


def test_without_redis_an_idle_worker_sleeps_until_there_is_a_job(stopping):
    queue, taken, polls = ThreadQueue(connect(None)), [], []
    queue.progress.note = lambda: polls.append(1)
    enqueuer = connected(queue)
    start_workers(queue, 2, taken.append, stopping)

    threading.Timer(0.3, enqueuer.put, ["t-1"]).start()

    eventually(lambda: taken == ["t-1"])
    assert len(polls) < 10
