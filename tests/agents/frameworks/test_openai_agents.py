"""What agents of the OpenAI Agents SDK use, beyond what every framework has."""

import asyncio
import json
from types import SimpleNamespace

import agents as sdk
import pytest
from pydantic import BaseModel

from signoff import ModelUnavailable, Run
from signoff.frameworks.openai_agents import wrap
from signoff.testing import Call, Raw
from tests.agents.frameworks.kit import BOSS, KEY, Shop, approve, native_model, openai_agent, start
from tests.agents.frameworks.test_compaction import in_order, read_log, reading, summaries
from tests.faults.kit import entries, raises
from tests.support.scripts import plays
from tests.support.world import MORGAN

REFUND, LOOK_UP = Call("refund", {"amount": 250}), Call("look_up", {"order": "A1"})
REFUNDED, GATED = "refund 250 EUR", {"refund": True}


@pytest.fixture
def shop():
    return Shop()


def with_refund(server, shop, **options):
    return wrap(openai_agent(server, [sdk.function_tool(shop.refund, **options)]))


def test_a_responses_model_gets_its_reasoning_back_after_a_restart(lite, shop):
    def agent():
        settings = sdk.ModelSettings(temperature=0.25)
        theirs = openai_agent(lite.model, shop.tools, api="responses", model_settings=settings)
        return wrap(theirs, approvals=GATED)

    lite.model.provider = "openai"
    lite.deploy(agent(), script=plays([LOOK_UP, REFUND])).ask()
    lite.deploy(agent()).edit(MORGAN, amount="40")

    assert shop.ran == ["look_up A1", "refund 40 EUR"]
    _, request = lite.model.requests
    assert (request["store"], request["temperature"]) == (False, 0.25)
    assert request["include"] == ["reasoning.encrypted_content"]
    assert request["input"][1]["encrypted_content"].startswith("openai.")
    kinds = [each["type"] for each in request["input"][2:]]
    assert kinds == ["function_call"] * 2 + ["function_call_output"] * 2
    assert all(min(each.tokens) > 0 for each in entries(lite, "replied"))


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_huge_odd_arguments_and_results_arrive_whole(server, api):
    def save(text: str) -> str:
        return f"<{text}>"

    text = "größe 🙂 𝒳\u200b\r\n" * 3_800  # Just under 200 kB as JSON.
    agent = wrap(openai_agent(server, [save], api=api), approvals={"save": True})

    assert approve(start(server, agent, Call("save", {"text": text}))).answer == f"<{text}>"


@pytest.mark.parametrize("provider", ["deepseek", "gemini"])
def test_a_chat_providers_reasoning_and_signatures_go_back(server, shop, provider):
    server.provider = provider
    theirs = openai_agent(server, [sdk.function_tool(shop.refund, strict_mode=False)])
    theirs.model.model = f"{provider}-model"  # The SDK goes by the name.

    assert approve(start(server, wrap(theirs, approvals=GATED), REFUND)).answer == f"Did {REFUNDED}"


def test_a_model_given_by_name_comes_from_the_provider_and_its_key_is_not_shown(server, shop):
    provider = sdk.OpenAIProvider(openai_client=openai_agent(server).model._client)
    theirs = openai_agent(server, shop.tools, model="their-other-model")
    agent = wrap(theirs, run_config=sdk.RunConfig(model_provider=provider))
    assert start(server, agent, LOOK_UP).answer == "Did look_up A1"
    assert server.requests[-1]["model"] == "their-other-model"

    server.script = lambda turn: Raw({"error": {"message": f"Bad key {KEY}"}}, 401)
    error = start(server, agent).error
    assert "Bad key" in error
    assert KEY not in error


def test_a_model_that_does_not_reason_is_asked_for_its_reasoning_only_once(server, shop):
    refusal = Raw({"error": {"message": "Encrypted content is not supported"}}, 400)
    script = plays(LOOK_UP)
    server.script = lambda turn: refusal if server.requests[-1].get("include") else script(turn)

    run = start(server, wrap(openai_agent(server, shop.tools, api="responses")))

    assert (run.answer, len(server.requests)) == ("Did look_up A1", 3)


def test_an_outage_of_a_responses_model_parks(server):
    server.script = lambda turn: Raw({"error": {"message": "Later"}}, 503)
    with pytest.raises(ModelUnavailable):
        start(server, wrap(openai_agent(server, api="responses")))


def test_a_retry_policy_does_not_take_a_call_for_a_failure(server, shop):
    retry = sdk.ModelRetrySettings(max_retries=3, policy=lambda context: True)
    theirs = openai_agent(server, shop.tools, model_settings=sdk.ModelSettings(retry=retry))

    assert start(server, wrap(theirs), LOOK_UP).answer == "Did look_up A1"
    assert len(server.requests) == 2


def test_needs_approval_is_a_gate_that_an_edit_passes(server, shop):
    run = start(server, with_refund(server, shop, needs_approval=True), REFUND)
    assert shop.ran == []

    approve(run, edit={"amount": 40})
    assert shop.ran == ["refund 40 EUR"]


