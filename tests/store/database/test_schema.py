"""The migrations, and the indexes that keep waiting threads free."""

from datetime import timedelta
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import event, insert, inspect, text

from signoff import Agent
from signoff.agents.definitions.catalog import Catalog
from signoff.bot.app.actor import Actor, Deployment
from signoff.bot.app.start import start
from signoff.store.database import schema
from signoff.store.database.database import Database
from signoff.store.database.tables import JournalEntry, Outbox, Table, Thread
from signoff.store.derived import started_calls
from signoff.store.threads import journals, lanes, leases
from signoff.store.threads.requests import Origin
from tests.faults.kit import together


def start_thread(database):
    catalog = Catalog([Agent("billing")])
    request = Actor("U0RILEY"), "billing", "Go", Origin("once")
    return start(Deployment(database, catalog), *request).thread_id


@pytest.fixture
def connect(database_url):
    opened = []
    yield lambda: opened.append(Database(database_url)) or opened[-1]
    for database in opened:
        database.close()


@pytest.fixture
def database(connect):
    schema.migrate(migrated := connect())
    return migrated


def revisions(database):
    with database.transaction() as connection:
        return connection.scalars(text("SELECT version_num FROM alembic_version")).all()


def heads():
    return ScriptDirectory.from_config(schema.alembic_config()).get_heads()


def keys_and_indexes(connection):
    """What Alembic doesn't compare: primary keys, and the conditions of partial indexes."""
    found = inspect(connection)
    return {
        name: (
            found.get_pk_constraint(name)["constrained_columns"],
            {
                index["name"]: {k: str(v) for k, v in index.get("dialect_options", {}).items()}
                for index in found.get_indexes(name)
            },
        )
        for name in Table.metadata.tables
    }


def test_the_migrations_match_the_models(database):
    with database.transaction() as connection:
        context = MigrationContext.configure(connection, opts={"compare_type": True})
        assert compare_metadata(context, Table.metadata) == []
        migrated = keys_and_indexes(connection)
        Table.metadata.drop_all(connection)
        Table.metadata.create_all(connection)
        assert keys_and_indexes(connection) == migrated


def test_each_migration_is_named_after_its_revision_and_in_order():
    scripts = list(ScriptDirectory.from_config(schema.alembic_config()).walk_revisions())

    numbers = [f"{number:04}" for number in range(len(scripts), 0, -1)]
    assert [(it.revision, Path(it.path).name[:4]) for it in scripts] == [(n, n) for n in numbers]


def test_an_empty_database_is_refused_with_the_remedy(connect):
    with pytest.raises(schema.SchemaBehind, match="signoff migrate"):
        schema.require_current(connect())


def test_migrating_twice_changes_nothing(database):
    thread_id = start_thread(database)
    schema.migrate(database)
    assert revisions(database) == heads()
    assert journals.load(database, thread_id).state.info.request == "Go"


def test_two_processes_may_migrate_at_once(connect):
    first, second = connect(), connect()
    together(lambda: schema.migrate(first), lambda: schema.migrate(second))
    assert revisions(first) == heads()


def test_a_migration_that_dies_leaves_nothing_half_made(connect):
    database = connect()

    def die(connection, cursor, statement, *rest):
        if "CREATE TABLE outbox" in statement:
            raise KeyboardInterrupt

    event.listen(database.engine, "before_cursor_execute", die)
    with pytest.raises(KeyboardInterrupt):
        schema.migrate(database)

    schema.migrate(again := connect())
    assert revisions(again) == heads()


def test_a_newer_schema_is_accepted_and_left_alone(database):
    with database.transaction() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = 'newer'"))
        connection.execute(text("ALTER TABLE thread ADD COLUMN colour TEXT"))

    schema.require_current(database)
    schema.migrate(database)

    assert revisions(database) == ["newer"]
    thread_id = start_thread(database)
    assert leases.due(database, 10) == [thread_id]


def plan_of(database, poll, queries=1):
    """The plan of its last query."""
    selects = []

    def keep(connection, cursor, statement, parameters, *rest):
        if statement.startswith("SELECT"):
            selects.append((statement, parameters))

    event.listen(database.engine, "before_cursor_execute", keep)
    assert poll(database) == []
    assert len(selects) == queries
    statement, parameters = selects[-1]
    explain = "EXPLAIN QUERY PLAN" if database.is_sqlite else "EXPLAIN"
    with database.transaction() as connection:
        rows = connection.exec_driver_sql(f"{explain} {statement}", parameters).all()
    return "\n".join(row[-1] for row in rows)


@pytest.mark.parametrize("analysed", [False, True])
@pytest.mark.parametrize(
    ("poll", "index"),
    [
        (lambda database: leases.due(database, 1000), "thread_due"),
        (lanes.due_targets, "outbox_due"),
    ],
    ids=["sweep", "outbox"],
)
def test_polling_uses_its_index_however_many_threads_wait(database, poll, index, analysed):
    then = database.clock() - timedelta(days=1)
    about = {"agent": "billing", "requester": "U0RILEY", "title": "Go", "status": "waiting"}
    ids = [f"t-{number}" for number in range(3000)]
    with database.transaction() as connection:
        rows = [{"id": id, "created_at": then, "updated_at": then, **about} for id in ids]
        connection.execute(insert(Thread), rows)
        cards = [{"thread_id": id, "kind": "card", "target": "C0", "posted_id": id} for id in ids]
        connection.execute(insert(Outbox), cards)
        if analysed:
            connection.exec_driver_sql("ANALYZE")

    assert index in plan_of(database, poll)


def test_a_forks_family_is_found_without_reading_other_threads(database):
    thread_id = start_thread(database)
    noted = {"thread_id": thread_id, "at": database.clock(), "version": 1, "kind": "noted"}
    with database.transaction() as connection:
        rows = [{**noted, "number": number, "data": "{}"} for number in range(2, 3000)]
        connection.execute(insert(JournalEntry), rows)
        connection.exec_driver_sql("ANALYZE")

    def look(database):
        with database.transaction() as connection:
            return list(started_calls.fork_relatives(database, connection, thread_id))

    assert "entry_forks" in plan_of(database, look, queries=3)
