"""The RQ queue. It carries only thread ids, so a lost or a doubled job does no harm."""

import json
import zlib
from collections.abc import Iterable

from redis import Redis
from redis.backoff import NoBackoff
from redis.retry import Retry
from rq import Queue
from rq.job import Job
from rq.serializers import JSONSerializer
from rq.utils import now, utcformat

from signoff.agents.journal.journal import new_id
from signoff.jobs.threads.progress import Progress
from signoff.jobs.threads.redis_line import Commands, RedisLine
from signoff.store.database.database import Database
from signoff.store.threads import leases

QUEUE_NAME = "signoff"
# Our workers ignore this name. Those of the first release import it, and meet it in a rollout.
_JOB_NAME = "jobs.queue.advance"
_JOB_SECONDS = 3600  # For one whose worker died as it took it.
POLL_SECONDS = 5  # How long a worker blocks on an empty queue.
_SWEEP_BATCH = 1000


def connect(url: str | None) -> Redis:
    """Returns a Redis client. With no URL, it is a fake that lives in this process."""
    if url is None:
        from fakeredis import FakeRedis, FakeServer

        return FakeRedis(server=FakeServer())
    return Redis.from_url(
        url,
        socket_connect_timeout=2,
        socket_timeout=POLL_SECONDS + 10,
        # Once, for a connection that went stale. The sweep does the rest.
        retry=Retry(NoBackoff(), 1),
    )


class ThreadQueue:
    def __init__(self, redis: Redis) -> None:
        self.rq = Queue(QUEUE_NAME, connection=redis, serializer=JSONSerializer)
        self.progress = Progress()  # Of this process's workers on it.

    def new_line(self) -> RedisLine:
        return RedisLine(self.rq.connection)

    def adding(self, thread_ids: Iterable[str]) -> Commands:
        """The commands that queue a job for each. RQ's own would take several times as long."""
        commands: list[tuple[object, ...]] = []
        at = utcformat(now())
        fields = "status", "queued", "origin", QUEUE_NAME, "created_at", at, "enqueued_at", at
        for thread_id in thread_ids:
            key = Job.key_for(job_id := f"{thread_id}_{new_id()}")
            call = json.dumps((_JOB_NAME, None, [thread_id], {})).encode()
            commands += [
                ("HSET", key, "data", zlib.compress(call), *fields),
                ("EXPIRE", key, _JOB_SECONDS),
                ("RPUSH", self.rq.key, job_id),
            ]
        return [*commands, ("SADD", Queue.redis_queues_keys, self.rq.key)]

    def thread_of(self, job_id: str) -> str | None:
        """A job's id names its thread, unless someone queued it by hand."""
        thread_id, is_ours, _ = job_id.partition("_")
        if is_ours:
            return thread_id
        job = self.rq.fetch_job(job_id)
        return str(job.args[0]) if job else None

    def enqueue(self, thread_ids: Iterable[str]) -> None:
        if thread_ids := list(thread_ids):
            with self.rq.connection.pipeline() as pipeline:
                for command in self.adding(thread_ids):
                    pipeline.execute_command(*command)  # type: ignore[no-untyped-call]
                pipeline.execute()

    def sweep_once(self, database: Database) -> None:
        """Queue the due threads that aren't queued: lost jobs, dead workers' leases, timers."""
        if due := leases.due(database, _SWEEP_BATCH):
            queued = {job_id.partition("_")[0] for job_id in self.rq.get_job_ids()}
            self.enqueue(thread_id for thread_id in due if thread_id not in queued)