def in_euros(*amounts):
    return [Call("refund", {"amount": each, "currency": "EUR"}) for each in amounts]


def test_a_needs_approval_function_chooses_the_calls(server, shop):
    async def is_large(context, arguments, call_id):
        return arguments["amount"] > 100

    run = start(server, with_refund(server, shop, needs_approval=is_large), in_euros(5, 250))
    assert shop.ran == ["refund 5 EUR"]

    approve(run)
    assert shop.ran == ["refund 5 EUR", REFUNDED]


def test_a_needs_approval_function_that_changes_its_mind_is_heard(server, shop):
    async def after_the_first(context, arguments, call_id):
        return bool(shop.ran)

    run = start(server, with_refund(server, shop, needs_approval=after_the_first), in_euros(1, 2))
    assert shop.ran == ["refund 1 EUR"]

    approve(run)
    assert shop.ran == ["refund 1 EUR", "refund 2 EUR"]


def test_a_needs_approval_function_that_raises_refuses_the_call(server, shop):
    async def broken(context, arguments, call_id):
        return arguments["sum"] > 100

    run = start(server, with_refund(server, shop, needs_approval=broken), in_euros(5))

    assert (run.end_reason, shop.ran) == ("done", [])


def test_the_context_reaches_instructions_tools_and_is_enabled(server, shop):
    def whoami(context: sdk.RunContextWrapper) -> str:
        return context.context.team

    refund = sdk.function_tool(shop.refund, is_enabled=lambda context, _: context.context.may_pay)
    theirs = openai_agent(server, [whoami, refund], instructions=lambda it, _: it.context.team)
    agent = wrap(theirs, context=SimpleNamespace(team="Lyon", may_pay=False))

    run = start(server, agent, [Call("whoami", {}), REFUND])

    assert run.answer == "Lyon\nError: refund raised NotRun: It is not enabled."
    assert shop.ran == []
    assert server.requests[0]["messages"][0]["content"] == "Lyon"
    (offered,) = server.requests[0]["tools"]
    assert (offered["function"]["name"], offered["function"]["strict"]) == ("whoami", True)


def test_a_tool_made_from_a_schema_is_checked_and_gets_the_edit(server):
    async def invoke(context, written):
        return [sdk.ToolOutputText(text=written), sdk.ToolOutputImage(image_url="data:,")]

    schema = {"type": "object", "properties": {"amount": {"type": "integer"}}}
    tool = sdk.FunctionTool("refund", "Refund.", schema, invoke, needs_approval=True)
    run = start(server, wrap(openai_agent(server, [tool])), Call("refund", {"amount": "x"}), REFUND)

    assert approve(run, edit={"amount": 4}).answer.endswith(
        '{"amount": 4}\n[An image or a file was left out.]'
    )


def test_a_failure_error_function_chooses_what_the_model_reads(server, shop):
    shop.then.append(raises(ValueError("Row 7 of accounts")))
    agent = with_refund(server, shop, failure_error_function=lambda context, error: "Try later")

    assert start(server, agent, REFUND).answer == "Error: refund raised ToolFailed: Try later"


@pytest.mark.parametrize("behavior", ["error_as_result", "raise_exception"])
def test_the_sdks_timeout_is_an_unknown_outcome(server, behavior):
    async def refund(amount: int) -> str:
        await asyncio.Event().wait()

    tool = sdk.function_tool(refund, timeout=0.05, timeout_behavior=behavior)

    assert start(server, wrap(openai_agent(server, [tool])), REFUND).end_reason == "outcome_unknown"


def test_an_input_guardrail_checks_each_message_once_and_before_the_model(server, shop):
    checked = []

    @sdk.input_guardrail
    async def no_homework(context, agent, said):
        checked.append(said)
        return sdk.GuardrailFunctionOutput(None, tripwire_triggered="homework" in said)

    run = start(
        server, wrap(openai_agent(server, shop.tools, input_guardrails=[no_homework])), REFUND
    )
    run.send("Do my homework").advance()

    assert checked == ["Go", "Do my homework"]
    assert run.error == "The guardrail no_homework stopped the request."
    assert (len(server.requests), shop.ran) == (2, [REFUNDED])


@sdk.output_guardrail
def no_shouting(context, agent, output):
    return sdk.GuardrailFunctionOutput(None, tripwire_triggered="EUR" in output)


@pytest.mark.parametrize("behavior", ["run_llm_again", "stop_on_first_tool"])
def test_an_output_guardrail_stops_the_answer(server, shop, behavior):
    options = {"output_guardrails": [no_shouting], "tool_use_behavior": behavior}
    run = start(server, wrap(openai_agent(server, shop.tools, **options)), REFUND)

    assert run.error == "The guardrail no_shouting stopped the answer."
    assert not run.answer


