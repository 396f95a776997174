"""A thread's append-only record, and what it can look up about other threads' calls."""

import hashlib
import secrets
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple, Self

from signoff.agents.errors import Refused
from signoff.agents.journal.argument_filter import ArgumentFilter
from signoff.agents.journal.entries import Entry, Requested, Wrote
from signoff.agents.journal.left_out import RecentEntries
from signoff.agents.journal.notes import Notebook
from signoff.agents.journal.state import State
from signoff.agents.journal.tree import Call
from signoff.agents.limits import MAX_UNREAD_MESSAGES, accept_request

Clock = Callable[[], datetime]
ID_ALPHABET = "23456789abcdefghjkmnpqrstuvwxyz"  # Nothing that reads as something else.


def system_clock() -> datetime:
    return datetime.now(UTC)


def new_id(length: int = 8) -> str:
    """A random id. It isn't counted, so after a restore a lost card or key names no new call."""
    base = len(ID_ALPHABET)
    number = secrets.randbelow(base**length)  # One system call, and not one for each letter.
    return "".join(ID_ALPHABET[number // base**place % base] for place in range(length))


def idempotency_key(thread_id: str, call_id: str) -> str:
    return f"{thread_id}-{call_id}"


def span_id(thread_id: str, name: str) -> str:
    """A trace span's id, derived so that a receipt and a trace agree on it independently."""
    return hashlib.sha256(f"{thread_id}/{name}".encode()).hexdigest()[:16]


class RelatedRun(NamedTuple):
    """A call that was started in another thread of a fork's family."""

    thread_id: str
    call_id: str
    at: datetime
    same_channel: bool


@dataclass(frozen=True)
class EarlierCall:
    """A call that was started. Its secret arguments are masked."""

    thread_id: str
    tool: str
    requester: str
    at: datetime
    arguments: dict[str, Any]
    outcome: Literal["ok", "error", "unknown"]
    """Unknown while it runs, too."""


class StandingGrant(NamedTuple):
    """A grant that has not ended."""

    id: str
    giver: str
    given_at: datetime
    uses_left: int | None
    scope: str
    reason: str


class History:
    """Looks up what lies outside the thread. Whoever keeps the journal overrides this empty one."""

    def calls(self, tool: str, since: datetime | None) -> dict[str, EarlierCall]:
        """The started calls of a tool, by idempotency key, oldest first."""
        return {}

    def calls_having(
        self, tool: str, since: datetime | None, having: ArgumentFilter
    ) -> dict[str, EarlierCall]:
        """Those of `calls` that may match."""
        return {
            key: it for key, it in self.calls(tool, since).items() if having.may_match(it.arguments)
        }

    def related_runs(self, tool: str) -> list[RelatedRun]:
        """A tool's calls in the other threads that share a fork's origin, oldest first."""
        return []

    def journal_of(self, thread_id: str) -> "Journal":
        raise LookupError(thread_id)

    def grants(self, tool: str) -> list[StandingGrant]:
        """The grants for this requester's calls of a tool, the first to expire first."""
        return []

    def notebook(self) -> Notebook | None:
        """Where notes are kept across threads, if there is a store."""
        return None

    def keep_file(self, file_id: str, data: bytes) -> None:
        raise NotImplementedError

    def read_file(self, file_id: str) -> bytes | None:
        """A file's bytes, unless they have been erased."""
        return None

    def delegates(self) -> dict[str, str]:
        """For each person who is away, the colleague who has their approvals."""
        return {}


class Journal:
    """If it was loaded from a snapshot, `resume` makes that snapshot's state again."""

    def __init__(
        self,
        thread_id: str,
        state: State,
        entries: Sequence[Entry] = (),
        clock: Clock = system_clock,
        resume: Callable[[], State] | None = None,
    ) -> None:
        self.thread_id = thread_id
        self.state = state
        self.entries = entries if isinstance(entries, RecentEntries) else list(entries)
        self.clock = clock
        self._resume = resume
        self.link: str | None = None  # Where people see the thread.
        self.history = History()

    @classmethod
    def begin(
        cls, agent: str, text: str, requester: str, clock: Clock = system_clock, **more: Any
    ) -> Self:
        text = accept_request(text)
        request = Requested(agent=agent, text=text, by=requester, at=clock(), **more)
        return cls.replay(f"t-{new_id(10)}", [request], clock)

    @classmethod
    def replay(cls, thread_id: str, entries: Sequence[Entry], clock: Clock = system_clock) -> Self:
        """The thread as it stood after these entries."""
        return cls(thread_id, State.after(entries), entries, clock)

    def rewind(self, keep: int, then: Sequence[Entry] = ()) -> None:
        """Keep that many entries, and follow them with others. If it raises, nothing has changed.

        Only those others can make it read a history that was left out.
        """
        state = self._resume() if self._resume else State.after(self.entries[:1])
        for entry in [*self.entries[state.info.length : keep], *then]:
            state.apply(entry)
        self.state = state
        if isinstance(self.entries, RecentEntries):
            self.entries.replace_from(keep, then)
        else:
            self.entries = [*self.entries[:keep], *then]

    def record(self, entry: Entry) -> None:
        entry.at = self.clock()
        try:
            self.state.apply(entry)
        except Exception:
            if self._resume:  # The history may have failed to load, with the entry half applied.
                self.rewind(len(self.entries))
            raise
        self.entries.append(entry)

    def before(self, index: int | None = None) -> Iterator[Entry]:
        """The entries before an index, or all, latest first, so that old ones may stay unread."""
        return map(self.entries.__getitem__, reversed(range(len(self.entries))[:index]))

    def since(self, call: Call) -> list[Entry]:
        """The entries from the reply that made a call on. No earlier one has to be read."""
        return self.entries[call.made_at - self.state.info.length :]

    def require_agent(self) -> None:
        if self.state.info.asked:
            raise Refused("This is an approval that a program asked for, with no agent behind it.")
        if self.state.is_mcp_call:
            raise Refused("This is one call from an MCP client, with no conversation to go on.")

    def write(self, text: str, scopes: Sequence[str] = ()) -> None:
        """Record a follow-up message. The agent reads it once its open calls have results."""
        info = self.state.info
        if info.erased or info.ending in ("failed", "cancelled"):
            how = "erased" if info.erased else info.ending
            raise Refused(f"This thread has ended ({how}), so it can't go on. Start a new one.")
        if len(info.unread) >= MAX_UNREAD_MESSAGES:
            raise Refused(
                f"The agent has {MAX_UNREAD_MESSAGES} messages still to read, which is the limit."
            )
        self.record(Wrote(text=accept_request(text), scopes=tuple(scopes), by=info.requester))
