"""GET /v1/threads."""

from signoff import Agent, Signal, Step, ToolContext, tool
from signoff.agents.journal.entries import HandedOff
from signoff.testing import Call
from tests.agents.workflows.test_handoffs import FRAUD
from tests.store.search.kit import deploy
from tests.support.api import TOKEN, call, new_token, signal
from tests.support.scripts import plays
from tests.support.world import FRANKIE, MORGAN, RILEY


def start(world, request, token=TOKEN, **more):
    body = {"request": request, "channel": "C0GENERAL", **more}
    return call(world, "POST", "/threads", body, token=token).json()["id"]


def listed(world, token=TOKEN, **query):
    return call(world, "GET", "/threads", token=token, params=query).json()


def ids(page):
    return [each["id"] for each in page["threads"]]


def test_pages_are_stable_while_threads_arrive_even_at_the_same_instant(world):
    deploy(world, SIGNOFF_API_TOKEN=TOKEN)
    world.database.clock = lambda: world.now
    threads = sorted((start(world, "Refund K4471") for _ in range(5)), reverse=True)
    world.database.clock = world.clock

    for query in ({}, {"q": "k4471 refund", "status": "done"}):
        pages = [listed(world, limit=2, **query)]
        expected = list(threads)
        while pages[-1]["next"]:
            threads.insert(0, start(world, "Refund K4471"))
            pages.append(listed(world, limit=2, after=pages[-1]["next"], **query))
        assert [each for page in pages for each in ids(page)] == expected


def test_a_token_finds_only_its_own_also_by_its_idempotency_key(lite):
    deploy(lite, SIGNOFF_API_TOKEN=TOKEN)
    ours = new_token(lite, "threads", "approvals", name="ours")
    theirs, asker = new_token(lite, "threads"), new_token(lite, "approvals", name="asker")
    schema = {"properties": {"key": {"type": "string", "writeOnly": True}}}
    arguments = {"order": "K4471", "key": "hunter2"}
    body = {"action": "refund", "arguments": arguments, "schema": schema, "channel": "C0GENERAL"}
    approval = call(lite, "POST", "/approvals", body, token=ours, key="build/77").json()["id"]
    other = start(lite, "About K4471", theirs)

    for query in ({}, {"q": "K4471"}, {"q": "build/77"}, {"approval": "pending"}):
        assert ids(listed(lite, ours, **query)) == [approval]
    for text in (approval, "build/77", "refund"):
        assert ids(listed(lite, theirs, q=text)) == []
    assert (ids(listed(lite, q="K4471")), ids(listed(lite, q="hunter2"))) == ([other, approval], [])
    assert listed(lite, theirs, after=approval) == listed(lite, theirs, after="t-nothing")
    assert call(lite, "GET", "/threads", token=asker).status_code == 403


def test_a_bad_query_gets_its_cause(lite):
    deploy(lite, SIGNOFF_API_TOKEN=TOKEN)
    causes = {
        "limit=0": "limit",
        "limit=many": "limit",
        "after=%00": "earlier page",
        "colour=red": "No such parameter",
        "tool=a&tool=b": "only once",
        "since=soon": "must be a date",
        "approval=maybe": "pending, approved",
    }

    for query, cause in causes.items():
        reply = call(lite, "GET", f"/threads?{query}")
        assert (reply.status_code, cause in reply.json()["error"]) == (422, True), query


def test_owners_receipts_and_approval_states_can_be_queried_and_read(lite):
    lite.deploy(SIGNOFF_API_TOKEN=TOKEN).ask(FRAUD)
    lite.click(FRANKIE, "Approve", lite.cards(None)[-1])
    (receipt,) = [it.receipt for it in lite.thread.journal.entries if isinstance(it, HandedOff)]

    (row,) = listed(lite, owner="fraud", handed_from="support", approver=FRANKIE)["threads"]

    assert (row["agent"], row["owner"], row["requester"]) == ("support", "fraud", RILEY)
    thread = call(lite, "GET", f"/threads/{row['id']}").json()
    (handoff,) = thread["handoffs"]
    assert (handoff["from"], handoff["receipt"]) == ("support", receipt.model_dump())
    approval = thread["approvals"][0]
    assert (approval["status"], approval["approvers"]) == ("approved", [FRANKIE])
    assert ids(listed(lite, approver=MORGAN, approval="approved")) == []


def test_a_thread_is_found_by_the_reference_and_the_key_of_a_signal(lite):
    @tool
    def send(ctx: ToolContext) -> str:
        ctx.add_reference("env_0042")
        return "Sent."

    steps = [Step("SENT", "Wait.", signals=[Signal("signed", to="DONE")]), Step("DONE", "Say so.")]
    agent = Agent("clerk", tools=[send], steps=steps)
    lite.deploy(agent, script=plays(Call("send", {})), SIGNOFF_API_TOKEN=TOKEN).ask()
    reference = "env_0042"

    signal(lite, "signed", to=reference, key="evt_90210")

    assert (
        ids(listed(lite, q=reference)) == ids(listed(lite, q="evt_90210")) == [lite.thread.row.id]
    )
