"""The queue of a process that has no Redis."""

import threading

from rq import Queue
from rq.serializers import JSONSerializer

from signoff.jobs.threads.queue import ThreadQueue, connect


def test_an_idle_worker_sleeps_until_there_is_a_job():
    queue = ThreadQueue(redis := connect(None))
    threading.Timer(0.3, queue.enqueue, [["t-1"]]).start()
    job, _ = Queue.dequeue_any([queue.rq], 60, redis, serializer=JSONSerializer)
    assert list(job.args) == ["t-1"]
