"""The secrets that open the console: a link, good once, and the session that it buys."""

from datetime import timedelta
from hashlib import sha256
from secrets import token_urlsafe
from typing import Literal

from sqlalchemy import ColumnElement, Connection, delete, insert, select
from sqlmodel import col

from signoff.store.database.database import Database
from signoff.store.database.tables import ConsoleKey

Kind = Literal["link", "session"]
LIFETIME: dict[Kind, timedelta] = {"link": timedelta(minutes=10), "session": timedelta(hours=12)}


def issue_link(database: Database, person: str) -> str:
    with database.transaction() as connection:
        connection.execute(delete(ConsoleKey).where(col(ConsoleKey.expires_at) <= database.clock()))
        return _issue(database, connection, "link", person)


def holder(database: Database, kind: Kind, secret: str) -> str | None:
    """Whose it is, while it is good."""
    found = database.scalars(select(col(ConsoleKey.person)).where(_is_good(database, kind, secret)))
    return found[0] if found else None


def spend_link(database: Database, link: str) -> str | None:
    """Trades a link for a session. Of all who try at once, one gets it."""
    spend = delete(ConsoleKey).where(_is_good(database, "link", link))
    with database.transaction() as connection:
        person = connection.scalar(spend.returning(col(ConsoleKey.person)))
        return _issue(database, connection, "session", person) if person else None


def end_session(database: Database, session: str) -> None:
    with database.transaction() as connection:
        connection.execute(delete(ConsoleKey).filter_by(digest=_digest(session)))


def end_all(database: Database, person: str) -> None:
    with database.transaction() as connection:
        connection.execute(delete(ConsoleKey).filter_by(person=person))


def _issue(database: Database, connection: Connection, kind: Kind, person: str) -> str:
    secret, expires_at = token_urlsafe(32), database.clock() + LIFETIME[kind]
    row = {"digest": _digest(secret), "kind": kind, "person": person, "expires_at": expires_at}
    connection.execute(insert(ConsoleKey), row)
    return secret


def _is_good(database: Database, kind: Kind, secret: str) -> ColumnElement[bool]:
    is_it = (col(ConsoleKey.digest) == _digest(secret)) & (col(ConsoleKey.kind) == kind)
    return is_it & (col(ConsoleKey.expires_at) > database.clock())


def _digest(secret: str) -> str:
    return sha256(secret.encode(errors="replace")).hexdigest()
