"""A policy function that never returns holds up neither a worker nor a click."""

import asyncio
import re
import threading
from datetime import timedelta
from typing import Annotated

import pytest
from pydantic import AfterValidator

from signoff import Agent, Approval, DefinitionError, Suspend, tool
from signoff.agents.user_code import calls
from signoff.bot.sandbox.slack.client import ACK_SECONDS
from signoff.store.threads.history import StoredHistory
from signoff.testing import Call
from tests.bot.slack.offers import offer
from tests.support.scripts import plays
from tests.support.world import MORGAN

BRIEF = timedelta(seconds=0.3)


@pytest.fixture
def never():
    over = threading.Event()
    yield lambda *arguments: over.wait(120)
    over.set()


@pytest.mark.parametrize("option", ["when", "preview", "check", "approvers", "exclude"])
def test_a_function_that_never_returns_refuses_the_call_and_tells_the_operators(
    lite, never, option
):
    ran = offer(lite, approval=Approval(**{option: never}, timeout=BRIEF))
    if option == "check":
        lite.click(MORGAN, "Approve")

    assert (ran, lite.cards()) == ([], [])
    assert f"Not run: The {option} function of act gave no answer in 0.3 s" in lite.answer
    assert [f"The {option} function of act" in each for each in lite.ops()] == [True]


def test_the_deadline_is_ten_seconds_unless_it_is_set(lite, never):
    ran = offer(lite, approval=Approval(when=never))

    assert ran == []
    assert "gave no answer in 10 s" in lite.answer


@pytest.mark.parametrize("wrong", [None, 5, timedelta(0)], ids=repr)
def test_a_deadline_is_a_positive_duration(wrong):
    with pytest.raises(DefinitionError, match="positive timedelta"):
        Approval(timeout=wrong)


def test_a_late_async_function_is_cancelled(lite):
    cancelled = threading.Event()

    async def forever(args):
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    offer(lite, approval=Approval(when=forever, timeout=BRIEF))

    assert "gave no answer" in lite.answer
    assert cancelled.wait(30)


def test_operators_hear_of_one_broken_function_once_in_a_while(lite, never):
    offer(lite, approval=Approval(when=never, timeout=BRIEF))
    lite.ask()
    assert len(lite.ops()) == 1

    lite.wait(minutes=11)
    lite.ask()
    assert len(lite.ops()) == 2


def test_a_function_that_hangs_at_a_click_refuses_only_the_click(lite, never):
    hangs = []
    ran = offer(lite, approval=Approval(lambda args: never() if hangs else [MORGAN]))
    hangs.append(True)

    lite.click(MORGAN, "Approve")
    assert ran == []
    waited = re.search(r"approvers function of act gave no answer in (\S+) s", lite.told(MORGAN))
    assert float(waited[1]) < ACK_SECONDS
    assert "The approvers function of act" in lite.ops()[0]
    assert "may be missing" in lite.ask("inbox", MORGAN).text

    hangs.clear()
    lite.click(MORGAN, "Approve")
    assert len(ran) == 1


def test_a_suspend_condition_that_never_returns_suspends(lite, never, monkeypatch):
    monkeypatch.setattr(calls, "ANSWER_SECONDS", 0.3)

    @tool
    def look() -> None: ...

    agent = Agent("clerk", tools=[look], suspend=Suspend(when=never))
    lite.deploy(agent, script=plays(Call("look", {}))).ask()

    assert "Suspend(when=...) of clerk gave no answer" in lite.card.text


def test_an_argument_validator_that_never_returns_refuses_the_call(lite, never, monkeypatch):
    monkeypatch.setattr(calls, "ANSWER_SECONDS", 0.3)

    ran = offer(
        lite, {"order": "A17"}, {"order": Annotated[str, AfterValidator(lambda _: never())]}
    )

    assert (ran, lite.cards()) == ([], [])
    assert "The validation of act gave no answer" in lite.answer
    assert "The validation of act" in lite.ops()[0]


@pytest.mark.parametrize("cause", ["the database", "the event loop"])
def test_a_function_that_others_kept_waiting_is_asked_again(lite, monkeypatch, cause):
    async def check(args, ctx):
        ctx.earlier_calls()

    is_stuck, release = threading.Event(), threading.Event()

    def stick(*arguments):
        is_stuck.set()
        release.wait(120)
        return {}

    async def hog():
        stick()

    ran = offer(lite, approval=Approval(check=check, timeout=timedelta(seconds=2)))
    if cause == "the database":
        monkeypatch.setattr(StoredHistory, "calls_having", stick)
    else:
        threading.Thread(target=calls.awaited, args=[hog()]).start()
        assert is_stuck.wait(30)
    try:
        lite.click(MORGAN, "Approve")
    finally:
        release.set()
    assert f"kept waiting by {cause}" in lite.thread.state.info.parked[-1].why

    lite.wait()
    assert len(ran) == 1
