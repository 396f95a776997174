"""The tables that belong to no thread."""

from datetime import datetime

from sqlalchemy import Index
from sqlalchemy.types import BigInteger
from sqlmodel import Field

from signoff.store.database.columns import Serial, any_text, index_where
from signoff.store.database.tables.base import Table


class Absence(Table, table=True):
    """A person who is away, and the colleague who has their approvals."""

    person: str = any_text(primary_key=True)
    delegate: str = any_text()
    until: datetime


class HomeViewer(Table, table=True):
    """Someone who has looked at App Home lately."""

    __tablename__ = "home_viewer"

    person: str = any_text(primary_key=True)
    query: str = any_text()  # Their filters and page.
    digest: str = any_text()  # Of the view that they were last sent.
    seen_at: datetime
    checked_at: datetime


class Lane(Table, table=True):
    """The lock and rate limit of one destination. One process at a time sends to it, in order."""

    target: str = any_text(primary_key=True)
    ready_at: datetime  # While it is claimed: when the claim ends.
    paced_until: datetime
    holder: str | None = any_text(default=None)


class Hold(Table, table=True):
    """An operator's pause on everything, an agent or a tool."""

    scope: str = any_text(primary_key=True)


class Operation(Table, table=True):
    """The record of what operators did to the deployment as a whole."""

    __table_args__ = (Index("operation_by_number", "number"),)

    id: int = Field(default=None, primary_key=True, sa_type=Serial)
    at: datetime
    actor: str = any_text()
    action: str = any_text()
    reason: str = any_text()
    # Its place in the log's chain. Older releases leave these out.
    number: int | None = None
    link: str | None = any_text(default=None)
    is_late: bool | None = None


class ApiToken(Table, table=True):
    """A caller's token. The row outlives its revocation."""

    __tablename__ = "token"
    __table_args__ = (index_where("token_by_name", "name", "revoked_at IS NULL", unique=True),)

    id: str = any_text(primary_key=True)
    name: str = any_text()
    digest: str = any_text(unique=True)  # SHA-256. The token itself is never stored.
    rights: str = any_text()  # JSON: what it can do, and its limits.
    created_at: datetime
    expires_at: datetime | None = None
    last_used_at: datetime | None = None
    revoked_at: datetime | None = None


class Process(Table, table=True):
    id: str = any_text(primary_key=True)
    is_worker: bool
    alive_until: datetime
    definitions: str = any_text()  # JSON: the agents and tools that it has.
    key_ids: str | None = any_text(default=None)  # Of its encryption keys, between spaces.
    seals: bool | None = True  # None in a release that doesn't seal what it writes.


class Alarm(Table, table=True):
    """A problem that has been reported to the operators and is not yet over."""

    name: str = any_text(primary_key=True)


class Tally(Table, table=True):
    """One day's total of one count."""

    day: str = any_text(primary_key=True)
    series: str = any_text(primary_key=True)  # JSON: a measure's name, then its label values.
    amount: int = Field(sa_type=BigInteger)


class ConsoleKey(Table, table=True):
    """A link into the console that is not yet spent, or the session that one became."""

    __tablename__ = "console_key"

    digest: str = any_text(primary_key=True)  # SHA-256. The secret itself is never stored.
    kind: str = any_text()
    person: str = any_text()
    expires_at: datetime
