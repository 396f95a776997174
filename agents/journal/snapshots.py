"""The live part of a state, as JSON: what is open or was just decided, without the history.

A state that is restored from one takes entries like any other, and loads the rest when it is asked
for any of it. This is a cache and no stored format: only the code that wrote one reads it.
"""

import threading
from collections.abc import Callable
from dataclasses import fields
from datetime import datetime
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import Any

from signoff.agents.arguments.parameters import JsonObject
from signoff.agents.journal.left_out import MayLeaveOutLists, PartialDict, held
from signoff.agents.journal.messages import Message
from signoff.agents.journal.state import State
from signoff.agents.journal.stored import Stored
from signoff.agents.journal.thread_info import ThreadInfo
from signoff.agents.journal.tree import Call, Frame, Progress, Wait
from signoff.agents.schemas import masking

# A digest of the code that folds, so that no change to it can meet an older snapshot. It is taken
# on import, since an upgrade in place changes the files under a process that is still running.
SOURCES = [*sorted(Path(__file__).parent.rglob("*.py")), Path(masking.__file__)]
VERSION = sha256(b"\0".join(each.read_bytes() for each in SOURCES)).hexdigest()

RECENT_WAITS = 4  # These stay once they are decided, for a second click and for the card's update.
# The lists that grow with a thread, and how many items each may have before it is left out.
_OF_A_FRAME = dict.fromkeys(("messages", "memory", "failed", "approved"), 0)
_OF_THE_THREAD = dict.fromkeys(("sources", "material", "files", "rejections"), 20)


class _Call(Stored):
    id: str
    provider_id: str
    name: str
    written: str
    caller: int  # A frame is named by its place in the snapshot.
    progress: Progress
    frame: int | None
    made_at: int
    follows_calls: bool


class _Frame(Stored):
    agent: str
    opened_by: str | None
    calls: list[str]
    left_out: list[str]
    untold: list[Message]
    turns: int
    turns_since_resume: int
    tokens_since_resume: int
    engine: str
    values: JsonObject
    inherited: JsonObject
    step: str | None
    step_at: datetime | None
    overdue: bool
    idle: bool
    forgets: bool


class _Snapshot(Stored):
    info: ThreadInfo
    left_out: list[str]
    has_calls: bool
    frames: list[_Frame]  # The root is first.
    calls: list[_Call]
    waits: list[Wait | str]  # In the order that they opened. Those of calls are named by id.


_PLAIN_IN_A_CALL = {it.name for it in fields(Call)} - {"caller", "frame"}
_PLAIN_IN_A_FRAME = {it.name for it in fields(Frame)} - {"opened_by", "calls", *_OF_A_FRAME}


class _LivePart:
    """The open frames, calls and waits, the latest waits, and all that those refer to."""

    def __init__(self, state: State) -> None:
        self._state = state
        self.frames: dict[Frame, int] = {}
        self.calls: dict[str, Call] = {}
        self._cards: set[str] = set()
        waits = held(state.waits).values()
        due: list[Frame | Call | Wait | None] = [state.root, *state.open_waits]
        due += islice(reversed(waits), RECENT_WAITS)
        for each in due:  # It grows on the way.
            due += self._take(each)
        self.waits = [wait for wait in waits if wait.card in self._cards]

    def _take(self, part: Frame | Call | Wait | None) -> list[Frame | Call | Wait | None]:
        if isinstance(part, Frame) and part not in self.frames:
            self.frames[part] = len(self.frames)
            return [part.opened_by, *part.calls]
        if isinstance(part, Call) and part.id not in self.calls:
            self.calls[part.id] = part
            return [part.caller, part.frame, *part.progress.waits]
        if isinstance(part, Wait) and part.card not in self._cards:
            self._cards.add(part.card)
            calls = (wait.terms.call for wait in self._state.on_card(part.card))
            return [self._state.calls[each] for each in calls if each]
        return []


