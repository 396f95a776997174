"""Every decision of a Slack card can be made in the console, once, and the card then shows it."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from signoff import Agent, Approval, OutcomeUnknown, Suspend, ask_requester, tool
from signoff.agents.errors import LookupFailed
from signoff.testing import Call
from tests.bot.console.inbox.kit import address, alerts, card_page, held, problem_at, send
from tests.bot.deciding.kit import BY_SERVICE, HOSTS, Ops
from tests.bot.slack.offers import deploy, offer
from tests.support.console import Visitor
from tests.support.scripts import plays
from tests.support.world import ADMIN, FRANKIE, MORGAN, RILEY, SAM


def test_approving_runs_the_tool_once_and_updates_the_card_in_slack(world):
    ran = offer(world)
    card, pages = world.card, [card_page(world) for _ in range(3)]

    with ThreadPoolExecutor() as pool:
        after = sorted(pool.map(lambda it: it.press("Approve"), pages), key=lambda it: it.status)
    world.settle()

    assert [each.status for each in after] == [200, 409, 409]
    assert "Your approval is recorded" in after[0].text
    assert alerts(after[1]) == "This was already approved by you. Nothing changed."
    assert ran == [{"amount": 500}]
    assert "Approved by @Morgan" in world.slack.latest(card).text
    assert world.cards() == []


def test_whoever_loses_a_race_with_slack_is_told_and_keeps_their_words(lite):
    ran = offer(lite)
    page = card_page(lite)
    lite.click(FRANKIE, "Approve")

    late = page.press("Reject", words="Too <much>")

    assert f"already approved by {lite.slack.users[FRANKIE].name}" in alerts(late)
    assert (late.texts("pre"), len(ran)) == (["Too <much>"], 1)


def test_a_page_from_before_an_edit_approves_nothing_and_leads_to_the_new_card(lite):
    ran = offer(lite, approval=Approval(quorum=2))
    stale = card_page(lite)
    lite.edit(FRANKIE, amount="900")

    late = stale.press("Approve")
    lite.settle()
    assert ("already edited and approved" in alerts(late), ran) == (True, [])
    assert "500 → 900" in late.text

    newer = late.follow("a newer card")
    assert "1 of 2 approvals" in newer.text
    newer.press("Approve")
    lite.settle()
    assert ran == [{"amount": 900}]


def test_one_person_has_one_vote_and_none_after_the_deadline(lite):
    ran = offer(lite, approval=Approval(quorum=2, expires_after=timedelta(minutes=9)))
    page, other = card_page(lite), card_page(lite, FRANKIE)
    assert "Expires in" in page.text
    voted = page.press("Approve", words="Checked")
    assert "Approve" not in voted.buttons
    assert "You have approved this already" in alerts(page.press("Approve"))

    lite.now += timedelta(minutes=10)
    assert alerts(other.press("Approve")) == "This has expired. Nothing changed."
    lite.settle()
    assert ran == []


@pytest.mark.parametrize(
    ("button", "box"), [("Approve", "words"), ("Reject", "words"), ("Respond", "response")]
)
def test_required_words_are_asked_for_beside_their_box_and_recorded(lite, button, box):
    ran = offer(lite, approval=Approval(require_reason=True))
    card, refused = lite.card, card_page(lite).press(button)
    label = "Reason (required)" if box == "words" else "Response (required)"
    assert (refused.status, bool(problem_at(refused, label))) == (400, True)

    refused.press(button, **{box: "One\r\ntwo"})
    lite.settle()

    (wait,) = lite.thread.state.waits.values()
    assert (wait.resolution.verdict, wait.resolution.reason) == (button.lower(), "One\ntwo")
    assert len(ran) == (button == "Approve")
    assert "two" in lite.slack.latest(card).text


@pytest.mark.parametrize(
    ("choices", "button", "words"), [(["eu", "<us>"], "<us>", ""), ([], "Send", "<us>")]
)
def test_the_requester_answers_a_question(lite, choices, button, words):
    call = Call("ask_requester", {"question": "Where?", "choices": choices})
    lite.deploy(Agent("clerk", "clerk", [ask_requester]), script=plays(call)).ask()
    assert card_page(lite, MORGAN).status == 404
    assert button not in card_page(lite, ADMIN).buttons

    riley = Visitor(lite, RILEY)
    assert riley.post(address(lite), choice="2").status == 400
    riley.get("/inbox").follow("clerk").press(button, words=words)
    lite.settle()

    assert "<us>" in lite.answer


def test_a_suspended_thread_is_resumed(lite):
    agent = Agent("clerk", "clerk", [tool(lambda: "Looked", name="look")], suspend=Suspend(turns=1))
    lite.deploy(agent, script=plays(Call("look", {}))).ask()
    page = card_page(lite, RILEY)
    assert "pauses at 1" in page.text
    page.press("Resume")
    lite.settle()
    assert "Looked" in lite.answer


@pytest.mark.parametrize(
    ("person", "button", "tries"),
    [(MORGAN, "Retry", 2), (ADMIN, "Mark done", 1), (MORGAN, "Mark failed", 1)],
)
def test_an_unknown_outcome_is_settled_but_only_approvers_retry(lite, person, button, tries):
    ran = []

    @tool(approval=True)
    def pay():
        ran.append(1)
        if len(ran) == 1:
            raise OutcomeUnknown("The bank hung up")

    lite.deploy(Agent("clerk", "clerk", [pay]), script=plays(Call("pay", {}))).ask()
    lite.click(MORGAN, "Approve")
    admin = Visitor(lite, ADMIN)
    assert "Retry" not in admin.get(address(lite)).buttons
    assert admin.post(address(lite), verdict="retry").status == 403

    card_page(lite, person).press(button)
    lite.settle()

    assert (len(ran), lite.thread.row.status, lite.cards()) == (tries, "done", [])


def test_a_batch_is_decided_by_picks_an_edit_and_approve_all(lite):
    ops = Ops(lite).deploy()
    ops.ask(*HOSTS[:6])
    card, page = lite.card, card_page(lite)
    ids = [each["value"] for each in page.html.select("[name=call]")]
    assert "Pick at least one" in alerts(page.press("Reject picked"))
    assert "pressed a button for all" in alerts(page.press("Approve all", call=ids[:1]))

    page = page.press("Reject picked", call=ids[:2], words="Not these")
    page = page.press("Approve picked", call=ids[2:3])
    page = send(page.follow("Edit"), {"service": "db-1"})
    assert page.texts("tbody .badge") == [
        *["Rejected", "Rejected", "Approved", "Edited and approved", "Open", "Open"]
    ]
    assert "recorded for 2 calls" in page.press("Approve all").text
    assert "no longer open" in alerts(page.press("Approve all"))
    lite.settle()

    assert ops.restarted == ["web-3", "db-1", "web-5", "web-6"]
    assert "4 approved, 2 rejected" in lite.slack.latest(card).text


def test_a_grant_covers_later_calls_within_the_policys_limits(lite):
    ops = Ops(lite).deploy(grants=BY_SERVICE)
    ops.ask("web")
    form = card_page(lite).follow("Allow…")
    assert "Only with the same service web With any value for force" in form.text
    assert "that long" in problem_at(form.press("Allow", duration="7200"), "For")
    assert problem_at(form.press("Allow", uses="²"), "Later calls")

    assert "for 1 use" in form.press("Allow", uses="1").text
    assert form.press("Allow").status == 409
    lite.settle()
    ops.ask("web")
    ops.ask("web")

    assert (ops.restarted, len(lite.cards())) == (["web", "web"], 1)


def test_only_an_admin_reassigns_and_once(lite):
    ran = offer(lite, approval=Approval([MORGAN]))
    assert Visitor(lite, MORGAN).post(f"{address(lite)}/reassign", others=SAM).status == 403
    form = card_page(lite, ADMIN).follow("Reassign")
    label = "Others, by name or member ID"
    for others, why in [
        ("", "at least one"),
        ("Sam, Nobody Much", "Nobody called “Nobody Much”"),
        ("S0FINANCE", "not a user id"),
        (f"<@{SAM}> {RILEY.lower()}", "Leave out"),
    ]:
        refused = form.press("Reassign", others=others, words="Away")
        assert why in problem_at(refused, label)
        assert (held(refused, label), held(refused, "Reason (optional)")) == (others, "Away")

    assert "Reassigned by an admin" in form.press("Reassign", others="@sam, Frankie").text
    assert "already" in alerts(form.press("Reassign", person=FRANKIE, others=SAM))
    lite.settle()

    assert "Reassigned by an admin" in lite.card.text
    card_page(lite, SAM).press("Approve")
    lite.settle()
    assert len(ran) == 1


def test_after_a_deploy_lowers_the_quorum_a_voter_is_offered_just_what_would_count(lite):
    offer(lite, approval=Approval(quorum=2))
    lite.click(MORGAN, "Approve")
    deploy(lite, approval=Approval(quorum=1))
    morgan = Visitor(lite, MORGAN)
    is_offered = "Approve" in morgan.get(address(lite)).buttons
    assert is_offered == (morgan.post(address(lite), verdict="approve").status == 200)


def test_an_outage_records_nothing_and_keeps_what_was_typed(lite):
    is_down = []

    def on_call(args):
        if is_down:
            raise LookupFailed("The rota is down.")
        return [MORGAN]

    ran = offer(lite, approval=Approval(on_call))
    pages = card_page(lite), card_page(lite, below="/edit")
    is_down.append(True)

    for page in pages:
        refused = page.press("Approve", words="My long reason")
        assert (refused.status, "My long reason" in refused.text) == (503, True)
    lite.settle()
    assert ran == []
