"""Many calls of one turn share a card, and each keeps its own wait, decision and record."""

import random
from datetime import timedelta

import pytest
from pydantic import SecretStr
from ruamel.yaml import YAML

from signoff import Agent, Approval, Diff
from signoff.agents.arguments.json_schema import SchemaParameters
from signoff.agents.definitions.tools import Tool
from signoff.bot.views.scenario import as_scenario
from signoff.testing import Call
from tests.bot.deciding.kit import BY_SERVICE, HOSTS, HOUR, Ops, table_of
from tests.bot.slack.offers import gated
from tests.support.scripts import plays
from tests.support.world import ADMIN, FRANKIE, MORGAN, RILEY, SAM


def test_twenty_five_calls_take_three_messages_and_one_click(world):
    ops = Ops(world).deploy()
    ops.ask(*HOSTS)
    card = world.card
    assert card.buttons == ["Approve all", "Pick some", "Edit one", "Reject all"]
    assert table_of(card) == [["#", "service"], *([str(n), it] for n, it in enumerate(HOSTS, 1))]
    assert "force  false" in card.text
    assert "25 calls of `restart` starting with" in card.fallback
    assert "web-1" in card.fallback
    assert (card.confirmations, ops.restarted) == ({}, [])

    world.click(MORGAN, "Approve all")

    assert world.slack.modal(MORGAN) is None
    assert ops.restarted == HOSTS
    assert len(world.slack.messages()) == 3
    decided = world.slack.latest(card)
    assert (decided.buttons, decided.text.count("Approved by @Morgan")) == ([], 1)
    records = ops.audit("approved")
    assert [(it.by, it.arguments["service"]) for it in records] == [(MORGAN, it) for it in HOSTS]
    assert len({record.call for record in records}) == 25


@pytest.mark.parametrize(
    ("calls", "options", "cards"),
    [(4, {}, 4), (5, {}, 1), (5, {"batch": False}, 5), (50, {}, 1), (51, {}, 2), (128, {}, 3)],
)
def test_five_or_more_share_a_card_unless_the_policy_says_no(ops, lite, calls, options, cards):
    ops.deploy(**options).ask(*(f"web-{number}" for number in range(calls)))
    assert len(lite.cards()) == cards

    for card in lite.cards():
        lite.slack.click(MORGAN, card, card.buttons[0])
    lite.settle()

    assert len(set(ops.restarted)) == len(ops.restarted) == calls


def test_other_tools_other_approvers_and_ungated_calls_stay_out(lite):
    ran = []
    policy = Approval(
        approvers=lambda args: [FRANKIE if args.amount > 100 else MORGAN],
        when=lambda args: args.amount > 0,
    )
    other = Ops(lite).agent(True).tools[0]
    calls = [Call("act", {"amount": amount}) for amount in (0, 1, 2, 500, 3, 4, 5)]
    calls.insert(2, Call("restart", {"service": "web", "force": False}))
    agent = Agent("clerk", tools=[gated(ran, {"amount": int}, policy), other])
    lite.deploy(agent, script=plays(calls)).ask()

    batch, _, _ = lite.cards()
    lite.click(MORGAN, "Approve all", batch)

    assert [each["amount"] for each in ran] == [0, 1, 2, 3, 4, 5]
    assert len(lite.cards()) == 2


def test_reject_all_gives_each_call_the_reason(ops, lite):
    ops.deploy().ask(*HOSTS)
    card = lite.card
    lite.click(MORGAN, "Reject all")
    lite.submit(MORGAN, Reason="Not at noon")

    assert ops.restarted == []
    assert lite.answer.count("Not at noon") == 25
    assert lite.slack.latest(card).text.count("Not at noon") == 1


def test_picked_calls_are_decided_and_the_rest_stay_open(ops, lite):
    ops.deploy().ask(*HOSTS)

    ops.pick(MORGAN, {2, 11, 25})
    assert ops.restarted == ["web-2", "web-11", "web-25"]
    ops.pick(FRANKIE, {1, 3}, Decision="Reject them", Reason="They hold the lock")

    card = lite.card
    assert "20 still open" in card.text
    assert [row[1] for row in table_of(card)[1:5]] == [
        "⛔ Rejected",
        "✅ Approved",
        "⛔ Rejected",
        "Open",
    ]
    assert "Calls 1, 3\nRejected by @Frankie" in card.text
    assert "Calls 4–10, 12–24\n@Morgan or @Frankie can decide" in card.text
    assert "Pick at least one" in ops.pick(MORGAN, set()).text


