"""Each limit, from both sides, and text that a database might refuse."""

import json
from typing import Any

import pytest

from signoff import Agent, Approval, OutcomeUnknown, tool
from signoff.agents import limits as most
from signoff.bot.app import start
from signoff.bot.app.actor import Actor
from signoff.store.operations import pauses
from signoff.store.threads.requests import Origin
from signoff.testing import Call, Raw
from tests.faults.kit import REFUND, entries, raises, results, status
from tests.support.scripts import plays
from tests.support.world import ADMIN, MORGAN, RILEY, SAM

AT_AND_OVER = pytest.mark.parametrize("over", [0, 1], ids=["at", "over"])
ODD = pytest.mark.parametrize("odd", ["a\0b", "a\ud800b"], ids=["NUL", "surrogate"])


def deploy_keeper(world, arguments, **options):
    kept = []

    @tool(**options)
    def keep(data: Any) -> str:
        kept.append(data)
        return "Kept"

    world.deploy(Agent("keeper", "", [keep]), script=plays(Call("keep", arguments)))
    return kept


@AT_AND_OVER
def test_the_size_of_a_request(world, bank, over):
    ack = bank.deploy(world).ask("x" * (most.MAX_REQUEST_CHARS + over))
    assert ("the limit is 40,000" in ack.text, bank.paid) == (
        (True, []) if over else (False, [250])
    )


@AT_AND_OVER
@pytest.mark.parametrize("approval", [False, True], ids=["ungated", "gated"])
def test_the_size_of_arguments(lite, over, approval):
    data = "x" * (most.MAX_ARGUMENT_CHARS - len('{"data":""}') + over)
    kept = deploy_keeper(lite, f'{{"data":"{data}"}}', approval=approval)
    lite.ask()
    for card in lite.cards():
        lite.click(MORGAN, "Approve", card)

    refusal = "Error: invalid arguments. The arguments are over 200,000 characters"
    assert results(lite) == [refusal if over else "Kept"]
    assert len(kept) == 1 - over


@pytest.mark.parametrize("over", [0, 1, 50_000])
def test_the_nesting_of_arguments(lite, over):
    depth = most.MAX_ARGUMENT_DEPTH - 1 + over
    kept = deploy_keeper(lite, f'{{"data": {"[" * depth}{"]" * depth}}}')
    lite.ask()
    assert ("more than 32 levels deep" in results(lite)[0]) == bool(over)
    assert len(kept) == (not over)


@AT_AND_OVER
def test_an_oversized_result_is_cut_and_marked(world, over):
    @tool
    def read() -> str:
        return "x" * (most.MAX_RESULT_CHARS + over)

    script = lambda turn: "Read" if turn.results else Call("read", {})  # noqa: E731
    world.deploy(Agent("reader", "", [read]), script=script).ask()

    mark = "\n[Cut: these are the first 200,000 of 200,001 characters.]"
    assert results(world) == ["x" * most.MAX_RESULT_CHARS + mark * over]


@AT_AND_OVER
def test_the_calls_in_one_turn(lite, bank, over):
    bank.deploy(lite, [REFUND] * (most.MAX_CALLS_PER_TURN + over)).ask()
    assert (status(lite), len(bank.paid)) == (("failed", 0) if over else ("done", 128))


def test_the_turns_of_a_model_that_never_answers(lite, bank):
    lite.deploy(Agent("billing", "", [bank.tool()], max_turns=3), script=lambda turn: REFUND).ask()
    assert (status(lite), bank.paid) == ("failed", [250] * 3)
    assert "limit of 3 turns" in lite.replies[-1].text


def test_the_depth_of_an_agent_that_calls_itself(lite):
    agent = Agent("echo")
    agent.tools.append(agent.as_tool())
    lite.deploy(agent, script=lambda turn: Call("echo", {"prompt": "Again"})).ask()
    assert (status(lite), len(lite.model.requests)) == ("failed", 33)
    assert "limit of 32 levels" in lite.replies[-1].text


def test_the_requests_of_one_person_in_an_hour(world, bank):
    world.deploy(bank.agent(), script=plays(REFUND), SIGNOFF_REQUESTS_PER_HOUR="2")
    world.ask(trigger_id="first")
    world.ask()

    assert "2 requests in the last hour" in world.ask().text
    assert "Got it" in world.ask(trigger_id="first").text  # A replay is not another request.
    assert len(bank.paid) == 2
    world.ask(user=SAM)
    world.wait(hours=1)
    world.ask()
    assert len(bank.paid) == 4


