"""Whatever is done to a row that the audit reads, verifying names its thread and no other."""

import json
from datetime import datetime, timedelta
from pathlib import Path
from random import Random

import pytest
from sqlalchemy import delete, event, insert, select, text, update

from signoff.agents.journal import entries as e
from signoff.store.database.database import StoreUnavailable
from signoff.store.database.tables import JournalEntry, Operation, SealState, Thread
from signoff.store.operations import operator_log, pauses
from signoff.store.operations.seals import checks
from signoff.store.seals.log import LOG
from signoff.store.threads import absences, journals
from tests.faults.kit import connection_lost, together
from tests.store.operations.seals import kit
from tests.store.operations.seals.kit import OLD, failures, finished, rows, sql, use, waiting
from tests.support.world import MORGAN

ROOT = Path(__file__).parents[4]
OF_THE_ROW = (
    *("agent", "requester", "created_at", "updated_at", "length", "token", "session"),
    *("seal", "salt", "sealed_length"),
)


def altered(value, draw):
    if isinstance(value, bool):
        return not value
    if isinstance(value, int):
        return value + draw.choice([1000, -1000])
    if isinstance(value, datetime):
        return value + draw.choice([1, -1]) * timedelta(microseconds=draw.choice([1, 10**12]))
    if not value:
        return "x"
    at = draw.randrange(len(value) * 3 // 4 + 1)  # The end of base64 has bits to spare.
    return value[:at] + ("x" if value[at] != "x" else "y") + value[at + 1 :]


def changes_to_a_chain(table, its_rows, draw):
    """Yields the statements of each change to one of these rows, or to two."""

    def key(row):
        return {column.name: row[column.name] for column in table.primary_key}

    def changed(row, **values):
        return update(table).filter_by(**key(row)).values(values)

    for name in [each.name for each in table.c if each.name != "thread_id"]:
        row = draw.choice(its_rows)
        yield [changed(row, **{name: altered(row[name], draw)})]
        if table.c[name].nullable and row[name] is not None:
            yield [changed(row, **{name: None})]
    for row in (its_rows[0], draw.choice(its_rows), its_rows[-1]):
        yield [delete(table).filter_by(**key(row))]
    one, other = draw.sample(its_rows, 2)
    yield [changed(one, **other | key(one)), changed(other, **one | key(other))]
    last = its_rows[-1]
    copy = last | {name: last[name] + 1 for name in ("number", "id") if name in last}
    yield [insert(table).values(copy)]
    yield [insert(table).values(copy | {"link": None})]


def changes_to_a_thread(world, thread_id, other_id, draw):
    def its(table, thread_id=thread_id):
        return rows(world, select(table).filter_by(thread_id=thread_id).order_by(table.number))

    entries, row = its(JournalEntry), update(Thread).filter_by(id=thread_id)
    (stored,) = rows(world, select(Thread).filter_by(id=thread_id))
    (other,) = rows(world, select(Thread).filter_by(id=other_id))
    yield from changes_to_a_chain(JournalEntry.__table__, entries, draw)
    for name in OF_THE_ROW:
        yield [row.values({name: altered(stored[name], draw)})]
    for each in entries:  # Also what no link covers, and in the clear, which needs no key.
        data = json.loads(world.database.cipher.open(each["data"])) | {"why": "Forged"}
        yield [kit.entry(thread_id, number=each["number"]).values(data=json.dumps(data))]
    length = len(entries)
    cut = delete(JournalEntry).filter_by(thread_id=thread_id, number=length)
    yield [cut, row.values(length=length - 1, sealed_length=length - 1)]
    moved = [each | {"thread_id": thread_id} for each in its(JournalEntry, other_id)]
    yield [
        delete(JournalEntry).filter_by(thread_id=thread_id),
        insert(JournalEntry).values(moved),
        row.values({name: other[name] for name in OF_THE_ROW}),
    ]


@pytest.mark.parametrize(
    ("database_url", "keys"),
    [("sqlite", []), ("sqlite", [OLD]), ("postgresql", [OLD])],
    ids=["sqlite-plain", "sqlite-keyed", "postgresql-keyed"],
    indirect=["database_url"],
)
def test_every_change_to_every_column_names_its_chain_alone(world, keys):
    use(world, *keys)
    erased = finished(world)
    kit.erase(world)
    done, draw = finished(world), Random(15)
    for number in range(3):
        operator_log.commit(world.database, "cli", f"did thing {number}", "Why \x00 \ud800")
    tables = JournalEntry, Operation
    original = {table: rows(world, select(table)) for table in (*tables, Thread, SealState)}
    log = sorted(original[Operation], key=lambda row: row["id"])
    cases = [
        *((done, it) for it in changes_to_a_thread(world, done, erased, draw)),
        *((erased, it) for it in changes_to_a_thread(world, erased, done, draw)),
        *((LOG, it) for it in changes_to_a_chain(Operation.__table__, log, draw)),
        (LOG, [update(SealState).values(log_seal="")]),
        (LOG, [delete(SealState)]),
    ]
    assert len(cases) > 90

    for name, statements in cases:
        sql(world, *statements)
        assert list(failures(world)) == [name], [str(each) for each in statements]
        with world.database.transaction() as connection:
            for table in (*tables, SealState):
                connection.execute(delete(table))
                connection.execute(insert(table), original[table])
            for row in original[Thread]:
                connection.execute(update(Thread).filter_by(id=row["id"]), row)

    assert failures(world) == {}


@pytest.mark.parametrize(
    "change",
    [
        "entry SET at = 'soon' WHERE thread_id",
        "entry SET data = x'ff00' WHERE thread_id",
        "entry SET actor = CAST(x'ff' AS TEXT) WHERE thread_id",
        "entry SET data = '[]' WHERE thread_id",
        "thread SET seal = CAST(x'ff' AS TEXT) WHERE id",
        "thread SET seal = '- é [1e99,[],0,{}]' WHERE id",
        "thread SET salt = x'00' WHERE id",
        "thread SET length = 'long' WHERE id",
        "thread SET created_at = 3 WHERE id",
    ],
)
def test_nonsense_in_one_thread_does_not_stop_the_others_being_checked(lite, change):
    first, second = sorted([waiting(lite), waiting(lite)])
    sql(lite, text(f"UPDATE {change} = '{first}'"), kit.entry(second).values(version=0))
    assert list(failures(lite)) == [first, second]


@pytest.mark.parametrize("change", [kit.blame, kit.strip, kit.forge, kit.append_unsealed])
def test_a_thread_that_goes_on_does_not_cover_up_what_was_done_to_it(lite, change):
    use(lite, OLD)
    thread_id = finished(lite)
    change(lite, thread_id)
    with journals.editing(lite.database, thread_id) as (_, thread):
        thread.journal.record(e.Noted(text="Later"))
    lite.service.runtime.keep_seals()
    assert list(failures(lite)) == [thread_id]


@pytest.mark.parametrize("column", ["seal", "salt"])
def test_the_process_that_signed_a_thread_does_not_sign_over_a_change(lite, column):
    use(lite, OLD)
    thread_id = finished(lite)
    with lite.database.transaction() as connection:
        connection.execute(update(Thread).values({column: "x" + getattr(Thread, column)}))
    with journals.editing(lite.database, thread_id) as (_, thread):
        thread.journal.record(e.Noted(text="Later"))
    assert thread.row.sealed_length == thread.row.length - 1


def test_a_long_thread_is_read_a_page_at_a_time(lite):
    thread_id, sizes = finished(lite), []
    with journals.editing(lite.database, thread_id) as (_, thread):
        for number in range(2000):
            thread.journal.record(e.Noted(text="🧾\r\n" * (1 if number else 50_000)))
    sql(lite, kit.entry(thread_id, number=1999).values(actor=MORGAN))
    read = checks.reading_briefly(lite.database)

    def counting(query, values):
        sizes.append(len(found := read(query, values)))
        return found

    with pytest.raises(checks.BrokenSeal, match="Entry 1999 was changed"):
        checks.check_thread(lite.database.cipher, counting, *checks.read_thread(read, thread_id))
    assert max(sizes) == checks.PAGE


def test_an_approval_touches_no_table_that_threads_share_a_seal_in(lite):
    sent = []
    event.listen(lite.database.engine, "before_cursor_execute", lambda *it: sent.append(it[2]))
    finished(lite)
    sealing = [each.split()[:3] for each in sent if "seal" in each and "SELECT" not in each[:6]]
    assert {" ".join(each) for each in sealing} == {"INSERT INTO thread", "UPDATE thread SET"}
    assert not any("seal_state" in each or "digest_item" in each for each in sent)


def test_operations_at_the_same_moment_make_one_chain(world):
    together(*[lambda: operator_log.commit(world.database, "cli", "acted")] * 6)
    assert len(operator_log.recorded(world.database)) == 6
    assert failures(world) == {}


def test_going_away_and_coming_back_are_sealed(world):
    absences.begin(world.database, MORGAN, "U0SAM", world.now + timedelta(days=1))
    absences.end(world.database, MORGAN)
    assert (len(operator_log.recorded(world.database)), failures(world)) == (2, {})


def test_nothing_writes_an_operation_but_the_log():
    sources = [path for it in ("bot", "jobs", "store") for path in (ROOT / it).rglob("*.py")]
    writers = [path for path in sources if "insert(Operation)" in path.read_text("utf-8")]
    assert writers == [ROOT / "store/seals/log.py"]


def test_an_action_that_cannot_be_recorded_is_not_taken(world):
    @event.listens_for(world.database.engine, "do_execute")
    def fail(cursor, statement, *rest):
        if statement.startswith("INSERT INTO operation"):
            raise connection_lost(world)

    with pytest.raises(StoreUnavailable):
        pauses.pause(world.database, "everything", "cli")
    assert (pauses.current(world.database), failures(world)) == ([], {})


def test_a_commit_that_fails_and_is_tried_again_is_sealed_once(world):
    use(world, OLD)
    thread_id, failed = waiting(world), []
    world.slack.click(MORGAN, world.card, "Approve")

    @event.listens_for(world.database.engine, "do_execute")
    def fail_each_once(cursor, statement, *rest):
        if statement.startswith("INSERT INTO call") and not failed:  # After the thread's save.
            failed.append(statement)
            raise connection_lost(world)

    world.settle()
    world.wait()

    assert failed
    assert journals.load(world.database, thread_id).row.status == "done"
    assert failures(world) == {}


@pytest.mark.parametrize("column", ["created_at", "updated_at"])
def test_a_time_that_is_spelled_so_as_to_escape_the_audits_dates_shows(lite, column):
    thread_id = finished(lite)
    sql(lite, text(f"UPDATE thread SET {column} = replace({column}, '-', '')"))
    assert "was rewritten" in failures(lite)[thread_id]
