"""Slack's one rate limit on edits, which all lanes share, and who goes first under it."""

from datetime import datetime, timedelta

from sqlalchemy import Connection, bindparam, exists, select, update
from sqlalchemy.orm import aliased
from sqlmodel import col
from sqlmodel.sql.sqltypes import UTCDateTime

from signoff.store.database.database import Database, insert_if_absent
from signoff.store.database.tables import Lane, Outbox

# A lane that is never claimed. It is ready when the limit ends, and paces the promotions.
EDITS = "edits"
_BACKLOG_LASTS = timedelta(minutes=2)  # After a limit ends. Slack counts by the minute.
# So that the rest aren't passed over for ever, they get a tenth of what Slack allows.
PROMOTED_AT_ONCE = 5
_BETWEEN_PROMOTIONS = timedelta(minutes=1)

NOW = bindparam("now", type_=UTCDateTime())
_LANE, _OTHER = aliased(Lane), aliased(Outbox)
_IS_LIMITED = exists().where(col(_LANE.target) == EDITS, col(_LANE.ready_at) > NOW)
_LATELY = bindparam("lately", type_=UTCDateTime())
HAS_BACKLOG = exists().where(col(_LANE.target) == EDITS, col(_LANE.ready_at) > _LATELY)
_ANY_IS_URGENT = exists().where(
    col(_OTHER.due_at) <= NOW, col(_OTHER.is_urgent), col(_OTHER.posted_id).is_not(None)
)
MAY_EDIT = ~_IS_LIMITED & (col(Outbox.is_urgent) | ~HAS_BACKLOG | ~_ANY_IS_URGENT)


def times(now: datetime) -> dict[str, datetime]:
    """The parameters of these conditions."""
    return {"now": now, "lately": now - _BACKLOG_LASTS}


def limit(database: Database, until: datetime) -> None:
    with database.transaction() as connection:
        now, lane = database.clock(), update(Lane).filter_by(target=EDITS)
        insert_if_absent(connection, Lane, target=EDITS, ready_at=until, paced_until=now)
        connection.execute(lane.where(col(Lane.ready_at) < until).values(ready_at=until))
        turn = lane.where(col(Lane.paced_until) <= now)
        if connection.execute(turn.values(paced_until=now + _BETWEEN_PROMOTIONS)).rowcount:
            _promote_oldest(connection, now - _BETWEEN_PROMOTIONS)


def _promote_oldest(connection: Connection, due_by: datetime) -> None:
    id, due_at = col(Outbox.id), col(Outbox.due_at)
    edits = select(id).where(due_at <= due_by, col(Outbox.posted_id).is_not(None))
    oldest = edits.where(~col(Outbox.is_urgent)).order_by(due_at).limit(PROMOTED_AT_ONCE)
    if ids := connection.scalars(oldest.with_for_update(skip_locked=True)).all():
        connection.execute(update(Outbox).where(id.in_(ids)).values(is_urgent=True))