def stored(text):
    return text.replace("\ud800", "\ufffd")


@ODD
def test_odd_text_in_a_request(world, bank, odd):
    bank.deploy(world, approval=True)
    origin = Origin(odd, "C0GENERAL")
    start.start(world.service.deployment, Actor(RILEY), "billing", odd, origin)
    world.settle()
    world.click(MORGAN, "Approve")

    assert world.model.requests[-1]["messages"][1]["content"] == stored(odd)
    assert world.answer == "Receipt 1"
    assert world.thread.row.id in world.ask("threads").text


@pytest.mark.parametrize("text", ["a\0b", "thread \0", "cancel t-\0", "threads agent:\0"])
def test_a_nul_in_a_command(world, bank, text):
    assert "went wrong" not in bank.deploy(world).ask(text).text


@ODD
@pytest.mark.parametrize("by", ["model", "edit"])
def test_odd_text_in_arguments_runs_exactly_or_not_at_all(world, odd, by):
    kept = []

    @tool(approval=True)
    def keep(data: str) -> None:
        kept.append(data)

    written = json.dumps({"data": odd if by == "model" else "plain"})
    world.deploy(Agent("keeper", "", [keep]), script=plays(Call("keep", written))).ask()
    for card in world.cards():
        if by == "model":
            world.click(MORGAN, "Approve", card)
        elif world.edit(MORGAN, card, data=odd).errors:
            world.reject(MORGAN)

    assert kept == ([odd] if "\0" in odd else [])
    assert status(world) == "done"


@ODD
@pytest.mark.parametrize(
    "place", ["result", "structure", "error", "doubt", "rule", "reason", "answer", "call id"]
)
def test_odd_text_anywhere_in_a_thread_does_not_wedge_it(world, odd, place):
    runs = []
    errors = {"error": ValueError(odd), "doubt": OutcomeUnknown(odd)}

    @tool(approval=Approval(when=raises(ValueError(odd)) if place == "rule" else None))
    def work() -> Any:
        runs.append(place)
        if place in errors:
            raise errors[place]
        return {"result": odd, "structure": {odd: [odd]}}.get(place)

    call = Call("work", {}, id=odd if place == "call id" else None)
    script = (lambda turn: odd) if place == "answer" else plays(call)
    world.deploy(Agent("worker", "", [work]), script=script).ask()
    if place == "reason":
        world.reject(MORGAN, odd)
    for label in ("Approve", "Mark done"):
        for card in world.cards():
            world.click(MORGAN, label, card)

    assert len(runs) == (place not in ("rule", "reason", "answer"))
    assert "Done" in world.root.text
    assert world.answer
    assert "Lines start with their checkpoint" in world.ask(f"thread {world.thread.row.id}").text
    if place in ("result", "error", "rule", "reason"):
        assert stored(odd) in results(world)[0]


@ODD
def test_odd_text_in_a_tools_name_is_one_more_unknown_tool(world, bank, odd):
    """A history that holds such a name is refused by the model's server, on every retry."""
    bank.deploy(world, Call(odd, {})).ask()
    refusals, world.model.refusals = world.model.refusals, []
    assert (refusals, status(world)) == ([], "done")


@ODD
@pytest.mark.parametrize(("code", "kind"), [(400, "failed"), (503, "parked")])
def test_odd_text_in_a_models_error(world, bank, odd, code, kind):
    reply = Raw(json.dumps({"error": {"message": odd}}), code)
    world.deploy(bank.agent(), script=lambda turn: reply).ask()
    assert status(world) == kind
    assert entries(world, kind)[0].why.endswith(stored(odd))

    bank.deploy(world).ask(f"retry {world.thread.row.id}", ADMIN)
    world.wait()
    assert world.answer == "Receipt 1"


@ODD
def test_odd_text_in_an_operators_reason(world, bank, odd):
    pauses.pause(world.database, "everything", odd, odd)
    bank.deploy(world).settle()
    assert world.ops()[0].endswith("a\ufffdb paused everything. a\ufffdb")
