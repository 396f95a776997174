"""A call is screened a few times, however many its turn has, and always just before it runs."""

from collections import Counter
from typing import Annotated

import pytest
from pydantic import AfterValidator, BaseModel

from signoff import Agent, Approval, Handoff, Step, Suspend, ToolContext, tool
from signoff.agents.loop.call_planner import CallPlanner
from signoff.store.operations import pauses
from signoff.store.threads import holds
from signoff.testing import Call
from tests.bot.deciding.kit import BY_SERVICE, Ops
from tests.support.scripts import by_agent, plays
from tests.support.world import MORGAN

CALLS = 40
APPROVERS = [MORGAN, "bob"]


class Counted:
    """A tool, `act`, that counts how often each of its functions is asked about each call."""

    def __init__(self, is_gated, **options):
        self.asked, self.ran = Counter(), []

        def counting(name, function):
            def policy(args, ctx):
                self.asked[name, args.n] += 1
                return function(args.n, ctx)

            return policy

        def validate(n):
            self.asked["validator", n] += 1
            return n

        self.approval = Approval(
            when=counting("when", is_gated),
            approvers=counting("approvers", lambda n, ctx: APPROVERS),
            preview=counting("preview", lambda n, ctx: "Facts"),
            check=counting("check", lambda n, ctx: None),
            **options,
        )

        @tool(approval=self.approval)
        def act(n: Annotated[int, AfterValidator(validate)]) -> None:
            self.ran.append(n)

        @tool
        def look() -> None:
            self.ran.append("look")

        self.tools = [act, look]

    def most(self, name):
        return max((count for (each, _), count in self.asked.items() if each == name), default=0)

    def assert_few(self):
        assert 1 <= self.most("when") <= 3
        assert self.most("check") <= 4
        assert self.most("preview") <= 1
        assert self.most("approvers") <= 8
        assert self.most("validator") <= 24  # Each screening validates twice, as does a click.


def acts(numbers=range(CALLS)):
    return [Call("look", {}) if n == "look" else Call("act", {"n": n}) for n in numbers]


def from_the(place):
    """A running total that is passed once that many calls have run."""
    return lambda n, ctx: len(ctx.earlier_calls()) >= place


def twin_has_run(n, ctx):
    return any(each.arguments["n"] == n - 1 for each in ctx.earlier_calls()) and n % 2 == 1


