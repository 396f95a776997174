"""The base of every table."""

from sqlalchemy import Column
from sqlalchemy.orm import registry
from sqlmodel import SQLModel


class Table(SQLModel, registry=registry()):
    """The base of every table. Its own metadata keeps a user's SQLModel tables apart."""


def sealed_columns() -> list[Column[str]]:
    tables = Table.metadata.sorted_tables
    return [column for table in tables for column in table.columns if column.info.get("sealed")]
