import threading
from datetime import timedelta
from pathlib import Path

import pytest
from cryptography.fernet import Fernet
from pydantic import BaseModel, SecretStr

from signoff import Agent, Approval, Grants, Handoff, Step, ToolContext, memory_tools, tool
from signoff.agents.errors import Refused
from signoff.bot.app.actor import Actor
from signoff.bot.app.decide import reassign
from signoff.bot.app.oversight.replay import replay
from signoff.bot.views.oversight.replay import EXAMPLES, VARIANTS
from signoff.store.database.cipher import Cipher
from signoff.store.operations import past, retention
from signoff.store.threads.requests import WaitRef
from signoff.testing import Call
from tests.support import api
from tests.support.client_calls import Laptop
from tests.support.replay import outcomes, replayed
from tests.support.scripts import by_agent, plays
from tests.support.world import ADMIN, FRANKIE, MORGAN, RILEY, SAM

LEGAL = "U0LEGAL"


def pay(amount: int) -> str:
    return "Paid."


def payer(approval=None, function=pay):
    return Agent("payer", "payer", [tool(approval=approval, name="pay")(function)])


def pays(world, approval, *amounts, **settings):
    def script(turn):
        return plays([Call("pay", {"amount": int(it)}) for it in turn.request.split()])(turn)

    world.deploy(payer(approval), script=script, **settings)
    for amount in amounts:
        world.ask(str(amount))
    return world


def over(limit, *approvers):
    return Approval(approvers, when=lambda args: args.amount > limit)


def total_over(limit):
    def when(args, ctx):
        calls = [it for it in ctx.earlier_calls(within=timedelta(days=1)) if it.outcome != "error"]
        return args.amount + sum(call.arguments["amount"] for call in calls) > limit

    return Approval(when=when)


def test_a_moved_threshold_shows_the_calls_that_gain_or_lose_their_gate(lite):
    pays(lite, over(100), 20, 70, 150, 900)

    assert outcomes(replayed(lite, payer(over(100)))) == {"": 4}
    assert outcomes(replayed(lite, payer(over(50)))) == {("pay", "gains_gate"): 1, "": 3}
    assert outcomes(replayed(lite, payer(over(500)))) == {("pay", "loses_gate"): 1, "": 3}
    assert outcomes(replayed(lite, payer())) == {("pay", "loses_gate"): 2, "": 2}


def test_every_way_to_let_other_people_approve_is_looser_and_its_reverse_is_tighter(lite):
    both = [MORGAN, FRANKIE]
    hour = timedelta(hours=1)
    pairs = [
        (Approval([MORGAN]), Approval(both)),
        (Approval(both, quorum=2), Approval(both)),
        (Approval(both, exclude=[FRANKIE]), Approval(both)),
        (Approval(both), Approval(both, allow_self=True)),
        (Approval(both), Approval(both, allow_delegation=True)),
        (Approval(both), Approval(both, grants=Grants(hour))),
        (Approval(both, grants=Grants(hour)), Approval(both, grants=Grants(2 * hour))),
        (Approval(both, grants=Grants(hour)), Approval(both, grants=Grants(hour, same=[]))),
        (Approval(both), Approval(both, escalate_after=hour, escalate_to=[SAM])),
    ]
    for strict, loose in pairs:
        for was, changed, outcome in ((strict, loose, "looser"), (loose, strict, "tighter")):
            lite.now += timedelta(days=8)
            pays(lite, was, 5)
            assert outcomes(replayed(lite, payer(changed))) == {("pay", f"{outcome}_approvers"): 1}


def test_a_gain_does_not_hide_a_loosening_and_the_order_of_gates_is_no_change(lite):
    first, second = Approval([MORGAN]), Approval([FRANKIE])
    pays(lite, [first, second], 5).click(MORGAN, "Approve")

    assert outcomes(replayed(lite, payer([second, first]))) == {"": 1}
    assert outcomes(replayed(lite, payer([Approval([SAM]), first, second]))) == {
        ("pay", "gains_gate"): 1
    }
    assert outcomes(replayed(lite, payer([first, Approval([SAM]), Approval([LEGAL])]))) == {
        ("pay", "looser_approvers"): 1
    }


