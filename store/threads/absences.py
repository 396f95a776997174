"""Who is away, and who has their approvals meanwhile."""

from datetime import UTC, datetime

from sqlalchemy import Connection, delete, select
from sqlmodel import col

from signoff.store.database import deadlines
from signoff.store.database.database import Database, fetch, upsert
from signoff.store.database.tables import Absence
from signoff.store.derived import outbox
from signoff.store.seals import log


def current(database: Database) -> list[Absence]:
    query = select(Absence).where(col(Absence.until) > database.clock())
    with database.transaction() as connection:
        return fetch(connection, Absence, query.order_by(col(Absence.person)))


def begin(database: Database, person: str, delegate: str, until: datetime) -> None:
    """Hand a person's approvals over, in place of any earlier absence, and tell the delegate."""
    now, until = database.clock(), until.astimezone(UTC)
    terms = {"delegate": delegate, "until": until}
    with database.transaction() as connection:
        new = upsert(connection.dialect.name, Absence).values(person=person, **terms)
        connection.execute(new.on_conflict_do_update(index_elements=["person"], set_=terms))
        news = f"{person} {until.isoformat()}"
        outbox.add(connection, delegate, now, thread_id=None, kind="away", subject=news)
        action = f"handed their approvals to {delegate} until {until:%Y-%m-%d %H:%M} UTC"
        _record(database, connection, person, action)


def end(database: Database, person: str) -> bool:
    """Returns whether the person was away."""
    now = database.clock()
    theirs = delete(Absence).filter_by(person=person).where(col(Absence.until) > now)
    with database.transaction() as connection:
        if was_away := bool(connection.execute(theirs).rowcount):
            _record(database, connection, person, "took their approvals back")
    return was_away


def _record(database: Database, connection: Connection, by: str, action: str) -> None:
    log.append(database, connection, by, action)
    deadlines.begin_write()