SHAPES = {
    "none gated": (lambda n, ctx: False, 0),
    "all gated": (lambda n, ctx: True, CALLS),
    "a mix": (lambda n, ctx: n % 2 == 0, CALLS // 2),
    "a running total": (from_the(10), CALLS - 10),
    "a total for each pair": (twin_has_run, CALLS // 2),
}


@pytest.mark.parametrize("is_one_by_one", [False, True], ids=["at once", "one by one"])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_run_asks_a_policy_a_few_times_for_each_call(bench, shape, is_one_by_one):
    is_gated, cards = SHAPES[shape]
    counted = Counted(is_gated)
    run = bench.play(counted.tools, acts())
    assert len(run.pending) == cards

    for pending in run.pending:
        run.approve(pending.id, by="bob")
        if is_one_by_one:
            run.advance()

    assert run.advance().end_reason == "done"
    assert sorted(counted.ran) == list(range(CALLS))
    counted.assert_few()


@pytest.mark.parametrize(
    ("shape", "batch"),
    [("none gated", True), ("all gated", True), ("a running total", True), ("a mix", False)],
)
def test_a_worker_asks_a_policy_a_few_times_for_each_call(lite, shape, batch):
    is_gated, gated = SHAPES[shape]
    counted = Counted(is_gated, batch=batch)
    lite.deploy(Agent("clerk", "", counted.tools), script=plays(acts())).ask()
    assert len(lite.cards()) == (min(gated, 1) if batch else gated)

    for card in lite.cards():
        lite.click(MORGAN, card.buttons[0], card)

    assert sorted(counted.ran) == list(range(CALLS))
    counted.assert_few()


def test_calls_that_a_grant_approves_are_asked_about_once(lite):
    asked, ops = Counter(), Ops(lite)
    ops.deploy(when=lambda args: asked.update([args.service]), grants=BY_SERVICE).ask("web")
    ops.allow()

    ops.ask(*["web"] * CALLS)

    assert len(ops.restarted) == asked["web"] == CALLS + 1


def test_sub_agents_that_wait_their_turn_are_left_alone(bench):
    counted, suspends = Counted(lambda n, ctx: n % 2 == 0), []
    helper = Agent("helper", "helper", counted.tools, suspend=Suspend(when=suspends.append))
    script = by_agent(
        lead=plays([Call("helper", {"prompt": str(n)}) for n in range(CALLS)]),
        helper=lambda turn: "Done." if turn.results else acts([int(turn.request)]),
    )
    run = bench.start(Agent("lead", "lead", [helper.as_tool()]), script)

    for pending in run.pending:
        run.approve(pending.id, by="bob")

    assert run.advance().end_reason == "done"
    counted.assert_few()
    assert len(suspends) <= 2 * CALLS


def test_a_callers_limit_stops_sub_agents_that_wait_their_turn(bench):
    counted = Counted(lambda n, ctx: False)
    helper = Agent("helper", "helper", counted.tools)
    script = by_agent(lead=plays([Call("helper", {"prompt": "Go"})] * 2), helper=plays(acts([1])))

    run = bench.start(Agent("lead", "lead", [helper.as_tool()], suspend=Suspend(turns=2)), script)

    assert ([each.kind for each in run.pending], counted.ran) == (["suspension"], [])


def test_a_handoff_that_waits_to_be_last_is_not_asked_about_meanwhile(bench):
    counted, asked = Counted(lambda n, ctx: True), []
    gate = Approval(when=lambda args: bool(asked.append(args)))
    edge = Handoff(Agent("next", "next"), approval=gate)
    calls = [Call("handoff_to_next", {"context": "Yours"}), *acts(range(5))]
    script = by_agent(first=plays(calls), next=plays())
    run = bench.start(Agent("first", "first", counted.tools, handoffs=[edge]), script)

    for pending in run.pending:
        run.approve(pending.id, by="bob").advance()

    assert (run.owner, len(asked)) == ("next", 2)


def test_the_planners_own_work_grows_with_the_calls(bench, monkeypatch):
    planned, plan = [], CallPlanner.next
    monkeypatch.setattr(CallPlanner, "next", lambda *given: planned.append(1) or plan(*given))

    bench.play(Counted(lambda n, ctx: n % 2 == 0).tools, acts())

    assert len(planned) <= 2 * CALLS


def test_calls_that_pass_a_total_share_a_card_whatever_lies_between_them(lite):
    counted = Counted(lambda n, ctx: n < 100 and from_the(1)(n, ctx))
    order = [0, 1, 100, 2, "look", 3, 101, 4, "look", 5]

    lite.deploy(Agent("clerk", "", counted.tools), script=plays(acts(order))).ask()

    (card,) = lite.cards()
    assert "5 calls" in card.fallback
    assert counted.ran == [0, 100, "look", 101, "look"]
    counted.assert_few()


def test_a_card_that_a_total_brings_does_not_wait_behind_another_tool(lite):
    counted, open_waits = Counted(from_the(1)), []

    @tool
    def look() -> None:
        open_waits.append(len(lite.thread.state.open_waits))

    agent = Agent("clerk", "", [counted.tools[0], look])
    lite.deploy(agent, script=plays(acts([0, "look", 1, 2]))).ask()

    assert open_waits == [2]


class Mode(BaseModel):
    is_live: bool = False


def test_a_call_that_has_used_its_spare_screening_still_meets_the_state_of_its_start(bench):
    counted = Counted(lambda n, ctx: ctx.state.is_live)

    @tool
    def go_live(ctx: ToolContext) -> None:
        ctx.update(is_live=True)

    calls = [*acts(["look"]), Call("go_live", {}), *acts([1])]
    run = bench.start(Agent("clerk", "", [*counted.tools, go_live], state=Mode), plays(calls))

    assert (counted.ran, len(run.pending), counted.most("when")) == (["look"], 1, 3)


def test_a_new_step_withdraws_the_cards_of_tools_that_it_does_not_offer(bench):
    counted = Counted(lambda n, ctx: True)

    @tool(moves_to="closed")
    def close() -> None: ...

    steps = [Step("open", tools=[*counted.tools, close], next=["closed"]), Step("closed")]
    run = bench.start(Agent("clerk", "", steps=steps), plays([*acts([1]), Call("close", {})]))

    assert "not offered in the step closed" in run.answer


def test_calls_behind_a_held_one_run_and_are_screened_as_they_start(lite):
    counted = Counted(from_the(3))
    lite.deploy(Agent("clerk", "", counted.tools), script=plays(acts(["look", *range(5)])))
    pauses.pause(lite.database, holds.scope(tool="look"), "alex")

    lite.ask()
    assert (counted.ran, len(lite.cards()), lite.thread.row.status) == ([0, 1, 2], 2, "held")
    counted.assert_few()

    pauses.resume(lite.database, holds.scope(tool="look"), "alex")
    lite.settle()
    assert counted.ran == [0, 1, 2, "look"]


def test_a_held_tool_is_not_run_from_behind_another(lite):
    counted = Counted(lambda n, ctx: False)
    lite.deploy(Agent("clerk", "", counted.tools), script=plays(acts([0, "look", 1, "look"])))
    pauses.pause(lite.database, holds.scope(tool="act"), "alex")

    lite.ask()

    assert (counted.ran, lite.thread.row.status) == (["look", "look"], "held")


def test_calls_keep_their_order_when_a_hold_ends_in_mid_turn(lite):
    counted = Counted(lambda n, ctx: False)

    @tool
    def look() -> None:
        pauses.resume(lite.database, holds.scope(tool="act"), "alex")

    agent = Agent("clerk", "", [counted.tools[0], look])
    lite.deploy(agent, script=plays(acts([0, 1, "look", 2])))
    pauses.pause(lite.database, holds.scope(tool="act"), "alex")

    lite.ask()

    assert counted.ran == [0, 1, 2]


def test_sub_agents_behind_a_held_one_go_on(lite):
    counted = Counted(lambda n, ctx: False)
    helpers = [Agent(name, name, counted.tools).as_tool() for name in ("held", "free")]
    script = by_agent(
        lead=plays([Call(name, {"prompt": "Go"}) for name in ("held", "free") * 2]),
        held=plays(acts([1])),
        free=plays(acts([2])),
    )
    lite.deploy(Agent("lead", "lead", helpers), script=script)
    pauses.pause(lite.database, holds.scope(agent="held"), "alex")

    lite.ask()
    assert (counted.ran, lite.thread.row.status) == ([2, 2], "held")

    pauses.resume(lite.database, holds.scope(agent="held"), "alex")
    lite.settle()
    assert (counted.ran, lite.thread.row.status) == ([2, 2, 1, 1], "done")
