"""A database and a workspace as JSON, so that one record loads into SQLite and PostgreSQL."""

import json
from datetime import UTC, datetime
from pathlib import Path

from alembic import command
from sqlalchemy import DateTime, MetaData, delete, insert, select

from signoff.store.database import schema

FOLDER = Path(__file__).parent


def _tables(connection):
    """As they are in the database, which need not be as they are today."""
    found = MetaData()
    found.reflect(connection)
    return found.sorted_tables


def snapshot(world):
    with world.database.transaction() as connection:
        tables = {
            table.name: [dict(row) for row in connection.execute(select(table)).mappings()]
            for table in _tables(connection)
        }
    messages = [
        [each.channel, each.ts, each.thread_ts, {"text": each.fallback, "blocks": each.blocks}]
        for each in world.slack.messages()
    ]
    return {**tables, "slack": messages, "now": [world.now]}


def write(file, parts):
    lines = (json.dumps([part, row], default=str) for part, rows in parts.items() for row in rows)
    file.write_text("\n".join(lines) + "\n", "utf-8")


def read(file):
    parts = {}
    for part, row in map(json.loads, file.read_text("utf-8").splitlines()):
        parts.setdefault(part, []).append(row)
    return parts


def cases(parts):
    return {each["name"]: each for each in parts.get("case", [])}


def restore(world, parts):
    """Into the tables of the record's own time. Migrating them is the caller's to do."""
    with world.database.transaction() as connection:
        for table in reversed(_tables(connection)):
            table.drop(connection)
        command.upgrade(
            schema.alembic_config(connection), parts["alembic_version"][0]["version_num"]
        )
        for table in _tables(connection):
            rows = parts.get(table.name, []) if table.name != "alembic_version" else []
            if rows:  # A migration may have put one there.
                connection.execute(delete(table))
            for row in rows:
                connection.execute(insert(table), _typed(table, row))
    for channel, ts, thread_ts, body in parts["slack"]:
        if channel.startswith("D"):
            world.slack.dm(f"U{channel[1:]}")
        if not (body["text"] or body["blocks"]):  # An upload. The record has no file of Slack's.
            continue
        world.slack._write(channel, ts, thread_ts, None, body, 0)
    world.now = datetime.fromisoformat(parts["now"][0])


def _typed(table, row):
    """A serial id is left to the database, whose sequence wouldn't know of ours."""
    return {
        name: datetime.fromisoformat(value).replace(tzinfo=UTC)
        if value and isinstance(table.c[name].type, DateTime)
        else value
        for name, value in row.items()
        if table.c[name] is not table.autoincrement_column
    }
