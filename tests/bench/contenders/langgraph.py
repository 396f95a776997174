"""LangGraph: LangChain's agent and approval middleware, committing each step before the next."""

from contextlib import ExitStack
from uuid import uuid4

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.types import Command

from tests.bench import workload
from tests.bench.contenders import Base


class Contender(Base):
    def __init__(self, database_url, model_url):
        self._open = ExitStack()
        checkpointer = self._open.enter_context(PostgresSaver.from_conn_string(database_url))
        checkpointer.setup()
        options = workload.client_options(model_url)
        self._graph = create_agent(
            ChatOpenAI(model=workload.MODEL, use_responses_api=False, **options),
            [workload.find_order, workload.issue_refund],
            system_prompt=workload.INSTRUCTIONS,
            checkpointer=checkpointer,
            middleware=[HumanInTheLoopMiddleware({"issue_refund": True})],
        )

    def start(self, text):
        thread = {"thread_id": str(uuid4())}
        config = {"configurable": thread, "recursion_limit": workload.MOST_TURNS}
        self._graph.invoke({"messages": [("user", text)]}, config, durability="sync")
        return config

    def approve(self, config):
        resume = Command(resume={"decisions": [{"type": "approve"}]})
        return self._graph.invoke(resume, config, durability="sync")["messages"][-1].content