def test_a_stale_click_covers_only_the_calls_that_are_still_as_it_showed_them(ops, lite):
    ops.deploy().ask(*HOSTS[:6])
    stale = lite.card
    ops.pick(FRANKIE, {1}, Decision="Reject them")

    lite.click(MORGAN, "Approve all", stale)
    lite.click(MORGAN, "Approve all", stale)

    assert ops.restarted == HOSTS[1:6]
    assert "6 calls of restart, 5 approved, 1 rejected" in lite.slack.latest(stale).text
    assert "These 6 calls are no longer open" in lite.told(MORGAN)


def edit_one(lite, user, index, **values):
    lite.click(user, "Edit one", lite.cards()[0])
    lite.slack.click(user, lite.slack.modal(user), "Edit", nth=index)
    lite.submit(user, **values)


def test_one_call_is_edited_and_the_card_shows_the_change(ops, lite):
    ops.deploy().ask(*HOSTS)

    edit_one(lite, MORGAN, 6, service="db-1")

    assert ops.restarted == ["db-1"]
    assert "Call 7\nEdited and approved by @Morgan" in lite.card.text
    assert "web-7 → db-1" in lite.card.text


def test_approve_all_never_covers_a_revision_that_its_card_did_not_show(ops, lite):
    ops.deploy(approvers=[MORGAN, FRANKIE, SAM], quorum=2).ask(*HOSTS[:5])
    stale = lite.card
    edit_one(lite, MORGAN, 0, service="db-1")

    lite.click(FRANKIE, "Approve all", stale)
    assert ops.restarted == []
    lite.click(FRANKIE, "Approve all", stale)
    assert "approved this already" in lite.told(FRANKIE)
    lite.click(SAM, "Approve all", stale)

    assert ops.restarted == HOSTS[1:5]
    assert "db-1" in lite.card.text


def test_each_call_is_judged_for_the_person_who_clicks(ops, lite):
    ops.deploy(exclude=lambda args: [MORGAN] if args.service == "web-3" else []).ask(*HOSTS[:6])
    for user in (RILEY, SAM):
        lite.click(user, "Approve all")
    assert ops.restarted == []

    lite.click(MORGAN, "Approve all")

    assert ops.restarted == ["web-1", "web-2", "web-4", "web-5", "web-6"]
    assert "counts for 5 calls. The policy doesn't let you decide 1 more" in lite.told(MORGAN)
    lite.click(FRANKIE, "Approve all")
    assert ops.restarted[-1] == "web-3"


def test_the_next_gate_gets_one_card_too_with_the_earlier_votes(ops, lite):
    ops.deploy(Approval([MORGAN], require_reason=True), Approval([FRANKIE])).ask(*HOSTS)
    lite.click(MORGAN, "Approve all")
    lite.submit(MORGAN, Reason="Change 4471")

    assert "25 calls of restart (gate 2 of 2)" in lite.card.text
    assert lite.card.text.count("Change 4471") == 1
    lite.click(FRANKIE, "Approve all")
    assert ops.restarted == HOSTS


def test_a_batch_has_one_reminder_one_escalation_and_one_expiry(ops, lite):
    times = {"remind_after": HOUR, "escalate_after": 2 * HOUR, "expires_after": 3 * HOUR}
    ops.deploy(**times, escalate_to=[SAM]).ask(*HOSTS)
    ops.pick(MORGAN, {1})
    state = lite.thread.state
    assert len({wait.terms.remind_at for wait in state.waits.values()}) == 1

    lite.wait(hours=1)
    lite.wait(hours=1)
    assert [each.text[0] for each in lite.replies[1:]] == ["⏰", "📣"]
    (copy,) = ops.dms(SAM)
    assert "Approve all" in copy.buttons

    lite.wait(hours=1)
    assert (ops.restarted, lite.answer.count("expired")) == (["web-1"], 24)
    assert lite.slack.latest(copy).buttons == []


