"""A store of any size to search: a few threads from the real engine, and copies of their rows.

A copy has its original's terms and a few that are its own, and no journal.
"""

import random
from datetime import timedelta

from cryptography.fernet import Fernet
from sqlalchemy import BigInteger, Column, MetaData, Table, Text, insert, select

from signoff import Agent, tool
from signoff.agents.journal.journal import ID_ALPHABET
from signoff.bot.app import lookup
from signoff.bot.app.actor import Actor
from signoff.store.database.cipher import Cipher
from signoff.store.database.postgresql import lift_time_limits
from signoff.store.database.tables import Thread
from signoff.store.database.tables.search import IndexedThread, SearchTerm
from signoff.store.search import index
from signoff.store.threads.requests import Filters
from signoff.testing import Call
from tests.support.scripts import plays
from tests.support.world import ADMIN, FRANKIE, MORGAN, RILEY, SAM

_THREAD = Thread.__table__
_COPIES = Table(
    "copies",
    MetaData(),
    Column("id", Text),
    Column("original", Text),
    Column("created_at", _THREAD.c.created_at.type),
    Column("digest", BigInteger),
    prefixes=["TEMPORARY"],
)
PAGE = 10
_BY_MORGAN = Filters(tool="issue_refund", approver=MORGAN, approval="approved")
_NARROWED = Filters(text="refund", status="waiting", owner="refunds", since="2020-01-01")
# Who searches, for what, and how many threads the first page has. Only the oldest thread is Sam's.
SEARCHES = {
    "a list": (ADMIN, Filters(), PAGE),
    "a list, as a member": (RILEY, Filters(), PAGE),
    "a list by tool, approver and state": (ADMIN, _BY_MORGAN, PAGE),
    "a rare word": (ADMIN, Filters(text="K4471"), 1),
    "a word that no thread has": (ADMIN, Filters(text="zanzibar"), 0),
    "a common word": (ADMIN, Filters(text="refund"), PAGE),
    "two common words": (ADMIN, Filters(text="order damaged"), PAGE),
    "a common and a rare word": (ADMIN, Filters(text="refund K4471"), 1),
    "a phrase of two common words": (ADMIN, Filters(text='"on order"'), PAGE),
    "a common word, with filters": (ADMIN, _NARROWED, PAGE),
    "a common word and a rare status": (ADMIN, Filters(text="refund", status="cancelled"), 1),
    "a common word, as a member with most threads": (RILEY, Filters(text="refund"), PAGE),
    "a rare word, as that member": (RILEY, Filters(text="K4471"), 0),
    "a common word, as a member with one thread": (SAM, Filters(text="refund"), 1),
}
NEVER_TOGETHER = ADMIN, Filters(text="damaged late"), 0, True


@tool(approval=True)
def issue_refund(order: str, amount: int, reason: str) -> str:
    return "Refunded."


class ManyThreads:
    def __init__(self, world):
        self._world, self._random = world, random.Random(0)
        world.database.cipher = Cipher([Fernet.generate_key().decode()])
        world.deploy(Agent("refunds", tools=[issue_refund]))
        world.ask(f"cancel {self.ask('K4471', 900, 'it never came', SAM)}", SAM)
        world.now += timedelta(days=400)
        self._originals = [self.ask("A17", 250, "it came damaged")]
        world.click(MORGAN, "Approve")
        self._originals.append(self.ask("B52", 300, "it was late"))
        world.reject(FRANKIE, "It was on time")
        self._originals.append(self.ask("C3", 20, "the customer changed their mind"))
        world.click(FRANKIE, "Approve")
        self._originals.append(self.ask("D88", 410, "it was damaged in the post"))
        index.catch_up(world.database)
        self._size = 1 + len(self._originals)

    def ask(self, order, amount, reason, user=RILEY):
        call = Call("issue_refund", {"order": order, "amount": amount, "reason": reason})
        self._world.model.script = plays(call)
        self._world.ask(f"Refund ${amount} on order {order}, because {reason}", user)
        return self._world.thread.row.id

    def grow_to(self, size):
        """Each copy is older than the last."""
        database, draw = self._world.database, self._random
        copies = [
            {
                "id": "t-" + "".join(draw.choices(ID_ALPHABET, k=10)),
                "original": draw.choice(self._originals),
                "created_at": self._world.now - timedelta(minutes=number),
                "digest": draw.getrandbits(62),
            }
            for number in range(self._size, size)
        ]
        self._size = size
        with database.transaction() as connection:
            if not database.is_sqlite:
                lift_time_limits(connection)
            _COPIES.create(connection)
            connection.execute(insert(_COPIES), copies)
            for table in (_THREAD, IndexedThread.__table__, SearchTerm.__table__):
                connection.execute(_copy(table))
            for offset in range(3):
                own = select(_COPIES.c.digest + offset, _COPIES.c.created_at, _COPIES.c.id)
                names = "digest", "created_at", "thread_id"
                connection.execute(insert(SearchTerm).from_select(names, own))
            _COPIES.drop(connection)
            if not database.is_sqlite:
                connection.exec_driver_sql("ANALYZE")

    def search(self, user, filters, expected, may_stop=False):
        deployment = self._world.service.context.deployment
        found = lookup.list_threads(deployment, Actor(user), filters, size=PAGE)
        notes = [it for it in found.notes if not (may_stop and "seldom go together" in it)]
        assert (len(found.threads), notes) == (expected, []), filters


def _copy(table):
    owner = table.c.get("thread_id", table.c.get("id"))
    changed = {owner.name: _COPIES.c.id, "created_at": _COPIES.c.created_at}
    rows = select(*(changed.get(each.name, each) for each in table.c))
    return insert(table).from_select(list(table.c), rows.where(owner == _COPIES.c.original))
