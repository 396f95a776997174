"""What tools and policy functions are told, and how they are called."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from typing import Any

from pydantic_core import to_json

from signoff.agents.arguments.input_form import readable_json
from signoff.agents.definitions.files import File, keep
from signoff.agents.errors import DefinitionError
from signoff.agents.journal.entries import PendingChanges
from signoff.agents.journal.journal import EarlierCall, History
from signoff.agents.journal.notes import Notebook
from signoff.agents.journal.tree import Call
from signoff.agents.limits import (
    MAX_CHOICES,
    MAX_FILE_BYTES,
    MAX_FILES,
    MAX_REFERENCE_CHARS,
    accept_request,
    storable,
)
from signoff.agents.schemas.masking import Masker
from signoff.agents.user_code.calls import FAILURES

_FindCalls = Callable[[str | None, timedelta | None, dict[str, Any]], list[EarlierCall]]


class MustWait(BaseException):
    """Unwinds a tool that has to wait, past its own `except Exception`."""

    def __init__(self, **terms: Any) -> None:
        self.terms = terms


@dataclass
class Replay:
    """What a tool has waited for already, so that running again from its start gets further."""

    answers: Mapping[str, list[str]]
    sleeps: int


@dataclass(frozen=True)
class NoteAccess:
    """What the memory tools know about a call."""

    notebook: Notebook
    agent: str
    author: str  # Who wrote the request, which may not be the requester that it names.
    is_in_person: Callable[[], bool]  # Whether the requester's own notes may be used.
    masker: Masker
    now: datetime


@dataclass(frozen=True, kw_only=True)
class ToolContext:
    """Facts about a call that come from Signoff, never from the model."""

    idempotency_key: str
    """The same for every attempt at this call, and for no other call."""
    requester: str
    approvers: tuple[str, ...] = ()
    """Who approved this call. Empty if it needed no approval."""
    thread_id: str
    thread_link: str | None = None
    step: str | None = None
    files: tuple[File, ...] = ()
    """The thread's files, oldest first, without any that were sent after this call's card."""
    _store: History = field(default_factory=History, repr=False)
    _state: Callable[[], Any] = field(default=lambda: None, repr=False)
    _history: _FindCalls = field(default=lambda tool, within, where: [], repr=False)
    _call: Call | None = field(default=None, repr=False)  # For the tools of another engine.
    _notes: Callable[[Notebook], NoteAccess] | None = field(default=None, repr=False)
    _changes: PendingChanges | None = field(default=None, repr=False)
    _replay: Replay | None = field(default=None, repr=False)

    @property
    def state(self) -> Any:
        """A copy of the agent's state, or of its nearest caller's, as it was before this call."""
        return self._state()

    def update(self, **fields: Any) -> None:
        """Change the state if this call succeeds. A field with a reducer accumulates."""
        updates = self._pending_changes().updates
        updates.append({key: storable(readable_json(key, new)) for key, new in fields.items()})

    def move(self, step: str, reason: str = "") -> None:
        """Go to one of the current step's `next` if this call succeeds."""
        changes = self._pending_changes()
        changes.move, changes.reason = storable(as_text(step)), storable(as_text(reason or ""))

    def add_reference(self, reference: str) -> None:
        """If this call succeeds, let signals address the thread by a sender's own id."""
        if not 0 < len(reference) <= MAX_REFERENCE_CHARS:
            raise ValueError(f"A reference has 1 to {MAX_REFERENCE_CHARS} characters.")
        self._pending_changes().references.append(storable(reference))

    def post_file(self, name: str, content: str | bytes) -> None:
        """If this call succeeds, post a file in the thread. Text is saved as UTF-8."""
        posted = self._pending_changes().files
        data = (
            storable(content).encode() if isinstance(content, str) else bytes(memoryview(content))
        )
        if not 0 < len(data) <= MAX_FILE_BYTES:
            raise ValueError(
                f"{name} has {len(data):,} bytes, and a file has 1 to {MAX_FILE_BYTES:,}."
            )
        if len(posted) >= MAX_FILES:
            raise ValueError(f"One call can post at most {MAX_FILES} files.")
        posted.append(keep(self._store, name, data))

    def _pending_changes(self) -> PendingChanges:
        if self._changes is None:
            raise DefinitionError("Only a tool can change the state or post. A policy reads.")
        return self._changes

    def earlier_calls(
        self,
        tool: str | None = None,
        *,
        within: timedelta | None = None,
        where: Mapping[str, Any] | None = None,
    ) -> list[EarlierCall]:
        """The other calls of this tool, or of the one named, in every thread. Oldest first.

        `where` keeps those whose arguments have these values, and loads no others.
        A policy that reads them is judged again if another such call starts meanwhile.
        """
        return self._history(tool, within, dict(where or {}))

    def ask(self, question: str, choices: Sequence[str] = ()) -> str:
        """Ask the requester. The tool stops here, and runs again from its start with the answer."""
        answers, question = self._replayed().answers, accept_request(question)
        if answers.get(question):
            return answers[question].pop(0)
        options = tuple(dict.fromkeys(accept_request(each).strip() for each in choices))
        if len(options) > MAX_CHOICES:
            raise ValueError(f"A question can have at most {MAX_CHOICES} choices.")
        raise MustWait(kind="question", why=question, choices=options, approvers=(self.requester,))

    def sleep_until(self, time: datetime) -> None:
        """The tool stops here, and runs again from its start when the time has come."""
        if time.tzinfo is None:
            raise ValueError("The time needs a time zone.")
        replay = self._replayed()
        if not replay.sleeps:
            raise MustWait(kind="timer", expires_at=time.astimezone(UTC))
        replay.sleeps -= 1

    def _replayed(self) -> Replay:
        if self._replay is None:
            raise DefinitionError(
                "Only a tool with idempotent=True can ask or sleep, since it runs again."
            )
        return self._replay


def call_policy(
    function: Callable[..., Any], arguments: SimpleNamespace, context: ToolContext
) -> Any:
    """Call a policy function with the arguments, and the context if it has a place for it."""
    _, second, *_ = [*inspect.signature(function).parameters.values(), None, None]
    if second is None or not _takes_context(second):
        return function(arguments)
    if second.kind is second.KEYWORD_ONLY:
        return function(arguments, **{second.name: context})
    return function(arguments, context)


def _takes_context(parameter: inspect.Parameter) -> bool:
    """Whether to pass the context here. One with a default, like `limit=100`, keeps that."""
    if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
        return False
    is_context = parameter.name in ("ctx", "context") or "ToolContext" in str(parameter.annotation)
    return parameter.default is parameter.empty or is_context


def as_text(value: Any) -> str:
    """Any value as text. It never raises, since an error after a tool's effect invites a repeat."""
    if isinstance(value, str):
        return value
    with suppress(*FAILURES):
        return to_json(value, fallback=str, inf_nan_mode="strings").decode()
    with suppress(*FAILURES):
        return repr(value)
    return f"(a {type(value).__name__} that can't be shown)"