def test_gates_that_cannot_be_met_are_reported_once(ops, lite):
    ops.deploy(Approval([MORGAN], quorum=2), Approval([RILEY])).ask(*HOSTS)

    assert len(lite.ops()) == 2
    assert len(lite.replies) == 2


def test_an_admin_reassigns_the_whole_card(ops, lite):
    ops.deploy().ask(*HOSTS)
    lite.ask(f"thread {lite.thread.row.id}", ADMIN)
    lite.click(ADMIN, "Reassign", lite.slack.private(ADMIN)[-1])
    lite.submit(ADMIN, Approvers=[SAM])

    lite.click(MORGAN, "Approve all")
    assert ops.restarted == []
    (copy,) = ops.dms(SAM)
    lite.click(SAM, "Approve all", copy)
    assert ops.restarted == HOSTS


def test_cancelling_withdraws_the_card(ops, lite):
    ops.deploy().ask(*HOSTS)
    card = lite.card
    lite.ask(f"cancel {lite.thread.row.id}")
    lite.click(MORGAN, "Approve all", card)

    assert "Withdrawn: 25 calls" in lite.slack.latest(card).text
    assert ops.restarted == []


def test_a_card_that_was_posted_twice_is_kept_current_once_it_is_clicked(ops, lite):
    ops.deploy()
    lite.slack.command(RILEY, " ".join(HOSTS))
    lite.drain()
    lite.slack.fail("chat.postMessage", drop_reply=True)
    lite.settle()
    lite.wait(2)
    first, _ = lite.cards()

    lite.click(MORGAN, "Approve all", first)

    assert (ops.restarted, lite.cards()) == (HOSTS, [])


def test_a_call_that_fails_is_marked_in_its_row(ops, lite):
    ops.deploy(check=lambda args: "It is frozen" if args.service == "web-2" else None)
    ops.ask(*HOSTS[:5])
    card = lite.card
    lite.click(MORGAN, "Approve all")

    assert table_of(lite.slack.latest(card))[2][1] == "⚠️ Failed"
    assert "It is frozen" in lite.slack.latest(card).text


def test_allow_is_offered_only_if_one_grant_covers_every_call(ops, lite):
    ops.deploy(grants=BY_SERVICE).ask(*HOSTS[:5])
    assert "Allow…" not in lite.card.buttons
    lite.click(MORGAN, "Approve all")

    ops.ask("db", "db!", "db", "db", "db!")
    ops.allow()
    ops.ask("db")

    assert ops.restarted[5:] == ["db"] * 6


def test_a_forks_batch_warns_of_what_has_already_run(ops, lite):
    ops.deploy().ask(*HOSTS[:5])
    lite.click(MORGAN, "Approve all")

    lite.ask(f"fork {lite.thread.row.id} at 1 {' '.join(HOSTS[:5])}")

    assert "already run" in lite.card.text


def test_a_default_that_only_some_calls_leave_to_the_server_is_in_their_rows(lite):
    schema = {"properties": {"n": {"type": "integer"}, "dry": {"type": "boolean", "default": True}}}
    purge = Tool(dict, name="purge", approval=True, parameters=SchemaParameters("purge", schema))
    calls = [*(Call("purge", {"n": n, "dry": False}) for n in range(4)), Call("purge", {"n": 4})]
    lite.deploy(Agent("desk", tools=[purge]), script=plays(calls)).ask()

    assert [row[2] for row in table_of(lite.card)[4:]] == ["false", "(not sent, so true)"]
    assert "the same for every call" not in lite.card.text


def test_the_forms_name_each_calls_arguments_even_for_the_last_one(ops, lite):
    ops.deploy(preview=lambda args: {"Up since": args.service[-1]}).ask(*HOSTS[:5])
    lite.click(MORGAN, "Edit one")
    assert "4. service=web-4\n" in lite.slack.modal(MORGAN).text
    ops.pick(MORGAN, {1, 2, 3, 4})

    lite.click(MORGAN, "Edit one")

    assert "5. service=web-5, force=false" in lite.slack.modal(MORGAN).text


