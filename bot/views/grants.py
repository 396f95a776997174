"""The grants that stand, and who is away."""

from contextlib import suppress
from datetime import datetime
from typing import NamedTuple, Self

from signoff.agents.arguments.parameters import JsonObject
from signoff.store.database.cipher import WrongKey
from signoff.store.database.database import Database
from signoff.store.database.tables import Grant
from signoff.store.derived.grants import terms_of


class GrantView(NamedTuple):
    id: str
    thread_id: str
    giver: str
    requester: str
    tool: str
    same: JsonObject | None  # None if it can't be read here.
    until: datetime
    uses: int
    most_uses: int | None

    @classmethod
    def of(cls, database: Database, row: Grant) -> Self:
        same = None
        with suppress(WrongKey, ValueError):  # It must be listed all the same, to be revoked.
            same = terms_of(database, row)["same"]
        who = row.id, row.thread_id, row.giver, row.requester
        return cls(*who, row.tool, same, row.until, row.uses, row.most_uses)


class GrantList(NamedTuple):
    grants: list[GrantView]
    page: int
    has_more: bool


class AbsenceView(NamedTuple):
    person: str
    delegate: str
    until: datetime


class Delegations(NamedTuple):
    own: AbsenceView | None
    for_others: list[AbsenceView]
