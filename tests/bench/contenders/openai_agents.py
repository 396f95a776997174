"""The OpenAI Agents SDK: a tool that needs approval, and the run's state saved in a row."""

import asyncio

import agents as sdk  # Not Signoff's: this runs in the peers' environment.
from openai import AsyncOpenAI

from tests.bench import workload
from tests.bench.contenders import Base, coroutines
from tests.bench.contenders.saved_runs import SavedRuns


class Contender(Base):
    def __init__(self, database_url, model_url):
        sdk.set_tracing_disabled(True)
        sdk.set_trace_processors([])
        self._runs = SavedRuns(database_url)
        self._wait = asyncio.Runner().run
        client = AsyncOpenAI(**workload.client_options(model_url))
        self._agent = sdk.Agent(
            name="refunds",
            instructions=workload.INSTRUCTIONS,
            model=sdk.OpenAIChatCompletionsModel(workload.MODEL, client),
            tools=[
                sdk.function_tool(coroutines.find_order),
                sdk.function_tool(coroutines.issue_refund, needs_approval=True),
            ],
        )

    def start(self, text):
        paused = self._wait(sdk.Runner.run(self._agent, text, max_turns=workload.MOST_TURNS))
        return self._runs.save(paused.to_state().to_string())

    def approve(self, key):
        async def resume():
            state = await sdk.RunState.from_string(self._agent, self._runs.take(key))
            state.approve(*state.get_interruptions())
            return await sdk.Runner.run(self._agent, state)

        return self._runs.close(key, self._wait(resume()).final_output)
