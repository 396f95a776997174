"""How callers name a wait, an origin or a list of threads, and the errors for a wrong name."""

from dataclasses import asdict, dataclass

from signoff.agents.arguments.parameters import JsonObject
from signoff.agents.errors import Refused
from signoff.agents.journal.tree import Wait

APPROVAL_STATES = ("pending", "approved", "edited", "rejected", "responded", "expired", "cancelled")


@dataclass(frozen=True)
class WaitRef:
    """All that a button carries."""

    thread_id: str
    wait_id: str
    revision: int

    def __str__(self) -> str:
        return f"{self.thread_id}/{self.wait_id}/{self.revision}"

    @classmethod
    def parse(cls, text: str) -> "WaitRef":
        thread_id, wait_id, revision = text.split("/")
        return cls(thread_id, wait_id, int(revision))

    @classmethod
    def of(cls, thread_id: str, wait: Wait) -> "WaitRef":
        return cls(thread_id, wait.terms.id, wait.terms.revision)

    @classmethod
    def of_batch(cls, thread_id: str, batch: str) -> "WaitRef":
        """It stands for each wait of the batch, at the one revision that the wait has."""
        return cls(thread_id, batch, 0)


@dataclass(frozen=True)
class Origin:
    """Where a request came from. The same `key` again changes nothing."""

    key: str
    channel: str | None = None
    root: str | None = None  # A message to reply under. Without one, the thread posts its own.
    reply_url: str | None = None
    via_api: bool = False
    digest: str = ""  # Of the request, where the sender chooses the key.
    source: JsonObject | None = None  # For the catalog's reader, if there is more than the text.
    session: str | None = None  # Threads that share one share a Slack thread.


@dataclass(frozen=True)
class Filters:
    """What a list is narrowed to. Posted buttons hold these as JSON, so the names must stay."""

    status: str | None = None
    agent: str | None = None  # One that it began with or was handed to.
    requester: str | None = None
    text: str | None = None  # Words, phrases in quotes, or a reference.
    owner: str | None = None
    step: str | None = None
    tool: str | None = None  # These three are about one and the same call,
    approver: str | None = None
    approval: str | None = None
    handed_from: str | None = None  # and these two about one handoff.
    handed_to: str | None = None
    since: str | None = None  # The first and last day on which it began, in UTC, as 2026-03-31.
    until: str | None = None

    def given(self) -> dict[str, str]:
        return {name: value for name, value in asdict(self).items() if value}


class KeyReused(Refused):
    """A key came with another request before, whose approval must not pass for this one's."""


class NoSuchThread(Refused):
    def __init__(self, thread_id: str) -> None:
        super().__init__(f"There is no thread {thread_id}.")


class Unauthenticated(Refused):
    """The request has no token that is good."""


class Spent(Refused):
    """The outcome was collected by another, or went stale. The call must be made again."""
