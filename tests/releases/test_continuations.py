"""Each exported continuation loads and goes on."""

import json
from decimal import Decimal

import pytest

from signoff import Refused
from tests.releases import company
from tests.releases.kit import exported, runs_of, set_clock
from tests.support.world import FRANKIE, MORGAN


def decide(run, verdict, by=MORGAN, **options):
    (pending,) = run.advance().pending
    return run.decide(pending.id, verdict, by=by, **options).advance()


@exported("first_of_two_gates")
def test_a_call_at_its_first_gate_still_needs_both(run):
    decide(run, "approve")
    assert runs_of("pay") == []
    assert (decide(run, "approve", FRANKIE).answer, len(runs_of("pay"))) == ("Paid.", 1)


@exported("second_of_two_gates")
def test_a_call_at_its_second_gate_needs_only_that(run):
    with pytest.raises(Refused):
        decide(run, "approve")
    assert (decide(run, "approve", FRANKIE).answer, len(runs_of("pay"))) == ("Paid.", 1)


@exported("nested_edited_and_one_vote_short")
def test_the_last_vote_runs_a_nested_call_as_edited_and_with_its_secret(run):
    assert decide(run, "approve", FRANKIE).end_reason == "done"
    assert runs_of("grant") == [
        {"tool": "grant", "role": "admin", "password": "hunter2", "days": 7}
    ]


@exported("approved_and_not_run")
def test_an_approved_call_runs(run):
    assert (run.advance().answer, len(runs_of("pay"))) == ("Paid.", 1)


@exported("unknown_outcome", "attempt_with_no_result")
def test_an_unknown_outcome_is_asked_about_and_not_repeated(run):
    assert decide(run, "done").answer.startswith("Marked done")
    assert runs_of("pay") == []


@exported("suspension")
def test_a_suspended_run_resumes_after_the_call_that_it_had_made(run):
    assert (decide(run, "resume", "local").answer, runs_of("pay")) == ("Paid.", [])


@exported("question")
def test_a_question_is_answered(run):
    assert decide(run, "answer", "local", reason="Blue").answer == "Blue"


@exported("signal_after_a_handoff")
def test_a_signal_arrives_and_the_kept_one_follows(run):
    run.signal("collected").advance()
    assert (run.end_reason, run.state) == ("done", company.Parcel(notes=["Fragile"], weight=3))


@exported("timer")
def test_a_timer_wakes_its_run_at_its_time(run):
    assert run.advance().end_reason == "sleeping"
    set_clock(run, company.WAKING_TIME)
    assert run.advance().answer.startswith("It is now 2100-01-01")


@exported("decimal_with_a_preview")
def test_a_decimal_with_an_exponent_keeps_its_value(run):
    assert run.pending[0].facts == {"Balance": "2,500,000"}
    decide(run, "approve")
    assert [Decimal(each["amount"]) for each in runs_of("transfer")] == [1_000_000]


@exported("schema_default")
def test_a_default_that_was_pending_is_sent(run):
    assert run.pending[0].arguments == {"id": "p-1", "archived": True}
    assert json.loads(decide(run, "approve").answer) == {"id": "p-1", "archived": True}


@exported("masked_refund")
def test_a_refund_that_was_exported_masked_is_not_repeated(run):
    assert (run.advance().answer, runs_of("refund")) == ("Unlocked.\nRefunded.", [])


@exported("open_batch")
def test_each_call_of_a_batch_is_decided_by_itself(run):
    first, *others = run.advance().pending
    run.decide(first.id, "reject", by=MORGAN)
    for each in others:
        run.approve(each.id, by=MORGAN)
    assert run.advance().end_reason == "done"
    assert [each["invoice"][-1] for each in runs_of("pay")] == list("2345")


@exported("diff_and_table")
def test_a_diff_and_a_table_are_still_pending_with_their_call(run):
    facts = run.pending[0].facts
    assert ("Net 60" in str(facts["Terms"]), "Plate" in str(facts["Lines"])) == (True, True)
    assert decide(run, "approve").answer == "Paid."


@exported("pydantic_ai", "strands", "langgraph")
def test_a_wrapped_agent_goes_on_with_its_memory(run):
    assert decide(run, "approve").answer == "Found.\nPaid."
    assert (runs_of("find"), len(runs_of("pay"))) == ([], 1)
