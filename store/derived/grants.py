"""The grants that stand, and the count of their uses."""

import json
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, insert, update
from sqlmodel import col

from signoff.agents.journal import entries as e
from signoff.agents.journal.state import State
from signoff.store.database.database import Database
from signoff.store.database.tables import Grant, ThreadRow


class GrantEnded(Exception):
    """A grant that a plan used has since expired, been revoked or been used up."""


def has_uses_left(now: datetime, uses: int = 1) -> ColumnElement[bool]:
    most = col(Grant.most_uses)
    return (col(Grant.until) > now) & (most.is_(None) | (col(Grant.uses) + uses <= most))


def write(
    database: Database, connection: Connection, row: ThreadRow, state: State, new: Sequence[e.Entry]
) -> None:
    """Add, delete and count what new entries give, revoke and use. Raises `GrantEnded`."""
    for entry in new:
        if isinstance(entry, e.Granted):
            connection.execute(insert(Grant), _columns(database, row, state, entry))
        elif isinstance(entry, e.Revoked):
            connection.execute(delete(Grant).filter_by(id=entry.grant))
    used = Counter(each.grant for each in new if isinstance(each, e.Answered) and each.grant)
    for grant_id, uses in sorted(used.items()):  # In one order, so that no two commits deadlock.
        stands = update(Grant).filter_by(id=grant_id).where(has_uses_left(database.clock(), uses))
        if not connection.execute(stands.values(uses=Grant.uses + uses)).rowcount:
            raise GrantEnded


def _columns(database: Database, row: ThreadRow, state: State, grant: e.Granted) -> dict[str, Any]:
    wait = state.waits[grant.wait].terms
    terms = {
        "scope": grant.scope,
        "reason": state.masker.text(grant.reason),  # Each use copies it to another thread.
        "same": state.argument_masker.arguments(grant.same),
    }
    return {
        "thread_id": row.id,
        "id": grant.id,
        "giver": grant.by,
        "requester": row.requester,
        "tool": wait.tool,
        "given_at": grant.at,
        "until": grant.until,
        "most_uses": grant.uses,
        "uses": 0,
        "terms": database.cipher.seal(json.dumps(terms)),
    }


def terms_of(database: Database, grant: Grant) -> dict[str, Any]:
    return dict(json.loads(database.cipher.open(grant.terms)))
