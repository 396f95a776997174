"""The kinds of column and index that the tables are made of."""

from collections.abc import Callable
from typing import Any

from sqlalchemy import Dialect, Index, text
from sqlalchemy.types import BigInteger, Integer, Text, TypeDecorator
from sqlmodel import Field

from signoff.agents.limits import storable

Serial: Any = BigInteger().with_variant(Integer, "sqlite")


def as_storable(text: str | None) -> str | None:
    return text and storable(text).replace("\0", "\ufffd")


class AnyText(TypeDecorator[str]):
    """Text with the characters that PostgreSQL refuses replaced. Escaped JSON is unchanged."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return as_storable(value)

    def bind_processor(self, dialect: Dialect) -> Callable[[str | None], str | None]:
        return as_storable  # Most values pass through here, so spare them the wrappers.


def any_text(**options: Any) -> Any:
    return Field(sa_type=AnyText, **options)


def sealed(**column: Any) -> Any:
    """A column of JSON sealed by `Cipher`. The primary key must start with the thread's id."""
    return any_text(sa_column_kwargs={"info": {"sealed": True}, **column})


def index_where(
    name: str, columns: str | tuple[str, ...], condition: str, *, unique: bool = False
) -> Index:
    names, where = [columns] if isinstance(columns, str) else columns, text(condition)
    return Index(name, *names, unique=unique, postgresql_where=where, sqlite_where=where)