@pytest.mark.parametrize(
    ("verdict", "told"),
    [
        (sdk.ToolGuardrailFunctionOutput.reject_content("Over the cap"), "Over the cap"),
        (sdk.ToolGuardrailFunctionOutput.raise_exception(), "The guardrail cap stopped it."),
    ],
)
def test_a_tool_input_guardrail_judges_the_edited_arguments(server, shop, verdict, told):
    @sdk.tool_input_guardrail
    def cap(data):
        is_over = json.loads(data.context.tool_arguments)["amount"] > 500
        return verdict if is_over else sdk.ToolGuardrailFunctionOutput.allow()

    agent = with_refund(server, shop, needs_approval=True, tool_input_guardrails=[cap])
    run = approve(start(server, agent, REFUND), edit={"amount": 900})

    assert run.answer.endswith(f"NotRun: {told}")
    assert shop.ran == []


@pytest.mark.parametrize(
    ("verdict", "ending"),
    [
        (sdk.ToolGuardrailFunctionOutput.reject_content("Withheld"), "done"),
        (sdk.ToolGuardrailFunctionOutput.raise_exception(), "outcome_unknown"),
    ],
)
def test_what_a_tool_output_guardrail_stops_is_not_saved(server, shop, verdict, ending):
    guardrail = sdk.ToolOutputGuardrail(lambda data: verdict)
    run = start(server, with_refund(server, shop, tool_output_guardrails=[guardrail]), REFUND)

    assert (run.end_reason, shop.ran) == (ending, [REFUNDED])
    assert "Did refund" not in run.to_json()


@pytest.mark.parametrize("kind", [sdk.AgentHooks, sdk.RunHooks])
def test_hooks_see_each_reply_and_each_tool_once(server, shop, kind):
    seen = []

    class Hooks(kind):
        async def on_llm_end(self, context, agent, response):
            seen.append(response.output[-1].type)

        async def on_tool_start(self, context, agent, tool):
            seen.append(tool.name)

        async def on_tool_end(self, context, agent, tool, result):
            seen.append(result)

    own, given = (Hooks(), None) if kind is sdk.AgentHooks else (None, Hooks())
    agent = wrap(openai_agent(server, shop.tools, hooks=own), hooks=given, approvals=GATED)
    run = start(server, agent, REFUND)
    assert seen == ["function_call"]

    approve(run)
    assert seen == ["function_call", "refund", f"Did {REFUNDED}", "message"]


class Receipt(BaseModel):
    note: str


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_an_agent_with_an_output_type_and_guardrails_outgrows_its_context(server, api):
    @sdk.input_guardrail
    def only_go(context, agent, said):
        return sdk.GuardrailFunctionOutput(None, tripwire_triggered=said != "Go")

    server.context, server.script = 4000, in_order(*reading(12), '{"note": "Fine"}')
    options = {"output_type": Receipt, "input_guardrails": [only_go]}

    run = start(server, wrap(openai_agent(server, [read_log], api=api, **options)))

    assert (run.error, run.answer) == (None, '{"note":"Fine"}')
    assert summaries(run)


def test_an_answer_that_is_not_of_the_output_type_fails_the_run(server):
    assert start(server, wrap(openai_agent(server, output_type=Receipt))).end_reason == "failed"


def last_result_ends_it(context, results):
    return sdk.ToolsToFinalOutputResult(results[-1].tool.name == "refund", results[-1].output)


@pytest.mark.parametrize("behavior", [{"stop_at_tool_names": ["refund"]}, last_result_ends_it])
def test_a_result_can_be_the_answer_and_the_conversation_goes_on(server, shop, behavior):
    def agent():
        return wrap(openai_agent(server, shop.tools, tool_use_behavior=behavior), approvals=GATED)

    saved = start(server, agent(), LOOK_UP, REFUND).to_json()
    run = approve(Run.from_json(saved, agent(), model=native_model(server), approvers=[BOSS]))
    assert (run.answer, len(server.requests)) == (f"Did {REFUNDED}", 2)

    server.script = lambda turn: f"I said: {turn.last_answer}"
    assert run.send("What?").advance().answer == f"I said: Did {REFUNDED}"


def test_a_rejection_is_never_taken_for_the_answer(server, shop):
    theirs = openai_agent(server, shop.tools, tool_use_behavior="stop_on_first_tool")
    run = start(server, wrap(theirs, approvals=GATED), REFUND)
    server.script = lambda turn: "They said no."

    assert run.reject(run.pending[0].id, by=BOSS).advance().answer == "They said no."


@pytest.mark.parametrize(("resets", "then"), [(True, None), (False, "required")])
def test_a_forced_tool_choice_ends_with_the_first_results(server, shop, resets, then):
    settings = sdk.ModelSettings(tool_choice="required")
    theirs = openai_agent(server, shop.tools, model_settings=settings, reset_tool_choice=resets)
    start(server, wrap(theirs), LOOK_UP)

    assert [each.get("tool_choice") for each in server.requests] == ["required", then]


def test_a_title_becomes_a_name_and_later_changes_to_their_agent_add_no_tool(server, shop):
    theirs = openai_agent(server, [shop.look_up], "Billing Agent (EU)", handoff_description="Pays")
    agent = wrap(theirs)
    theirs.tools.append(sdk.function_tool(shop.refund))

    assert (agent.name, agent.description) == ("billing_agent_eu", "Pays")
    assert start(server, agent, REFUND).answer.startswith("Error")
    assert shop.ran == []
