"""What a thread does outside itself: ask the model, run a tool, and fetch a message's material."""

from collections.abc import Callable
from dataclasses import dataclass

from signoff.agents.arguments.parameters import Arguments
from signoff.agents.definitions.agent import Agent
from signoff.agents.definitions.engine import Prompt
from signoff.agents.definitions.tools import AnyTool
from signoff.agents.journal import entries as e
from signoff.agents.journal.journal import EarlierCall, Journal
from signoff.agents.journal.tree import Call, Frame
from signoff.agents.workflows import typed_state


@dataclass(frozen=True)
class AskModel:
    frame: Frame
    agent: Agent
    prompt: Prompt

    @classmethod
    def of(cls, journal: Journal, frame: Frame, agent: Agent) -> "AskModel":
        """A frame's next model call. Its prompt gives the step and state, so no history has to."""
        step = agent.step(frame.step)
        tools = agent.offered(frame.step, is_owner=not frame.opened_by)
        parts = [agent.instructions]
        if step:
            parts.append(f"The current step is {step.name}. {step.instructions}".strip())
        if agent.state:
            parts.append(f"The state is: {typed_state.as_json(agent.state, frame.values)}")
        if step or any(tool.needs_time for tool in tools):
            parts.append(f"The time is {journal.clock():%Y-%m-%dT%H:%MZ}.")
        text = "\n\n".join(filter(None, parts))
        return cls(frame, agent, Prompt(frame, text, tools, agent.model_name, agent.model_options))


@dataclass(frozen=True)
class RunTool:
    call: Call
    tool: AnyTool
    arguments: Arguments

    @property
    def frame(self) -> Frame:
        return self.call.caller

    def attempt(self) -> e.Attempted:
        number = self.call.progress.attempts + 1
        return e.Attempted(call=self.call.id, attempt=number, idempotent=self.tool.idempotent)

    def as_earlier_call(self, journal: Journal) -> EarlierCall:
        arguments = self.arguments
        return EarlierCall(
            thread_id=journal.thread_id,
            tool=self.call.name,
            requester=journal.state.info.requester,
            at=journal.clock(),
            arguments=self.tool.parameters.mask(arguments.stated_defaults | arguments.stored),
            outcome="unknown",
        )


@dataclass(frozen=True)
class Gather:
    frame: Frame


@dataclass(frozen=True)
class Queued:
    """Stands for work that has yet to be checked against current facts.

    It is taken only if all before it is held, and then it has the next plan check that work.
    """

    frame: Frame
    id: str | None  # Of the call, or for a model call of its frame.
    tool: AnyTool | None
    choose: Callable[["Queued"], None]


Work = AskModel | RunTool | Gather | Queued
