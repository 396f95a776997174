"""Long polls on real processes."""

import signal
import sys

import pytest
import requests

from tests.bot.http.kit import DEPLOY
from tests.deployment.rig import READY
from tests.deployment.test_server import WITH_FEW_FILES
from tests.support.api import TOKEN
from tests.support.crowd import Crowd, reply_on
from tests.support.world import MORGAN


def ask(site):
    headers = {"Authorization": f"Bearer {TOKEN}"}
    reply = requests.post(f"{site.url}/v1/approvals", json=DEPLOY, headers=headers, timeout=30)
    return reply.json()["id"]


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL], ids=lambda each: each.name)
def test_a_wait_is_taken_up_again_after_web_restarts(deploy, migrated, how):
    site = deploy(SIGNOFF_API_TOKEN=TOKEN, **migrated)
    web, _ = site.start("web", "worker")
    approval_id, card = ask(site), site.card()
    with Crowd(site.url) as crowd:
        waiter = crowd.wait(approval_id)
        reply_on(crowd.wait(approval_id, 0.5))  # It came second, so the first is in the room.
        web.child.send_signal(how)
        if how == signal.SIGTERM:
            assert reply_on(waiter).body["status"] == "pending"
        else:
            with pytest.raises(ConnectionError):
                reply_on(waiter)
        assert web.child.wait(30) == (0 if how == signal.SIGTERM else -how)

        site.start("web")
        waiter = crowd.wait(approval_id)
        site.click(MORGAN, card, "Approve")

        assert reply_on(waiter).body["status"] == "approved"


def test_more_waiters_than_a_process_has_files_keep_no_click_out(deploy):
    site = deploy(SIGNOFF_API_TOKEN=TOKEN)
    process = site.launch("-c", WITH_FEW_FILES, "run", program=sys.executable)
    process.wait_for(READY["run"])
    approval_id, card = ask(site), site.card()
    with Crowd(site.url) as crowd:
        first = crowd.wait(approval_id)
        reply_on(crowd.wait(approval_id, 0.5))
        for _ in range(400):
            crowd.wait(approval_id)
        site.click(MORGAN, card, "Approve")

        assert reply_on(first).body["status"] == "approved"
    assert "Too many open files" not in process.output