def test_an_edited_call_is_judged_as_it_was_proposed_and_as_it_was_edited(lite):
    policy = [over(100, MORGAN), over(1000, FRANKIE)]
    pays(lite, policy, 500).edit(MORGAN, amount="5000")
    lite.click(FRANKIE, "Approve")
    lite.ask("2000")
    lite.edit(MORGAN, amount="50")
    assert lite.cards() == []

    assert outcomes(replayed(lite, payer(policy))) == {"": 2}
    (group,) = replayed(lite, payer([over(100, MORGAN), over(9000, FRANKIE)])).groups
    assert (group.outcome, group.calls) == ("loses_gate", 1)
    assert group.variants[0].examples[0].arguments == "amount=5000"
    # With no card, nobody would have raised the first to 5,000.
    (group,) = replayed(lite, payer([over(600, MORGAN), over(1000, FRANKIE)])).groups
    assert (group.calls, group.variants[0].after) == (1, ())


def test_a_gate_that_depends_on_who_approved_is_judged_with_their_votes(lite):
    first = Approval([MORGAN, SAM])
    after_sam = Approval([FRANKIE], when=lambda args, ctx: SAM in ctx.approvers)
    pays(lite, [first, after_sam], 5).click(MORGAN, "Approve")
    lite.ask("6")
    lite.click(SAM, "Approve")
    lite.click(FRANKIE, "Approve")

    assert outcomes(replayed(lite, payer([first, after_sam]))) == {"": 2}
    assert outcomes(replayed(lite, payer(first))) == {("pay", "loses_gate"): 1, "": 1}


def test_a_policy_sees_the_earlier_calls_as_they_were_at_that_time(world):
    pays(world, total_over(100), 60, 30, 30)
    world.click(MORGAN, "Approve")
    world.wait(days=2)
    world.ask("90")

    assert outcomes(replayed(world, payer(total_over(100)))) == {"": 4}
    assert outcomes(replayed(world, payer(total_over(80)))) == {("pay", "gains_gate"): 2, "": 2}
    assert outcomes(replayed(world, payer(total_over(100)), days=1)) == {"": 1}


def test_an_earlier_call_that_failed_later_still_counts_while_it_ran(lite):
    def slow_failure(ctx: ToolContext, amount: int) -> str:
        ctx.sleep_until(lite.now + timedelta(hours=1))
        raise RuntimeError("The bank refused it.")

    def agent():
        made = tool(approval=total_over(100), idempotent=True, name="pay")(slow_failure)
        return Agent("payer", "payer", [made])

    lite.deploy(agent(), script=plays(Call("pay", {"amount": 60})))
    lite.ask()
    lite.ask()
    assert lite.card
    lite.wait(hours=2)

    assert outcomes(replayed(lite, agent())) == {"": 2}


def test_a_policy_sees_the_requester_the_step_and_the_state_of_that_time(lite):
    class Tab(BaseModel):
        spent: int = 0

    def spend(ctx: ToolContext, amount: int) -> str:
        ctx.update(spent=ctx.state.spent + amount)
        return "Spent."

    def agent(when, step="OPEN"):
        steps = [Step(step, tools=[tool(approval=when and Approval(when=when))(spend)])]
        return Agent("tab", "tab", state=Tab, steps=steps)

    seen = []
    lite.deploy(agent(None), script=plays(*[Call("spend", {"amount": 7})] * 2))
    lite.ask(user=SAM)

    def when(args, ctx):
        seen.append((ctx.requester, ctx.step, ctx.state.spent))
        return ctx.state.spent > 0

    assert outcomes(replayed(lite, agent(when))) == {("spend", "gains_gate"): 1, "": 1}
    assert list(dict.fromkeys(seen)) == [(SAM, "OPEN", 0), (SAM, "OPEN", 7)]
    assert outcomes(replayed(lite, agent(when, "OTHER"))) == {("spend", "not_in_step"): 2}


def test_sub_agents_and_handoffs_are_judged_like_other_calls(lite):
    def desk(approval):
        owner = Agent("owner", "owner", [payer(approval).as_tool(approval=approval)], entry=False)
        return Agent("desk", "desk", handoffs=[Handoff(owner, approval=approval)])

    script = by_agent(
        desk=plays(Call("handoff_to_owner", {"context": "Yours"})),
        owner=plays(Call("payer", {"prompt": "Pay"})),
        payer=plays(Call("pay", {"amount": 5})),
    )
    lite.deploy(desk(None), script=script).ask("desk Go")

    assert {(it.agent, it.tool, it.outcome) for it in replayed(lite, desk(True)).groups} == {
        ("desk", "handoff_to_owner", "gains_gate"),
        ("owner", "payer", "gains_gate"),
        ("payer", "pay", "gains_gate"),
    }
    assert outcomes(replayed(lite, Agent("desk", "desk"))) == {
        ("handoff_to_owner", "tool_gone"): 1,
        ("payer", "agent_gone"): 1,
        ("pay", "agent_gone"): 1,
    }


