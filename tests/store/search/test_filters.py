"""Owners, handoffs, approvals, dates and references."""

import re
from datetime import timedelta

from signoff import Agent, Approval
from signoff.agents.journal.entries import HandedOff
from signoff.store.search import index, unindexed
from signoff.testing import Call
from tests.agents.workflows.test_handoffs import FRAUD, RETURN
from tests.bot.slack.offers import gated
from tests.store.search.kit import NEW, ask, deploy, found, search, use_keys
from tests.support.scripts import plays
from tests.support.world import AUDITOR, FRANKIE, MORGAN, RILEY, SAM


def test_a_tool_an_approver_and_a_state_are_about_the_same_call(lite):
    act = gated([], {"amount": int}, Approval(expires_after=timedelta(hours=1)))
    lite.deploy(Agent("clerk", tools=[act]))

    def start(*amounts):
        lite.model.script = plays([Call("act", {"amount": each}) for each in amounts])
        lite.ask()
        return lite.thread.row.id

    expired = start(1)
    lite.wait(hours=2)
    mixed = start(1, 2)
    lite.click(MORGAN, "Approve", lite.cards()[0])
    lite.reject(FRANKIE, "No")
    edited = start(1)
    lite.edit(FRANKIE, amount="3")
    cancelled = start(1)
    lite.ask(f"cancel {cancelled}")
    pending = start(1)

    states = ("expired", "rejected", "Edited", "approved", "withdrawn", "pending")
    assert [found(lite, approval=each) for each in states] == [
        *([expired], [mixed], [edited], [edited, mixed], [cancelled], [pending])
    ]
    assert found(lite, approver=FRANKIE) == [pending, edited, mixed]
    assert found(lite, approver=f"<@{FRANKIE}>", approval="rejected", tool="ACT") == [mixed]
    assert found(lite, approver=MORGAN, approval="rejected") == found(lite, approver=RILEY) == []
    assert found(lite, tool="other", approval="rejected") == []
    assert found(lite, tool="act", status="waiting") == [pending]


def test_threads_are_found_by_owner_step_handoff_and_the_words_of_a_receipt(lite):
    use_keys(lite, NEW)
    lite.deploy().ask(RETURN)
    returned, entries = lite.thread.row.id, lite.thread.journal.entries
    receipt = [each.receipt for each in entries if isinstance(each, HandedOff)][-1]
    lite.ask(FRAUD)
    fraud = lite.thread.row.id
    lite.ask("onboarding Dana Lee, dana@example.com, starts 2031-01-05")
    hired = lite.thread.row

    assert found(lite, owner="billing") == found(lite, handed_to="returns") == [returned]
    assert found(lite, owner="support") == [fraud]
    assert found(lite, handed_from="returns", handed_to="billing") == [returned]
    assert found(lite, handed_from="support", handed_to="billing") == []
    assert found(lite, receipt.span_id) == found(lite, f'"{receipt.context}"') == [returned]
    assert found(lite, step=hired.step) == [hired.id]
    assert [(each.owner, each.step) for each in search(lite).threads] == [
        *(("onboarding", hired.step), ("support", None), ("billing", None))
    ]


def test_both_dates_are_inclusive_with_words_and_without(world):
    deploy(world)
    world.now = (world.now + timedelta(days=1)).replace(hour=23, minute=59)
    days, threads = [], []
    for step in (timedelta(), timedelta(minutes=1), timedelta(days=1)):
        world.now += step
        days.append(world.now.date().isoformat())
        threads.append(ask(world, "Refund"))

    for text in (None, "refund"):
        assert found(world, text, since=days[1], until=days[1]) == [threads[1]]
        assert found(world, text, until=days[0]) == [threads[0]]
        assert found(world, text, since=days[1]) == threads[:0:-1]


def test_an_id_or_a_link_finds_its_thread_for_those_who_may_see_it(lite):
    deploy(lite)
    thread, link = ask(lite, "Refund", {"order": "K4471"}), lite.thread.row.link
    reply = re.sub(r"/p\d+.*", f"/p1000000000000001?thread_ts={lite.root.ts}", link)
    sams = ask(lite, "About K4471", user=SAM)

    for typed in (thread, f"`{thread.upper()}`", link, reply):
        assert found(lite, typed) == found(lite, typed, RILEY, tool="act") == [thread]
        assert found(lite, typed, SAM) == found(lite, typed, status="done") == []
    seen = [found(lite, "K4471", user) for user in (AUDITOR, RILEY, SAM, MORGAN)]
    assert seen == [[sams, thread], [thread], [sams], []]


def test_a_list_by_agent_is_whole_however_far_behind_the_index_is(world, monkeypatch):
    monkeypatch.setattr(index, "BEFORE_A_SEARCH", 0)
    monkeypatch.setattr(unindexed, "_AT_ONCE", 1)
    use_keys(world, NEW)
    world.deploy()
    threads = []
    for request in (RETURN, FRAUD, RETURN, FRAUD):
        world.ask(request)
        threads.insert(0, world.thread.row.id)
        if len(threads) == 1:
            index.catch_up(world.database)

    pages = [search(world, agent="returns", page=number, size=1) for number in (1, 2)]

    assert [([it.id for it in each.threads], each.has_more, each.notes) for each in pages] == [
        *(([threads[1]], True, ()), ([threads[3]], False, ()))
    ]
    assert found(world, agent="support") == threads
    assert found(world, agent="support", user=SAM) == found(world, agent="nobody") == []
