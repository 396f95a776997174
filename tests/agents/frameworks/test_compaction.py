"""A wrapped agent goes on after a huge result, and after its history has outgrown its model."""

import json
import operator
from typing import Annotated

import pytest
import strands
from langchain.agents import AgentState
from langchain.tools import ToolRuntime
from langchain_core.messages import ToolMessage
from langgraph.types import Command
from pydantic import BaseModel
from strands.agent.conversation_manager import NullConversationManager

from signoff import ModelUnavailable, Run
from signoff.agents.journal.summaries import CUT
from signoff.agents.loop.summarizing import INSTRUCTIONS
from signoff.testing import Call, Raw
from tests.agents.frameworks import kit
from tests.agents.frameworks.kit import BOSS, Shop, approve, native_model, start
from tests.faults.kit import entries, status
from tests.support.world import MORGAN

SUMMARY, GATED = "They looked at logs.", {"refund": True}
FRAMEWORKS = {
    "pydantic-ai": (kit.on_pydantic_ai, kit.pydantic_ai_agent, {"system_prompt": "billing"}),
    # By default Strands meets an overflow itself.
    "strands": (
        kit.on_strands,
        kit.strands_agent,
        {"conversation_manager": NullConversationManager()},
    ),
    "langgraph": (kit.on_langgraph, kit.langgraph_agent, {}),
    "openai-agents": (kit.on_openai_agents, kit.openai_agent, {}),
}


@pytest.fixture(autouse=True)
def small_model(server):
    server.context = 4000


@pytest.fixture(params=FRAMEWORKS)
def framework(request):
    return request.param


def build(framework, server, tools, approvals=None, **options):
    module, make, usual = FRAMEWORKS[framework]
    theirs = make(server, tools, **usual | options)
    return module.wrap(theirs, name="billing", approvals=approvals or {})


def in_order(*replies, summary=SUMMARY):
    left = list(replies)

    def script(turn):
        if turn.request.startswith(INSTRUCTIONS):
            return summary
        return left.pop(0) if left else "Done."

    return script


def read_log(page: int, lines: int = 60) -> str:
    """Read a page of the log."""
    return "".join(f"page {page} line {line}: all is well 🙂\r\n" for line in range(lines))


def reading(pages):
    return [Call("read_log", {"page": page}) for page in range(pages)]


def last_sent(server):
    return json.dumps(server.requests[-1], ensure_ascii=False)


def summaries(run):
    return [each.summary for each in run._journal.entries if getattr(each, "replaced", 0)]


@pytest.mark.parametrize("provider", ["openai", "anthropic", "llama.cpp", "vllm"])
def test_one_huge_result_is_cut_in_the_middle_with_no_summary(server, framework, provider):
    server.provider = provider
    server.script = in_order(Call("read_log", {"page": 1, "lines": 5000}))

    run = start(server, build(framework, server, [read_log])).send("Thanks").advance()

    assert (run.error, run.answer, summaries(run)) == (None, "Done.", [])
    for kept in "line 0:", CUT.strip(), "line 4999:":
        assert kept in last_sent(server)


@pytest.mark.parametrize("calls", [[Call("read_log", {"page": 1, "lines": 5000})], reading(25)])
def test_strands_meets_an_overflow_with_its_default_manager(server, calls):
    server.script = in_order(*calls)

    run = start(server, kit.WRAPPED["strands"](server, [read_log]))

    assert (run.error, run.answer) == (None, "Done.")
    assert server.declined


def test_an_outgrown_history_keeps_its_prompt_request_and_decisions(lite, framework):
    shop, server = Shop(), lite.model
    refunds = [Call("refund", {"amount": amount}) for amount in (900, 250, 5)]
    script = in_order(*refunds[:2], *reading(16), refunds[2])

    def deploy(script=None):
        return lite.deploy(build(framework, server, [shop.refund, read_log], GATED), script=script)

    server.context = 4000
    deploy(script).ask("Settle the Lyon order")
    lite.reject(MORGAN, "Too much")
    lite.edit(MORGAN, amount="40")
    deploy().click(MORGAN, "Approve")

    assert (lite.answer, shop.ran) == ("Done.", ["refund 40 EUR", "refund 5 EUR"])
    assert len(entries(lite, "compacted")) > 1
    assert all(it.model == kit.MODEL and min(it.tokens) for it in entries(lite, "compacted"))
    assert server.requests[-1]["messages"][0] == server.requests[0]["messages"][0]
    for kept in SUMMARY, "Settle the Lyon order", "Too much", "amount = 40", "page 15 line 59":
        assert last_sent(server).count(kept) == 1
    assert "page 0 line" not in last_sent(server)


