"""A grant is its giver's standing vote: bounded, counted, judged at each use, and on the record."""

import re
from datetime import timedelta

import pytest
from pydantic import SecretStr

from signoff import Agent, Approval, DefinitionError, Grants, Refused, tool
from signoff.agents.approvals.grants import GrantLimits
from signoff.agents.arguments.json_schema import SchemaParameters
from signoff.agents.definitions.tools import Tool
from signoff.bot.app import decide
from signoff.bot.app.actor import Actor
from signoff.store.threads.requests import WaitRef
from signoff.testing import Call
from tests.bot.deciding.kit import BY_SERVICE, HOUR, Ops, script, table_of
from tests.bot.slack.offers import gated
from tests.faults.kit import die, dies
from tests.support.scripts import plays
from tests.support.world import ADMIN, FRANKIE, MORGAN, RILEY, SAM


def granted(ops, *gates, **options):
    """Morgan allows Riley to restart web."""
    ops.deploy(*gates, **{"grants": BY_SERVICE, **options}).ask("web")
    ops.allow()
    ops.restarted.clear()
    return ops


def listed(lite, user):
    lite.ask("grants", user)
    return lite.slack.private(user)[-1]


def test_allow_approves_this_call_and_later_ones_with_no_card(world):
    ops = Ops(world).deploy(grants=BY_SERVICE)
    ops.ask("web")
    card = world.card
    world.click(MORGAN, "Allow…")
    form = world.slack.modal(MORGAN)
    assert form.fields == {"For": "1 hour", "Later calls": "No limit"}
    assert 'service="web"' in form.text
    assert "With any value for  force" in form.text
    world.submit(MORGAN)
    (given,) = ops.audit("granted")
    assert given.grant in world.slack.latest(card).text

    ops.ask("web!")

    assert (ops.restarted, ops.approvers) == (["web", "web"], [(MORGAN,), (MORGAN,)])
    notice, _ = world.replies
    assert f"The grant {given.grant} of @Morgan approved 1 call of restart" in notice.text
    assert "force=true" in notice.text
    clicked, used = ops.audit("approved")
    assert (clicked.grant, used.grant, used.by) == (None, given.grant, MORGAN)
    assert given.grant in used.detail
    assert "Uses: 1" in listed(world, MORGAN).text


def test_without_an_offer_there_is_no_button_and_no_grant(ops, lite):
    ops.deploy().ask("web")
    assert "Allow…" not in lite.card.buttons
    ref = WaitRef.of(lite.thread.row.id, *lite.thread.state.open_waits)

    with pytest.raises(Refused, match="no longer offers"):
        decide.decide(
            lite.service.deployment, Actor(MORGAN), ref, "approve", grant=GrantLimits(HOUR)
        )
    assert lite.thread.state.open_waits


@pytest.mark.parametrize("limits", [(2 * HOUR, None), (-HOUR, None), (HOUR, 0), (HOUR, 10**6)])
def test_a_grant_stays_within_the_policy(ops, lite, limits):
    ops.deploy(grants=BY_SERVICE).ask("web")
    ref, limits = (
        WaitRef.of(lite.thread.row.id, *lite.thread.state.open_waits),
        GrantLimits(*limits),
    )

    with pytest.raises(Refused):
        decide.decide(lite.service.deployment, Actor(MORGAN), ref, "approve", grant=limits)
    assert lite.thread.state.open_waits


def test_only_someone_who_may_approve_can_give_one_and_only_while_the_call_is_open(ops, lite):
    ops.deploy(grants=BY_SERVICE).ask("web")
    for user in (RILEY, SAM, ADMIN):
        lite.click(user, "Allow…")
        assert lite.slack.modal(user) is None

    lite.click(MORGAN, "Allow…")
    lite.reject(FRANKIE)

    assert "already rejected" in lite.submit(MORGAN).text
    assert ops.audit("granted") == []


@pytest.mark.parametrize(("service", "user"), [("db", RILEY), ("Web", RILEY), ("web", SAM)])
def test_other_values_and_other_requesters_are_not_covered(ops, lite, service, user):
    granted(ops).ask(service, user=user)

    assert (ops.restarted, len(lite.cards())) == ([], 1)


def test_by_default_every_argument_must_be_the_same(ops, lite):
    granted(ops, grants=Grants(HOUR)).ask("web!", "web")

    assert ops.restarted == ["web"]
    assert "force  true" in lite.card.text


def test_another_agents_tool_of_the_same_name_is_not_covered(ops, lite):
    policy = Approval(grants=BY_SERVICE)
    lite.deploy(ops.agent(policy, "staging"), ops.agent(policy, "live"), script=script)
    ops.ask("staging web")
    ops.allow()

    ops.ask("live web")

    assert (ops.restarted, len(lite.cards())) == (["web"], 1)


