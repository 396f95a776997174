"""Calls of coding agents and MCP clients, made below the routes, so that any text can be tried."""

from signoff.agents.definitions.api_approvals import API, api_call_entry, schema_like
from signoff.agents.journal.entries import Asked, ClientCall
from signoff.agents.journal.journal import Journal
from signoff.bot.app.actor import Actor
from signoff.bot.app.callers import client_calls, rights
from signoff.store import tokens
from signoff.store.threads.client_calls import join_or_create
from tests.support.api import new_token
from tests.support.world import RILEY

CLAUDE = {
    "way": "hook",
    "client": "Claude Code",
    "session": "first",
    "folder": "/home/riley/app",
    "user": "riley",
}


class Laptop:
    """Someone's machine, with a token of its own."""

    def __init__(self, world, name="laptop", *, channels=("C0GENERAL",), requester=RILEY):
        self.world = world
        limits = {"channels": channels, "requesters": [requester] if requester else []}
        self.secret = new_token(world, "hooks", "mcp", name=name, **limits)
        self.actor = Actor(
            requester or API, "program", tokens.authenticate(world.database, self.secret)
        )

    def shell(self, command="git push", **more):
        return self.hook("shell", {"command": command}, **more)

    def hook(self, action, arguments, *, facts=(), policy=None, settle=True, **client):
        """Returns the id of the call's thread."""
        world = self.world
        call = ClientCall(**{**CLAUDE, **client})
        asked = Asked(
            action=action, parameters=schema_like(arguments), policy=policy, facts=dict(facts)
        )
        origin = client_calls.origin_of(self.actor, call, [call.session, action, arguments])
        callers = {"token": rights.token_name(self.actor), "client_call": call, "asked": asked}
        journal = Journal.begin(API, action, self.actor.id, world.clock, via_api=True, **callers)
        journal.record(api_call_entry(world.service.deployment.catalog.api_tool(asked), arguments))
        thread = join_or_create(world.database, journal, origin, 1000, lambda thread: False)
        if settle:
            world.settle()
        return thread.row.id
