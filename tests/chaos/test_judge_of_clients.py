"""The checks on hooks and MCP clients can fail, and none fails for what is allowed."""

from dataclasses import replace

import pytest

from signoff.client.hooks.clients import CLIENTS, Verdict
from tests.chaos.clients import command_for, hook_told
from tests.chaos.evidence import Told
from tests.chaos.judge import judge
from tests.chaos.test_judge import (
    LOST,
    REPEATED,
    UNAPPROVED,
    UNFOUNDED,
    UNTOLD,
    decided,
    effect,
    evidence,
)
from tests.chaos.workload import Call

FIRST, SECOND = decided("Approve", "t-1/w/1"), decided("Approve", "t-2/w/1")
REJECTED, EDITED = decided("Reject", "t-1/w/1"), decided("Edit", "t-1/w/1", amount=700)


def told(status, thread="", amount=None):
    return Told("R1a", status, thread, amount, at=10)


def failed(way, decisions, answers, effects=()):
    seen = evidence(decisions, list(effects), "deploy R1a 500" if way == "hook" else "pay R1a 500")
    seen.requests[0].way, seen.told = way, answers
    return {name for name, found in judge(seen).items() if found}


ALLOWED, PENDING, SILENCE = told("ok", amount=500), told("pending", "t-1"), told("no answer")


@pytest.mark.parametrize(
    ("decisions", "answers", "found"),
    [
        ([FIRST], [PENDING, told("killed"), ALLOWED], set()),
        ([FIRST, SECOND], [ALLOWED, ALLOWED], set()),
        ([SECOND, REJECTED], [told("rejected"), ALLOWED], set()),
        ([EDITED], [told("ok", amount=700)], set()),
        ([replace(FIRST, outcome="unsure")], [ALLOWED], set()),
        ([FIRST, SECOND], [SILENCE, ALLOWED], set()),
        ([], [ALLOWED], {UNFOUNDED}),
        ([REJECTED], [ALLOWED], {UNFOUNDED}),
        ([REJECTED, replace(FIRST, outcome="unsure")], [ALLOWED], {UNFOUNDED}),
        ([replace(FIRST, outcome="refused")], [ALLOWED], {UNFOUNDED}),
        ([replace(FIRST, outcome="unsure", entitled=False)], [ALLOWED], {UNFOUNDED}),
        ([replace(FIRST, at=11)], [ALLOWED], {UNFOUNDED}),
        ([EDITED], [ALLOWED], {UNFOUNDED}),
        ([FIRST], [ALLOWED, ALLOWED], {UNFOUNDED}),
        ([FIRST], [told("rejected")], {UNFOUNDED}),
        ([FIRST, SECOND], [told("killed"), ALLOWED], {UNTOLD}),
        ([SECOND], [PENDING, ALLOWED], {UNTOLD}),
    ],
)
def test_a_hook_allows_one_run_for_each_approval(decisions, answers, found):
    assert failed("hook", decisions, answers) == found


OK, OK_AGAIN = told("ok", "t-1"), told("ok", "t-2")
RAN, RAN_AGAIN = (effect() | {"thread": each} for each in ("t-1", "t-2"))
RETRIED, MARKED = (decided(each, "t-1/unknown/1") for each in ("Retry", "Mark done"))


@pytest.mark.parametrize(
    ("decisions", "answers", "effects", "found"),
    [
        ([FIRST], [PENDING, OK, OK], [RAN], set()),
        ([FIRST, SECOND], [OK, OK_AGAIN], [RAN, RAN_AGAIN], set()),
        ([REJECTED, SECOND], [told("rejected", "t-1"), OK_AGAIN], [RAN_AGAIN], set()),
        ([FIRST, RETRIED], [OK], [RAN, RAN], set()),
        ([FIRST, MARKED], [OK], [RAN], set()),
        ([FIRST, SECOND], [SILENCE, OK], [RAN, RAN_AGAIN], set()),
        ([FIRST], [OK], [RAN, RAN], {REPEATED}),
        ([FIRST], [OK, OK_AGAIN], [RAN, RAN_AGAIN], {UNAPPROVED}),
        ([FIRST, SECOND], [OK, OK_AGAIN], [RAN, RAN], {REPEATED, LOST, UNFOUNDED}),
        ([REJECTED], [OK], [], {UNFOUNDED}),
        ([FIRST], [told("rejected", "t-1")], [RAN], {UNFOUNDED}),
        ([FIRST], [told("error", "t-1")], [RAN], {UNFOUNDED}),
        ([FIRST, SECOND], [OK], [RAN, RAN_AGAIN], {UNTOLD}),
        ([FIRST, SECOND], [PENDING, SILENCE, OK_AGAIN], [RAN, RAN_AGAIN], {UNTOLD}),
    ],
)
def test_an_mcp_call_runs_once_for_each_approval(decisions, answers, effects, found):
    assert failed("mcp", decisions, answers, effects) == found


def test_whatever_a_hook_does_not_block_counts_as_run():
    call, edit = Call("deploy", "R1a", 500), {"command": command_for("R1a", 700)}
    silent = hook_told(call, False, None)
    edited = hook_told(call, False, CLIENTS["claude"].output(Verdict(True, "", edit)))
    assert [(it.status, it.amount) for it in (silent, edited)] == [("ok", 500), ("ok", 700)]
