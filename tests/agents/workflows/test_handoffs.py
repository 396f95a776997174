"""Handoffs, mostly in the support example."""

import json
import re

from cryptography.fernet import Fernet

from signoff import Agent, Handoff, tool
from signoff.agents.examples import effects
from signoff.agents.journal import entries as e
from signoff.store.database.cipher import Cipher
from signoff.testing import Call
from tests.support.scripts import by_agent, plays
from tests.support.world import ADMIN, FRANKIE, MORGAN, RILEY

RETURN = "support Kim wants to return order A17 for a refund"
FRAUD = "support Kim never placed order A17"


def hand_to(name):
    return Call(f"handoff_to_{name}", {"context": "Over to you"})


def receipts(world):
    return [each.receipt for each in world.thread.journal.entries if isinstance(each, e.HandedOff)]


def test_ownership_moves_and_each_handoff_commits_a_receipt(world):
    world.deploy().ask(RETURN)
    thread, (first, second) = world.thread, receipts(world)
    label = effects.recorded()[0]["label"]

    assert "Owner billing" in world.root.text
    assert (first.state_delta, second.state_delta) == ({"order_id": "A17"}, {"return_label": label})
    assert (second.previous_owner, second.owner) == ("returns", "billing")
    assert (second.allowed_next_owners, second.approval) == (["fraud"], "not required")
    assert second.context == RETURN.removeprefix("support ")
    assert second.tools_before == ["send_return_label", "handoff_to_billing"]
    assert second.tools_after == ["find_order", "issue_refund", "handoff_to_fraud"]
    assert thread.journal.entries[second.checkpoint - 1].receipt == second
    assert [(each.tool, each.owner, each.status, each.retry_rule) for each in second.effects] == [
        ("open_case", "support", "ok", "safe to repeat"),
        ("send_return_label", "returns", "ok", "only if people say so"),
    ]
    assert second.effects[1].operation_key.endswith(label.removeprefix("label-"))
    assert label in second.effects[1].result

    world.click(MORGAN, "Approve")
    assert "Refunded $640.00" in world.answer
    assert "`billing` answered" in world.replies[-1].fallback


def test_the_look_up_shows_the_owner_and_the_receipts(lite, signoff):
    lite.deploy().ask(RETURN)
    thread_id, (_, receipt) = lite.thread.row.id, receipts(lite)
    in_slack = lite.ask(f"thread {thread_id}", ADMIN).text
    for shown in (in_slack, signoff("threads", "show", thread_id).text):
        assert "returns handed the thread to billing" in shown
        assert f"span {receipt.span_id}" in shown
    assert "Owner billing" in in_slack
    assert len(json.loads(signoff("threads", "export", thread_id).text)["receipts"]) == 2


def test_an_edge_may_need_approval_and_that_approval_does_not_carry_over(lite):
    lite.deploy().ask(FRAUD)
    assert "handoff_to_fraud" in lite.card.text
    lite.click(MORGAN, "Approve")
    assert [(each.approval, each.approvers) for each in receipts(lite)] == [("approved", [MORGAN])]
    assert "freeze_account" in lite.card.text
    assert effects.recorded() == []
    lite.click(FRANKIE, "Approve")
    assert "Froze the account behind order A17" in lite.answer


def test_a_rejected_handoff_leaves_the_owner_in_place(lite):
    lite.deploy().ask(FRAUD)
    lite.reject(MORGAN)
    assert (lite.thread.state.root.agent, receipts(lite)) == ("support", [])


def test_the_receiver_gets_the_chosen_context_and_a_valid_history(lite):
    @tool
    def look() -> str:
        return "A private finding"

    for history in (False, True):
        edge = Handoff(Agent("b", "b", entry=False), history=history)
        script = by_agent(a=plays([hand_to("b"), Call("look", {})]), b=lambda turn: turn.request)
        lite.deploy(Agent("a", "a", [look], handoffs=[edge]), script=script).ask("The request")
        seen = json.dumps(lite.model.requests[-1]["messages"])
        assert ("A private finding" in seen, "The request" in seen) == (history, True)
        assert "The note from a: Over to you" in lite.answer


