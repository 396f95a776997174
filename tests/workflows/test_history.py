"""A thread at any checkpoint, and forks from there."""

import json

import pytest

from agents import Agent, tool
from bot.sandbox.model import Call
from tests.faults.kit import Bank
from tests.support.api import signal
from tests.support.scripts import plays
from tests.support.world import ADMIN, FRANKIE, MORGAN, SAM


@pytest.fixture
def bank():
    return Bank()


def test_a_thread_is_shown_as_it_stood_at_every_checkpoint(hiring, signoff):
    waited_at, thread_id = hiring.thread.row.length, hiring.thread.row.id
    signal(hiring, "documents_signed", {"signed_by": "Dana Lee"})
    for number in range(1, hiring.thread.row.length + 1):
        exported = json.loads(signoff("threads", "export", thread_id, "--at", str(number)).text)
        assert exported["standing"]["length"] == number

    then = hiring.ask(f"thread {thread_id} at {waited_at}", ADMIN).text
    assert "Step WELCOME_SENT" in then
    assert "signed_by" not in then
    for outside in (0, 999):
        refusal = hiring.ask(f"thread {thread_id} at {outside}", ADMIN).text
        assert "has the checkpoints 1 to" in refusal


def test_a_fork_has_the_history_and_state_of_its_checkpoint_and_other_input(hiring):
    source = hiring.thread
    signal(hiring, "documents_signed", {"signed_by": "Dana Lee"})
    hiring.ask(f"fork {source.row.id} at {source.row.length} What do we wait for?")

    fork = hiring.thread
    assert fork.row.id != source.row.id
    assert (fork.state.root.step, fork.state.root.values) == (
        "WELCOME_SENT",
        source.state.root.values,
    )
    said = [
        each["content"] for each in hiring.model.requests[-1]["messages"] if each["role"] == "user"
    ]
    assert said == ["Onboard Dana Lee, who wants a Linux laptop", "What do we wait for?"]


def test_a_fork_asks_again_for_an_approval_and_says_what_already_ran(world, bank):
    bank.deploy(world, approval=True).ask()
    world.click(MORGAN, "Approve")
    source = world.thread.row.id
    world.ask(f"fork {source} at 1 Once more")

    assert bank.paid == [250]
    assert f"{source} has already run refund" in world.card.text
    world.click(FRANKIE, "Approve")
    assert [each.approvers for each in bank.payments] == [(MORGAN,), (FRANKIE,)]
    assert len({each.key for each in bank.payments}) == 2


@pytest.mark.parametrize("idempotent", [False, True])
def test_a_fork_never_repeats_an_ungated_effect_silently(lite, bank, idempotent):
    bank.deploy(lite, idempotent=idempotent).ask()
    lite.ask(f"fork {lite.thread.row.id} at 1 Once more")
    assert bank.paid == [250]
    assert "has already run refund" in lite.card.text
    lite.click(MORGAN, "Retry")
    assert bank.paid == [250, 250]


def test_a_fork_looks_things_up_again_without_asking(lite):
    @tool(idempotent=True)
    def find() -> str:
        return "Found."

    lite.deploy(Agent("a", tools=[find]), script=plays(Call("find", {}))).ask()
    lite.ask(f"fork {lite.thread.row.id} Again")
    assert lite.answer == "Found."


def test_a_fork_at_a_pause_has_a_valid_history_and_leaves_the_source_waiting(lite, bank):
    bank.deploy(lite, approval=True).ask()
    lite.ask(f"fork {lite.thread.row.id} Make it so")
    assert len(lite.cards()) == 2
    assert "forked before this call had a result" in str(lite.model.requests[-1])


def test_only_those_who_may_see_a_thread_may_fork_it(lite, bank):
    bank.deploy(lite).ask()
    source = lite.thread.row.id
    assert "can't find that thread" in lite.ask(f"fork {source} Mine now", SAM).text
    assert lite.thread.row.id == source