def test_it_ends_when_its_time_is_up(ops, lite):
    ops.deploy(grants=BY_SERVICE).ask("web")
    ops.allow(For="15 minutes")
    lite.wait(minutes=14)
    ops.ask("web")
    lite.wait(minutes=1)
    ops.ask("web")

    assert (len(ops.restarted), len(lite.cards())) == (2, 1)
    assert "No grants" in listed(lite, MORGAN).text


def test_uses_are_counted_within_a_turn_and_the_rest_share_a_card(ops, lite):
    ops.deploy(grants=BY_SERVICE).ask("web")
    ops.allow(**{"Later calls": "10 calls"})

    ops.ask(*["web"] * 25)

    assert len(ops.restarted) == 11
    (notice,) = [each for each in lite.replies if not each.buttons]
    assert "approved 10 calls" in notice.text
    assert len(table_of(lite.card)) == 16
    assert "No grants" in listed(lite, MORGAN).text


def test_it_is_one_vote_of_a_quorum(ops, lite):
    granted(ops, quorum=2)
    lite.click(FRANKIE, "Approve")
    ops.ask("web")
    assert "1 of 2 approvals: @Morgan's grant" in lite.card.text
    lite.click(MORGAN, "Approve")
    assert ops.restarted == ["web"]

    ops.allow(FRANKIE)
    ops.ask("web")

    assert ops.restarted == ["web"] * 3
    assert set(ops.approvers[-1]) == {MORGAN, FRANKIE}


def test_other_gates_are_still_asked_even_of_the_giver(ops, lite):
    granted(ops, Approval(grants=BY_SERVICE), Approval(grants=BY_SERVICE))
    lite.click(MORGAN, "Approve")

    ops.ask("web")

    assert ops.restarted == ["web"]
    assert "gate 2 of 2" in lite.card.text
    assert "Gate 1: approved by @Morgan's grant" in lite.card.text


def test_the_check_still_refuses(ops, lite):
    granted(ops, check=lambda args: "No force" if args.force else None).ask("web!")

    assert (ops.restarted, "No force" in lite.answer) == ([], True)


@pytest.mark.parametrize("change", ["excluded", "left the group", "deactivated", "not named"])
def test_a_use_is_refused_when_the_givers_click_would_be(ops, lite, change):
    granted(
        ops,
        approvers=lambda args: [FRANKIE] if args.force and change == "not named" else ["S0FINANCE"],
        exclude=lambda args: [MORGAN] if args.force and change == "excluded" else [],
    )
    if change == "left the group":
        lite.slack.add_group("S0FINANCE", "finance", [FRANKIE])
    if change == "deactivated":
        lite.slack.deactivate(MORGAN)
    lite.wait(60)

    ops.ask("web!")

    assert (ops.restarted, len(lite.cards())) == ([], 1)
    assert "Uses: 0" in listed(lite, ADMIN).text


@pytest.mark.parametrize(
    "gates",
    [
        [Approval()],
        [Approval(grants=Grants(HOUR, ["service", "force"]))],
        [Approval(grants=Grants(timedelta(minutes=1), ["service"]))],
        [Approval(grants=BY_SERVICE), Approval([SAM], when=lambda args: False)],
    ],
)
def test_a_changed_policy_stops_the_uses(ops, lite, gates):
    granted(ops).deploy(*gates)
    lite.wait(minutes=2)
    ops.ask("web")

    assert (ops.restarted, len(lite.cards())) == ([], 1)


def test_it_does_not_vote_for_someone_elses_edit(ops, lite):
    granted(ops, quorum=2)
    lite.reject(FRANKIE)
    ops.ask("web")

    lite.edit(FRANKIE, force="true")

    assert ops.restarted == []
    assert "1 of 2 approvals: @Frankie" in lite.card.text


def test_it_does_not_vote_for_a_retry(lite, bank):
    bank.deploy(lite, approval=Approval(quorum=2, grants=Grants(HOUR))).ask()
    Ops(lite).allow()
    bank.then(die)
    with dies():
        lite.click(FRANKIE, "Approve")
    lite.wait()

    lite.click(FRANKIE, "Retry")

    assert bank.paid == [250]
    assert "1 of 2 approvals: @Frankie" in lite.card.text


