"""Recorded tokens still work, and their approvals, hook calls and MCP calls go on."""

import pytest

from tests.releases.kit import stored
from tests.support.api import call
from tests.support.client_calls import Laptop
from tests.support.world import MORGAN, RILEY


@pytest.fixture
def laptop(world, thread):
    return Laptop(world, token=f"signoff_{thread.name.ljust(64, '0')}")


@stored("tokens_approval")
def test_a_tokens_key_finds_its_approval_which_its_requester_cannot_give(thread, laptop):
    def status():
        body = {"action": "deploy", "arguments": {"replicas": 3}}
        found = laptop.post("/approvals", body, key="build-7")
        assert found["id"] == thread.id
        return found["status"]

    thread.click(RILEY, "Approve")
    assert status() == "pending"
    thread.click(MORGAN, "Approve")
    assert status() == "approved"


@stored("open_hook_call")
def test_an_open_hook_call_is_rejoined_approved_and_collected(thread, laptop):
    assert laptop.write(".env", "DEBUG=1\n", "DEBUG=0\n") == thread.id
    thread.click(MORGAN, "Approve")

    collected = laptop.collect("hooks", thread.id)
    assert (collected["status"], collected["arguments"]["content"]) == ("approved", "DEBUG=0\n")


@stored("collected_hook_call")
def test_a_collected_approval_stays_spent_and_its_session_keeps_its_root(world, thread, laptop):
    path = f"/hooks/calls/{thread.id}/collect"
    assert call(world, "POST", path, {"claim": "another"}, token=laptop.token).status_code == 409
    assert laptop.collect("hooks", thread.id)["status"] == "approved"

    assert laptop.shell("git push") != thread.id
    assert len(world.slack.replies(thread.root)) == 2


@stored("open_mcp_call")
def test_an_open_mcp_call_is_rejoined_and_runs_once_with_no_model(world, thread, laptop):
    assert laptop.mcp("payer", "pay", invoice=thread.name) == thread.id
    thread.click(MORGAN, "Approve")

    assert (laptop.collect("mcp", thread.id)["text"], thread.payments) == ("Paid.", 1)
    assert world.model.requests == []
