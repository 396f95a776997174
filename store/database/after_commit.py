"""What a transaction has written, and who is told of it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from sqlalchemy import Connection

from signoff.agents.journal.journal import Journal
from signoff.store.database.tables import Outgoing, ThreadRow


class Saved(NamedTuple):
    """A thread as a transaction left it."""

    row: ThreadRow
    journal: Journal


@dataclass
class Owed:
    """A transaction's new and changed messages, and the threads that they can be drawn from."""

    # By target, and then by id. A target with none has messages from before.
    messages: dict[str, dict[int, Outgoing]] = field(default_factory=dict)
    threads: dict[str, Saved] = field(default_factory=dict)


class Pickup(Protocol):
    """Takes one transaction's messages away to be sent."""

    def claim(self, connection: Connection) -> None:
        """Makes the transaction's last writes."""

    def send(self) -> None:
        """It has committed."""

    def abandon(self) -> None:
        """It failed, or its commit is in doubt."""


class Listeners:
    def __init__(self) -> None:
        # Called with each journal that was appended to, and the index of its first new entry.
        self.on_commit: Callable[[Journal, int], None] = lambda journal, since: None
        # Without this, messages are left for the polls of other processes.
        self.on_enqueued: Callable[[Owed], Pickup] | None = None


@dataclass
class AfterCommit:
    """What a transaction has written, for the listeners that run once it has committed."""

    listeners: Listeners
    appended: list[tuple[Journal, int]] = field(default_factory=list)
    owed: Owed = field(default_factory=Owed)
    _pickup: Pickup | None = None

    @classmethod
    def of(cls, connection: Connection) -> "AfterCommit":
        after_commit: AfterCommit = connection.info[cls]
        return after_commit

    def prepare(self, connection: Connection) -> None:
        """The transaction's last writes."""
        if self.owed.messages and (listener := self.listeners.on_enqueued):
            self._pickup = listener(self.owed)
            self._pickup.claim(connection)

    def announce(self) -> None:
        try:
            for journal, since in self.appended:
                self.listeners.on_commit(journal, since)
        finally:
            if self._pickup:
                self._pickup.send()

    def abandon(self) -> None:
        """The transaction failed, or its commit is in doubt."""
        if self._pickup:
            self._pickup.abandon()
