"""A token for each caller: what it may do, what it sees, and how it ends."""

import json
import re

import pytest
import requests
from sqlalchemy import select

from signoff import Agent
from signoff.agents.examples import effects
from signoff.store import tokens
from signoff.store.database.tables import Table
from signoff.store.threads import actions
from tests.bot.http.kit import DEPLOY, POLICIES, serve
from tests.support.api import TOKEN, call, new_token
from tests.support.world import FRANKIE, MORGAN, RILEY, SAM

RIGHTS = ("approvals", "threads", "signals", "hooks", "mcp", "metrics")
REFUND = {"agent": "refunds", "request": "Refund $250 on order A17", "channel": "C0GENERAL"}
BARE = {"action": "deploy", "arguments": {"service": "web", "replicas": 3}}
HIRE = "onboarding Hire Dana Lee, who wants a Linux laptop"


def ask(world, token, key=None, body=DEPLOY, **more):
    return call(world, "POST", "/approvals", body | more, token=token, key=key)


def metrics(world, token=None):
    headers = {"Authorization": token and f"Bearer {token}"}
    return requests.get(f"{world.url}/metrics", headers=headers, timeout=10).status_code


@pytest.fixture
def create(signoff):
    return lambda *arguments: signoff("tokens", "create", *arguments)


def test_a_token_is_printed_once_and_works_without_the_shared_one(lite, signoff, create):
    lite.deploy()
    assert ask(lite, "anything").status_code == 404
    made = create("ci", "--can", "approvals")
    assert (re.fullmatch(r"signoff_\w{64}\n", made.text) is not None, made.err) == (True, "")
    token = made.text.strip()
    assert signoff("tokens", "list").text.split("\n")[1].split()[:3] == ["ci", "active", "never"]
    assert (ask(lite, "anything").status_code, ask(lite, token).status_code) == (401, 201)
    lite.wait()
    listed = signoff("tokens", "list").text
    assert re.search(r"\nci +active +\d{4}-\S+ \d\d:\d\d UTC +never", listed)
    with lite.database.transaction() as connection:
        rows = [connection.execute(select(each)).all() for each in Table.metadata.sorted_tables]
    everywhere = [rows, listed, signoff("audit").text, lite.ops()]
    assert token.removeprefix("signoff_") not in repr(everywhere)
    assert "made the token ci (can approvals)" in lite.ops()[0]


def test_options_as_people_type_them_make_the_same_token(lite, signoff, create):
    options = "--can", "Approvals, threads", "--can", "threads", "--channel", "<#C0OPS|ops>"
    assert create(" CI ", *options, "--requester", "@u0riley", "--expires", "90 days").text
    rights = "can approvals, threads; channels C0OPS; requesters U0RILEY"
    assert signoff("tokens", "list").text.endswith(f"{rights}\n")
    assert "There is a token named ci" in create("ci", "--can", "hooks").refusal


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["ci", "--can", "decide"], "'decide' is not a right"),
        (["ci", "--can", "hooks", "--policy", ""], "--policy is empty"),
        (["ci", "--can", "hooks", "--channel", " , "], "--channel is empty"),
        (["ci", "--can", "hooks", "--channel", "#ops"], "is not a channel id"),
        (["ci", "--can", "hooks", "--requester", "riley"], "is not a user id"),
        (["ci", "--can", "mcp", "--requester", "U01,U02"], "a token for each person"),
        (["ci", "--can", "hooks", "--expires", "30"], "like 12h or 90d"),
        (["ci", "--can", "mcp", "--policy", "deploy"], "--policy limits only approvals, hooks"),
        (["ci", "--can", "hooks", "--agent", "hr"], "--agent limits only threads, signals, mcp"),
        (["<!channel>", "--can", "hooks"], "can't name a token"),
    ],
)
def test_a_mistake_makes_no_token(signoff, create, arguments, cause):
    assert cause in create(*arguments).refusal
    assert "There are no tokens" in signoff("tokens", "list").text


