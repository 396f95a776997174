"""A deployment on a bad day."""

from datetime import timedelta

from signoff import Agent, Approval
from signoff.jobs.process.watchdog import Watchdog
from signoff.store import tokens
from signoff.store.operations import pauses
from signoff.store.tokens import Rights
from signoff.testing import Call, Raw
from tests.bot.console.agents.kit import named
from tests.support.world import MORGAN

ODD = "<b>Bad</b> deploy \u202e🙂\r\n" + "x" * 200_000
TABS = ("", "/stuck", "/failed", "/grants", "/tokens", "/log")


def script(turn):
    word = turn.request.split()[0]
    if word in ("park", "fail"):
        status = 429 if word == "park" else 400
        return Raw({"error": {"message": "Not <now>"}}, status, {"retry-after": "900"})
    return "Done." if turn.results or word == "finish" else Call(word, {})


def deploy(world, **settings):
    tools = [
        named("ask", approval=True),
        named("unmeetable", approval=Approval([MORGAN], quorum=2)),
        named("hold"),
    ]
    return world.deploy(Agent("desk", "desk", tools), script=script, **settings)


def watch(world):
    Watchdog(world.database, timedelta(0)).check_once()


def bad_day(world):
    """Returns the secret of a token."""
    deploy(world).ask("ask for the yearly report")
    world.service.runtime.heartbeat.beat()
    world.wait(hours=25)
    pauses.pause(world.database, "tool hold", "cli:alex", ODD)
    for request in ("finish", "unmeetable refund of order K4471", "hold on", f"fail {ODD[:300]}"):
        world.ask(request)
    world.ask("park this")
    rights = Rights(can=("approvals", "hooks"), policies=("deploys",), channels=("C0OPS",))
    secret = tokens.create(world.database, "ci", rights, "cli:alex")
    tokens.create(world.database, "old-laptop", Rights(can=("mcp",)), "cli:alex")
    tokens.revoke(world.database, "old-laptop", "cli:sam", "It was lost")
    return secret


def fall_behind(world):
    """Sign in first, since that settles the world."""
    world.slack.command(MORGAN, "finish when a worker is free")
    world.drain()
    world.slack.command(MORGAN, "finish once it is posted")
    world.now += timedelta(minutes=3)
    watch(world)
