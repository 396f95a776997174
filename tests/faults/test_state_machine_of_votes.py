"""Random batches, grants and delegates, with crashes and stale cards, against a model of votes."""

import re
from collections import Counter, defaultdict
from contextlib import suppress
from datetime import timedelta
from itertools import count

import pytest
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from signoff import Agent, Approval, Grants, ToolContext, tool
from signoff.store.threads import grants
from signoff.testing import Call
from tests.faults.expected_votes import ExpectedCall, ExpectedVotes, Gate
from tests.faults.kit import Tripwire, later, run_seeded, serve_inline
from tests.support.world import ADMIN, FRANKIE, MORGAN, RILEY, SAM, Crash

LEE = "U0LEGAL"
POLICIES = {
    "refund": [Gate((MORGAN, FRANKIE), allow_self=True)],
    "wire": [Gate((MORGAN, FRANKIE, RILEY), quorum=2)],
    "deploy": [Gate((MORGAN, FRANKIE)), Gate((MORGAN, FRANKIE, LEE), 2, allow_delegation=False)],
}
DURATIONS = {"1 hour": timedelta(hours=1), "4 hours": timedelta(hours=4)}
USES = {"1 call": 1, "2 calls": 2, "3 calls": 3, "No limit": None}
# One letter for each call of a turn, which is its account. A grant covers one account.
TURNS = ["aaaaa", "a", "aa", "aabaaa", "b"]
APPROVERS = st.sampled_from([MORGAN, FRANKIE])
PEOPLE = st.sampled_from([MORGAN, FRANKIE, SAM, RILEY, LEE])
CRASHES = st.none() | st.tuples(
    st.sampled_from(["before commit", "after commit"]), st.integers(1, 4)
)
PICK = st.integers(0, 5)
BUTTONS = {"approve": "Approve", "reject": "Reject", "edit": "Edit", "allow": "Allow…"}
BATCH_BUTTONS = BUTTONS | {"approve": "Approve all", "reject": "Reject all", "edit": "Edit one"}
BATCH_BUTTONS |= {"approve some": "Pick some", "reject some": "Pick some"}


class Stage:
    """The examples share it, since a world is slow to build. Each leaves no work behind."""

    def __init__(self, world):
        self.world, self.numbers, self.seen = world, count(100), Counter()
        self.turns, self.runs = {}, defaultdict(set)
        self.wire = Tripwire().watch_commits(world.database)
        serve_inline(world, world.process(Agent("billing", "", [*map(self._tool, POLICIES)])))
        world.model.script = lambda turn: "Finished" if turn.results else self.turns[turn.request]

    def _tool(self, name):
        offer = Grants(DURATIONS["4 hours"], same=["account"])
        gates = [Approval(grants=offer, **gate._asdict()) for gate in POLICIES[name]]

        @tool(name=name, approval=gates, idempotent=True)
        def pay(ref: str, account: str, amount: int, ctx: ToolContext) -> None:
            self.runs[ref].add((account, amount, ctx.idempotency_key))

        return pay


