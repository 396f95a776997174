"""Workers that are killed, frozen, told to stop, or missing."""

import signal

from tests.deployment.rig import ONBOARD
from tests.support.servers import eventually
from tests.support.world import ADMIN, MORGAN


def approve_until_effect(site, request):
    site.ask(request)
    card = site.card(about=request)
    site.click(MORGAN, card, "Approve")
    eventually(lambda: request.split()[0] in site.done(), what="the tool to start")
    return card


def test_a_kill_inside_a_tool_repeats_only_what_is_idempotent(site, hold):
    _, worker = site.start("web", "worker")
    payment = approve_until_effect(site, "pay Kim")
    sync = approve_until_effect(site, "sync Jo")

    worker.kill()
    hold.unlink()
    site.start("worker")

    assert site.answer(sync) == "Synced Jo."
    first, second = (each["key"] for each in site.effects() if each["tool"] == "sync")
    assert first == second

    unknown = site.card("Mark done")
    assert {MORGAN, ADMIN} <= unknown.pings
    site.click(ADMIN, unknown, "Mark done")
    assert "Marked done" in site.answer(payment)
    assert site.done().count("pay") == 1


def test_a_frozen_workers_late_result_closes_the_unknown_outcome(site, hold):
    _, frozen = site.start("web", "worker")
    card = approve_until_effect(site, "pay Kim")

    frozen.child.send_signal(signal.SIGSTOP)
    site.start("worker")
    unknown = site.card("Retry")
    hold.unlink()
    frozen.child.send_signal(signal.SIGCONT)

    assert site.answer(card) == "Paid Kim."
    site.wait_until_shown("the result arrived after all")
    site.click(MORGAN, unknown, "Retry")
    site.wait_until_shown("Nothing changed")
    assert site.done() == ["pay"]


def test_sigterm_finishes_the_step_and_hands_the_thread_on(site, hold):
    _, leaving = site.start("web", "worker")
    card = approve_until_effect(site, "pay Kim")

    leaving.child.terminate()
    leaving.wait_for("Stopping once")
    (successor,) = site.start("worker")
    # The tool outlasts its lease while another worker is there to take the thread.
    site.ask("pay Jo")
    site.card(about="Jo")
    successor.kill()
    asked_before = len(site.model.requests)
    hold.unlink()

    assert leaving.child.wait(60) == 0
    assert len(site.model.requests) == asked_before
    site.start("worker")
    assert site.answer(card) == "Paid Kim."
    assert site.done() == ["pay"]
    assert not any("Unknown outcome" in each.text for each in site.slack.messages())


def test_no_number_of_sigterms_kills_a_tool_in_hand(site, hold):
    _, leaving = site.start("web", "worker")
    card = approve_until_effect(site, "pay Kim")

    leaving.child.terminate()
    leaving.wait_for("Stopping once")
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGTERM):
        leaving.child.send_signal(number)
    hold.unlink()

    assert leaving.child.wait(60) == 0
    site.start("worker")
    assert site.answer(card) == "Paid Kim."


def test_a_second_sigint_stops_a_worker_at_once(site, hold):
    _, worker = site.start("web", "worker")
    approve_until_effect(site, "pay Kim")

    worker.child.send_signal(signal.SIGINT)
    worker.wait_for("Stopping once")
    worker.child.send_signal(signal.SIGINT)

    assert worker.child.wait(60) == -signal.SIGINT


def test_web_reports_missing_workers_once_and_their_return(deploy, migrated):
    site = deploy(**migrated)
    site.start("web")
    site.ask(ONBOARD)

    site.wait_until_shown("No worker is running", channel="C0OPS")
    site.wait_until_shown("Work is overdue", channel="C0OPS")
    site.start("worker")
    site.wait_until_shown("Workers are running again", channel="C0OPS")

    site.card()
    reports = [each.text for each in site.slack.messages("C0OPS")]
    assert sum("No worker is running" in each for each in reports) == 1
