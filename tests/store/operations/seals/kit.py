"""A small record, and what someone with SQL but no key can do to it."""

from datetime import timedelta

from sqlalchemy import delete, insert, select, update

from signoff.store.database.cipher import Cipher
from signoff.store.database.tables import JournalEntry, Process, SealState, Thread
from signoff.store.operations import retention
from signoff.store.operations.seals import verify
from signoff.store.seals.links import Chain
from signoff.store.threads import journals
from tests.bot.slack.offers import deploy
from tests.support.world import MORGAN

OLD, NEW = "o" * 42 + "A=", "n" * 42 + "A="
NO_SEAL = {"seal": "", "salt": "", "sealed_length": 0, "digested": 0}


def use(world, *keys):
    world.database.cipher = Cipher(keys)


def sql(world, *statements):
    with world.database.transaction() as connection:
        for each in statements:
            connection.execute(each)


def rows(world, query):
    with world.database.transaction() as connection:
        return [dict(row) for row in connection.execute(query).mappings()]


def waiting(world):
    if not world.service:
        deploy(world, {"note": "TELLTALE \x00 🧾 \u202e"})
    world.ask("TELLTALE request")
    return world.thread.row.id


def finished(world):
    thread_id = waiting(world)
    world.click(MORGAN, "Approve", world.cards()[-1])
    return thread_id


def erase(world, skipped=None, **options):
    return retention.erase(world.database, timedelta(0), "cli", skipped, **options)


def failures(world, *kept):
    return {it.name: it.problem for it in verify.verify(world.database, kept) if it.problem}


def late_rows(world):
    return {it.name: it.late for it in verify.verify(world.database) if it.late}


def entry(thread_id, **which):
    return update(JournalEntry).filter_by(thread_id=thread_id, **which)


def blame(world, thread_id):
    sql(world, entry(thread_id, kind="decided").values(actor="U0SCAPEGOAT"))


def strip(world, thread_id):
    bare = entry(thread_id).values(link=None, fingerprint=None, is_late=None)
    sql(world, bare, update(Thread).filter_by(id=thread_id).values(NO_SEAL))


def remove(world, thread_id):
    tables = [it for it in reversed(Thread.metadata.sorted_tables) if "thread_id" in it.c]
    sql(world, *(delete(it).filter_by(thread_id=thread_id) for it in tables))
    sql(world, delete(Thread).filter_by(id=thread_id))


def forge(world, thread_id):
    """Writes a thread out in the clear, with seals that are right but have no key."""
    row = journals.load(world.database, thread_id).row
    chain = Chain.begin(Cipher(), row, row.created_at)
    theirs = select(JournalEntry).filter_by(thread_id=thread_id).order_by(JournalEntry.number)
    for each in rows(world, theirs):
        data = world.database.cipher.open(each["data"])
        seal = chain.add(each, data)
        sql(world, entry(thread_id, number=each["number"]).values(data=data, **seal))
    sql(world, update(Thread).filter_by(id=thread_id).values(chain.columns(row.updated_at)))


def begin_upgrade(world):
    """As the migration leaves a store that was in use."""
    sql(world, update(SealState).values(is_upgrading=True, upgraded_at=None))


def run_old_process(world, **how_long):
    until = world.now + timedelta(**how_long)
    old = {"is_worker": True, "alive_until": until, "definitions": "[]", "seals": None}
    sql(world, insert(Process).values(id=f"old {world.now}", **old))


def append_unsealed(world, thread_id, kind="noted", data='{"text":"Hi"}'):
    """As an older release appends."""
    number = rows(world, select(Thread.length).filter_by(id=thread_id))[0]["length"] + 1
    new = {"number": number, "at": world.clock(), "version": 1, "kind": kind}
    sql(
        world,
        insert(JournalEntry).values(thread_id=thread_id, data=data, **new),
        update(Thread).filter_by(id=thread_id).values(length=number, updated_at=world.clock()),
    )
