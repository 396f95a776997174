"""Callers' tokens. Only a digest of each is kept."""

import hashlib
import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from sqlalchemy import select, update
from sqlmodel import col

from signoff.agents.errors import Refused
from signoff.agents.journal.journal import new_id
from signoff.agents.journal.stored import Stored
from signoff.store.database.database import Database, fetch, insert_if_absent
from signoff.store.database.tables import ApiToken, Thread
from signoff.store.operations import operator_log

Right = Literal["approvals", "threads", "signals", "hooks", "mcp", "metrics"]
Standing = Literal["active", "expired", "revoked"]
PREFIX = "signoff_"  # So that a scanner can find one that has leaked.
_USE_PRECISION = timedelta(minutes=1)  # A hook's every request would otherwise be a write.


class Rights(Stored):
    """What a token can do. An empty limit is no limit."""

    can: tuple[Right, ...]
    policies: tuple[str, ...] = ()
    agents: tuple[str, ...] = ()
    channels: tuple[str, ...] = ()
    requesters: tuple[str, ...] = ()

    def __str__(self) -> str:
        parts = self.model_dump(exclude_defaults=True).items()
        return "; ".join(f"{name} {', '.join(values)}" for name, values in parts)


@dataclass(frozen=True)
class Token:
    id: str
    name: str
    rights: Rights
    standing: Standing
    expires_at: datetime | None
    last_used_at: datetime | None

    @classmethod
    def of(cls, row: ApiToken, now: datetime) -> "Token":
        standing: Standing = "expired" if row.expires_at and row.expires_at <= now else "active"
        if row.revoked_at:
            standing = "revoked"
        rights = Rights.model_validate_json(row.rights)
        return cls(row.id, row.name, rights, standing, row.expires_at, row.last_used_at)


def create(
    database: Database, name: str, rights: Rights, by: str, expires_at: datetime | None = None
) -> str:
    """Returns the secret, which can't be read back."""
    secret = PREFIX + secrets.token_hex(32)
    row = {"id": f"k-{new_id(10)}", "name": name, "digest": _digest(secret)}
    terms = {"rights": rights.model_dump_json(), "expires_at": expires_at}
    until = f", until {expires_at:%Y-%m-%d %H:%M} UTC" if expires_at else ""
    with database.transaction() as connection:
        if not insert_if_absent(connection, ApiToken, **row, **terms, created_at=database.clock()):
            raise Refused(f"There is a token named {name}. Revoke it, or choose another name.")
        operator_log.record(database, connection, by, f"made the token {name} ({rights}){until}")
    return secret


def find(database: Database, secret: str) -> Token | None:
    """The token with this secret, whatever its standing. An active one counts as used."""
    if not secret.startswith(PREFIX):
        return None
    query, now = select(ApiToken).filter_by(digest=_digest(secret)), database.clock()
    with database.transaction() as connection:
        if not (rows := fetch(connection, ApiToken, query)):
            return None
        token = Token.of(rows[0], now)
        is_noted = token.last_used_at and now - token.last_used_at < _USE_PRECISION
        if token.standing == "active" and not is_noted:
            connection.execute(update(ApiToken).filter_by(id=token.id).values(last_used_at=now))
    return token


def every(database: Database) -> list[Token]:
    """All that were ever made, oldest first."""
    with database.transaction() as connection:
        rows = fetch(connection, ApiToken, select(ApiToken).order_by(col(ApiToken.created_at)))
    return [Token.of(row, database.clock()) for row in rows]


def any_made(database: Database, right: Right | None = None) -> bool:
    """Whether there has ever been a token, or one with this right."""
    if right is None:
        return bool(database.scalars(select(col(ApiToken.id)).limit(1)))
    return any(right in each.rights.can for each in every(database))


def revoke(database: Database, name: str, by: str, reason: str = "") -> None:
    ending = update(ApiToken).filter_by(name=name, revoked_at=None)
    with database.transaction() as connection:
        if connection.execute(ending.values(revoked_at=database.clock())).rowcount:
            operator_log.record(database, connection, by, f"revoked the token {name}", reason)


def open_threads(database: Database, name: str) -> list[str]:
    """The threads that revoked tokens of this name started, and that have yet to end."""
    revoked = select(col(ApiToken.id)).filter_by(name=name)
    revoked = revoked.where(col(ApiToken.revoked_at).is_not(None))
    is_open = col(Thread.status).not_in(("done", "failed", "cancelled"))
    return database.scalars(select(col(Thread.id)).where(col(Thread.token).in_(revoked), is_open))


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()  # It is random, so it needs no slow hash.
