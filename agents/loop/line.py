"""The calls that are ready to run, so that a plan needn't screen each of them again.

A call is screened when its turn is first planned, which opens the turn's cards together, and again
in the plan that starts it. What is remembered in between only orders the work: nothing runs on it.

An earlier call may bring a later one under a gate, as with a running total. So that its card isn't
late or alone, a call in the line has one spare screening. That makes three at most.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from signoff.agents.definitions.tools import AnyTool
from signoff.agents.journal import entries as e
from signoff.agents.journal.tree import Call
from signoff.agents.loop.call_planner import CallPlanner
from signoff.agents.loop.work import Queued, RunTool

Steps = tuple[str | None, ...]  # Those of a call's frame, and of the frames above it.
Stop = tuple[Call, e.Entry]
_NO_EFFECT = ("invalid", "refused", "denied", "out_of_step")


@dataclass
class _Seen:
    """What a call's last screening found: that it is ready, or else that it waits for people."""

    progress: object
    steps: Steps
    queued: Queued | None
    has_spare: bool = True


class Line:
    def __init__(self, calls: CallPlanner, choose: Callable[[Queued], None]) -> None:
        self._calls = calls
        self._choose = choose
        self._seen: dict[str, _Seen] = {}
        self._fresh: dict[str, RunTool] = {}  # Screened in this plan, by facts that still stand.
        self._last_tool: AnyTool | None = None

    def begin_plan(self) -> None:
        self._fresh.clear()

    def recorded(self, entries: Iterable[e.Entry]) -> None:
        if not all(map(_changes_no_facts, entries)):
            self._fresh.clear()

    def look(self, call: Call, steps: Steps) -> Queued | e.Entry | None:
        """A call's move. It is screened only if it is new here, or has moved on since."""
        if call.progress.result or call.frame:
            return None
        seen = self._seen.get(call.id)
        is_known = seen and seen.progress == _progress_of(call)
        if seen and is_known and (seen.steps == steps or self._calls.is_offered(call)):
            seen.steps = steps
            return seen.queued
        self._seen.pop(call.id, None)
        self._fresh.pop(call.id, None)
        move = self._calls.next(call)
        if isinstance(move, RunTool):
            queued = Queued(call.caller, call.id, move.tool, self._choose)
            self._seen[call.id] = _Seen(_progress_of(call), steps, queued)
            self._fresh[call.id] = move
            return queued
        if move is None and call.open_wait:
            self._seen[call.id] = _Seen(_progress_of(call), steps, None)
        return move

    def confirm(self, line: Iterable[tuple[Call, AnyTool]]) -> RunTool | list[Stop]:
        """The first of these ready calls, by current facts, or else what must be recorded first."""
        stops: list[Stop] = []
        rest = iter(line)
        first = next(filter(None, (self._screen(call, stops) for call, _ in rest)), None)
        if first is None:
            return stops
        if stops or first.tool is not self._last_tool:
            self._look_ahead(first, rest, stops)
        if not stops:
            self._last_tool = first.tool
        return stops or first

    def _look_ahead(
        self, first: RunTool, rest: Iterable[tuple[Call, AnyTool]], stops: list[Stop]
    ) -> None:
        """Use the spare screenings of the calls that may have come under a gate.

        Those are all the calls of a tool once one of them has, since they may share a card. And
        when another tool is about to begin, which may be slow, they are each tool's next call.
        """
        met, gated = {first.tool}, {call.name for call, it in stops if isinstance(it, e.Paused)}
        for call, tool in rest:
            is_next = first.tool is not self._last_tool and tool not in met and not call.approvals
            met.add(tool)
            seen = self._seen[call.id]
            is_due = call.name in gated or (is_next and bool(tool.gates))
            if is_due and seen.has_spare and call.id not in self._fresh:
                seen.has_spare, before = False, len(stops)
                self._screen(call, stops)
                gated.update(call.name for _, it in stops[before:] if isinstance(it, e.Paused))

    def _screen(self, call: Call, stops: list[Stop]) -> RunTool | None:
        """A call in the line, if it is still ready. If not, it leaves the line for `stops`."""
        move = self._fresh.get(call.id) or self._calls.next(call)
        if isinstance(move, RunTool):
            self._fresh[call.id] = move
            return move
        del self._seen[call.id]
        if move:
            stops.append((call, move))
        return None


def _progress_of(call: Call) -> object:
    """What differs once a call's own move may. It outlasts the journal's being folded anew."""
    progress = call.progress
    last = progress.waits[-1] if progress.waits else None
    return last and (last.terms.id, last.resolution is None), progress.attempts, progress.late


def _changes_no_facts(entry: e.Entry) -> bool:
    """Whether other calls' policies are told the same after this entry as before it."""
    if isinstance(entry, e.Returned):
        return entry.outcome in _NO_EFFECT
    return isinstance(entry, e.Paused | e.Noted | e.Delegated)
