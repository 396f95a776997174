"""The tables that make the record tamper-evident, apart from the seals on its own rows."""

from datetime import datetime

from sqlalchemy import Index
from sqlmodel import Field

from signoff.store.database.columns import any_text
from signoff.store.database.tables.base import Table


class SealState(Table, table=True):
    """One row. Its lock puts operations in order, and digests too. No approval takes it."""

    __tablename__ = "seal_state"

    id: int = Field(primary_key=True, sa_column_kwargs={"autoincrement": False})
    log_seal: str = any_text(default="")  # The head of the operators' log.
    is_upgrading: bool = False  # An older release may have left rows to seal.
    upgraded_at: datetime | None = None  # When the first of those could be sealed.
    posted_on: str = any_text(default="")  # The day of the last daily digest.


class Digest(Table, table=True):
    """A hash of the digest before it, and of the heads that have moved since."""

    number: int = Field(primary_key=True, sa_column_kwargs={"autoincrement": False})
    at: datetime
    value: str = any_text()


class DigestItem(Table, table=True):
    """A chain's head as a digest saw it. It has no foreign key, so that it outlasts its thread."""

    __tablename__ = "digest_item"
    __table_args__ = (Index("digest_item_by_chain", "chain"),)

    digest: int = Field(primary_key=True)
    chain: str = any_text(primary_key=True)  # A thread's id, or the name of the operators' log.
    length: int
    link: str = any_text()
    state: str = any_text()  # A hash of what holds only until the chain grows.
