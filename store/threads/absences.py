"""Who is away, and who has their approvals meanwhile."""

from datetime import UTC, datetime

from sqlalchemy import Connection, delete, insert, select
from sqlmodel import col

from signoff.store.database import deadlines
from signoff.store.database.database import Database, fetch, upsert
from signoff.store.database.tables import Absence, Operation
from signoff.store.derived import outbox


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
        _record(connection, now, person, action)


def end(database: Database, person: str) -> bool:
    """Returns whether the person was away."""
    now = database.clock()
    theirs = delete(Absence).filter_by(person=person).where(col(Absence.until) > now)
    with database.transaction() as connection:
        if was_away := bool(connection.execute(theirs).rowcount):
            _record(connection, now, person, "took their approvals back")
    return was_away


def _record(connection: Connection, now: datetime, by: str, action: str) -> None:
    connection.execute(insert(Operation).values(at=now, actor=by, action=action, reason=""))
    deadlines.begin_write()
