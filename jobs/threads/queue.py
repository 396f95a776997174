"""The RQ queue. It carries only thread ids, so a lost or a doubled job does no harm."""

from collections.abc import Iterable

from redis import Redis
from redis.backoff import NoBackoff
from redis.retry import Retry
from rq import Queue
from rq.serializers import JSONSerializer

from signoff.agents.journal.journal import new_id
from signoff.jobs.threads.progress import Progress
from signoff.store.database.database import Database
from signoff.store.threads import leases

QUEUE_NAME = "signoff"
# Our workers ignore this name. Those of the first release import it, and meet it in a rollout.
_JOB_NAME = "jobs.queue.advance"
POLL_SECONDS = 5  # How long a worker blocks on an empty queue.
_SWEEP_BATCH = 1000


def connect(url: str | None) -> Redis:
    """Returns a Redis client. With no URL, it is a fake that lives in this process."""
    if url is None:
        from fakeredis import FakeServer

        from signoff.jobs.threads.in_process_redis import InProcessRedis

        return InProcessRedis(server=FakeServer())
    return Redis.from_url(
        url,
        socket_connect_timeout=2,
        socket_timeout=POLL_SECONDS + 10,
        # Once, for a connection that went stale. The sweep does the rest.
        retry=Retry(NoBackoff(), 1),
        max_connections=10_000,
    )


class ThreadQueue:
    def __init__(self, redis: Redis) -> None:
        self.rq = Queue(QUEUE_NAME, connection=redis, serializer=JSONSerializer)
        self.progress = Progress()  # Of this process's workers on it.

    def enqueue(self, thread_ids: Iterable[str]) -> None:
        jobs = [
            Queue.prepare_data(
                _JOB_NAME,
                args=(thread_id,),
                job_id=f"{thread_id}_{new_id()}",
                failure_ttl=3600,  # For one whose worker died as it took it.
            )
            for thread_id in thread_ids
        ]
        if jobs:
            self.rq.enqueue_many(jobs)

    def sweep_once(self, database: Database) -> None:
        """Queue the due threads that aren't queued: lost jobs, dead workers' leases, timers."""
        if due := leases.due(database, _SWEEP_BATCH):
            queued = {job_id.partition("_")[0] for job_id in self.rq.get_job_ids()}
            self.enqueue(thread_id for thread_id in due if thread_id not in queued)