@pytest.mark.parametrize("user", [MORGAN, RILEY, ADMIN])
def test_the_giver_the_requester_and_admins_see_it_and_revoke_it(ops, lite, user):
    granted(ops)
    message = listed(lite, user)
    assert "Morgan allows restart for @Riley" in message.text
    assert 'With service="web"' in message.text

    (card,) = [each for each in lite.replies if "allowed later calls" in each.text]
    lite.click(user, "Revoke", message)
    ops.ask("web")
    assert "since revoked" in lite.slack.latest(card).text

    assert "is revoked" in lite.slack.latest(message).text
    assert (ops.restarted, len(lite.cards())) == ([], 1)
    assert [record.by for record in ops.audit("revoked")] == [user]
    lite.click(user, "Revoke", message)
    assert "already ended" in lite.told(user)


def test_others_can_neither_see_nor_revoke_it(ops, lite):
    grant = re.search(r"g-\w+", listed(granted(ops).world, MORGAN).text)[0]

    assert "No grants" in listed(lite, FRANKIE).text
    assert "isn't one that you may revoke" in lite.ask(f"grants revoke {grant}", FRANKIE).text
    assert "is revoked" in lite.ask(f"Grants revoke `{grant.upper()}`", MORGAN).text


def test_the_list_has_pages(ops, lite):
    ops.deploy(grants=BY_SERVICE)
    for number in range(12):
        ops.ask(f"web-{number}")
        ops.allow()
    first = listed(lite, MORGAN)

    lite.click(MORGAN, "Next", first)

    assert first.buttons == [*["Revoke"] * 10, "Next"]
    assert re.findall(r"web-\d+", lite.slack.latest(first).text) == ["web-1", "web-0"]


def test_someone_to_whom_one_call_was_escalated_cannot_allow_later_ones(ops, lite):
    ops.deploy(grants=BY_SERVICE, escalate_after=HOUR, escalate_to=[SAM, MORGAN]).ask("web")
    lite.wait(hours=1)

    lite.click(SAM, "Allow…")
    ops.allow(MORGAN)

    assert "was passed to you" in lite.told(SAM)
    assert [record.by for record in ops.audit("granted")] == [MORGAN]


def test_an_argument_that_was_not_sent_must_stay_unsent_and_the_list_says_so(lite):
    parameters = SchemaParameters("pay", {"properties": {"to": {"type": "string"}}})
    pay = Tool(
        dict, name="pay", approval=Approval(grants=Grants(HOUR, "to")), parameters=parameters
    )
    calls = [Call("pay", {}), Call("pay", {}), Call("pay", {"to": "(not sent)"})]
    lite.deploy(Agent("desk", tools=[pay]), script=plays(*calls)).ask()

    Ops(lite).allow()

    assert len(lite.cards()) == 1
    assert "Uses: 1" in listed(lite, MORGAN).text
    assert 'With to="(not sent)"' in listed(lite, MORGAN).text


def test_a_required_reason_is_given_once_and_goes_with_each_use(ops):
    ops.deploy(grants=BY_SERVICE, require_reason=True).ask("web")
    ops.allow(Reason="Incident 12")
    ops.ask("web")

    assert ["Incident 12" in record.detail for record in ops.audit("approved")] == [True, True]


def test_a_secret_is_compared_by_its_true_value_and_never_shown(lite):
    ran, policy = [], Approval(grants=Grants(HOUR, ["key"]))
    calls = [Call("act", {"key": key}) for key in ("TELLTALE1", "TELLTALE1", "TELLTALE2")]
    lite.deploy(
        Agent("clerk", tools=[gated(ran, {"key": SecretStr}, policy)]), script=plays(*calls)
    )
    lite.ask()
    lite.click(MORGAN, "Allow…")
    form = lite.slack.modal(MORGAN)
    lite.submit(MORGAN)
    lite.ask(f"thread {lite.thread.row.id}")

    assert (len(ran), len(lite.cards())) == (2, 1)
    assert "TELLTALE" not in str([form.view, listed(lite, MORGAN), lite.slack.timeline])


def test_uses_are_counted_apart_from_approvals(ops, lite):
    granted(ops).ask("web", "web")
    stats = lite.ask("stats", ADMIN).text

    assert "Approval rate  100% (1 of 1)" in stats
    assert "Grant uses  2" in stats


@pytest.mark.parametrize(
    ("define", "problem"),
    [
        (lambda: Grants(3600), "positive timedelta"),
        (lambda: Grants(timedelta(days=400)), "at most a year"),
        (lambda: Grants(HOUR, {"service": 1}), "list of names"),
        (lambda: Approval(grants=True), "takes a Grants"),
        (lambda: Approval(batch="no"), "True or False"),
        (lambda: tool(approval=Approval(grants=BY_SERVICE), name="f")(lambda: 1), "same= names"),
    ],
)
def test_a_wrong_definition_names_its_cause(define, problem):
    with pytest.raises(DefinitionError, match=problem):
        define()
