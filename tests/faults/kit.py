"""A tool whose every run is counted, and the means to break things at a chosen moment."""

import threading
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis.stateful import run_state_machine_as_test
from slack_bolt import BoltRequest
from sqlalchemy import event

from signoff import Agent, ToolContext, tool
from signoff.bot.sandbox.slack.delivery import _body
from signoff.bot.sandbox.slack.model import Ack
from signoff.testing import Call
from tests.support.scripts import plays
from tests.support.world import LEASE, RILEY, Crash, Inline

REFUND = Call("refund", {"amount": 250})


class Payment(NamedTuple):
    amount: int
    key: str
    approvers: tuple[str, ...]


class Bank:
    def __init__(self):
        self.payments = []
        self._afterwards = deque()

    @property
    def paid(self):
        return [payment.amount for payment in self.payments]

    def then(self, *actions):
        """What the next runs each do, once the money has left and before they return."""
        self._afterwards.extend(actions)

    def pay(self, amount, ctx):
        self.payments.append(Payment(amount, ctx.idempotency_key, ctx.approvers))
        receipt = f"Receipt {len(self.payments)}"
        if self._afterwards:
            try:
                self._afterwards.popleft()()
            except AssertionError as error:  # It would pass for the tool's own error.
                pytest.fail(str(error))
        return receipt

    def tool(self, **options):
        @tool(**options)
        def refund(amount: int, ctx: ToolContext) -> str:
            return self.pay(amount, ctx)

        return refund

    def agent(self, **options):
        return Agent("billing", "billing", [self.tool(**options)])

    def deploy(self, world, *turns, **options):
        """Run an agent that makes these turns' calls, or else one refund of 250."""
        return world.deploy(self.agent(**options), script=plays(*turns or [REFUND]))


def raises(error):
    def action(*arguments):
        raise error

    return action


def die():
    raise Crash


def dies():
    return pytest.raises(Crash)


def later(world, seconds=LEASE + 1):
    """Move the clock, and do nothing else."""
    world.now += timedelta(seconds=seconds)


def status(world):
    return world.thread.row.status


def entries(world, kind):
    return [entry for entry in world.thread.journal.entries if entry.kind == kind]


def results(world):
    """What the model was told of its calls, in its latest request."""
    messages = world.model.requests[-1]["messages"]
    return [message["content"] for message in messages if message["role"] == "tool"]


def direct(world, user):
    return world.slack.messages(world.slack.dm(user))


def twin_card(world, bank):
    """A card that Slack posted though its reply was lost, so that Signoff posted another."""
    bank.deploy(world, approval=True).slack.command(RILEY, "Go")
    world.drain()
    world.advance()
    world.slack.fail("chat.postMessage", drop_reply=True)
    world.settle()
    world.wait()
    twin, _ = world.cards()
    return twin


def together(*actions):
    """Start each on a thread of its own, at the same moment."""
    barrier = threading.Barrier(len(actions))

    def run(action):
        barrier.wait()
        return action()

    with ThreadPoolExecutor(len(actions)) as pool:
        return list(pool.map(run, actions))


def serve_inline(world, service):
    """Run Slack's requests on the caller's thread, so that a crash in one reaches the test."""
    service.context.after_ack = Inline()
    app = service.bolt_app()

    def transport(kind, payload):
        response = app.dispatch(BoltRequest(body=payload, mode="socket_mode"))
        return Ack(response.status, _body(response.body))

    world.service, world.slack.transport = service, transport


def run_seeded(new_machine, examples, steps):
    seeded = settings(
        derandomize=True,
        database=None,
        deadline=None,
        max_examples=examples,
        stateful_step_count=steps,
        phases=[Phase.generate],  # Shrinking would replay on a stage that the failure left untidy.
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(new_machine, settings=seeded)


def connection_lost(world):
    return world.database.engine.dialect.loaded_dbapi.OperationalError("The connection was lost")


class Tripwire:
    """Counts the points that it passes, and raises at the one that it is armed for."""

    def __init__(self):
        self.passed = []
        self.disarm()

    def arm(self, point, number, error):
        self.passed, self._armed, self._error = [], (point, number), error

    def disarm(self):
        self._armed = None

    @property
    def is_armed(self):
        return self._armed is not None

    def reach(self, point):
        self.passed.append(point)
        if self._armed == (point, self.passed.count(point)):
            self.disarm()
            raise self._error

    def around(self, name, function):
        def guarded(*arguments, **options):
            self.reach(f"before {name}")
            result = function(*arguments, **options)
            self.reach(f"after {name}")
            return result

        return guarded

    def watch_commits(self, database):
        """Only those that write: to die at one that doesn't is to die after the one before."""
        engine, wrote = database.engine, threading.local()
        plain = engine.dialect.do_commit
        guarded = self.around("commit", plain)

        @event.listens_for(engine, "begin")
        def begin(connection):
            wrote.anything = False

        @event.listens_for(engine, "before_cursor_execute")
        def execute(connection, cursor, statement, *rest):
            if statement.startswith(("INSERT", "UPDATE", "DELETE")):
                wrote.anything = True

        engine.dialect.do_commit = lambda raw: (guarded if wrote.anything else plain)(raw)
        return self
