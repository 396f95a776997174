"""Random decisions, duplicates, crashes, delays and deploys, against a model of the promises."""

from contextlib import suppress
from datetime import timedelta
from itertools import count
from operator import methodcaller

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from signoff import Agent, ToolContext, tool
from signoff.store.threads import journals, leases
from signoff.testing import Call
from tests.faults.expected import Expected, Policy
from tests.faults.kit import Tripwire, later, serve_inline
from tests.support.world import ADMIN, FRANKIE, LEASE, MORGAN, RILEY, SAM, Crash

HOUR = timedelta(hours=1)
POLICIES = {
    "refund": Policy(),
    "credit": Policy((MORGAN,), idempotent=True, expires_after=HOUR),
    "wire": Policy(quorum=2),
    "bonus": Policy(quorum=2, expires_after=HOUR),
}
PEOPLE = st.sampled_from([MORGAN, FRANKIE, MORGAN, RILEY, ADMIN, SAM])
CRASHES = st.tuples(st.sampled_from(["before commit", "after commit"]), st.integers(1, 5))
TOOL_CRASHES = st.tuples(st.sampled_from(["before tool", "after tool"]), st.just(1))
PICK, VERSIONS = st.integers(0, 5), st.integers(0, 2)


class Stage:
    """The examples share it, since a world is slow to build. Each leaves no work behind."""

    def __init__(self, world):
        self.world, self.threads, self.numbers = world, {}, count()
        self.is_clicking = False
        self.wire = Tripwire().watch_commits(world.database)
        self.workers = [self._process(version) for version in range(3)]
        self.serve(0)
        world.model.script = lambda turn: (
            "Finished" if turn.results else Call(turn.request, {"amount": 250})
        )

    def serve(self, version):
        """This version of the policies takes the clicks, and the work that no rule gives out."""
        self.version = version
        serve_inline(self.world, self.workers[version])

    def _process(self, version):
        tools = [self._tool(name, each.versions()[version]) for name, each in POLICIES.items()]
        return self.world.process(Agent("billing", "", tools))

    def _tool(self, name, policy):
        def preview(args, ctx):
            if not self.is_clicking:  # An edit fetches the facts too.
                self.threads[ctx.thread_id].asked(policy)

        @tool(name=name, approval=policy.approval(preview), idempotent=policy.idempotent)
        def pay(amount: int, ctx: ToolContext) -> None:
            self.wire.around("tool", self.threads[ctx.thread_id].ran)(
                policy, amount, ctx.idempotency_key
            )

        return pay


VERDICTS = {
    "Approve": "approve",
    "Edit": "approve",
    "Reject": "reject",
    "Retry": "retry",
    "Mark done": "done",
    "Mark failed": "failed",
}


