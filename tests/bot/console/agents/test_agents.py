"""A reviewer sees what can run unasked, and each gate in words."""

from functools import partial

import pytest

from signoff import Agent, Approval, Handoff, Model
from signoff.agents.definitions.memory_tools import memory_tools
from signoff.agents.frameworks.approval_flags import ApprovalFlag, gates_with_flag
from tests.agents.mcp import toy
from tests.agents.mcp.kit import SECRET
from tests.bot.console.agents import kit
from tests.bot.console.agents.kit import FILE, deploy_file, front_desk, is_large, named
from tests.support.console import Visitor, text_of
from tests.support.world import ADMIN, AUDITOR, MORGAN, RILEY

PATHS = ("/agents", "/agents/desk", "/policies", "/hooks")


def page_of(world, *agents, **settings):
    return Visitor(world.deploy(*agents, **settings), AUDITOR).get(f"/agents/{agents[0].name}")


def unasked(page):
    """The tools that run so always, if a condition doesn't hold, and under a grant."""
    return [[text_of(it) for it in row.select("a")] for row in page.html.select("#unasked dd")]


def gates(page, tool, agent="desk"):
    return text_of(page.html.find(id=f"tool-{agent}.{tool}").find_parent(class_="rule").div)


def test_only_admins_and_auditors_see_how_agents_are_set_up(lite):
    lite.deploy(front_desk())
    for person, status in ((ADMIN, 200), (AUDITOR, 200), (RILEY, 403), (MORGAN, 403), (None, 401)):
        visitor = Visitor(lite, person)
        assert [visitor.get(path).status for path in PATHS] == [status] * len(PATHS)
        assert visitor.get("/agents/nobody").status == (404 if status == 200 else status)


def test_what_runs_unasked_is_listed_through_sub_agents_and_handoffs(lite):
    page = page_of(lite, front_desk())

    # A sub-agent can't hand the thread off, so nothing of legal's can run.
    assert unasked(page) == [["look_up", "file_away", "freeze"], ["refund"], ["restart"]]
    assert "legal" not in page.text
    assert page.texts("#unasked small") == [
        "By the sub-agent clerk:",
        "By a handoff to fraud (approved first):",
    ]
    assert page.follow("← Agents").texts(".agents > li:first-child dd") == [
        *("Sam", "3 tools", "2 tools", "1 tool")
    ]


def test_of_two_ways_to_an_agent_the_less_guarded_is_shown(lite):
    last = Agent("last", tools=[named("act")])
    handoffs = [Handoff(last, approval=True), Agent("middle", handoffs=[last])]

    page = page_of(lite, Agent("desk", handoffs=handoffs))

    assert page.texts("#unasked small") == ["By a handoff to middle, then by a handoff to last:"]


def test_every_term_of_a_gate_is_in_words(lite):
    page = page_of(lite, front_desk())

    for words in (
        "Gate 1 of 2: 2 of @finance, Sam must approve.",
        "The requester can't approve it. Never counted: Frankie.",
        "An approver who is away may have a colleague decide.",
        "Whoever decides must give a reason.",
        "Approvers may edit only amount.",
        "The card goes to #ops.",
        "Approvers are reminded after 1 h.",
        "After 4 h, @security may decide too.",
        "Unanswered for 2 d, it is rejected.",
        "code may still refuse it: is_large (kit.py, line",
        "Gate 2 of 2: One person must approve. Code decides who may: on_call (kit.py, line",
    ):
        assert words in gates(page, "wire")
    assert "One of Morgan, Frankie must approve. Code decides whether it asks: is_large" in gates(
        page, "refund"
    )
    assert "later calls for up to 1 h, with the same note." in gates(page, "restart")
    assert "may approve their own request" in gates(page, "restart")
    assert "It never expires" in gates(page, "restart")


