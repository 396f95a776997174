"""What the OpenAI Agents SDK's own tracing gets to export."""

import agents as sdk
import pytest
from agents.tracing import setup
from agents.tracing.provider import DefaultTraceProvider

from signoff.frameworks.openai_agents import wrap
from signoff.testing import Call
from tests.agents.frameworks.kit import Shop, openai_agent, start
from tests.support.scripts import plays


@pytest.fixture
def traced(monkeypatch):
    """What the SDK would export, with its tracing on as it is by default."""
    exported = []

    class Recorder(sdk.TracingProcessor):
        def on_span_end(self, span):
            exported.append(span.export())

        on_trace_end = on_span_end
        on_trace_start = on_span_start = shutdown = force_flush = lambda self, *_: None

    monkeypatch.setattr(setup, "GLOBAL_TRACE_PROVIDER", provider := DefaultTraceProvider())
    provider.set_disabled(False)
    provider.register_processor(Recorder())
    return exported


def test_nothing_is_traced_by_default_even_by_runs_that_its_own_code_starts(server, traced):
    async def look_up(order: str) -> str:
        return (await sdk.Runner.run(openai_agent(server), "Inner")).final_output

    @sdk.input_guardrail
    async def ask_another(context, agent, said):
        return sdk.GuardrailFunctionOutput(await look_up(said), tripwire_triggered=False)

    script = plays(Call("look_up", {"order": "A1"}))
    server.script = lambda turn: "Found" if turn.request == "Inner" else script(turn)
    theirs = openai_agent(server, [look_up], input_guardrails=[ask_another])

    assert start(server, wrap(theirs, run_config=sdk.RunConfig())).answer == "Found"
    assert traced == []


@pytest.mark.parametrize("tracing", ["redacted", "full"])
def test_a_trace_has_values_only_if_they_are_asked_for(server, traced, tracing):
    call = Call("look_up", {"order": "hunter2"})
    start(server, wrap(openai_agent(server, Shop().tools), tracing=tracing), call)

    assert "look_up" in str(traced)
    assert ("hunter2" in str(traced)) == (tracing == "full")
    assert len({each["group_id"] for each in traced if each["object"] == "trace"}) == 1