class Promises(RuleBasedStateMachine):
    def __init__(self, stage):
        super().__init__()
        self.stage, self.world, self.slack = stage, stage.world, stage.world.slack
        self.threads = []
        self.cards = {}  # Every card as it first looked, so that stale ones get clicked too.

    def send(self, expected):
        ack = self.slack.command(RILEY, expected.text, expected.channel, expected.channel)
        return ack.text.rstrip(".").split()[-1]

    @initialize(name=st.sampled_from(list(POLICIES)), version=VERSIONS, next_version=VERSIONS)
    def first_request(self, name, version=0, next_version=0):
        self.deploy(version)
        self.request(name)
        self.world.settle()
        self.deploy(next_version)

    @rule(version=VERSIONS)
    def deploy(self, version):
        self.stage.serve(version)

    @precondition(lambda self: len(self.threads) < 2)
    @rule(name=st.sampled_from(list(POLICIES)))
    def request(self, name):
        expected = Expected(POLICIES[name], f"C0RUN{next(self.stage.numbers)}", name)
        self.slack.add_channel(expected.channel, expected.channel.lower())
        expected.id = self.send(expected)
        self.threads.append(expected)
        self.stage.threads[expected.id] = expected

    @rule(pick=PICK)
    def replay_the_command(self, pick):
        expected = self.threads[pick % len(self.threads)]
        assert self.send(expected) == expected.id

    @precondition(lambda self: self.cards)
    @rule(pick=PICK, button=st.sampled_from([0, 0, 0, 1, 2]), person=PEOPLE, amount=PICK)
    def click(self, pick, button, person, amount):
        expected, card = list(self.cards.values())[-1 - pick // 3 % len(self.cards)]
        labels = [each for each in card.buttons if each in VERDICTS]
        self.decide(expected, card, person, labels[button % len(labels)], amount + 1)

    def decide(self, expected, card, person, label, amount=None):
        wait, told = card.blocks[-1]["elements"][0]["value"], len(self.slack.private(person))
        self.slack.click(person, card, label)
        accepted = len(self.slack.private(person)) == told
        if accepted and label in ("Edit", "Reject"):
            values = {"amount": str(amount)} if label == "Edit" else {}
            self.stage.is_clicking = True
            accepted = not self.slack.submit(person, values).text
            self.stage.is_clicking = False
        edit = amount if label == "Edit" else None
        today = expected.policy.versions()[self.stage.version]
        assert accepted == expected.answer(today, wait, person, VERDICTS[label], edit)

    @rule(pick=PICK, person=st.sampled_from([SAM, MORGAN, RILEY]))
    def cancel(self, pick, person):
        expected = self.threads[pick % len(self.threads)]
        if "is cancelled" in self.slack.command(person, f"cancel {expected.id}").text:
            assert person == RILEY
            assert not expected.cancelled
            expected.cancelled = True

    @precondition(lambda self: self.open_cards())
    @rule(crash=TOOL_CRASHES | CRASHES, recover=st.booleans())
    def agree_and_crash(self, crash, recover):
        """A short cut to the states that matter most, which chance alone seldom reaches."""
        self.agree(*self.open_cards()[0], "Retry")
        self.work(self.stage.version, crash)
        if recover:
            self.time_passes(LEASE + 1, settle=True)

    def agree(self, expected, card, if_unknown):
        label = if_unknown if if_unknown in card.buttons else "Approve"
        for person in (MORGAN, FRANKIE):
            self.decide(expected, card, person, label)

    @precondition(lambda self: any(each.time_left for each, _ in self.open_cards()))
    @rule(seconds=st.sampled_from([3590, 3600]))
    def agree_around_the_deadline(self, seconds):
        """No worker has looked at the clock since, so the click itself must."""
        expected, card = next(each for each in self.open_cards() if each[0].time_left)
        self.time_passes(seconds, settle=False)
        self.agree(expected, card, "Retry")

    @rule(worker=VERSIONS, crash=st.none() | TOOL_CRASHES | CRASHES)
    def work(self, worker, crash):
        """Every thread gets a job, due or not."""
        for expected in self.threads:
            self.survive(crash, self.stage.workers[worker].runtime.advancer.advance, expected.id)

    @rule(worker=VERSIONS, crash=st.none() | CRASHES, drop_reply=st.booleans())
    def deliver(self, worker, crash, drop_reply):
        if drop_reply:
            self.slack.fail("chat.postMessage", drop_reply=True)
        self.survive(crash, self.world.drain, self.stage.workers[worker])
        self.slack.heal()

    def survive(self, crash, work, argument):
        if crash:
            self.stage.wire.arm(*crash, Crash())
        with suppress(Crash):
            work(argument)
        self.stage.wire.disarm()

    @rule(seconds=st.sampled_from([LEASE + 1, 1, 2400, 40 * 86400]), settle=st.booleans())
    def time_passes(self, seconds, settle):
        later(self.world, seconds)
        for expected in self.threads:
            expected.time_passes(seconds)
        if settle:
            self.world.settle()
            assert not any(each.expired for each, _ in self.open_cards())

    def open_cards(self):
        return [(each, card) for each in self.threads for card in self.world.cards(each.channel)]

    @invariant()
    def the_promises_hold(self):
        for expected, card in self.open_cards():
            self.cards.setdefault(card.ts, (expected, card))
        for expected in self.threads:
            assert expected.violations == []  # 1 and 2.
            thread = journals.load(self.world.database, expected.id)
            record = thread.journal.entries
            answers = [each for each in record if each.kind in ("decided", "voted")]
            decided = [(each.by, getattr(each, "verdict", "voted")) for each in answers]
            if expected.expired and decided[-1:] == [(None, "expired")]:
                decided.pop()
            assert decided == expected.decisions  # 3, the half that is about committing.
            if thread.row.status == "waiting":  # 4: nothing wakes it but its deadline.
                due_at, left = thread.row.due_at, expected.time_left
                assert (due_at is None, thread.row.holder) == (left is None, None)
                assert left is None or abs(due_at - self.world.now - left).total_seconds() < 1
            assert record[: len(expected.record)] == expected.record  # 5.
            expected.record = record

    def teardown(self):
        """Once the faults stop and people answer, all that was acknowledged is acted on."""
        for _ in range(5):
            self.time_passes(2 * LEASE + 1, settle=True)
            for expected, card in self.open_cards():
                self.agree(expected, card, "Mark done" if expected.runs else "Retry")
        self.the_promises_hold()
        assert leases.due(self.world.database, 1) == self.open_cards() == []
        for expected in self.threads:
            status = journals.load(self.world.database, expected.id).row.status
            assert status == ("cancelled" if expected.cancelled else "done")
            assert expected.runs or expected.stopped
            answered = any("Finished" in m.text for m in self.slack.messages(expected.channel))
            assert answered != expected.cancelled


def test_the_promises_hold_whatever_the_order_of_events(lite):
    stage = Stage(lite)
    seeded = settings(
        derandomize=True,
        database=None,
        deadline=None,
        max_examples=40,
        stateful_step_count=25,
        phases=[Phase.generate],  # Shrinking would replay on a stage that the failure left untidy.
        suppress_health_check=list(HealthCheck),
    )

    run_state_machine_as_test(lambda: Promises(stage), settings=seeded)

    threads = stage.threads.values()
    verdicts = {verdict for each in threads for _, verdict in each.decisions}
    assert verdicts >= {"approve", "voted", "retry"}
    assert any(each.expired for each in threads)
    assert any(len(each.binding) > 1 for each in threads)


@pytest.mark.parametrize("name", POLICIES)
def test_every_policy_keeps_the_promises_on_the_paths_that_chance_may_miss(lite, name):
    stage, policy = Stage(lite), POLICIES[name]

    def walk(*steps):
        machine = Promises(stage)
        machine.first_request(name)
        for step in steps:
            step(machine)
            machine.the_promises_hold()
        machine.teardown()
        return machine.threads[0]

    crash = methodcaller("agree_and_crash", ("after tool", 1), recover=True)
    assert len(walk(crash).runs) == 1 + policy.idempotent
    if not policy.idempotent:
        assert len(walk(crash, crash).runs) == 2
    if policy.expires_after:
        assert walk(methodcaller("agree_around_the_deadline", 3590)).runs
        assert walk(methodcaller("agree_around_the_deadline", 3600)).expired
