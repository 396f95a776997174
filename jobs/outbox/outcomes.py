"""What can come of an attempt to send a message."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from signoff.store.database.tables import Outgoing
from signoff.store.threads.deliveries import Posted
from signoff.store.threads.journals import StoredThread


@dataclass(frozen=True)
class MoreToCome:
    """One part of a long message went out."""


@dataclass(frozen=True)
class RateLimited:
    seconds: float


@dataclass(frozen=True)
class TryAgain:
    why: str


class Unreadable(TryAgain):
    """A message's thread can't be read. Nothing was sent, so it uses no rate limit."""


@dataclass(frozen=True)
class Redirect:
    """Send the message to these targets instead. The thread records any note."""

    targets: Sequence[str] = ()
    note: str = ""


@dataclass(frozen=True)
class PostAgain:
    """A posted message can't be edited, so a new one takes its place."""

    target: str
    reply_to: str | None = None


@dataclass(frozen=True)
class SessionRoot:
    """The message's session lacked a root, which went out first."""

    posted: Posted
    is_replacement: bool = False  # For one that was deleted.


Outcome = Posted | MoreToCome | RateLimited | TryAgain | Redirect | PostAgain | SessionRoot
Deliver = Callable[[Outgoing, StoredThread | None], Outcome]
