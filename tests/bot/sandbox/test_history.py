from collections import Counter
from datetime import UTC, datetime, timedelta

from sqlalchemy import select

from signoff.agents.examples import effects
from signoff.agents.journal import entries as e
from signoff.bot.sandbox.history import requests
from signoff.store.database.tables import Thread
from signoff.store.threads import journals
from tests.support.history import fill
from tests.support.world import MORGAN

END = datetime(2026, 3, 18, 15, tzinfo=UTC)


def test_the_month_is_seeded_and_busier_on_weekdays():
    month = requests.plan(END - timedelta(days=30), END, seed=1)

    assert month == requests.plan(END - timedelta(days=30), END, seed=1)
    assert month != requests.plan(END - timedelta(days=30), END, seed=2)
    assert 120 < len(month) < 300
    assert all(END - timedelta(days=30) <= each.at < END for each in month)
    by_day = Counter(each.at.astimezone().weekday() for each in month)
    assert min(by_day[day] for day in range(5)) > max(by_day[5], by_day[6])


def test_a_week_holds_every_kind_of_thing_and_the_cards_left_still_work(lite):
    end = lite.now
    fill(lite)

    threads = [journals.load(lite.database, it) for it in lite.database.scalars(select(Thread.id))]
    entries = [entry for thread in threads for entry in thread.journal.entries]
    assert max(entry.at for entry in entries) < end
    assert {thread.row.agent for thread in threads} == {
        *("api", "hr", "onboarding", "operations", "refunds", "releases", "support")
    }
    assert {thread.row.status for thread in threads} == {"done", "waiting", "failed", "cancelled"}
    assert {entry.kind for entry in entries} >= {
        *("delegated", "signalled", "batched", "granted", "voted", "parked", "retried", "collected")
    }
    assert any(thread.state.root.agent == "fraud" for thread in threads)
    decisions = [entry for entry in entries if isinstance(entry, e.Decided)]
    assert any(each.verdict == "expired" for each in decisions)
    assert any(each.verdict == "reject" and each.reason for each in decisions)
    assert any(each.arguments for each in decisions)
    assert any(each.grant for each in decisions)
    assert [it["amount"] for it in effects.recorded() if it.get("order_id") == "K4471"] == [192]

    done_before = len(effects.recorded())
    card = [each for each in lite.cards() if "issue_refund" in each.text][-1]
    lite.click(MORGAN, "Approve", card)
    assert [each["tool"] for each in effects.recorded()[done_before:]] == ["issue_refund"]


def test_history_is_refused_with_your_own_agents(cli):
    refusal = cli("demo", "--history", SIGNOFF_AGENTS="my_agents.py").refusal

    assert "real tools" in refusal
    assert "SIGNOFF_AGENTS" in refusal
