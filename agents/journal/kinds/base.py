"""What every entry has."""

from datetime import UTC, datetime

from signoff.agents.journal.stored import Stored

_NOT_YET = datetime.min.replace(tzinfo=UTC)


class BaseEntry(Stored):
    at: datetime = _NOT_YET  # Set when it is recorded.
    by: str | None = None  # A person; None is the agent, or Signoff itself.
    secrets: tuple[str, ...] = ()  # Values in this entry that people must not be shown.

    @property
    def was_recorded(self) -> bool:
        return self.at != _NOT_YET

    @property
    def reveals_secrets(self) -> bool:
        return bool(self.secrets)
