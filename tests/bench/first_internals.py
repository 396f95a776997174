"""`internals`, for the first release. Only that release's environment can import it."""

from datetime import timedelta
from uuid import uuid4

from agents import Model
from agents.catalog import Catalog
from agents.decisions import Answer
from agents.entries import Replied
from agents.state import answer_of
from jobs.advance import Advancer
from jobs.observer import Observer
from jobs.presence import Presence

from store import journals, schema, tallies, threads
from store.database import Database
from tests.bench import company, workload
from tests.bench.probe import Probe


class Store(Probe):
    def __init__(self, url, agent=company.refunds, keys=()):
        self._database, self._agent = Database(url, keys=keys), agent.name
        self._catalog = Catalog([agent], approvers=[workload.APPROVER])
        self.seal = self._database.cipher.seal
        schema.migrate(self._database)
        super().__init__(url)

    def advancer(self, model_url):
        presence = Presence(self._database, self._catalog, timedelta(seconds=30), is_worker=True)
        model = Model(workload.MODEL, api="chat", **workload.client_options(model_url))
        return Advancer(presence, self._catalog, model, lambda thread_id: None, Observer()).advance

    def start(self, text):
        request = self._agent, text, workload.REQUESTER, threads.Origin(uuid4().hex)
        return threads.start(self._database, self._catalog, *request, workload.NO_HOURLY_LIMIT)

    def button(self, thread_id):
        return threads.WaitRef(*self.open_wait(thread_id))

    def approve(self, button):
        threads.decide(self._database, self._catalog, button, Answer(workload.APPROVER, "approve"))

    def settle(self):
        tallies.settle(self._database)

    def index(self):
        """It has no search."""

    def answer(self, thread_id):
        thread = journals.load(self._database, thread_id)
        replies = [entry for entry in thread.journal.entries if isinstance(entry, Replied)]
        return answer_of(replies[-1]) if thread.row.status == "done" else None
