"""Which agents and tools an MCP client reaches, and with whose rights."""

import json
from datetime import timedelta
from typing import Annotated

import pytest
from pydantic import BaseModel, Field, SecretStr

from signoff import Agent, Approval, Step, ToolContext, tool
from signoff.agents.definitions.builtin_tools import BUILT_IN
from signoff.agents.definitions.engine import Engine
from signoff.agents.schemas.masking import MASK
from tests.client.mcp.kit import REFUND, Caller, Shop
from tests.support.api import new_token
from tests.support.world import MORGAN, RILEY, SAM


def test_what_needs_a_model_or_a_step_is_neither_listed_nor_callable(lite):
    ran = []

    def make(name, **options):
        return tool(name=name, **options)(lambda: ran.append(name))

    @tool
    def where(ctx: ToolContext) -> str:
        return ctx.step

    steps = [Step("draft", tools=[make("sign")], next=["live"]), Step("live", tools=[make("pay")])]
    more = [where, make("publish", moves_to="live"), Agent("helper").as_tool(), *BUILT_IN.values()]
    lite.deploy(Shop(*more, steps=steps, handoffs=[Agent("legal")]).agent)
    caller = Caller(lite)

    listed = [each["name"] for each in caller.tools().json()["tools"]]
    assert listed == ["refund", "count_stock", "take_one", "where"]
    for name in ("sign", "pay", "publish", "helper", "handoff_to_legal", "nothing", *BUILT_IN):
        refusal = caller.post(name)
        assert (refusal.status_code, "It offers: refund" in refusal.text) == (422, True)
    assert caller.call("where")["text"] == "draft"
    assert "no agent named helper" in caller.post("anything", agent="helper").text
    assert ran == lite.model.requests == []


def test_a_tool_that_moves_into_a_step_while_its_call_waits_does_not_run(lite):
    shop = Shop()
    caller = Caller(lite.deploy(shop.agent))
    caller.call("refund", **REFUND)
    lite.deploy(Agent("shop", steps=[Step("paying", tools=shop.agent.tools)]))
    lite.click(MORGAN, "Approve")

    assert "no longer offered to MCP clients" in caller.call("refund", **REFUND)["text"]
    assert shop.refunds == []


def test_an_agent_of_another_framework_is_refused(lite):
    class Other(Engine):
        name = "other"

        def reply(self, prompt):
            pytest.fail("It took a turn")

    shop = Shop()
    shop.agent.engine = Other()
    caller = Caller(lite.deploy(shop.agent))

    assert "runs on other" in caller.tools().text
    assert (caller.post("take_one").status_code, shop.stock) == (422, 3)


def test_the_token_limits_the_right_the_agent_and_the_requester(lite):
    shop = Shop()
    lite.deploy(shop.agent, Agent("vault", requesters=[SAM]), Agent("lobby"))
    caller = Caller(lite, agents=["shop", "vault"])
    hooks_only = Caller(lite, token=new_token(lite, "hooks", name="hooks", channels=["C0OPS"]))
    stranger = Caller(lite, name="stranger")
    id = caller.call("refund", **REFUND)["id"]

    for asks in (hooks_only.tools, lambda: hooks_only.post("take_one")):
        assert asks().status_code == 403
    for fields in ({"agent": "lobby"}, {"agent": "vault"}, {"requester": SAM}):
        assert caller.tools(**fields).status_code == 403
        assert caller.post("take_one", **fields).status_code == 403
    assert (stranger.read(id).status_code, stranger.collect(id).status_code) == (404, 404)
    assert stranger.call("refund", **REFUND)["id"] != id
    assert caller.tools(agent="Shop").json()["agent"] == "shop"
    assert shop.stock == 3


def test_the_requester_has_their_own_scopes_and_cannot_approve(lite):
    paid = []

    @tool(scopes=["pay"], approval=Approval(approvers=[RILEY, MORGAN]))
    def pay(ctx: ToolContext) -> None:
        paid.append((ctx.requester, ctx.approvers))

    lite.deploy(Shop(pay).agent, SIGNOFF_SCOPES=f"{RILEY}=pay")
    denied = Caller(lite, name="sams", requesters=[SAM]).call("pay")
    assert (denied["status"], denied["text"]) == ("refused", "Not run: this call is not permitted.")

    Caller(lite).call("pay")
    lite.click(RILEY, "Approve")
    assert paid == []
    lite.click(MORGAN, "Approve")
    assert paid == [(RILEY, (MORGAN,))]


def test_a_policy_sees_the_earlier_calls_of_the_session(lite):
    def is_over_the_day(args, ctx):
        earlier = ctx.earlier_calls(within=timedelta(days=1))
        return args.amount + sum(each.arguments["amount"] for each in earlier) > 100

    caller = Caller(lite.deploy(Shop(approval=Approval(when=is_over_the_day)).agent))

    assert caller.tools().json()["tools"][0]["approval"] == "sometimes"
    statuses = [caller.call("refund", order=order, amount=40)["status"] for order in "ABC"]
    assert statuses == ["ok", "ok", "pending"]


def test_a_private_agents_card_goes_to_direct_messages_only(lite):
    lite.deploy(Shop(private=True).agent)
    Caller(lite).call("refund", **REFUND)

    assert lite.slack.messages("C0GENERAL") == []
    assert any("refund" in each.text for each in lite.slack.messages(lite.slack.dm(MORGAN)))
    assert "--requester" in Caller(lite, name="ci", requesters=[]).post("take_one").text


def test_no_secret_but_its_own_reaches_the_client_and_none_reaches_slack(lite):
    class Options(BaseModel):
        pin: Annotated[str, Field(json_schema_extra={"writeOnly": True})] = "servers-pin"

    @tool(approval=True)
    def log_in(
        password: SecretStr,
        options: Options = Options(),  # noqa: B008
        key: SecretStr = "servers-key",
        tries: int = 3,
    ) -> str:
        return f"{password.get_secret_value()} {key.get_secret_value()} {options.pin}"

    caller = Caller(lite.deploy(Shop(log_in).agent))
    assert "servers-" not in caller.tools().text
    assert caller.tools().json()["tools"][-1]["schema"]["properties"]["tries"]["default"] == 3

    id = caller.call("log_in", password='clients "own"')["id"]
    lite.click(MORGAN, "Approve")
    assert caller.read(id).json()["text"] == f'clients "own" {MASK} {MASK}'

    id = caller.call("log_in", password="clients-second")["id"]
    lite.edit(MORGAN, password="morgans-secret")
    assert "morgans-secret" not in caller.read(id).text
    assert "Edited by" in caller.read(id).text
    shown = json.dumps([each.text for each in lite.slack.messages("C0GENERAL")])
    assert not any(each in shown for each in ("clients", "servers-", "morgans-"))


def test_a_secret_default_stays_hidden_when_an_argument_happens_to_contain_it(lite):
    @tool
    def fetch(path: str, password: SecretStr = "winter24") -> str:
        return f"Logged in with {password.get_secret_value()}"

    caller = Caller(lite.deploy(Shop(fetch).agent))
    assert caller.call("fetch", path="/sales/winter24.csv")["text"] == f"Logged in with {MASK}"
