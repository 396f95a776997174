"""Which work an operator's pause holds back."""

from collections.abc import Sequence

from sqlalchemy import Connection, select
from sqlmodel import col

from signoff.agents.errors import Refused
from signoff.agents.loop.work import Queued, RunTool, Work
from signoff.store.database.tables import Hold

EVERYTHING = "everything"


def scope(agent: str | None = None, tool: str | None = None) -> str:
    if "" in (agent, tool):  # As from a script's unset variable. It must not mean everything.
        raise Refused("The name is empty. Leave the option out to mean everything.")
    if agent and tool:
        raise Refused("Name an agent or a tool, not both.")
    return f"agent {agent}" if agent else f"tool {tool}" if tool else EVERYTHING


def not_held(connection: Connection, ready: Sequence[Work]) -> list[Work]:
    # The share lock makes `resume` wait for this commit, so it can't miss a thread held here.
    held = set(connection.scalars(select(col(Hold.scope)).with_for_update(read=True)))
    return [work for work in ready if held.isdisjoint(_scopes_of(work))]


def _scopes_of(work: Work) -> list[str]:
    tool = work.tool if isinstance(work, RunTool | Queued) else None
    names = (tool.name, tool.former_name) if tool else ()
    tools = [*work.frame.path[1:], *filter(None, names)]
    agents = [scope(agent=name) for name in work.frame.path]
    return [EVERYTHING, *agents, *(scope(tool=name) for name in tools)]
