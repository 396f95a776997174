"""What every use case is given: the deployment, and who is acting."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from signoff.agents.definitions.catalog import Catalog
from signoff.agents.errors import Refused
from signoff.agents.journal.entries import TokenName
from signoff.store.database.database import Database
from signoff.store.threads.actions import REQUESTS_PER_HOUR
from signoff.store.tokens import Token

ActorKind = Literal["person", "operator", "program", "bot"]


@dataclass(frozen=True)
class Actor:
    """Someone who has been authenticated.

    A person is a member of the Slack workspace. An operator is at a terminal that reaches the
    database. A program has a token, and its `id` is only the requester that it names.
    A bot is a workflow or an app in Slack. It can only write to agents that list it.
    """

    id: str
    kind: ActorKind = "person"
    token: Token | None = None  # A program's. SIGNOFF_API_TOKEN has no limits, and is None.

    @property
    def token_name(self) -> TokenName | None:
        return TokenName(id=self.token.id, name=self.token.name) if self.token else None

    def require(self, kind: ActorKind) -> None:
        if self.kind != kind:
            raise Refused(f"That is not open to {self.kind}s.")


@dataclass(frozen=True)
class Deployment:
    database: Database
    catalog: Catalog = field(default_factory=lambda: Catalog([]))
    wake: Callable[[str], None] = lambda thread_id: None  # Without it, the next sweep does.
    requests_per_hour: int = REQUESTS_PER_HOUR

    def is_admin(self, actor: Actor) -> bool:
        if actor.kind == "person":
            return self.catalog.is_admin(actor.id)
        return actor.kind == "operator"

    def sees_all(self, actor: Actor) -> bool:
        """Whether they may read what admins do. It gives no right to change anything."""
        is_auditor = actor.kind == "person" and self.catalog.is_auditor(actor.id)
        return is_auditor or self.is_admin(actor)
