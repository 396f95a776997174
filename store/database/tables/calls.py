"""The tables of started calls, which policies read across threads."""

from datetime import datetime

from sqlalchemy import Index, TextClause, text
from sqlalchemy.types import BigInteger
from sqlmodel import Field

from signoff.store.database.columns import any_text, index_where, sealed
from signoff.store.database.tables.base import Table

_IS_KEPT = "arguments <> ''"
# It has arguments and no digests, or an older release has erased it and left its digests.
_IS_OUT_OF_STEP = "(arguments = '') = (indexed_by <> '')"


class StartedCall(Table, table=True):
    __tablename__ = "call"
    __table_args__ = (
        Index("call_by_tool", "tool", "at"),
        index_where("call_by_key", ("tool", "indexed_by"), _IS_KEPT),
        index_where("call_out_of_step", ("thread_id", "id"), _IS_OUT_OF_STEP),
    )

    thread_id: str = any_text(primary_key=True, foreign_key="thread.id")
    id: str = any_text(primary_key=True)
    tool: str = any_text()
    requester: str = any_text()
    at: datetime
    arguments: str = sealed()  # Retention empties it.
    outcome: str = any_text()
    # The id of the key that its arguments' digests are under. Empty while it has none.
    indexed_by: str = any_text(default="", sa_column_kwargs={"server_default": ""})

    @staticmethod
    def is_kept() -> TextClause:
        return text(_IS_KEPT)  # Not a parameter, or the index wouldn't be used.

    @staticmethod
    def is_out_of_step() -> TextClause:
        return text(_IS_OUT_OF_STEP)


class CallArgument(Table, table=True):
    """The keyed digest of one argument of a call. It can be made again from the call."""

    __tablename__ = "call_argument"
    __table_args__ = (
        Index("call_argument_by_digest", "digest", "at"),
        {"sqlite_with_rowid": False},
    )

    thread_id: str = any_text(primary_key=True)
    call_id: str = any_text(primary_key=True)
    digest: int = Field(primary_key=True, sa_type=BigInteger)
    at: datetime  # The call's.
