"""Every call that the benchmarks make into Signoff's engine, store and tables."""

from datetime import timedelta
from uuid import uuid4

import psycopg

from signoff import Model
from signoff.agents.definitions.catalog import Catalog
from signoff.agents.journal.entries import Replied
from signoff.agents.journal.state import answer_of
from signoff.bot.app import decide, start
from signoff.bot.app.actor import Actor, Deployment
from signoff.jobs.heartbeat import Heartbeat
from signoff.jobs.telemetry.observer import Observer
from signoff.jobs.threads import queue
from signoff.jobs.threads.advance import Advancer
from signoff.store.database import schema
from signoff.store.database.database import Database
from signoff.store.database.tables import InboxItem, Table, Thread
from signoff.store.derived import counters
from signoff.store.threads import journals
from signoff.store.threads.requests import Origin, WaitRef
from tests.bench import company, workload

NO_HOURLY_LIMIT = 10**9
TABLES = Table.metadata.sorted_tables
_LEFT_TO_DO = [
    f"thread WHERE {Thread.has_untallied()}",
    f"thread WHERE {Thread.is_unindexed()}",
    f"inbox WHERE {InboxItem.is_unsummarized()}",
]


class Store:
    """A migrated database. `sql` is the benchmarks' own connection to it."""

    def __init__(self, url):
        self._database = Database(url)
        self._catalog = Catalog([company.refunds], approvers=[workload.APPROVER])
        self._deployment = Deployment(
            self._database, self._catalog, requests_per_hour=NO_HOURLY_LIMIT
        )
        schema.migrate(self._database)
        self.sql = psycopg.connect(url, autocommit=True)

    def close(self):
        self.sql.close()
        self._database.close()

    def advancer(self, model_url):
        heartbeat = Heartbeat(self._database, self._catalog, timedelta(seconds=30), is_worker=True)
        model = Model(workload.MODEL, api="chat", **workload.client_options(model_url))
        return Advancer(heartbeat, self._catalog, model, lambda thread_id: None, Observer()).advance

    def sweeper(self, redis_url):
        jobs = queue.ThreadQueue(queue.connect(redis_url))
        return lambda: jobs.sweep_once(self._database)

    def start(self, text):
        request = Actor(workload.REQUESTER), company.refunds.name, text, Origin(uuid4().hex)
        return start.start(self._deployment, *request).thread_id

    def button(self, thread_id):
        """What the card's button would carry."""
        query = "SELECT id, revision FROM wait WHERE thread_id = %s AND NOT processed"
        wait = self.sql.execute(query, [thread_id]).fetchone()
        workload.require(wait, f"{thread_id} isn't waiting for approval.")
        return WaitRef(thread_id, *wait)

    def approve(self, button):
        decide.decide(self._deployment, Actor(workload.APPROVER), button, "approve")

    def settle(self):
        counters.roll_up(self._database)

    def is_settled(self):
        """Whether nothing is left to count, index or summarise."""
        return not any(self._one(f"SELECT EXISTS (SELECT FROM {rows})") for rows in _LEFT_TO_DO)

    def answer(self, thread_id):
        thread = journals.load(self._database, thread_id)
        replies = [entry for entry in thread.journal.entries if isinstance(entry, Replied)]
        return answer_of(replies[-1]) if thread.row.status == "done" else None

    def count(self, status):
        return self._one("SELECT count(*) FROM thread WHERE status = %s", status)

    def owed(self):
        """Messages that Slack has yet to be sent."""
        return self._one("SELECT count(*) FROM outbox WHERE due_at IS NOT NULL")

    def message_ids(self, thread_id):
        query = "SELECT array_agg(posted_id) FROM outbox WHERE thread_id = %s AND posted_id > ''"
        return self._one(query, thread_id)

    def decisions(self):
        """When each thread's decision was committed, by PostgreSQL's own record."""
        at = "extract(epoch FROM pg_xact_commit_timestamp(xmin))::float"
        query = f"SELECT thread_id, {at} FROM entry WHERE kind = 'decided'"
        return dict(self.sql.execute(query).fetchall())

    def connections(self, application):
        query = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()"
        return self._one(f"{query} AND application_name = %s", application)

    def _one(self, query, *values):
        return self.sql.execute(query, values).fetchone()[0]
