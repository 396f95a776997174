"""Threads with any request and arguments, and searches for them."""

import json

from cryptography.fernet import Fernet
from sqlalchemy import select

from signoff import Agent, tool
from signoff.bot.app import lookup
from signoff.bot.app.actor import Actor
from signoff.store.database.cipher import Cipher
from signoff.store.database.tables.search import SearchTerm
from signoff.store.threads.requests import Filters
from signoff.testing import Call
from tests.support.world import ADMIN, RILEY

OLD, NEW = (Fernet.generate_key().decode() for _ in range(2))


@tool(approval=True)
def act(data: dict) -> str:
    return "Acted."


def use_keys(world, *keys):
    world.database.cipher = Cipher(keys)


def deploy(world, **settings):
    world.deploy(Agent("clerk", "clerk", [act]), script=lambda turn: "Noted.", **settings)


def ask(world, text="Go", data=None, user=RILEY):
    """Returns the id of a thread that is done, or that waits on a call with this data."""
    call = Call("act", {"data": json.loads(json.dumps(data))})
    world.model.script = lambda turn: "Noted." if data is None or turn.results else call
    world.ask(text, user)
    return world.thread.row.id


def search(world, text=None, user=ADMIN, page=1, size=100, **filters):
    deployment = world.service.context.deployment
    return lookup.list_threads(deployment, Actor(user), Filters(text=text, **filters), page, size)


def found(world, *arguments, **filters):
    return [each.id for each in search(world, *arguments, **filters).threads]


def digests(world, **where):
    return set(world.database.scalars(select(SearchTerm.digest).filter_by(**where)))
