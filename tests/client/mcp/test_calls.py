"""The official MCP client, over stdio."""

import pytest

from tests.client.mcp.kit import status, texts
from tests.support.world import MORGAN

REFUND = {"order": "A-1", "amount": 40}


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_held_call_reports_progress_and_runs_once_when_approved(lite, shop, connect, mode):
    session, notices = connect(mode=mode, hold=20), []

    async def note(progress, total, message):
        notices.append(message)

    held = session.start("refund", REFUND, progress_callback=note)
    session.until(lambda: any("waiting for approval" in each for each in notices))
    assert shop.refunds == []
    assert lite.thread.state.info.client_call.client == "Editor"
    lite.click(MORGAN, "Approve")

    result = session.finish(held)
    assert not result.is_error
    assert texts(result) == ["Refunded 40 on A-1.", f"[Signoff] Approved by {MORGAN}."]
    assert shop.refunds == [("A-1", 40)]


def test_asking_again_rejoins_the_card_and_a_new_process_gets_the_one_result(lite, shop, connect):
    first = connect(hold=0.5)
    first.call("refund", **REFUND)
    pending = first.call("refund", **REFUND)
    assert (status(pending), pending.is_error) == ("pending", False)
    assert lite.thread.row.link in texts(pending)[0]
    assert "again with exactly the same arguments" in texts(pending)[0]
    first.close()
    lite.click(MORGAN, "Approve")  # It fails unless there is exactly one card.
    lite.wait(days=6)

    second = connect(hold=0.5)
    result = second.call("refund", amount=40.0, order="A-1")
    assert texts(result)[0] == "Refunded 40 on A-1."
    assert "as first made at" in texts(result)[1]

    assert status(second.call("refund", **REFUND)) == "pending"  # It has had the result.
    second.until(lite.cards)
    assert shop.refunds == [("A-1", 40)]


def test_ungated_calls_each_run_and_post_nothing(lite, shop, connect):
    session = connect()

    assert [texts(session.call("take_one")) for _ in range(3)] == [
        ["2 left"],
        ["1 left"],
        ["0 left"],
    ]
    assert lite.slack.messages("C0GENERAL") == []