def test_an_api_approval_is_judged_by_its_named_policy(lite):
    def file(text):
        Path("agents.toml").write_text(text)
        return {"SIGNOFF_AGENTS": "agents.toml", "SIGNOFF_API_TOKEN": api.TOKEN}

    policy = f'[policies.deploy]\napprovers = ["{MORGAN}"]\n'
    lite.deploy(**file(policy))
    body = {"action": "deploy", "policy": "deploy", "channel": "C0GENERAL"}
    for replicas in (2, 20):
        api.call(
            lite, "POST", "/approvals", {**body, "arguments": {"n": replicas}}, key=f"{replicas}"
        )

    assert outcomes(replayed(lite, **file(policy))) == {"": 2}
    assert outcomes(replayed(lite, **file(f"{policy}when.n.above = 5"))) == {
        ("deploy", "loses_gate"): 1,
        "": 1,
    }
    renamed = file(policy.replace("deploy", "ship"))
    assert outcomes(replayed(lite, **renamed)) == {("deploy", "policy_gone"): 2}


def test_a_coding_agents_call_is_matched_to_the_new_rules(lite):
    def rules(*commands, approval="true"):
        rule = '[[hooks]]\ntool = "shell"\nmatches.command = "{}"\napproval = {}\n'
        Path("hooks.toml").write_text("".join(rule.format(it, approval) for it in commands))
        return {"SIGNOFF_HOOKS": "hooks.toml"}

    laptop = Laptop(lite.deploy(**rules("git push*", "rm *")))
    laptop.shell("git push")
    laptop.shell("rm -r build")

    assert outcomes(replayed(lite, **rules("git *", "rm *"))) == {"": 2}
    report = replayed(lite, **rules("git *", approval="{ quorum = 2 }"))
    assert outcomes(report) == {("shell", "loses_gate"): 1, ("shell", "tighter_approvers"): 1}
    assert report.groups[0].agent == "hook"
    assert "stored only if it needed approval" in report.caveats[0]


def test_arguments_that_no_longer_fit_are_not_judged_and_a_new_default_is_used(lite):
    def in_currency(amount: int, currency: str) -> str: ...
    def in_euros(amount: int, currency: str = "EUR") -> str: ...

    pays(lite, None, 5)
    euros = Approval(when=lambda args: args.currency == "EUR")

    assert outcomes(replayed(lite, payer(None, in_currency))) == {("pay", "arguments_unfit"): 1}
    assert outcomes(replayed(lite, payer(euros, in_euros))) == {("pay", "gains_gate"): 1}


def test_a_function_that_fails_is_never_passed_as_unchanged(lite):
    pays(lite, True, *range(6))
    asked, released = [], threading.Event()

    def hangs(args):
        asked.append(args.amount)
        released.wait()

    raising = replayed(lite, payer(Approval(when=lambda args: 1 / args.amount)))
    assert outcomes(raising) == {("pay", "function_raised"): 1, "": 5}
    assert "ZeroDivisionError" in raising.groups[0].variants[0].examples[0].detail
    assert outcomes(replayed(lite, payer(Approval(lambda args: [])))) == {
        ("pay", "names_nobody"): 6
    }
    later = [Approval(), Approval(lambda args: args.missing)]
    assert outcomes(replayed(lite, payer(later))) == {("pay", "gains_gate"): 6}

    hanging = replayed(lite, payer(Approval(when=hangs, timeout=timedelta(seconds=0.2))))
    released.set()
    assert outcomes(hanging) == {("pay", "function_hung"): 6}
    assert len(asked) == 3


def test_a_rota_that_has_moved_on_is_neither_a_change_nor_unchanged(lite):
    Path("rota").write_text(MORGAN)
    rota = Approval(lambda args: Path("rota").read_text())
    pays(lite, rota, 5)
    assert outcomes(replayed(lite, payer(rota))) == {"": 1}

    Path("rota").write_text(FRANKIE)
    assert outcomes(replayed(lite, payer(rota))) == {("pay", "rota"): 1}
    rewritten = Approval(lambda args: FRANKIE)
    assert outcomes(replayed(lite, payer(rewritten))) == {("pay", "looser_approvers"): 1}


