"""Decides what a thread does next. Nothing here reaches outside: it only records entries."""

from collections.abc import Callable, Iterable
from itertools import dropwhile, groupby, takewhile

from signoff.agents.approvals.batches import batches
from signoff.agents.approvals.grants import StandingVotes
from signoff.agents.definitions.absent_tools import ToolsAbsent
from signoff.agents.definitions.agent import Agent, Usage
from signoff.agents.definitions.api_approvals import API
from signoff.agents.definitions.catalog import Catalog, definition
from signoff.agents.errors import InvalidArguments, NeedsNewerVersion
from signoff.agents.journal import entries as e
from signoff.agents.journal.journal import Journal, new_id
from signoff.agents.journal.tree import Frame
from signoff.agents.loop.call_planner import CallPlanner
from signoff.agents.loop.client_tools import closing_reply
from signoff.agents.loop.line import Line
from signoff.agents.loop.work import AskModel, Gather, Queued, RunTool, Work
from signoff.agents.workflows.transitions import record_with_changes, take_due_signal


class Planner:
    """Plans one thread. `known_elsewhere` says whether another live process has a definition."""

    def __init__(
        self,
        journal: Journal,
        catalog: Catalog,
        known_elsewhere: Callable[[str], bool] = lambda definition: False,
    ) -> None:
        self._journal = journal
        self._catalog = catalog
        self._known_elsewhere = known_elsewhere
        self._call_planner = CallPlanner(journal, catalog, self._leave_if_known_elsewhere)
        self._awaited = self._call_planner.awaited
        self._line = Line(self._call_planner, self._choose)
        self._ready: list[Queued] = []  # As the last plan had it.
        self._held: set[str | None] = set()  # The ready work that was last passed over.
        self._frames: dict[str | None, Queued] = {}  # Those that wait their turn for the model.
        # These two hold until the plan ends or records something.
        self._fresh: dict[str | None, AskModel] = {}
        self._within_limits: set[Frame] = set()

    def plan(self) -> list[Work]:
        """Record all that follows from the state, and return the work that could be done now.

        Only the first that isn't known to be held is checked against current facts. The rest
        is `Queued`.
        Raises `ToolsAbsent` if there is none only because a server has yet to join.
        """
        asked = self._journal.state.info.asked
        for name in self._catalog.lacks(asked) if asked else ():
            self._leave_if_known_elsewhere(API, name)
        self._meet_deadlines()
        standing_votes = StandingVotes(self._journal, self._catalog)
        self._line.begin_plan()
        self._forget_frames()
        while not self._is_stopped():
            if self._journal.state.info.ungathered:  # First, since a tool may need its files.
                return [Gather(self._journal.state.root)]
            ready: list[Queued] = []
            self._awaited.clear()
            for frame in self._journal.state.root.walk():
                found = [move for move in self._moves(frame) if move]
                ready += [move for move in found if isinstance(move, Queued)]
                if entries := [move for move in found if not isinstance(move, Queued)]:
                    self._record(entries, standing_votes)
                    break
            else:
                if self._awaited and not ready:
                    raise ToolsAbsent(self._awaited)
                # Tools first: one that people approved shouldn't queue behind a model call.
                self._ready = ready = sorted(ready, key=lambda it: it.tool is None)
                free = list(dropwhile(lambda it: it.id in self._held, ready))
                if not free:
                    return [*ready]
                if first := self._confirm(free, standing_votes):
                    return [*ready[: -len(free)], first, *free[1:]]
        return []

    def _moves(self, frame: Frame) -> Iterable[Queued | e.Entry | None]:
        if frame.calls:
            steps = tuple(each.step for each in frame.lineage)
            return [self._line.look(call, steps) for call in frame.calls]
        if queued := self._frames.get(frame.id):  # Only its callers' limits can have changed.
            return [self._first_limit(frame.lineage[:-1]) or queued]
        if isinstance(move := self._next(frame), AskModel):
            self._fresh[frame.id] = move
            self._frames[frame.id] = Queued(frame, frame.id, None, self._choose)
            return [self._frames[frame.id]]
        return [move]

    def _confirm(self, ready: list[Queued], standing_votes: StandingVotes) -> Work | None:
        """The first of the ready work, as of now. Without it, the plan has more to do."""
        if ready[0].tool is None:
            del self._frames[ready[0].id]
            return self._fresh.get(ready[0].id)
        calls = self._journal.state.calls
        found = self._line.confirm((calls[it.id or ""], it.tool) for it in ready if it.tool)
        if isinstance(found, RunTool):
            return found if found.call.id == ready[0].id else None
        for _, stops in groupby(found, key=lambda stop: stop[0].caller):
            self._record([entry for _, entry in stops], standing_votes)
        return None

    def _choose(self, chosen: Queued) -> None:
        """Note that all the work before this one is held, and that this one is not."""
        self._held = {it.id for it in takewhile(lambda it: it is not chosen, self._ready)}

    def _forget_frames(self) -> None:
        self._fresh.clear()
        self._within_limits.clear()

    def _meet_deadlines(self) -> None:
        now = self._journal.clock()
        for wait in self._journal.state.open_waits:
            for at, entry in wait.deadlines():
                if at <= now and not wait.resolution:
                    self._journal.record(entry)

    def _record(self, entries: list[e.Entry], standing_votes: StandingVotes) -> None:
        """Record one frame's entries. Grants answer the new approvals, and the rest are batched."""
        journal, state = self._journal, self._journal.state
        self._line.recorded(entries)
        self._forget_frames()
        # Each call of a turn may have the same warning.
        for entry in [it for at, it in enumerate(entries) if not _repeats_a_note(entries, at)]:
            if not state.info.ending:
                record_with_changes(journal, self._catalog, entry)
        new = {entry.wait.id for entry in entries if isinstance(entry, e.Paused)}
        opened = [it for it in state.open_waits if it.terms.id in new and it.terms.gate is not None]
        for wait in opened:
            standing_votes.cast(wait)
        for batch in batches(opened):
            journal.record(batch)

    def _is_stopped(self) -> bool:
        state = self._journal.state
        suspended = any(wait.terms.kind == "suspension" for wait in state.open_waits)
        return bool(state.info.ending) or suspended

    def _leave_if_known_elsewhere(self, *name: str) -> None:
        if self._known_elsewhere(definition(*name)):
            raise NeedsNewerVersion(f"Another process knows {definition(*name)}; this one doesn't.")

    def _next(self, frame: Frame) -> AskModel | e.Entry | None:
        """The move for a frame whose calls all have results."""
        state, agent = self._journal.state, self._catalog.agent_at(frame.path)
        if state.is_mcp_call:
            return closing_reply()
        if agent is None:
            self._leave_if_known_elsewhere(*self._catalog.first_missing(frame.path))
            return _cannot_go_on(frame, f"The agent {frame.agent} no longer exists")
        if frame.memory and frame.engine != agent.engine_name:
            return _cannot_go_on(frame, f"The agent {agent.name} no longer runs on {frame.engine}")
        if agent.steps and frame.step is None:
            first = agent.steps[0].name
            return e.Changed(frame=frame.id, step=first, actor=agent.name, reason="It started")
        if agent.steps and agent.step(frame.step) is None:
            self._leave_if_known_elsewhere(agent.name, f"step {frame.step}")
            return _cannot_go_on(frame, f"The step {frame.step} of {agent.name} no longer exists")
        if frame is state.root:
            if change := take_due_signal(state, agent):
                return change
            if state.info.unread:
                return e.Heard()
            if frame.idle:
                return None if state.open_waits else _wait_for_signal(frame, agent)
        if stop := self._first_limit(frame.lineage):
            return stop
        if absent := self._catalog.absent_at(frame.path):  # It would answer without those tools.
            self._awaited.update(absent)
            return None
        try:
            return AskModel.of(self._journal, frame, agent)
        except InvalidArguments as error:
            return _cannot_go_on(frame, f"The saved state no longer fits {agent.name} ({error})")

    def _first_limit(self, frames: Iterable[Frame]) -> e.Entry | None:
        for frame in frames:
            if frame not in self._within_limits and (stop := self._check_limits(frame)):
                return stop
            self._within_limits.add(frame)
        return None

    def _check_limits(self, frame: Frame) -> e.Entry | None:
        agent = self._catalog.agents[frame.agent]
        if frame.turns >= agent.max_turns:
            return e.Failed(
                why=f"{agent.name} reached its limit of {agent.max_turns} turns without an answer. "
                "If the work needs more, raise Agent(max_turns=...)."
            )
        if not agent.suspend or not frame.turns_since_resume:
            return None
        info = self._journal.state.info
        elapsed = self._journal.clock() - info.acted_at
        usage = Usage(frame.turns_since_resume, frame.tokens_since_resume, elapsed)
        if (why := agent.suspend.reason(usage, agent.name)) is None:
            return None
        terms = e.WaitTerms(
            id=new_id(),
            kind="suspension",
            path=frame.path,
            approvers=(info.requester,),
            why=f"{agent.name} is suspended: {why}.",
        )
        return e.Paused(wait=terms)


def _repeats_a_note(entries: list[e.Entry], at: int) -> bool:
    return isinstance(entries[at], e.Noted) and entries[at] in entries[:at]


def _cannot_go_on(frame: Frame, cause: str) -> e.Entry:
    why = f"{cause}, so it can't go on."
    if frame.opened_by:
        return e.Returned(call=frame.opened_by.id, content=f"Error: {why}", outcome="error")
    return e.Failed(why=why)


def _wait_for_signal(frame: Frame, agent: Agent) -> e.Paused:
    """The wait of an agent that has answered mid-workflow, for a signal or for the requester."""
    step = agent.step(frame.step)
    deadline = None
    if step and step.deadline and frame.step_at and not frame.overdue:
        deadline = frame.step_at + step.deadline  # A chat meanwhile doesn't put it off.
    terms = e.WaitTerms(
        id=new_id(),
        kind="signal",
        path=frame.path,
        signals=tuple(signal.name for signal in step.signals) if step else (),
        expires_at=deadline,
    )
    return e.Paused(wait=terms)
