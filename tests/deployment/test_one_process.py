"""`signoff run`, with no database server and no Redis."""

import signal

from tests.deployment.rig import ONBOARD
from tests.support.socket_mode import SocketMode
from tests.support.world import MORGAN


def test_run_alone_keeps_a_paused_thread_over_a_kill(deploy):
    site = deploy()
    site.start("run")
    site.ask(ONBOARD)
    card = site.card()

    site.kill_all()
    site.start("run")
    site.click(MORGAN, card, "Approve")

    assert "admin access to github" in site.answer(card)
    assert site.done() == ["create_account", "grant_access", "send_email"]


def test_run_works_over_socket_mode_and_stops_cleanly(deploy):
    site = deploy(SLACK_SIGNING_SECRET="")
    site.environment["SLACK_APP_TOKEN"] = site.slack.app_token
    with SocketMode(site.slack) as socket:
        (process,) = site.start("run")
        socket.wait_connected()
        site.ask("refunds Refund $250 on order A17")
        card = site.card()
        site.click(MORGAN, card, "Approve")

        assert "Refunded $250.00" in site.answer(card)
        assert site.done() == ["issue_refund"]
        assert site.health() == 200

        process.child.send_signal(signal.SIGINT)
        assert process.child.wait(60) == 0
        assert "Traceback" not in process.output