def test_a_reassignment_or_a_note_that_is_gone_is_no_change(lite):
    agent = Agent("noter", "noter", memory_tools())
    note = {"note": "Refunds need a photo"}
    lite.deploy(agent, script=plays(Call("keep_agent_note", note), Call("forget_agent_note", note)))
    lite.ask()
    lite.click(MORGAN, "Approve")
    wait = lite.thread.state.open_waits[0]
    reassign(lite.service.deployment, Actor(ADMIN), WaitRef.of(lite.thread.row.id, wait), [SAM])
    lite.click(SAM, "Approve")

    assert lite.thread.row.status == "done"
    assert outcomes(replayed(lite, Agent("noter", "noter", memory_tools()))) == {"": 2}


def test_an_erased_call_is_not_judged_and_nor_is_one_whose_policy_had_counted_it(lite):
    pays(lite, total_over(100), 60, 60)
    assert retention.erase(lite.database, timedelta(0), "cli:root") == 1
    lite.ask("60")

    assert outcomes(replayed(lite, payer(total_over(100)))) == {
        ("pay", "erased"): 1,
        ("pay", "earlier_calls_lost"): 1,
        "": 1,
    }


def test_threads_under_a_lost_key_are_counted_even_if_the_policy_swallows_the_error(lite):
    def careless(args, ctx):
        try:
            return bool(ctx.earlier_calls())
        except Exception:
            return False

    lite.database.cipher = Cipher([Fernet.generate_key().decode()])
    lost = pays(lite, None, 5).thread.row.id
    lite.database.cipher = Cipher([Fernet.generate_key().decode()])
    lite.ask("6")

    report = replayed(lite, payer(Approval(when=careless)))
    assert outcomes(report) == {("pay", "earlier_calls_lost"): 1}
    assert (report.unreadable_threads, list(report.unreadable_examples)) == (1, [lost])


def test_a_call_that_never_came_to_its_gates_is_counted_apart(lite):
    lite.deploy(payer(True), script=plays([Call("pay", "{not json"), Call("steal", {})])).ask()

    report = replayed(lite, payer())
    assert (outcomes(report), report.calls["not_reached"]) == ({}, 2)


def test_examples_hide_old_and_new_secrets_and_spell_out_invisible_characters(lite):
    def old(key: SecretStr, pin: str, note: str) -> str:
        return "Done."

    def new(key: str, pin: SecretStr, note: str) -> str: ...

    def leaks(args):
        raise ValueError(f"{args.key} {args.pin.get_secret_value()}\x1b[2J")

    arguments = {"key": "hunter2", "pin": "97531", "note": "97531 \u202e\x1b\r\n" + "🙂" * 2000}
    lite.deploy(payer(None, old), script=plays(Call("pay", arguments))).ask()

    (example,) = replayed(lite, payer(Approval(when=leaks), new)).groups[0].variants[0].examples
    assert example.arguments.startswith('key="••••••", pin="••••••", note="•••••• <U+202E>')
    assert example.arguments.endswith("(cut)")
    assert example.detail == "ValueError: •••••• ••••••<U+001B>[2J"


def test_the_report_stays_small_and_every_page_of_threads_is_read(world, monkeypatch):
    monkeypatch.setattr(past, "_THREADS_AT_ONCE", 2)
    pays(world, None, *[1] * (EXAMPLES + 1), " ".join(map(str, range(2, 12))))

    (group,) = replayed(world, payer(Approval(lambda args: f"U0{max(args.amount, 8)}"))).groups
    assert (group.calls, len(group.variants[0].examples)) == (EXAMPLES + 11, EXAMPLES)
    (group,) = replayed(world, payer(Approval(lambda args: f"U0{args.amount}"))).groups
    assert (group.calls, len(group.variants)) == (EXAMPLES + 11, VARIANTS)


@pytest.mark.parametrize("actor", [Actor(RILEY), Actor(ADMIN), Actor("api", "program")])
def test_only_an_operator_may_replay(lite, actor):
    with pytest.raises(Refused):
        replay(lite.deploy().service.deployment, actor, 7)
