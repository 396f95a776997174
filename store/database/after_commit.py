"""What a transaction has written, and who is told of it."""

from collections.abc import Callable
from dataclasses import dataclass, field

from sqlalchemy import Connection

from signoff.agents.journal.journal import Journal


class Listeners:
    def __init__(self) -> None:
        # Called with each journal that was appended to, and the index of its first new entry.
        self.on_commit: Callable[[Journal, int], None] = lambda journal, since: None
        # Called with each target that has a new or changed message in the outbox.
        self.on_enqueued: Callable[[str], None] = lambda target: None


@dataclass
class AfterCommit:
    """What a transaction has written, for the listeners that run once it has committed."""

    listeners: Listeners
    appended: list[tuple[Journal, int]] = field(default_factory=list)
    outbox_targets: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, connection: Connection) -> "AfterCommit":
        after_commit: AfterCommit = connection.info[cls]
        return after_commit

    def prepare(self, connection: Connection) -> None:
        """The transaction's last writes."""

    def announce(self) -> None:
        for journal, since in self.appended:
            self.listeners.on_commit(journal, since)
        for target in self.outbox_targets:
            self.listeners.on_enqueued(target)

    def abandon(self) -> None:
        """The transaction failed, or its commit is in doubt."""
