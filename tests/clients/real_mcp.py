"""`signoff mcp` in the official client and in each coding agent, against real processes."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from tests.clients.agents import AGENTS
from tests.deployment.conftest import PAYMENTS
from tests.support.world import MORGAN

COMMAND = "signoff mcp payments"


class OfficialClient:
    """The MCP SDK's client, with a coding agent's ways of starting and ending a session."""

    def __init__(self, server):
        self._server = server

    def mcp(self, tool, **arguments):
        return tool, arguments

    def start(self, *script):
        pool = ThreadPoolExecutor(1)
        self._results = pool.submit(self._session, script)
        pool.shutdown(wait=False)

    def finish(self):
        return self._results.result(180)

    def _session(self, script):
        with (
            start_blocking_portal() as portal,
            portal.wrap_async_context_manager(Client(self._server)) as client,
        ):
            calls = (step() if callable(step) else step for step in script)
            results = [portal.call(client.call_tool, *call) for call in calls]
        return ["\n".join(block.text for block in each.content) for each in results]


@pytest.fixture(scope="module")
def agents_file():
    return PAYMENTS


@pytest.fixture(params=["official", *AGENTS])
def client(request, site, install, tmp_path):
    variables = site.variables("mcp")
    if request.param == "official":
        command, arguments = str(install.program), COMMAND.split()[1:]
        yield OfficialClient(StdioServerParameters(command=command, args=arguments, env=variables))
    else:
        with AGENTS[request.param](tmp_path / "laptop") as agent:
            install.give_to(agent, variables)
            agent.add_mcp_server(COMMAND)
            yield agent
            print(agent.output, *agent.model.results, sep="\n---\n")


def paid(site):
    return [effect["to"] for effect in site.effects()]


def test_a_call_that_is_approved_within_the_hold_runs_once(client, site):
    client.start(client.mcp("pay", to="Zoë 🌍"))
    site.card()
    assert paid(site) == []
    card = site.approve()

    (result,) = client.finish()
    assert "Paid Zoë 🌍." in result
    assert "laptop" in card.text
    assert paid(site) == ["Zoë 🌍"]


def test_a_rejected_call_does_not_run_and_the_model_is_told_why(client, site):
    client.start(client.mcp("pay", to="Kim"))
    site.reject("Kim was paid on Monday")

    (result,) = client.finish()
    assert "Kim was paid on Monday" in result
    assert paid(site) == []


def test_an_edited_call_runs_as_edited_and_the_model_is_told(client, site):
    client.start(client.mcp("pay", to="Kim"))
    site.edit(MORGAN, site.card(), to="Jo")

    (result,) = client.finish()
    assert "Paid Jo." in result
    assert "Edited by" in result
    assert paid(site) == ["Jo"]


def test_the_whole_hold_ends_in_pending_and_asking_again_gets_the_one_result(client, site):
    """With the default hold, which must end before the client gives up on the call."""
    call, paid_while_pending = client.mcp("pay", to="Kim"), []

    def approve_and_ask_again():
        paid_while_pending.extend(paid(site))
        site.approve()
        return call

    client.start(call, approve_and_ask_again)

    first, second = client.finish()
    assert "Pending" in first
    assert "Paid Kim." in second
    assert (paid_while_pending, paid(site)) == ([], ["Kim"])
    assert len(site.all_cards()) == 1


def test_the_hold_outlasts_a_kill_of_web(client, site):
    client.start(client.mcp("pay", to="Kim"))
    site.card()
    site.web.kill()
    site.start_web()
    site.approve()

    (result,) = client.finish()
    assert "Paid Kim." in result
    assert paid(site) == ["Kim"]
    assert len(site.all_cards()) == 1
