"""Signoff's engine and store, called in-process like the peers: no queue, and no Slack."""

from tests.bench.contenders import Base


class Release(Base):
    Store = None  # From that release's internals.

    def __init__(self, database_url, model_url):
        self.store = self.Store(database_url)
        self._advance = self.store.advancer(model_url)

    def start(self, text):
        thread_id = self.store.start(text)
        self._advance(thread_id)
        return self.store.button(thread_id)

    def approve(self, button):
        self.store.approve(button)
        self._advance(button.thread_id)
        return button.thread_id

    def settle(self):
        self.store.settle()

    def index(self):
        self.store.index()

    def answer(self, thread_id):
        return self.store.answer(thread_id)