def test_a_grant_spares_nobody_while_another_gate_always_asks(lite):
    grants = Approval(grants=kit.Grants(kit.HOUR))
    tools = [
        named("held", approval=[grants, Approval()]),
        named("free", approval=[grants, Approval(when=is_large)]),
    ]

    assert unasked(page_of(lite, Agent("desk", tools=tools))) == [[], [], ["free"]]


def test_it_says_who_may_start_it_and_with_what(lite):
    page = page_of(lite, front_desk(), SIGNOFF_MODEL="big-model")

    assert page.texts("#about dd") == [
        "SamAnd by programs whose token allows it, for those people",
        "Private, in the requester's direct messages",
        "Not enforced, as SIGNOFF_SCOPES is not set",
        "big-model",
        "At most 100 a request",
    ]
    assert page.follow("clerk").texts("#about dd")[0] == "Only other agents"


def test_a_tool_that_scopes_always_deny_is_not_said_to_run(lite):
    tools = [named("bare"), named("read", scopes=["orders"]), named("pay", scopes=["money"])]

    page = page_of(lite, Agent("desk", tools=tools, scopes=["orders"]), SIGNOFF_SCOPES="*=orders")

    assert unasked(page) == [["read"], [], []]
    assert gates(page, "bare") == gates(page, "pay")
    assert "Never runs" in gates(page, "pay")
    assert page.texts(".line-gate") == ["Barred by scopes"]


def test_the_settings_self_approval_shows_in_every_gate(lite):
    page = page_of(lite, front_desk(), SIGNOFF_ALLOW_SELF="true")

    assert "may approve their own request" in gates(page, "refund")


def test_descriptions_stay_text_and_a_cut_one_says_so(lite):
    page = page_of(lite, front_desk())

    assert "<script>alert(1)</script> <U+202E>שלום 🙂 long" in page.text
    assert page.texts(".heading p")[0].endswith("… (cut)")
    assert page.html.find(id="tool-desk.look_up").bdi.text.endswith("… (cut)")
    assert page.html.select("script:not([src])") == []


def test_a_files_conditions_policies_and_hooks_are_in_words(lite, http):
    visitor = Visitor(deploy_file(lite, http), ADMIN)
    page = visitor.get("/agents/DESK")
    condition = (
        "2 of @finance must approve. It asks when amount is above 100 and amount is below 1000000 "
        'and to is none of "us", "`them`". A value that is missing or of another type counts'
    )

    assert [set(each) for each in unasked(page)] == [
        *({"look", "ask_requester", "recall_notes"}, {"pay"}, set())
    ]
    assert condition in gates(page, "pay")
    assert {"MCP: toy", "Built in", "Memory"} <= set(page.texts(".tools small"))
    default, payments, _ = visitor.get("/policies").texts(".rule")
    assert "With no policy named Always asks One of Morgan, Frankie must approve" in default
    assert condition in payments
    exempt, gated = visitor.get("/hooks").texts(".rule")
    assert "1. shell If command matches terraform plan* Runs unasked" in exempt
    assert "terraform * or kubectl delete* By the policy deploys Always asks" in gated
    assert "Unanswered for 3 d, it is rejected" in gated


def test_a_memory_tool_is_described_by_the_gate_that_it_was_given(lite):
    always = page_of(lite, Agent("desk", tools=memory_tools()))
    sometimes = page_of(lite, Agent("desk", tools=memory_tools(approval=Approval(when=is_large))))

    assert unasked(always) == [["recall_notes", "keep_note", "forget_note"], [], []]
    assert always.texts(".line-gate") == ["1 approval"]
    assert "Code decides whether it asks: is_large" in gates(sometimes, "keep_agent_note")


def test_a_frameworks_own_flags_count(lite):
    def flagged(name, asks, *given):
        return named(name, approval=gates_with_flag(given, ApprovalFlag(asks), "strands"))

    conditional = Approval(when=is_large)
    tools = [flagged("own", "sometimes"), flagged("both", "sometimes", conditional)]
    page = page_of(lite, Agent("desk", tools=[*tools, flagged("sure", "always", conditional)]))

    assert unasked(page) == [[], ["own", "both"], []]
    assert "Code decides whether it asks: the tool's own approval rule in strands" in gates(
        page, "own"
    )
    assert "is_large" in gates(page, "both")
    assert "It also asks if the tool wants approval in strands" in gates(page, "both")
    assert "Always asks" in gates(page, "sure")


