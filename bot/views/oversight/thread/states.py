"""A thread's state at a checkpoint, what each step changed, and what each handoff passed on."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from signoff.agents.journal import entries as e
from signoff.agents.journal.results import changes
from signoff.agents.journal.state import State
from signoff.agents.schemas.masking import Masker
from signoff.bot.views.oversight.thread.paging import Page
from signoff.bot.views.text import show_value
from signoff.bot.views.threads import WaitView
from signoff.bot.views.timeline import as_of, show_path
from signoff.store.threads.journals import StoredThread

_CHANGES_ON_A_PAGE, _RECEIPTS_ON_A_PAGE = 20, 10
Place = tuple[str, str | None]  # An agent, and its step.
_Move = e.Changed | e.HandedOff | e.Forked


class _Standing(NamedTuple):
    path: tuple[str, ...]
    step: str | None
    values: dict[str, Any]


def _moves(entries: Sequence[e.Entry]) -> Iterator[tuple[int, _Move, _Standing, _Standing]]:
    """Each entry that changed an owner, a step or a state, with its frame before and after."""
    state = State.after(entries[:1])

    def standing(entry: _Move) -> _Standing:
        frame = state.frame(entry.frame if isinstance(entry, e.Changed) else None)
        return _Standing(frame.path, frame.step, frame.values)

    for number, entry in enumerate(entries[1:], start=2):
        if isinstance(entry, _Move):
            before = standing(entry)
            state.apply(entry)
            yield number, entry, before, standing(entry)
        else:
            state.apply(entry)


def _shown(values: dict[str, Any], masker: Masker) -> dict[str, str]:
    return {name: show_value(value) for name, value in masker.arguments(values).items()}


class Change(NamedTuple):
    checkpoint: int
    agent: str
    cause: str
    moves: dict[str, tuple[str | None, str | None]]  # Its owner and its step, before and after.
    fields: dict[str, tuple[str | None, str | None]]  # Likewise. None is "not set".

    @classmethod
    def of(
        cls, masker: Masker, number: int, entry: _Move, before: _Standing, after: _Standing
    ) -> "Change":
        cause = "It was handed off" if isinstance(entry, e.HandedOff) else "It was forked"
        if isinstance(entry, e.Changed):
            path = entry.actor.split("/")
            # The usual reason starts with the tool's or the signal's name, which is said once.
            reason = entry.reason.removeprefix(f"{path[-1].removeprefix('signal ')} ")
            between = ": " if reason == entry.reason else " "
            cause = between.join(filter(None, [show_path(tuple(path)), reason]))
        moves = {"Owner": (before.path[0], after.path[0]), "Step": (before.step, after.step)}
        # Compared unmasked, or a secret that changed would seem not to have.
        names = changes(before.values, after.values)
        old, new = (
            _shown({name: it.values[name] for name in names if name in it.values}, masker)
            for it in (before, after)
        )
        return cls(
            number,
            show_path(before.path),
            masker.text(cause),
            {label: pair for label, pair in moves.items() if pair[0] != pair[1]},
            {name: (old.get(name), new.get(name)) for name in names},
        )


class FrameView(NamedTuple):
    agent: str  # Its path.
    step: str | None
    fields: dict[str, str]


class Checkpoint(NamedTuple):
    number: int
    status: str
    frames: list[FrameView]  # The owner's, and those of the sub-agents that were at work.
    awaited: list[str]
    changes: list[Change]  # A page of the whole thread's.
    page: Page

    @classmethod
    def of(cls, thread: StoredThread, at: int | None, page: int | None) -> "Checkpoint":
        then, masker = as_of(thread, at), thread.state.masker
        number, moves = len(then.journal.entries), list(_moves(thread.journal.entries))
        so_far = sum(move[0] <= number for move in moves)
        found = Page.of(len(moves), _CHANGES_ON_A_PAGE, page, holding=max(so_far, 1))
        return cls(
            number,
            thread.row.status if number == thread.row.length else then.row.status,
            [
                FrameView(show_path(frame.path), frame.step, _shown(frame.values, masker))
                for frame in then.state.root.walk()
            ],
            list(
                dict.fromkeys(
                    WaitView.of(then.state, it).awaited("`") for it in then.state.open_waits
                )
            ),
            [Change.of(masker, *move) for move in found.cut(moves)],
            found,
        )


class Route(NamedTuple):
    """The way that a thread took through its agents' graph."""

    stops: list[tuple[int, Place]]  # Each with the checkpoint that reached it.
    current: Place
    called: set[tuple[str, str]]  # By agent, the tools that ran, sub-agents and handoffs too.

    @property
    def visited(self) -> list[Place]:
        return [place for _, place in self.stops]

    @classmethod
    def of(cls, thread: StoredThread) -> "Route":
        state, owner = thread.state, thread.row.agent
        stops: list[tuple[int, Place]] = [(1, (owner, None))]
        called: set[tuple[str, str]] = set()
        for number, entry in enumerate(thread.journal.entries, start=1):
            if isinstance(entry, e.Attempted | e.Delegated | e.HandedOff):
                called.add((state.calls[entry.call].caller.agent, state.calls[entry.call].name))
            match entry:
                case e.HandedOff():
                    place: Place = (owner := entry.to, None)
                case e.Delegated():
                    place = state.calls[entry.call].name, None
                case e.Changed(frame=str(), step=str()):
                    place = state.frame(entry.frame).agent, entry.step
                case e.Changed(step=str()) | e.Forked(step=str()):
                    place = owner, entry.step
                case _:
                    continue
            if place[1] and stops[-1][1] == (place[0], None):  # It starts in its first step.
                stops.pop()
            stops.append((number, place))
        *_, deepest = state.root.walk()
        return cls(stops, (deepest.agent, deepest.step), called)


class Handoff(NamedTuple):
    checkpoint: int
    giver: str
    receiver: str
    passes_history: bool
    receipt: dict[str, Any] | None  # The stored receipt's fields. Retention takes them away.


class Handoffs(NamedTuple):
    handoffs: list[Handoff]
    page: Page

    @classmethod
    def of(cls, thread: StoredThread, at: int | None, page: int | None) -> "Handoffs":
        numbered, masker = enumerate(thread.journal.entries, start=1), thread.state.masker
        every = [(number, it) for number, it in numbered if isinstance(it, e.HandedOff)]
        holding = at and sum(number <= at for number, _ in every)
        found, handoffs = Page.of(len(every), _RECEIPTS_ON_A_PAGE, page, holding), []
        for number, entry in found.cut(every):
            receipt = None
            if entry.receipt:
                receipt = masker.arguments(entry.receipt.model_dump(mode="json"))
                receipt["state_delta"] = _shown(entry.receipt.state_delta, masker)
            giver = thread.state.calls[entry.call].caller.agent
            handoffs.append(Handoff(number, giver, entry.to, entry.history, receipt))
        return cls(handoffs, found)
