"""What the adapters share, beyond the promises."""

import importlib
import json
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import SecretStr

from signoff import Agent, DefinitionError
from signoff.agents.frameworks import patches
from signoff.frameworks import tool_context
from signoff.testing import Call, Raw
from tests.agents.frameworks.kit import BOSS, WRAPPED, Shop, approve, start
from tests.faults.kit import results
from tests.support.scripts import plays
from tests.support.world import MORGAN, RILEY

REFUND = Call("refund", {"amount": 250})


@pytest.fixture(params=WRAPPED)
def build(request):
    return WRAPPED[request.param]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"approvals": {"refnud": True}}, "approvals= names refnud.*tools are: refund, look_up"),
        ({"approvals": ["refund"]}, "takes a dict"),
        ({"idempotent": ["lookup"]}, "idempotent= names lookup"),
        ({"idempotent": {"refund": False}}, "idempotent= takes tool names"),
        ({"idempotent": True}, "idempotent= takes tool names"),
        ({"tool_options": {"refund": {"approval": True}}}, "not approval"),
        ({"approval": {"refund": True}}, "no option approval="),
    ],
)
def test_a_mistake_is_reported_at_once(server, build, options, message):
    with pytest.raises(DefinitionError, match=message):
        build(server, Shop().tools, **options)


@pytest.mark.parametrize(
    ("module", "package", "extra"),
    [
        ("pydantic_ai", "pydantic_ai", "pydantic-ai"),
        ("strands", "strands", "strands"),
        ("langgraph", "langchain_core.callbacks", "langgraph"),
    ],
)
def test_a_missing_extra_gives_one_line(monkeypatch, module, package, extra):
    monkeypatch.setitem(sys.modules, package, None)
    for name in [each for each in sys.modules if f".frameworks.{module}" in each]:
        monkeypatch.delitem(sys.modules, name)
    with pytest.raises(DefinitionError) as raised:
        importlib.import_module(f"signoff.frameworks.{module}")

    assert str(raised.value) == (
        f"{package} is missing or too old. Run: pip install '/path/to/signoff[{extra}]'"
    )


def test_an_agent_with_no_marks_needs_no_approvers(server, build):
    assert [tool.gates for tool in build(server, Shop().tools).tools] == [(), ()]


def test_a_tool_reads_signoffs_context(server, build):
    def refund(amount: int) -> str:
        """Refund an order."""
        context = tool_context()
        return f"{context.approvers} {bool(context.idempotency_key)}"

    run = approve(start(server, build(server, [refund], approvals={"refund": True}), REFUND))

    assert run.answer == f"('{BOSS}',) True"
    with pytest.raises(DefinitionError):
        tool_context()


def test_an_idempotent_tool_can_ask_the_requester(server, build):
    def refund(amount: int) -> str:
        """Refund an order."""
        return tool_context().ask("To which card?")

    run = start(server, build(server, [refund], idempotent=["refund"]), REFUND)
    run.decide(run.pending[0].id, "answer", by="local", reason="The blue one").advance()

    assert run.answer == "The blue one"


def test_a_secret_argument_is_shown_nowhere(lite, build):
    def log_in(password: SecretStr) -> str:
        """Log in."""
        return f"Used {password.get_secret_value()}"

    agent = build(lite.model, [log_in], approvals={"log_in": True})
    lite.deploy(agent, script=plays(Call("log_in", {"password": "hunter2hunter2"}))).ask()
    assert "hunter2" not in lite.card.text
    lite.click(MORGAN, "Approve")
    shown = lite.ask(f"thread {lite.thread.row.id}", RILEY).text

    assert results(lite) == ["Used hunter2hunter2"]
    assert "log_in" in shown
    assert "hunter2" not in shown + lite.answer


def test_a_reply_that_was_cut_off_says_so(server, build):
    message = {"role": "assistant", "content": "It began"}
    choice = {"index": 0, "message": message, "delta": message, "finish_reason": "length"}
    body = {"id": "1", "object": "chat.completion", "created": 1, "model": "m", "choices": [choice]}
    events = Raw(f"data: {json.dumps(body)}\n\n", headers={"Content-Type": "text/event-stream"})
    server.script = lambda turn: events if server.requests[-1].get("stream") else Raw(body)

    answer = start(server, build(server, Shop().tools)).answer

    assert answer.startswith("It began")
    assert "cut off" in answer


def test_a_wrapped_agent_takes_no_other_tools(server, build):
    agent = build(server, Shop().tools)
    agent.handoffs.append(Agent("legal"))

    assert "can't be given handoff_to_legal" in start(server, agent).error


LEAVES = st.none() | st.booleans() | st.integers(0, 2) | st.sampled_from(["keys", "value"])
JSON = st.recursive(
    LEAVES, lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from("abc"), inner)
)


@given(JSON, JSON)
def test_a_patch_rebuilds_the_new_value(old, new):
    rebuilt = patches.apply(old, json.loads(json.dumps(patches.diff(old, new))))

    assert json.dumps(rebuilt, sort_keys=True) == json.dumps(new, sort_keys=True)