def test_a_wrapped_agent_shows_its_framework_and_not_its_key(lite):
    from tests.agents.frameworks.kit import KEY, WRAPPED, Shop

    agent = WRAPPED["pydantic-ai"](lite.model, Shop().tools, approvals={"refund": True})
    page = page_of(lite, agent)

    assert unasked(page) == [["look_up"], [], []]
    assert page.texts("#about dd")[3:5] == ["pydantic-ai", "Set in the framework"]
    assert KEY not in page.response.text
    for shown in (page, page_of(lite, Agent("front", tools=[agent.as_tool()]))):
        assert f"lists for {agent.name}. Its hooks, provider-side tools" in shown.text


def test_it_names_the_ways_past_the_model_and_past_the_listed_approvers(lite):
    inner = Agent("inner", tools=[named("peek")])
    tools = [named("look"), named("pay", approval=True), inner.as_tool()]
    visitor = Visitor(lite.deploy(Agent("desk", tools=tools)), AUDITOR)
    page, policies = visitor.get("/agents/desk"), visitor.get("/policies")

    assert "or by an MCP client" in gates(page, "look")
    assert "A call by the model is enough" in gates(page, "peek", "inner")
    assert "provider-side" not in page.text
    assert all("an admin can reassign" in each.text for each in (page, policies))
    assert "If it names nobody, any approver can approve" in policies.text


def test_a_server_that_is_down_is_said_to_hide_tools_until_it_joins(lite, http):
    http.status = 503
    visitor = Visitor(deploy_file(lite, http), ADMIN)

    page = visitor.get("/agents/desk")
    assert "The MCP server toy is down" in page.text
    assert "Nothing that is known" in page.text
    assert page.texts(".node.absent text") == ["MCP server toy", "Not connected: tools unknown"]
    assert "toy is down" in visitor.get("/agents").text

    http.status = None
    lite.service.joiners[0].join_once()
    page = visitor.get("/agents/desk")
    assert "is down" not in page.text
    assert unasked(page)[1] == ["pay"]


@pytest.mark.parametrize("status", [None, 503])
def test_no_setting_of_a_server_reaches_a_page(lite, http, monkeypatch, status):
    monkeypatch.setenv("TOY_TOKEN", SECRET)
    monkeypatch.setattr(toy, "TOOLS", [*toy.TOOLS, {**toy.listed("x"), "description": SECRET}])
    http.status = status
    settings = f'"URL?key=in-the-address"\nbearer_token = "TOY_TOKEN"\nplain_headers.X = "{SECRET}"'
    visitor = Visitor(deploy_file(lite, http, FILE.replace('"URL"', settings)), ADMIN)
    lite.service.joiners[0].join_once()

    for page in map(visitor.get, (*PATHS, "/operations")):
        assert page.status == 200
        assert [it for it in (SECRET, "in-the-address", http.url) if it in page.response.text] == []


def test_no_setting_of_a_model_and_nothing_bound_to_a_function_reaches_a_page(lite):
    class Rota:
        def __call__(self, arguments):
            raise AssertionError("Reading a policy runs none of it")

        def __repr__(self):
            return SECRET

    gate = Approval(approvers=Rota(), when=partial(lambda key, arguments: True, SECRET))
    model = Model("own", base_url=f"{lite.model.base_url}?k={SECRET}", api_key=SECRET)
    tools = [named("pay", approval=gate)]

    page = page_of(lite, Agent("desk", SECRET, tools, model=model, model_options={"k": SECRET}))

    assert "Model own" in page.text
    assert "Rota. Code decides whether it asks: lambda (test_agents.py" in gates(page, "pay")
    assert SECRET not in page.response.text