def test_weeks_of_follow_ups_end_in_an_approval(server, framework):
    shop = Shop()
    server.script = in_order(*["Noted. " * 200] * 14, Call("refund", {"amount": 5}))
    run = start(server, build(framework, server, shop.tools, GATED))
    for week in range(14):
        run.send(f"Week {week}. " + "Nothing new. " * 40).advance()

    agent = build(framework, server, shop.tools, GATED)
    approve(Run.from_json(run.to_json(), agent, model=native_model(server), approvers=[BOSS]))

    assert shop.ran == ["refund 5 EUR"]
    assert summaries(run)
    assert ("Week 0." in last_sent(server), "Week 13." in last_sent(server)) == (False, True)


def test_the_last_reply_goes_back_with_its_reasoning(server):
    server.provider, server.script = "deepseek", in_order(*reading(12))

    run = start(server, build("pydantic-ai", server, [read_log]))

    assert (run.answer, bool(summaries(run))) == ("Done.", True)


class Notes(AgentState):
    notes: Annotated[list[str], operator.add]


def with_notes(framework, server):
    """An agent whose tool adds a note of some size to its state, and says how many there are."""

    def text(notes, lines):
        return f"{len(notes) + 1} notes, of {sum(map(len, notes))} before.\n{read_log(0, lines)}"

    if framework == "strands":

        @strands.tool(context=True, name="note")
        def theirs(size: int, lines: int, why: str, tool_context: strands.ToolContext) -> str:
            """Keep a note."""
            notes = tool_context.agent.state.get("notes") or []
            tool_context.agent.state.set("notes", [*notes, "§" * size])
            return text(notes, lines)

        return build(framework, server, [theirs])

    def note(size: int, lines: int, why: str, runtime: ToolRuntime) -> Command:
        """Keep a note."""
        said = ToolMessage(text(runtime.state["notes"], lines), tool_call_id=runtime.tool_call_id)
        return Command(update={"notes": ["§" * size], "messages": [said]})

    return build(framework, server, [note], state_schema=Notes)


@pytest.mark.parametrize("framework", ["strands", "langgraph"])
@pytest.mark.parametrize(
    ("times", "size", "lines", "why"),
    [(1, 10, 4000, ""), (1, 20_000, 1000, ""), (1, 10, 1, "long " * 4000), (12, 10, 60, "")],
    ids=["huge result", "huge note too", "turn summarized whole", "outgrown"],
)
def test_state_survives_and_the_model_never_reads_it(server, framework, times, size, lines, why):
    calls = [Call("note", {"size": size, "lines": lines, "why": why})] * times
    server.script = in_order(*calls, Call("note", {"size": 0, "lines": 0, "why": ""}))

    run = start(server, with_notes(framework, server))

    assert (run.error, bool(server.declined)) == (None, True)
    assert f"{times + 1} notes, of {times * size} before." in last_sent(server)
    assert why or f"{times} notes, of" in last_sent(server)
    for hidden in "State change", "u00a7":
        assert hidden not in json.dumps(server.requests)


def test_a_call_in_place_of_a_summary_never_runs_and_the_error_has_the_remedy(server, framework):
    shop = Shop()
    server.script = in_order(*reading(12), summary=Call("refund", {"amount": 1}))
    agent = build(framework, server, [shop.refund, read_log])

    run = start(server, agent)

    assert (run.end_reason, shop.ran) == ("failed", [])
    assert run.error.endswith(agent.engine.overflow_remedy)


class Receipt(BaseModel):
    amount: int


def test_a_structured_output_does_not_pass_for_a_summary(server):
    server.script = in_order(*reading(12), summary=Call("final_result", {"amount": 1}))

    run = start(server, build("pydantic-ai", server, [read_log], output_type=Receipt))

    assert "ProcessHistory" in run.error
    assert summaries(run) == []


def test_a_prompt_that_fills_the_context_fails_with_the_remedy(server, framework):
    server.context = 20

    assert "leave no room" in start(server, build(framework, server, [read_log])).error


def test_an_outage_during_the_summary_parks_the_thread(lite, framework):
    down = [Raw({"error": {"message": "Later"}}, 503, {"x-should-retry": "false"})]
    working = in_order(*reading(12))

    def script(turn):
        return down.pop() if down and turn.request.startswith(INSTRUCTIONS) else working(turn)

    lite.model.context = 4000
    lite.deploy(build(framework, lite.model, [read_log]), script=script).ask()
    assert status(lite) == "parked"

    lite.wait(300)
    assert lite.answer == "Done."


@pytest.mark.parametrize("framework", ["strands", "langgraph"])
def test_a_run_that_is_saved_in_an_outage_after_a_cut_keeps_its_state(server, framework):
    huge, empty = (Call("note", {"size": 10, "lines": it, "why": ""}) for it in (4000, 0))
    down = Raw({"error": {"message": "Later"}}, 503, {"x-should-retry": "false"})
    server.script = in_order(huge, down, empty)
    run = Run(with_notes(framework, server), "Go", approvers=[BOSS])
    with pytest.raises(ModelUnavailable):
        run.advance()

    Run.from_json(run.to_json(), with_notes(framework, server), approvers=[BOSS]).advance()

    assert "2 notes, of 10 before." in last_sent(server)
