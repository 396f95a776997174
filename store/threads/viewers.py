"""Who has looked at App Home lately, what they were shown, and whose turn it is to check that."""

from datetime import timedelta

from sqlalchemy import select, update
from sqlmodel import col

from signoff.store.database.database import Database, fetch, insert_if_absent, upsert
from signoff.store.database.tables import HomeViewer, Lane

LOOKING_FOR = timedelta(minutes=30)  # Slack doesn't say when someone leaves the tab.
_LANE = "app home"
_LONGEST_TURN = timedelta(minutes=1)


def look(database: Database, person: str, query: str | None) -> str:
    """Note that a person is looking, and return their query. With None they keep the last one."""
    now = database.clock()
    changes = {"digest": "", "seen_at": now, "checked_at": now}
    if query is not None:
        changes["query"] = query
    with database.transaction() as connection:
        new = upsert(connection.dialect.name, HomeViewer).values({"query": ""} | changes)
        either = new.values(person=person).on_conflict_do_update(
            index_elements=["person"], set_=changes
        )
        return connection.execute(either.returning(col(HomeViewer.query))).scalar_one()


def recent(database: Database, limit: int) -> list[HomeViewer]:
    """Those who may still be looking, starting with the one who was checked longest ago."""
    looking = select(HomeViewer).where(col(HomeViewer.seen_at) > database.clock() - LOOKING_FOR)
    query = looking.order_by(col(HomeViewer.checked_at)).limit(limit)
    with database.transaction() as connection:
        return fetch(connection, HomeViewer, query)


def record_check(database: Database, person: str, published: str | None) -> None:
    """`published` is the digest of the view that was just sent, if one was."""
    changes = {"checked_at": database.clock(), **({"digest": published} if published else {})}
    with database.transaction() as connection:
        connection.execute(update(HomeViewer).filter_by(person=person).values(changes))


def take_turn(database: Database, holder: str) -> bool:
    """Whether this process may check the viewers now. The turn of one that dies runs out."""
    now = database.clock()
    free = update(Lane).filter_by(target=_LANE).where(col(Lane.ready_at) <= now)
    with database.transaction() as connection:
        insert_if_absent(connection, Lane, target=_LANE, ready_at=now, paced_until=now)
        taken = connection.execute(free.values(holder=holder, ready_at=now + _LONGEST_TURN))
        return bool(taken.rowcount)


def end_turn(database: Database, holder: str, pause: timedelta) -> None:
    """No process gets the next turn before the pause is over."""
    own = update(Lane).filter_by(target=_LANE, holder=holder)
    with database.transaction() as connection:
        connection.execute(own.values(holder=None, ready_at=database.clock() + pause))