def test_a_scenario_replays_the_calls_that_were_picked(ops, lite):
    ops.deploy().ask(*HOSTS[:5])
    ops.pick(MORGAN, {2, 4})
    lite.click(MORGAN, "Reject all")
    lite.submit(MORGAN)
    scenario = YAML().load(as_scenario(lite.thread))
    decisions = [(it["decide"], it.get("nth", 1)) for it in scenario["timeline"] if "decide" in it]

    assert decisions == [("approve", 2), ("approve", 3), *[("reject", 1)] * 3]


def batch_of(lite, hints, arguments, **options):
    ran, calls = [], [Call("act", each) for each in arguments]
    act = gated(ran, hints, Approval(**options))
    lite.deploy(Agent("clerk", tools=[act]), script=plays(calls)).ask()
    return ran


def test_facts_that_differ_are_columns_and_a_diff_counts_as_cut(lite):
    def preview(args):
        return {"Region": "eu", "Load": args.n * 10, "Change": Diff("a\nb\n", f"a\nb{args.n}\n")}

    batch_of(lite, {"n": int}, [{"n": n} for n in range(5)], preview=preview)
    card = lite.card

    assert table_of(card)[0] == ["#", "n", "Fact: Load", "Fact: Change"]
    assert table_of(card)[4][:3] == ["4", "3", "30"]
    assert "Region  eu" in card.text
    assert list(card.confirmations) == ["Approve all"]
    lite.click(SAM, "View all")
    assert "b4" in lite.slack.modal(SAM).text


def test_long_values_are_marked_as_cut_and_can_be_read_whole(lite):
    mails = [{"body": f"Dear {n},\n" + "word " * 300 + f"END{n}"} for n in range(25)]
    batch_of(lite, {"body": str}, mails)
    assert len(table_of(lite.card)) == 26
    assert list(lite.card.confirmations) == ["Approve all"]
    lite.click(MORGAN, "Pick some")
    assert "Some of the card is cut" in lite.slack.modal(MORGAN).text

    lite.click(SAM, "View all")
    pages = [lite.slack.modal(SAM)]
    while "view_batch:Next" in str(pages[-1].view):
        lite.click(SAM, "Next", pages[-1])
        pages.append(lite.slack.modal(SAM))
    assert all(f"END{n}" in "".join(page.text for page in pages) for n in range(25))


def test_secrets_are_masked_and_not_said_to_be_the_same(lite):
    keys = [{"key": f"TELLTALE{n}", "note": "a" if n else "TELLTALE1"} for n in range(5)]
    batch_of(lite, {"key": SecretStr, "note": str}, keys)
    shown = [lite.card.blocks]
    for label in ("Pick some", "Edit one"):
        lite.click(MORGAN, label)
        shown.append(lite.slack.modal(MORGAN).view)

    assert "TELLTALE" not in str(shown)
    assert table_of(lite.card)[0] == ["#", "key", "note"]
    assert "An ordinary argument repeats a secret" in lite.card.text


@pytest.mark.parametrize("seed", range(4))
def test_any_batch_fits_in_slack_however_it_is_decided(lite, seed):
    chance = random.Random(seed)
    pieces = ["word ", "😀", "\n", "<!channel>", "\u200b", "日本", "│"]

    def text():
        return "x" + "".join(chance.choices(pieces, k=chance.choice([1, 30, 900])))

    names = [f"field_{n}" for n in range(chance.choice([1, 3, 24]))]
    shared = {name: text() for name in names}
    calls = [shared | {name: text() for name in names[::2]} for _ in range(chance.choice([12, 50]))]
    options = {"preview": lambda args: {"Fact": text()}, "expires_after": timedelta(days=1)}
    batch_of(lite, dict.fromkeys(names, str), calls, **options)
    card = lite.card
    for number in range(1, 11):
        Ops(lite).pick(MORGAN, {number}, Decision="Reject them", Reason=text()[:2000])

    assert f"{len(calls) - 10} still open" in lite.slack.latest(card).text
    assert lite.slack.latest(card).pings == {RILEY, MORGAN, FRANKIE}
