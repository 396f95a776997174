"""A policy can ask for a reason, and an edit that its check would refuse stays in the form."""

import threading

import pytest
from pydantic import SecretStr

from signoff import Approval, InvalidArguments, Model, Run
from signoff.bot.slack.listeners import ack_deadline
from tests.bot.deciding.kit import HOSTS, script
from tests.bot.slack.offers import offer
from tests.faults.kit import die, dies
from tests.support.world import ADMIN, FRANKIE, MORGAN


@pytest.mark.parametrize(("button", "runs"), [("Approve", 1), ("Edit", 1), ("Reject", 0)])
def test_each_decision_needs_a_reason_which_the_card_and_the_audit_keep(ops, lite, button, runs):
    ops.deploy(require_reason=True).ask("web")
    card = lite.card
    lite.click(MORGAN, button)

    assert "requires a reason" in lite.submit(MORGAN, Reason="  ").text
    assert (ops.restarted, len(lite.cards())) == ([], 1)
    lite.submit(MORGAN, Reason="Change 4471")

    assert len(ops.restarted) == runs
    assert "Change 4471" in lite.slack.latest(card).text
    assert [it.detail for it in ops.audit("approved") + ops.audit("rejected")] == ["Change 4471"]


def test_each_voter_of_a_quorum_and_of_a_batch_gives_their_own(ops, lite):
    ops.deploy(require_reason=True, quorum=2).ask(*HOSTS[:5])
    ops.pick(MORGAN, {1, 2, 3, 4, 5}, Reason="Drained")
    assert "Drained" in lite.card.text
    lite.click(FRANKIE, "Approve all")
    lite.submit(FRANKIE, Reason="Agreed")

    assert ops.restarted == HOSTS[:5]
    assert all("Drained" in record.detail for record in ops.audit("voted"))


def test_a_card_from_before_the_requirement_asks_too(ops, lite):
    ops.deploy().ask("web")
    ops.deploy(require_reason=True)

    lite.click(MORGAN, "Approve")
    assert ops.restarted == []
    lite.submit(MORGAN, Reason="Fine")
    assert ops.restarted == ["web"]


def test_a_retry_is_a_decision_too(lite, bank):
    bank.deploy(lite, approval=Approval(require_reason=True)).ask()
    bank.then(die)
    lite.click(MORGAN, "Approve")
    with dies():
        lite.submit(MORGAN, Reason="Owed")
    lite.wait()

    lite.click(ADMIN, "Mark failed")
    assert lite.slack.modal(ADMIN).fields == {"Reason": None}
    lite.click(MORGAN, "Retry")
    assert bank.paid == [250]
    lite.submit(MORGAN, Reason="The bank has no trace of it")
    assert bank.paid == [250, 250]


def test_a_library_run_needs_it_as_well(ops, lite):
    lite.model.script, model = script, Model(base_url=lite.model.base_url)
    agent = ops.agent(Approval([MORGAN], require_reason=True))
    run = Run(agent, "web", model=model).advance()

    with pytest.raises(InvalidArguments, match="requires a reason"):
        run.approve(run.pending[0].id, by=MORGAN)
    run.approve(run.pending[0].id, by=MORGAN, reason="Fine").advance()
    assert ops.restarted == ["web"]


def at_most_640(args):
    return "Only $640 was paid." if args.amount > 640 else None


@pytest.mark.parametrize(
    ("check", "problem"),
    [
        (at_most_640, "Only $640 was paid."),
        (lambda args: args.amount <= 640, "its check refused it"),
        (lambda args: 1 / (900 - args.amount), "its check raised ZeroDivisionError"),
    ],
)
def test_an_edit_that_the_check_would_refuse_leaves_the_approval_open(lite, check, problem):
    ran = offer(
        lite, approval=Approval(check=check, preview=lambda args: {"Half": args.amount / 2})
    )
    entries = lite.thread.journal.entries

    assert problem in lite.edit(MORGAN, amount="900").errors["amount"]
    assert lite.thread.journal.entries == entries

    lite.submit(MORGAN, amount="600")
    lite.submit(MORGAN)
    assert ran == [{"amount": 600}]


def test_the_checks_of_later_and_skipped_gates_count_too(lite):
    skipped = Approval(when=lambda args: False, check=at_most_640)
    offer(lite, approval=[Approval(), skipped])

    assert "Only $640" in lite.edit(MORGAN, amount="900").text


def test_the_check_sees_the_editor_as_an_approver(lite):
    ran = offer(lite, approval=Approval(check=lambda args, ctx: ctx.approvers == (MORGAN,)))
    lite.edit(MORGAN, amount="1")

    assert ran == [{"amount": 1}]


def test_a_check_too_slow_for_a_click_does_not_block_edits_and_still_guards_the_tool(
    lite, monkeypatch
):
    monkeypatch.setattr(ack_deadline, "_POLICY_SECONDS", 0.05)
    clicked = threading.Event()
    ran = offer(lite, approval=Approval(check=lambda args: clicked.wait() and at_most_640(args)))
    lite.slack.click(MORGAN, lite.card, "Edit")

    assert lite.slack.submit(MORGAN, {"amount": "900"}).errors == {}
    clicked.set()
    lite.settle()
    assert (ran, "Only $640" in lite.answer) == ([], True)


def test_the_checks_words_show_no_secret_old_or_new(lite):
    policy = Approval(check=lambda args: f"{args.key.get_secret_value()} is no TELLTALE1")
    offer(lite, {"key": "TELLTALE1"}, {"key": SecretStr}, approval=policy)

    assert "•••••• is no ••••••" in lite.edit(MORGAN, key="TELLTALE2").text
