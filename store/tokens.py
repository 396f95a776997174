"""Callers' tokens. Only a digest of each is kept."""

import hashlib
import secrets
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from sqlalchemy import insert, select

from signoff.agents.journal.journal import new_id
from signoff.agents.journal.stored import Stored
from signoff.store.database.database import Database, fetch
from signoff.store.database.tables import ApiToken

Right = Literal["approvals", "threads", "signals", "hooks", "mcp", "metrics"]
PREFIX = "signoff_"


class Rights(Stored):
    """What a token can do. An empty limit is no limit."""

    can: tuple[Right, ...]
    policies: tuple[str, ...] = ()
    agents: tuple[str, ...] = ()
    channels: tuple[str, ...] = ()
    requesters: tuple[str, ...] = ()


@dataclass(frozen=True)
class Token:
    id: str
    name: str
    rights: Rights


def create(
    database: Database, name: str, rights: Rights, expires_at: datetime | None = None
) -> str:
    """Returns the secret, which can't be read back."""
    secret = PREFIX + secrets.token_hex(32)
    row = {"id": f"k-{new_id(10)}", "name": name, "digest": _digest(secret)}
    times = {"created_at": database.clock(), "expires_at": expires_at}
    with database.transaction() as connection:
        connection.execute(insert(ApiToken), {**row, **times, "rights": rights.model_dump_json()})
    return secret


def authenticate(database: Database, secret: str) -> Token | None:
    """The token, unless it is unknown, revoked or expired."""
    query = select(ApiToken).filter_by(digest=_digest(secret), revoked_at=None)
    with database.transaction() as connection:
        for row in fetch(connection, ApiToken, query):
            if row.expires_at is None or database.clock() < row.expires_at:
                return Token(row.id, row.name, Rights.model_validate_json(row.rights))
    return None


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()  # It is random, so it needs no slow hash.
