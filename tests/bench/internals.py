"""Every call that the benchmarks make into Signoff's engine, store and tables."""

from datetime import timedelta
from uuid import uuid4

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
from signoff.store.database.tables.calls import StartedCall
from signoff.store.derived import argument_index, counters
from signoff.store.operations.seals import digests
from signoff.store.search import index
from signoff.store.threads import journals
from signoff.store.threads.requests import Origin, WaitRef
from tests.bench import company, workload
from tests.bench.probe import Probe

TABLES = Table.metadata.sorted_tables


class Store(Probe):
    """A migrated database, with one agent."""

    BACKLOGS = {
        "tallies": f"thread WHERE {Thread.has_untallied()}",
        "index": f"thread WHERE {Thread.is_unindexed()}",
        "summaries": f"inbox WHERE {InboxItem.is_unsummarized()}",
        "arguments": f"call WHERE {StartedCall.is_out_of_step()}",
    }

    def __init__(self, url, agent=company.refunds, keys=()):
        self._database, self._agent = Database(url, keys=keys), agent.name
        self._catalog = Catalog([agent], approvers=[workload.APPROVER])
        self._deployment = Deployment(
            self._database, self._catalog, requests_per_hour=workload.NO_HOURLY_LIMIT
        )
        self.seal = self._database.cipher.seal
        schema.migrate(self._database)
        super().__init__(url)

    def close(self):
        super().close()
        self._database.close()

    def advancer(self, model_url):
        heartbeat = Heartbeat(self._database, self._catalog, timedelta(seconds=30), is_worker=True)
        model = Model(workload.MODEL, api="chat", **workload.client_options(model_url))
        return Advancer(heartbeat, self._catalog, model, lambda thread_id: None, Observer()).advance

    def sweeper(self, redis_url):
        jobs = queue.ThreadQueue(queue.connect(redis_url))
        return lambda: jobs.sweep_once(self._database)

    def start(self, text):
        request = Actor(workload.REQUESTER), self._agent, text, Origin(uuid4().hex)
        return start.start(self._deployment, *request).thread_id

    def button(self, thread_id):
        return WaitRef(*self.open_wait(thread_id))

    def approve(self, button):
        decide.decide(self._deployment, Actor(workload.APPROVER), button, "approve")

    def settle(self):
        """The background work that threads have caused, apart from the search index."""
        counters.roll_up(self._database)
        argument_index.catch_up(self._database)

    def index(self):
        index.catch_up(self._database)

    def digest(self):
        """What a worker does once a day."""
        digests.make(self._database)

    def answer(self, thread_id):
        thread = journals.load(self._database, thread_id)
        replies = [entry for entry in thread.journal.entries if isinstance(entry, Replied)]
        return answer_of(replies[-1]) if thread.row.status == "done" else None
