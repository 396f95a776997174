"""What the console says a model was sent, against what the loopback model received."""

import json
import re
from datetime import timedelta

import pytest
from pydantic import SecretStr

from signoff import Agent, tool
from signoff.testing import Call
from tests.agents.frameworks.kit import WRAPPED
from tests.bot.console.thread import kit
from tests.bot.console.thread.kit import address, checkpoints
from tests.bot.slack.test_material import PNG, say
from tests.support.console import Visitor
from tests.support.scripts import plays
from tests.support.world import ADMIN, AUDITOR, MORGAN, RILEY

APIS = pytest.mark.parametrize("api", ["chat", "responses"])


def rebuilt(world):
    auditor, path = Visitor(world, AUDITOR), address(world)
    pages = (auditor.get(f"{path}/requests/{at}.json") for at in checkpoints(world, "replied"))
    return [page.response.json() for page in pages]


def is_a_summary(request):
    return "You summarize an assistant" in json.dumps(request)


@APIS
def test_each_request_is_rebuilt_exactly_through_steps_sub_agents_and_an_edit(lite, api):
    lite.now = lite.now.replace(second=0)
    kit.onboarding(lite, SIGNOFF_MODEL_API=api, SIGNOFF_MODEL_OPTIONS='{"temperature": 0.5}')
    lite.wait(hours=3)
    lite.edit(MORGAN, username="dlee")
    lite.say("@Signoff where is the laptop?", thread=lite.root)

    assert len(lite.model.requests) >= 7
    assert rebuilt(lite) == lite.model.requests


@APIS
@pytest.mark.parametrize("case", [kit.HANDED, "support Order A17 is fraud, the card was stolen"])
def test_each_request_is_rebuilt_exactly_after_handoffs_and_in_a_fork(lite, api, case):
    lite.deploy(SIGNOFF_MODEL_API=api).ask(case)
    while lite.cards():
        lite.click(MORGAN, "Approve")
    assert checkpoints(lite, "handed_off")
    assert rebuilt(lite) == lite.model.requests

    lite.model.requests.clear()
    lite.ask(f"fork {lite.thread.row.id} What about order B20?")
    # Today's API and model are not those of the turn.
    lite.deploy(SIGNOFF_MODEL_API="chat" if api != "chat" else "responses", SIGNOFF_MODEL="newer")
    assert rebuilt(lite) == lite.model.requests != []


def reader(world, page, **settings):
    """An agent whose results soon outgrow its budget."""

    @tool
    def read(key: SecretStr | None = None) -> str:
        return page

    turns = iter([Call("read", settings.pop("arguments", {}))] * 6)

    def script(turn):
        return "It read pages." if "You summarize" in turn.instructions else next(turns, "Done")

    agent = Agent(name="reader", instructions="Read.", tools=[read])
    world.deploy(agent, script=script, SIGNOFF_CONTEXT_BUDGET="2000", **settings).ask()


@APIS
def test_each_request_is_rebuilt_exactly_after_a_compaction(lite, api):
    reader(lite, "word " * 400, SIGNOFF_MODEL_API=api)

    assert any(map(is_a_summary, lite.model.requests))
    assert rebuilt(lite) == [each for each in lite.model.requests if not is_a_summary(each)]
    admin, at = Visitor(lite, ADMIN), checkpoints(lite, "compacted")[-1]
    page = admin.get(address(lite), tab="model", at=at)
    assert "those requests can't be rebuilt" in page.text
    assert "> It read pages." in page.follow("Forward →").text
    assert admin.get(f"{address(lite)}/requests/{at}.json").status == 400


def test_what_a_cut_leaves_of_a_secret_is_masked(lite):
    secret = "".join(f"Q{number:03}" for number in range(100))
    reader(lite, f"{secret} " * 40, arguments={"key": secret})

    assert re.search(r"Q\d\d\d.{0,6}\[Signoff cut", json.dumps(lite.model.requests))
    assert not re.search(r"Q\d\d\d", json.dumps(rebuilt(lite)))


def test_a_short_secret_and_a_gateways_key_are_masked(lite):
    options = json.dumps({"api_key": "sk-gateway", "reasoning_effort": "low"})
    script = plays(Call("store", {"key": "7z", "text": "x"}))
    lite.deploy(kit.keeper, script=script, SIGNOFF_MODEL_OPTIONS=options).ask()
    lite.reject(MORGAN, "No")
    last = rebuilt(lite)[-1]

    assert (last["api_key"], last["reasoning_effort"]) == ("••••••", "low")
    assert last["messages"][2]["tool_calls"][0]["function"]["arguments"] == (
        '{"key": "••••••", "text": "x"}'
    )


@pytest.mark.parametrize("takes_images", [True, False])
def test_an_image_is_shown_as_sent_or_as_withheld_without_its_bytes(lite, takes_images):
    lite.model.images = takes_images
    say(lite.deploy(kit.keeper, script=lambda turn: "Seen"), "@Signoff look", ("screen.png", PNG))
    sent = re.sub(r'base64,[^"]+', "base64,", json.dumps(lite.model.requests[-1]))

    assert rebuilt(lite) == [json.loads(sent)]
    page = Visitor(lite, RILEY).get(address(lite), tab="model")
    assert ("[Attached: an image]" in page.text) == takes_images
    page = Visitor(lite, ADMIN).get(address(lite), tab="model")
    assert ("images and PDFs are left out" in page.text) == takes_images


def test_a_requester_sees_the_conversation_but_no_instructions_tools_or_reasoning(lite):
    lite.model.provider = "deepseek"
    path = kit.odd_thread(lite, "plain")
    lite.click(MORGAN, "Approve")
    riley = Visitor(lite, RILEY)
    page, whole = riley.get(path, tab="model"), Visitor(lite, ADMIN).get(path, tab="model")

    assert page.texts("#conversation") == whole.texts("#conversation")
    assert page.texts(".said .badge") == ["User", "Model", "Result"]
    assert all(each in whole.text for each in ("Keep it to yourself.", "Store a key."))
    assert "these are today's, and may have changed since" in whole.text
    assert not any(each in page.response.text for each in ("to yourself", "a key.", "Let me see"))
    assert '{"key": "••••••", "text": "plain"}' in page.follow("← Back").texts("#reply")[0]
    assert riley.get(f"{path}/requests/2.json").status == 403


def test_the_time_in_a_slow_turns_instructions_is_marked_as_uncertain(lite):
    def slowly(turn):
        lite.now += timedelta(minutes=2)
        return "Hello"

    lite.deploy(script=slowly).ask("onboarding Hello")
    assert (
        "earliest that it can have been"
        in Visitor(lite, ADMIN).get(address(lite), tab="model").text
    )


def test_a_wrapped_frameworks_own_prompt_is_not_made_up(lite):
    def count() -> int:
        return 41

    lite.deploy(WRAPPED["pydantic-ai"](lite.model, [count]), script=plays(Call("count", {}))).ask()
    admin = Visitor(lite, ADMIN)
    page = admin.get(address(lite), tab="model")

    assert "wrote a request that Signoff never sees" in page.text
    assert page.texts(".said")[-1] == "Result Of count 41"
    assert not page.html.select("#setup")
    assert admin.get(f"{address(lite)}/requests/2.json").status == 400
