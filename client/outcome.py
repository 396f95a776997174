"""An approval as it stands."""

from dataclasses import dataclass, field
from typing import Any, Literal

_ENDINGS = {
    "pending": "is still waiting for a decision",
    "approved": "was approved{by}",
    "rejected": "was rejected{by}",
    "responded": "was not approved, but got a response{by}",
    "expired": "expired without a decision",
    "cancelled": "was cancelled",
}


@dataclass(frozen=True)
class Outcome:
    """It is true only if approved. Then run its `arguments`, which may have been edited."""

    id: str
    status: Literal["pending", "approved", "rejected", "responded", "expired", "cancelled"]
    action: str
    arguments: dict[str, Any] = field(repr=False)  # Secrets are intact here.
    edited: bool
    requester: str | None
    decided_by: list[str]
    reason: str | None
    link: str | None

    @property
    def approved(self) -> bool:
        return self.status == "approved"

    def __bool__(self) -> bool:
        return self.approved

    def __str__(self) -> str:
        """A sentence for a person or a model."""
        by = f" by {', '.join(self.decided_by)}" if self.decided_by else ""
        ending = _ENDINGS.get(self.status, "was not approved").format(by=by)
        edits = ", with edited arguments" if self.approved and self.edited else ""
        return f"{self.action} {ending}{edits}" + (f": {self.reason}" if self.reason else ".")