def test_only_declared_edges_are_possible_and_only_for_the_owner(lite):
    other = Agent("other", "other", entry=False)
    helper = Agent("helper", "helper", handoffs=[other])
    script = by_agent(
        a=plays([hand_to("other"), Call("helper", {"prompt": "Go"})]),
        helper=plays(hand_to("other")),
    )
    lite.deploy(Agent("a", "a", [helper.as_tool()]), script=script).ask()
    assert "there is no tool named handoff_to_other" in lite.answer
    assert "only the thread's owner hands it off" in lite.answer
    assert receipts(lite) == []


def test_a_cycle_is_bounded(lite):
    a = Agent("a", "a", max_handoffs=3)
    a.handoffs.append(Agent("b", "b", handoffs=[a], entry=False))
    lite.deploy(a, script=by_agent(a=lambda _: hand_to("b"), b=lambda _: hand_to("a"))).ask()
    assert (len(receipts(lite)), lite.thread.row.status) == (3, "failed")
    assert "handed off 3 times" in lite.replies[-1].text


def test_the_receiver_has_its_own_scopes_and_never_more_than_the_requester(lite):
    @tool(scopes=["money"])
    def pay() -> str:
        return "Paid."

    b = Agent("b", "b", [pay], entry=False)
    script = by_agent(a=plays(hand_to("b")), b=plays(Call("pay", {})))
    a = Agent("a", "a", handoffs=[b], scopes=["orders"])
    lite.deploy(a, script=script, SIGNOFF_SCOPES=f"*=orders; {RILEY}=money").ask()
    assert lite.answer == "Paid."
    lite.ask(user=MORGAN)
    assert "not permitted" in lite.answer


def test_a_later_message_goes_to_the_new_owner(lite):
    a = Agent("a", "a", handoffs=[Agent("b", "b", entry=False)])
    script = by_agent(a=plays(hand_to("b")), b=lambda turn: f"b heard {turn.request}")
    lite.deploy(a, script=script).ask()
    lite.slack.say(RILEY, "@Signoff more", "C0GENERAL", lite.root)
    lite.settle()
    assert lite.answer == "b heard more"


def test_the_graph_draws_steps_sub_agents_handoffs_and_gates(cli):
    def edges(agent):
        lines = cli("graph", agent).text.splitlines()
        assert lines[0] == "flowchart TD"
        text = "\n".join(lines)
        for node, label in re.findall(r'(n\d+)[(\[{/]+"([^"]+)"', text):
            text = re.sub(rf'{node}\b([(\[{{/]+"[^"]+"[)\]}}/]+)?', label, text)
        return {line.strip() for line in text.splitlines()}

    assert edges("Onboarding") >= {
        "onboarding --> START",
        'WELCOME_SENT -->|"signal documents_signed"| DOCUMENTS_SIGNED',
        "DOCUMENTS_SIGNED -.->|sub-agent| it",
        "1 of the default approvers -.-> provision (high risk)",
        "send_first_day_plan (low risk) --> COMPLETED",
    }
    assert edges("support") >= {
        "returns ==>|handoff| billing",
        "1 of the default approvers ==>|handoff| fraud",
    }
    assert "There are: accounts, billing" in cli("graph", "nobody").refusal


def test_threads_are_listed_by_each_agent_that_has_owned_them(world):
    world.database.cipher = Cipher([Fernet.generate_key().decode()])
    world.deploy().ask(RETURN)
    returned = world.thread.row.id
    assert returned in world.ask("threads agent:billing").text
    world.ask(FRAUD)
    fraud = world.thread.row.id
    assert fraud not in world.ask("threads agent:fraud").text
    world.click(FRANKIE, "Approve", world.cards(None)[-1])

    found = {
        agent: re.findall(r"\bt-\w{10}", world.ask(f"threads agent:{agent}").text)
        for agent in ("support", "returns", "billing", "fraud", "hr")
    }

    assert found == {
        "support": [fraud, returned],
        "returns": [returned],
        "billing": [returned],
        "fraud": [fraud],
        "hr": [],
    }
