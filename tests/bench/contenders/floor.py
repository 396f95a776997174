"""The least that pauses durably: a bare loop, with its messages in one row."""

import json

from openai import OpenAI

from tests.bench import workload
from tests.bench.contenders import Base, bare
from tests.bench.contenders.saved_runs import SavedRuns


class Contender(Base):
    def __init__(self, database_url, model_url):
        self._runs = SavedRuns(database_url)
        self._client = OpenAI(**workload.client_options(model_url))

    def start(self, text):
        messages = bare.first_messages(text)
        while not bare.is_gated(reply := bare.ask(self._client, messages)):
            messages += [reply, bare.run_tool(reply)]
        return self._runs.save(json.dumps([*messages, reply]))

    def approve(self, key):
        messages = json.loads(self._runs.take(key))
        reply = bare.ask(self._client, [*messages, bare.run_tool(messages[-1])])
        return self._runs.close(key, reply["content"])
