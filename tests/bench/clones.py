"""Copies a waiting thread's rows in SQL, since making a million for real would take a day."""

from psycopg import sql
from sqlalchemy import DateTime, String

from tests.bench.internals import TABLES
from tests.bench.workload import require

# The nth copy's thread id. Multiplying by an odd number gives each its own, and scatters them over
# the indexes as real ids are.
_ID = "'t-' || translate(right(to_hex((n + {after} + 1) * 679891637639), 10), '01', 'xy')"
_OURS = "indrelid::regclass::text = ANY(%s)"


def clone(store, thread_id, count):
    """No process may be using the store. Its indexes are built afterwards, which is far quicker."""
    connection, names = store.sql, [table.name for table in TABLES]
    with connection.transaction():
        connection.execute("SET LOCAL session_replication_role = replica")  # No foreign keys.
        connection.execute("SET LOCAL maintenance_work_mem = '1GB'")
        connection.execute(f"UPDATE pg_index SET indisready = false WHERE {_OURS}", [names])
        copy_rows(store, thread_id, count)
        for name in names:
            connection.execute(sql.SQL("REINDEX TABLE {}").format(sql.Identifier(name)))
    unready = store.one("SELECT count(*) FROM pg_index WHERE NOT (indisready AND indisvalid)")
    require(not unready, "Some indexes weren't built again.")
    # What autovacuum and the checkpointer would have done while so many threads gathered.
    connection.execute("VACUUM ANALYZE")
    connection.execute("CHECKPOINT")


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
