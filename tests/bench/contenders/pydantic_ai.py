"""Pydantic AI: a deferred tool, and the messages saved in a row."""

import asyncio

import pydantic_ai as ai
from openai import AsyncOpenAI
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from tests.bench import workload
from tests.bench.contenders import Base, coroutines
from tests.bench.contenders.saved_runs import SavedRuns


class Contender(Base):
    def __init__(self, database_url, model_url):
        self._runs = SavedRuns(database_url)
        self._loop = asyncio.Runner()
        self._limits = ai.UsageLimits(request_limit=workload.MOST_TURNS)
        client = AsyncOpenAI(**workload.client_options(model_url))
        self._agent = ai.Agent(
            OpenAIChatModel(workload.MODEL, provider=OpenAIProvider(openai_client=client)),
            instructions=workload.INSTRUCTIONS,
            tools=[coroutines.find_order, ai.Tool(coroutines.issue_refund, requires_approval=True)],
            output_type=[str, ai.DeferredToolRequests],
        )

    def _run(self, text=None, **options):
        return self._loop.run(self._agent.run(text, usage_limits=self._limits, **options))

    def start(self, text):
        return self._runs.save(self._run(text).all_messages_json().decode())

    def approve(self, key):
        history = ai.ModelMessagesTypeAdapter.validate_json(self._runs.take(key))
        (call,) = history[-1].tool_calls
        approved = ai.DeferredToolResults(approvals={call.tool_call_id: True})
        result = self._run(message_history=history, deferred_tool_results=approved)
        return self._runs.close(key, result.output)
