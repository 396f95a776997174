"""The same plain functions as an agent of each framework, on its own OpenAI model class."""

import agents
import pydantic_ai
import strands
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from openai import AsyncOpenAI, DefaultAsyncHttpxClient
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from strands.models.openai import OpenAIModel

from signoff import Agent, Model, Run, tool
from signoff.agents.frameworks.langgraph import adapter as on_langgraph
from signoff.agents.frameworks.openai_agents import adapter as on_openai_agents
from signoff.agents.frameworks.pydantic_ai import adapter as on_pydantic_ai
from signoff.agents.frameworks.strands import adapter as on_strands
from tests.support.scripts import plays

MODEL, KEY, BOSS = "their-model", "a-key-of-their-own", "boss"


def client_options(server):
    return {"base_url": server.base_url, "api_key": KEY, "max_retries": 0}


def droppable_http_client():
    """A client with no finalizer, since tests don't close theirs.

    The SDK's own closes itself when collected, after its socket is gone. If the next test's socket
    has that number by then, the event loop stops watching it, and its request times out.
    """
    return DefaultAsyncHttpxClient()


def pydantic_ai_agent(server, functions=(), name="billing", **options):
    client = AsyncOpenAI(**client_options(server), http_client=droppable_http_client())
    model = OpenAIChatModel(MODEL, provider=OpenAIProvider(openai_client=client))
    options = options if "system_prompt" in options else {"instructions": name, **options}
    return pydantic_ai.Agent(model, tools=functions, **options)


def strands_agent(server, functions=(), name="billing", **options):
    model = OpenAIModel(client_args=client_options(server), model_id=MODEL)
    tools = [each if hasattr(each, "tool_spec") else strands.tool(each) for each in functions]
    return strands.Agent(model, tools=tools, system_prompt=name, **options)


def langgraph_agent(server, functions=(), name="billing", **options):
    http = droppable_http_client()
    model = ChatOpenAI(model=MODEL, **client_options(server), http_async_client=http)
    return create_agent(model, functions, system_prompt=name, **options)


def openai_agent(server, functions=(), name="billing", api="chat", **options):
    client = AsyncOpenAI(**client_options(server), http_client=droppable_http_client())
    kind = agents.OpenAIChatCompletionsModel if api == "chat" else agents.OpenAIResponsesModel
    tools = [it if hasattr(it, "name") else agents.function_tool(it) for it in functions]
    options = {"instructions": name, "model": kind(MODEL, client), **options}
    return agents.Agent(name, tools=tools, **options)


def _native(server, functions, name="billing", approvals=None, idempotent=(), **options):
    more = options.pop("tool_options", {})
    tools = [
        tool(
            approval=(approvals or {}).get(each.__name__),
            idempotent=each.__name__ in idempotent,
            **more.get(each.__name__, {}),
        )(each)
        for each in functions
    ]
    return Agent(name, name, tools, model=MODEL, **options)


def _wrapped(module, make):
    def build(server, functions, name="billing", **options):
        return module.wrap(make(server, functions, name), name=name, **options)

    return build


WRAPPED = {
    "pydantic-ai": _wrapped(on_pydantic_ai, pydantic_ai_agent),
    "strands": _wrapped(on_strands, strands_agent),
    "langgraph": _wrapped(on_langgraph, langgraph_agent),
    "openai-agents": _wrapped(on_openai_agents, openai_agent),
}
ENGINES = {"native": _native, **WRAPPED}


class Shop:
    """Its tools note every run. `then` holds what the next runs do before they return."""

    def __init__(self):
        self.ran, self.then = [], []

        def refund(amount: int, currency: str = "EUR") -> str:
            """Refund an order."""
            return self.did(f"refund {amount} {currency}")

        def look_up(order: str) -> str:
            """Find an order."""
            return self.did(f"look_up {order}")

        self.refund, self.look_up, self.tools = refund, look_up, [refund, look_up]

    def did(self, what):
        self.ran.append(what)
        if self.then:
            self.then.pop(0)()
        return f"Did {what}"


def start(server, agent, *turns, request="Go"):
    """A library run whose model makes these turns' calls, and then repeats their results."""
    if turns:
        server.script = plays(*turns)
    return Run(agent, request, model=native_model(server), approvers=[BOSS]).advance()


def native_model(server):
    return Model(**client_options(server))


def approve(run, **options):
    (pending,) = run.pending
    assert pending.kind == "approval"
    return run.approve(pending.id, by=BOSS, **options).advance()