def dump(state: State, most_waits: int | None = None) -> str | None:
    """The snapshot of a state, or None if more than that many waits are live."""
    live = _LivePart(state)
    if most_waits is not None and len(live.waits) > most_waits:
        return None
    left_out = _too_long(state.info, _OF_THE_THREAD)
    info = _picked(state.info, ThreadInfo.model_fields.keys() - left_out)
    return _Snapshot(
        info=ThreadInfo(**info),
        left_out=left_out,
        has_calls=state.has_calls,
        frames=[
            _Frame(
                **_picked(frame, _PLAIN_IN_A_FRAME),
                opened_by=frame.id,
                calls=[call.id for call in frame.calls],
                left_out=_too_long(frame, _OF_A_FRAME),
            )
            for frame in live.frames
        ],
        calls=[
            _Call(
                **_picked(call, _PLAIN_IN_A_CALL),
                caller=live.frames[call.caller],
                frame=live.frames[call.frame] if call.frame else None,
            )
            for call in live.calls.values()
        ],
        waits=[wait.terms.id if wait.terms.call else wait for wait in live.waits],
    ).model_dump_json(exclude_defaults=True)


def is_of(snapshot: str, state: State) -> bool:
    """Whether a snapshot is that of a state, however its times and numbers are spelled."""
    parse, expected = _Snapshot.model_validate_json, dump(state) or ""
    return snapshot == expected or parse(snapshot) == parse(expected)


def _picked(source: object, names: set[str]) -> dict[str, Any]:
    return {name: getattr(source, name) for name in names}


def _too_long(owner: MayLeaveOutLists, most: dict[str, int]) -> list[str]:
    own = vars(owner)
    return [name for name in most if name not in own or len(own[name]) > most[name]]


def restore(snapshot: str, fold: Callable[[], State]) -> State:
    """The state of a snapshot. `fold` gives the whole of that same state, if it is ever needed."""
    return _Restored(_Snapshot.model_validate_json(snapshot), fold).state


class _Restored:
    def __init__(self, saved: _Snapshot, fold: Callable[[], State]) -> None:
        self._fold = fold
        self._frames = frames = [
            Frame(messages=[], **_picked(each, _PLAIN_IN_A_FRAME)) for each in saved.frames
        ]
        calls = {
            each.id: Call(
                **_picked(each, _PLAIN_IN_A_CALL),
                caller=frames[each.caller],
                frame=None if each.frame is None else frames[each.frame],
            )
            for each in saved.calls
        }
        for frame, each in zip(frames, saved.frames, strict=True):
            frame.opened_by = calls[each.opened_by] if each.opened_by else None
            frame.calls = [calls[call_id] for call_id in each.calls]
            frame.leave_out(each.left_out, self._load)
        saved.info.leave_out(saved.left_out, self._load)
        of_calls = {wait.terms.id: wait for call in calls.values() for wait in call.progress.waits}
        in_order = (of_calls[each] if isinstance(each, str) else each for each in saved.waits)
        self._calls = PartialDict(calls, self._load)
        self._waits = PartialDict({it.terms.id: it for it in in_order}, self._load, self._is_batch)
        self._lock = threading.RLock()
        self.state = State(
            frames[0], saved.info, self._calls, self._waits, saved.has_calls, self._lock
        )

    def _is_batch(self, key: str) -> bool:
        return any(wait.batch == key for wait in self._waits.held.values())

    def _load(self) -> None:
        """Put the history under what has happened since. Whatever is in use stays the same object.

        No entry since has changed what was left out, since that would have loaded it.
        """
        state = self.state
        with self._lock:
            if state.is_whole:
                return
            whole = self._fold()
            ours = dict(zip(_LivePart(whole).frames, self._frames, strict=True))
            for call in whole.calls.values():
                call.caller = ours.get(call.caller, call.caller)
                if call.frame:
                    vars(call.frame).pop("lineage", None)  # It was cached with the others.
            for earlier, frame in ours.items():
                frame.fill_in(earlier)
            state.info.fill_in(whole.info)
            state.calls = self._calls.held = {**whole.calls, **self._calls.held}
            state.waits = self._waits.held = {**whole.waits, **self._waits.held}