class Votes(RuleBasedStateMachine):
    def __init__(self, stage):
        super().__init__()
        self.stage, self.world, self.slack = stage, stage.world, stage.world.slack
        # A new morning, by which the last example's grants and absences have ended.
        self.world.now = (self.world.now + timedelta(days=2)).replace(hour=1, minute=0)
        self.expected = ExpectedVotes(POLICIES, lambda: self.world.now, stage.seen)
        self.channel = f"C0RUN{next(stage.numbers)}"
        self.slack.add_channel(self.channel, self.channel.lower())
        self.cards = {}  # Every card as it first looked, and what it asked.
        self.forms = []  # Opened, and left to go stale.
        self.world.settle()  # What a failed example left, so that it fails alike when replayed.
        stage.runs.clear()

    @initialize(name=st.sampled_from(list(POLICIES)), turn=st.sampled_from(TURNS))
    def first_request(self, name, turn):
        self.name = name
        self.request(turn)

    @precondition(lambda self: len(self.expected.calls) < 14)
    @rule(
        turn=st.sampled_from(TURNS),
        by=st.sampled_from([RILEY, RILEY, RILEY, SAM]),
        name=st.sampled_from([None, None, None, "refund"]),
        crash=CRASHES,
    )
    def request(self, turn, by=RILEY, name=None, crash=None):
        name, numbers = name or self.name, [next(self.stage.numbers) for _ in turn]
        calls = [
            ExpectedCall(f"R{number}", by, name, account, amount=number)
            for number, account in zip(numbers, turn, strict=True)
        ]
        text = f"Request {numbers[0]}"
        self.stage.turns[text] = [
            Call(name, {"ref": it.ref, "account": it.account, "amount": it.amount}) for it in calls
        ]
        self.slack.command(by, text, self.channel)
        self.world.drain()
        self.expected.request(calls)
        self.work(crash)

    def work(self, crash=None):
        if crash:
            self.stage.wire.arm(*crash, Crash())
            with suppress(Crash):
                self.world.advance()
            self.stage.wire.disarm()
            later(self.world)
        self.world.settle()
        for card in self.world.cards(self.channel):
            if card.ts not in self.cards:
                calls = [self.expected.calls[ref] for ref in re.findall(r"\bR\d+", card.text)]
                assert all(re.search(rf"\b{call.amount}\b", card.text) for call in calls)
                self.cards[card.ts] = card, {call: call.question for call in calls}

    @precondition(lambda self: self.cards)
    @rule(
        person=PEOPLE,
        action=st.sampled_from(list(BATCH_BUTTONS)),
        age=st.sampled_from([0, 0, 1, 2, 3]),
        pick=PICK,
        at_once=st.sampled_from([True, True, False]),
        crash=CRASHES,
    )
    def click(self, person, action, age=0, pick=0, at_once=True, crash=None):
        card, shown = list(self.cards.values())[-1 - age % len(self.cards)]
        buttons = BATCH_BUTTONS if len(shown) > 1 else BUTTONS
        if buttons.get(action) not in card.buttons:
            action = "approve"
        expected, told = self.expected, len(self.slack.private(person))
        self.stage.seen[buttons[action]] += bool(expected.may_answer(person, shown))
        self.stage.seen["a batch that has moved on"] += (
            0 < len(expected.may_answer(person, shown)) < len(shown)
        )
        self.slack.close(person, everything=True)
        self.slack.click(person, card, buttons[action])
        is_taken = len(self.slack.private(person)) == told
        if action == "approve":
            assert is_taken == expected.approve(person, shown)
        else:
            may = expected.may_allow if action == "allow" else expected.may_answer
            assert is_taken == bool(may(person, shown))
            if is_taken:
                self.forms.append(self.fill_in(person, action, shown, pick))
                if at_once:
                    self.submit()
        self.work(crash)

    def fill_in(self, person, action, shown, pick):
        """The form, its values, and what the model makes of them when they are sent."""
        expected, form = self.expected, self.slack.modal(person)
        listed = expected.may_answer(person, shown)
        if action == "allow":
            time, uses = list(DURATIONS)[pick // 4], list(USES)[pick % 4]
            values = {"For": time, "Later calls": uses}
            return person, form, values, expected.allow, shown, DURATIONS[time], USES[uses]
        if action == "reject":
            return person, form, {}, expected.reject, shown
        if action == "edit":
            call, amount = listed[pick % len(listed)], next(self.stage.numbers)
            if len(shown) > 1:
                self.slack.click(person, form, "Edit", nth=listed.index(call))
            form, only = self.slack.modal(person), {call: shown[call]}
            return person, form, {"amount": str(amount)}, expected.edit, only, amount
        boxes = next(each for each in form.view["blocks"] if each["type"] == "input")
        lines = [option["text"]["text"] for option in boxes["element"]["options"]]
        assert len(lines) == len(listed)
        picked = slice(pick % len(listed), None, 2)
        verdict = action.split()[0]
        values = {boxes["label"]["text"]: lines[picked], "Decision": f"{verdict.title()} them"}
        only = {call: shown[call] for call in listed[picked]}
        return person, form, values, getattr(expected, verdict), only

    @precondition(lambda self: self.forms)
    @rule(crash=CRASHES)
    def submit_an_old_form(self, crash=None):
        self.submit()
        self.work(crash)

    def submit(self):
        person, form, values, must_be_taken, *terms = self.forms.pop()
        is_taken = not self.slack.submit(person, values, form).text
        assert is_taken == must_be_taken(person, *terms)
        for grant in self.expected.grants:
            if not grant.id:
                grant.id = re.search(r"\bg-\w+", self.slack.command(person, "grants").text)[0]

    @precondition(lambda self: self.cards and len(self.expected.calls) < 14)
    @rule(
        person=APPROVERS,
        pick=PICK,
        then=st.sampled_from(["", "revoke", "expire"]),
        turn=st.sampled_from(TURNS),
        crash=CRASHES,
    )
    def allow_and_ask_again(self, person, pick, then, turn, crash):
        """A short cut to the states that matter most, which chance alone seldom reaches."""
        self.click(person, "allow", pick=pick)
        if then == "revoke" and self.expected.grants:
            self.revoke(person)
        if then == "expire":
            self.time_passes(4800)
        self.request(turn, crash=crash)

    @precondition(lambda self: self.cards)
    @rule(person=APPROVERS, delegate=st.sampled_from([SAM, RILEY]), delegate_first=st.booleans())
    def go_away_and_both_click(self, person, delegate, delegate_first):
        self.go_away(person, delegate)
        for each in (delegate, person) if delegate_first else (person, delegate):
            self.click(each, "approve")

    @precondition(lambda self: self.expected.grants)
    @rule(person=PEOPLE | st.just(ADMIN), age=PICK)
    def revoke(self, person, age=0):
        grant = self.expected.grants[-1 - age % len(self.expected.grants)]
        is_taken = "is revoked" in self.slack.command(person, f"grants revoke {grant.id}").text
        assert is_taken == self.expected.revoke(grant, person, is_admin=person == ADMIN)

    @rule(person=PEOPLE, delegate=PEOPLE)
    def go_away(self, person, delegate):
        ack = self.slack.command(person, f"away @{self.slack.users[delegate].name} until today")
        assert ("has your approvals" in ack.text) == self.expected.go_away(person, delegate)

    @precondition(lambda self: self.expected.delegates)
    @rule(person=PEOPLE)
    def come_back(self, person):
        ack = self.slack.command(person, "away off")
        assert ("Welcome back" in ack.text) == self.expected.come_back(person)

    @rule(seconds=st.sampled_from([2500, 86400]))
    def time_passes(self, seconds):
        """No sum of these ends so near a grant's end that a crash's delay would straddle it."""
        later(self.world, seconds)

    @invariant()
    def the_promises_hold(self):
        calls = self.expected.calls.values()
        ran = {ref: [run[:2] for run in runs] for ref, runs in self.stage.runs.items()}
        assert ran == {it.ref: [(it.account, it.amount)] for it in calls if it.is_approved}
        standing = grants.standing(self.world.database, None, 0, 100)
        assert {it.id: it.uses for it in standing} == {
            it.id: it.uses for it in self.expected.standing
        }
        asked = [self.expected.still_open(self.cards[it.ts][1]) for it in self.open_cards()]
        assert all(asked)
        assert sorted(call.ref for each in asked for call in each) == sorted(
            call.ref for call in calls if call.gate is not None
        )

    def open_cards(self):
        return self.world.cards(self.channel)


def test_every_run_has_its_votes_whatever_the_order_of_events(lite):
    stage = Stage(lite)

    run_seeded(lambda: Votes(stage), examples=25, steps=14)

    assert set(+stage.seen) >= {"Approve all", "Allow…", "a grant used", "a delegate's vote"}


def step(name, /, *arguments, **options):
    return lambda machine: getattr(machine, name)(*arguments, **options)


def click(*arguments, **options):
    return step("click", *arguments, **options)


def ask(*arguments, **options):
    return step("request", *arguments, **options)


WALKS = {
    "a batch that has moved on": [
        *(ask("aabaaa"), click(FRANKIE, "reject", at_once=False)),
        *(click(MORGAN, "reject some", pick=4), click(MORGAN, "approve some", pick=3)),
        *(click(MORGAN, "edit"), step("submit_an_old_form"), click(MORGAN, "approve", age=1)),
    ],
    "a grant used up": [
        *(click(MORGAN, "allow", pick=2), ask("b"), ask("a", by=SAM), ask("a", name="refund")),
        *(ask("aaaaa", crash=("after commit", 2)), click(FRANKIE, "approve"), ask("a")),
    ],
    "a grant expired": [
        *(click(MORGAN, "allow", pick=3), step("time_passes", 2500), ask("a")),
        *(step("time_passes", 2500), ask("a")),
    ],
    "a grant revoked": [
        *(click(MORGAN, "allow", pick=3), step("revoke", SAM), ask("a")),
        *(step("revoke", RILEY), ask("a")),
    ],
    "a grant not for an edit": [
        *(click(MORGAN, "allow", pick=3), ask("a"), click(FRANKIE, "edit")),
        *(click(MORGAN, "allow", pick=3), click(FRANKIE, "allow", pick=3), ask("aa")),
    ],
    "an approver and their delegate": [
        *(step("go_away_and_both_click", MORGAN, SAM, True), step("go_away", FRANKIE, SAM)),
        *(click(SAM, "approve"), ask("a"), click(SAM, "allow"), click(MORGAN, "approve")),
        *(step("come_back", FRANKIE), click(SAM, "approve"), click(SAM, "edit")),
        *(click(MORGAN, "approve"), step("go_away", SAM, ADMIN), ask("a"), click(ADMIN, "approve")),
        *(step("time_passes", 86400), click(SAM, "approve")),
    ],
    "the requester as a delegate": [step("go_away_and_both_click", MORGAN, RILEY, True)],
}


@pytest.mark.parametrize("situation", WALKS)
def test_every_run_has_its_votes_on_the_paths_that_chance_may_miss(lite, situation):
    stage = Stage(lite)
    for name in POLICIES:
        machine = Votes(stage)
        machine.first_request(name, "a")
        for each in WALKS[situation]:
            each(machine)
            machine.the_promises_hold()

    assert stage.seen[situation]