@pytest.mark.parametrize(
    ("right", "method", "path"),
    [
        ("approvals", "POST", "/approvals"),
        ("approvals", "GET", "/approvals/t-0"),
        ("approvals", "POST", "/approvals/t-0/cancel"),
        ("threads", "POST", "/threads"),
        ("threads", "GET", "/threads/t-0"),
        ("signals", "POST", "/threads/t-0/signals/signed"),
    ],
)
def test_each_route_needs_its_right(lite, right, method, path):
    lite.deploy()
    lacks = new_token(lite, *(each for each in RIGHTS if each != right), name="lacks")
    refused = call(lite, method, path, token=lacks, key="k")
    assert (refused.status_code, f"--can {right}" in refused.json()["error"]) == (403, True)
    assert call(lite, method, path, token=new_token(lite, right), key="k").status_code in (404, 422)


def test_a_token_with_one_of_each_uses_them_and_no_other(world):
    limits = {"policies": ["two"], "channels": ["C0GENERAL"], "requesters": [FRANKIE]}
    serve(world, SIGNOFF_APPROVERS=f"{MORGAN},{FRANKIE},{SAM}")
    token = new_token(world, "approvals", **limits)
    for other in ({"policy": "checked"}, {"channel": "C0OPS"}, {"requester": RILEY}):
        assert ask(world, token, body=BARE, **other).status_code == 403
    assert world.cards() == []

    approval = ask(world, token, body=BARE, policy=None, requester=None).json()
    assert approval["requester"] == FRANKIE
    for person, status in ((FRANKIE, "pending"), (MORGAN, "pending"), (SAM, "approved")):
        world.click(person, "Approve")
        found = call(world, "GET", f"/approvals/{approval['id']}", token=token).json()
        assert found["status"] == status
    assert found["decided_by"] == [MORGAN, SAM]


@pytest.mark.parametrize(
    ("limits", "error"),
    [
        ({"policies": list(POLICIES)}, "policy: Name one of two, checked"),
        ({"channels": ["C01", "C02"]}, "channel: Name one of C01, C02"),
        ({"requesters": [RILEY, SAM]}, f"requester: Name one of {RILEY}, {SAM}"),
        ({}, "channel: Field required"),
    ],
)
def test_with_several_or_none_the_caller_must_choose(lite, limits, error):
    reply = ask(lite, new_token(serve(lite), "approvals", **limits), body=BARE)
    assert (reply.status_code, reply.json()) == (422, {"error": error})


def test_a_token_starts_only_its_agents(lite):
    token = new_token(lite.deploy(), "threads", agents=["Refunds"], channels=["C0GENERAL"])
    assert call(lite, "POST", "/threads", REFUND | {"agent": "hr"}, token=token).status_code == 403
    started = call(lite, "POST", "/threads", {"request": REFUND["request"]}, token=token).json()
    assert (started["agent"], lite.thread.state.info.token.name) == ("refunds", "laptop")


def test_a_token_sees_only_what_it_started_and_has_keys_of_its_own(world):
    mine, other = (new_token(serve(world), "approvals", "threads", name=it) for it in "ab")
    ids = {token: ask(world, token, "build-7").json()["id"] for token in (mine, other, TOKEN)}
    assert (len(set(ids.values())), ask(world, mine, "build-7").json()["id"]) == (3, ids[mine])
    world.ask("refunds Refund $250 on order A17")
    for id in (ids[other], ids[TOKEN], world.thread.row.id):
        for route in (f"GET /approvals/{id}", f"POST /approvals/{id}/cancel", f"GET /threads/{id}"):
            reply = call(world, *route.split(), token=mine)
            assert (reply.status_code, reply.json()["error"]) == (404, f"There is no thread {id}.")
    assert len(world.cards()) == 4
    assert call(world, "GET", f"/approvals/{ids[mine]}").status_code == 200  # The shared one.
    call(world, "POST", f"/approvals/{ids[mine]}/cancel", token=mine)
    assert len(world.cards()) == 3


