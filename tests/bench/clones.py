"""Copies a waiting thread's rows in SQL, since making 100,000 for real would take an hour."""

from psycopg import sql
from sqlalchemy import DateTime, String

from tests.bench.internals import TABLES

# The nth copy's thread id. Hashed, so that copies are scattered over the indexes as real ids are.
_ID = "'t-' || translate(left(md5((n + {after})::text), 10), '01', 'xy')"


def clone(store, thread_id, count):
    copy_rows(store, thread_id, count)
    # What autovacuum and the checkpointer would have done while so many threads gathered.
    store.sql.execute("VACUUM ANALYZE")
    store.sql.execute("CHECKPOINT")


def copy_rows(store, thread_id, count, after=0):
    """Goes by the tables' metadata, so that new tables and columns are copied too.

    `after` is how many copies of other threads there are, whose ids these mustn't have.
    """
    connection, messages = store.sql, store.message_ids(thread_id)
    for table in TABLES:
        owner = table.c.id if table.name == "thread" else table.c.get("thread_id")
        if owner is None:
            continue
        columns = [each for each in table.c if each is not table.autoincrement_column]
        statement = sql.SQL(
            "INSERT INTO {table} ({names}) SELECT {values} FROM {table} AS original, "
            f"(SELECT n, {_ID} AS id FROM generate_series(1, {{count}}) AS n OFFSET 0) AS copy "
            "WHERE original.{owner} = {thread_id}"
        ).format(
            table=sql.Identifier(table.name),
            names=sql.SQL(", ").join(sql.Identifier(each.name) for each in columns),
            values=sql.SQL(", ").join(_copy(each, owner, thread_id, messages) for each in columns),
            count=count,
            after=after,
            owner=sql.Identifier(owner.name),
            thread_id=thread_id,
        )
        connection.execute(statement)


def id_of(store, number):
    query = f"SELECT {_ID.format(after=0)} FROM (SELECT {number:d} AS n) AS copy"
    return store.sql.execute(query).fetchone()[0]


def _copy(column, owner, thread_id, messages):
    kind = getattr(column.type, "impl_instance", column.type)
    if column is owner:
        template = "copy.id"
    elif isinstance(kind, DateTime):  # Each is older than the last. Deadlines stay ahead.
        template = "CASE WHEN {0} < now() THEN {0} - n * interval '0.5 s' ELSE {0} END"
    elif not isinstance(kind, String):
        template = "{0}"
    elif column.unique or (column.primary_key and not owner.primary_key):
        template = "{0} || n"
    else:
        template = "CASE WHEN {0} = ANY({2}) THEN {0} || n ELSE replace({0}, {1}, copy.id) END"
    return sql.SQL(template).format(sql.Identifier("original", column.name), thread_id, messages)
