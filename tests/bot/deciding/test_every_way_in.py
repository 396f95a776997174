"""Batches, grants, delegates and reasons work alike for MCP tools, adapters and API approvals."""

import pytest

from signoff import Approval, Grants
from signoff.testing import Call
from tests.agents.frameworks.kit import ENGINES, Shop
from tests.agents.mcp import toy
from tests.agents.mcp.kit import DESK, TOY, write
from tests.bot.deciding.kit import BY_SERVICE, HOUR, Ops, table_of
from tests.bot.http.kit import ask, read, serve
from tests.support.scripts import plays
from tests.support.world import MORGAN, RILEY, SAM

POLICY = """
[mcp.toy.tools.pay.approval]
require_reason = true
allow_delegation = true
grants = { longest = "2 hours", same = "to" }
"""


def test_an_mcp_tool_has_them_all_from_the_file(lite):
    first = [Call("pay", {"amount": n, "to": f"Firm {n}"}) for n in range(1, 6)]
    later = [Call("pay", {"amount": n, "to": "Acme"}) for n in (6, 7)]
    lite.deploy(script=plays(first, *later), SIGNOFF_AGENTS=write(DESK + TOY + POLICY)).ask()
    assert table_of(lite.card)[1] == ["1", "1", "Firm 1"]
    lite.ask("away @sam 2 days", MORGAN)

    lite.click(SAM, "Approve all")
    lite.submit(SAM, Reason="Invoices")
    Ops(lite).allow(For="2 hours", Reason="Month end")

    assert [arguments["amount"] for _, arguments in toy.notes("calls")] == [1, 2, 3, 4, 5, 6, 7]


def test_the_file_can_turn_batching_off(lite):
    calls = [Call("pay", {"amount": n}) for n in range(1, 6)]
    text = DESK + TOY + "\n[mcp.toy.tools.pay]\napproval.batch = false\n"
    lite.deploy(script=plays(calls), SIGNOFF_AGENTS=write(text)).ask()

    assert len(lite.cards()) == 5


@pytest.mark.parametrize("engine", ENGINES)
def test_each_engine_batches_and_grants(lite, engine):
    shop, calls = Shop(), [Call("refund", {"amount": n}) for n in range(1, 9)]
    approvals = {"refund": Approval(grants=Grants(HOUR, same=[]))}
    agent = ENGINES[engine](lite.model, shop.tools, approvals=approvals)
    lite.deploy(agent, script=plays(calls[:6], *calls[6:])).ask()

    lite.click(MORGAN, "Approve all")
    assert len(shop.ran) == 6
    Ops(lite).allow()

    assert (len(shop.ran), lite.thread.row.status) == (8, "done")


@pytest.fixture
def api(lite):
    policy = [Approval(grants=BY_SERVICE, allow_delegation=True)]
    serve(lite).service.deployment.catalog.policies = {"ops": policy, "other": policy}
    return lite


def test_an_api_approval_is_granted_for_that_action_policy_and_requester(api):
    ask(api, policy="ops", requester=RILEY)
    Ops(api).allow()

    ask(api, policy="ops", requester=RILEY, arguments={"replicas": 9, "service": "web"})
    assert (read(api)["status"], read(api)["decided_by"]) == ("approved", [MORGAN])
    for other in [{"policy": "other"}, {"action": "deploy!"}, {"requester": SAM}]:
        ask(api, **{"policy": "ops", "requester": RILEY, **other})
        assert read(api)["status"] == "pending"


def test_a_delegate_decides_an_api_approval(api):
    ask(api, policy="ops")
    api.slack.command(MORGAN, "away @sam tomorrow")
    api.click(SAM, "Approve")

    assert (read(api)["status"], read(api)["decided_by"]) == ("approved", [SAM])
