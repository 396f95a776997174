"""Every call that the benchmarks make into Signoff's engine, store and tables."""

from datetime import timedelta
from uuid import uuid4

import psycopg

from agents import Model
from agents.catalog import Catalog
from agents.decisions import Answer
from agents.entries import Replied
from agents.state import answer_of
from jobs import queue
from jobs.advance import Advancer
from jobs.observer import Observer
from jobs.presence import Presence
from store import journals, schema, tallies, threads
from store.database import Database
from store.tables import Table
from tests.bench import company, workload

NO_HOURLY_LIMIT = 10**9
TABLES = Table.metadata.sorted_tables


class Store:
    """A migrated database. `sql` is the benchmarks' own connection to it."""

    def __init__(self, url):
        self._database = Database(url)
        self._catalog = Catalog([company.refunds], approvers=[workload.APPROVER])
        schema.migrate(self._database)
        self.sql = psycopg.connect(url, autocommit=True)

    def close(self):
        self.sql.close()
        self._database.close()

    def advancer(self, model_url):
        presence = Presence(self._database, self._catalog, timedelta(seconds=30), is_worker=True)
        model = Model(workload.MODEL, api="chat", **workload.client_options(model_url))
        return Advancer(presence, self._catalog, model, lambda thread_id: None, Observer()).advance

    def sweeper(self, redis_url):
        jobs = queue.ThreadQueue(queue.connect(redis_url))
        return lambda: jobs.sweep_once(self._database)

    def start(self, text):
        request = company.refunds.name, text, workload.REQUESTER, threads.Origin(uuid4().hex)
        return threads.start(self._database, self._catalog, *request, NO_HOURLY_LIMIT)

    def button(self, thread_id):
        """What the card's button would carry."""
        query = "SELECT id, revision FROM wait WHERE thread_id = %s AND NOT processed"
        wait = self.sql.execute(query, [thread_id]).fetchone()
        workload.require(wait, f"{thread_id} isn't waiting for approval.")
        return threads.WaitRef(thread_id, *wait)

    def approve(self, button):
        threads.decide(self._database, self._catalog, button, Answer(workload.APPROVER, "approve"))

    def settle(self):
        tallies.settle(self._database)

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