def test_a_signal_reaches_any_thread_within_the_tokens_limits(lite, signoff):
    lite.deploy().ask(HIRE)
    thread_id = lite.thread.row.id
    path, length = f"/threads/{thread_id}/signals/documents_signed", lite.thread.row.length
    signed = {"data": {"signed_by": "Dana Lee"}}
    for what, value in (("agents", "hr"), ("channels", "C0OPS"), ("requesters", SAM)):
        token = new_token(lite, "signals", name=what, **{what: [value]})
        assert call(lite, "POST", path, signed, token=token, key="k").status_code == 403
    assert lite.thread.row.length == length
    token = new_token(lite, "signals", name="esign", agents=["onboarding"])
    assert call(lite, "POST", path, signed, token=token, key="k").status_code == 202
    records = map(json.loads, signoff("audit", "--format", "jsonl").text.splitlines())
    assert [each["by"] for each in records if each["event"] == "signalled"] == ["token:esign"]


def test_each_token_has_an_hourly_limit_of_its_own(world):
    serve(world, SIGNOFF_REQUESTS_PER_HOUR="2")
    first, second = (new_token(world, "approvals", name=name) for name in "ab")
    people = RILEY, SAM, None
    assert [ask(world, first, requester=it).status_code for it in people] == [201, 201, 429]
    for token in (second, TOKEN):
        assert [ask(world, token, requester=RILEY).status_code for _ in people] == [201, 201, 429]
    world.wait(hours=1)
    assert ask(world, first).status_code == 201


def test_revoking_takes_effect_at_once_and_withdraws_what_only_it_could_collect(lite, signoff):
    token = new_token(serve(lite), "approvals", "threads", name="ci")
    waiting = ask(lite, token).json()["id"]
    started = call(lite, "POST", "/threads", REFUND, token=token).json()["id"]
    said = signoff("tokens", "revoke", "CI", "--reason", "It leaked").text
    assert ("withdrew 1 open" in said, started in said) == (True, True)
    refused = call(lite, "GET", f"/approvals/{waiting}", token=token)
    assert (refused.status_code, refused.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert "The token ci is revoked" in refused.json()["error"]
    assert call(lite, "GET", f"/approvals/{waiting}").json()["status"] == "cancelled"
    lite.wait()
    lite.click(MORGAN, "Approve")
    assert len(effects.recorded()) == 1
    assert "revoked the token ci. It leaked" in signoff("audit").text

    successor = new_token(lite, "threads", name="ci")
    assert call(lite, "GET", f"/threads/{started}", token=successor).status_code == 404
    assert token not in signoff("tokens", "revoke", token).refusal


def test_a_token_ends_at_its_expiry(lite, create, signoff):
    token = create("ci", "--can", "approvals", "--expires", "2h").text.strip()
    serve(lite).wait(hours=1)
    assert ask(lite, token).status_code == 201
    lite.wait(hours=2)
    refused = ask(lite, token)
    assert (refused.status_code, "is expired" in refused.json()["error"]) == (401, True)


def test_the_doctor_knows_that_a_token_turns_the_api_on(lite, signoff):
    assert "No signal can arrive" in signoff("doctor").out
    new_token(lite, "signals")
    assert "No signal can arrive" not in signoff("doctor").out


def test_metrics_stay_open_until_a_token_is_made_for_them(lite, signoff):
    lite.deploy(Agent("helper"))
    other = new_token(lite, "hooks")
    assert (metrics(lite), metrics(lite, other)) == (200, 403)
    scraper = new_token(lite, "metrics", name="prometheus")
    assert (metrics(lite), metrics(lite, scraper)) == (401, 200)
    assert signoff("tokens", "revoke", "prometheus").text
    assert (metrics(lite), metrics(lite, scraper)) == (401, 401)


def test_a_request_that_its_tokens_revocation_overtakes_leaves_no_card(world, monkeypatch):
    token, create = new_token(serve(world), "approvals"), actions.create

    def revoke_and_create(*arguments):
        tokens.revoke(world.database, "laptop", "cli:root")
        return create(*arguments)

    monkeypatch.setattr(actions, "create", revoke_and_create)
    assert (ask(world, token).status_code, world.cards()) == (401, [])


def test_a_restore_names_the_tokens_that_may_have_been_revoked_since(signoff, create):
    assert "token" not in signoff("restored").text
    for name in ("ci", "old"):
        assert create(name, "--can", "approvals").text
    assert signoff("tokens", "revoke", "old").text
    assert signoff("restored").text.endswith("since the backup: ci\n")
