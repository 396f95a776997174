"""Each copy of a card that was posted twice ends by showing its outcome, once it is known."""

from functools import partial

import pytest
from sqlalchemy import event

from signoff import Approval
from signoff.agents.approvals.decisions import AlreadyDecided
from signoff.bot.app import decide
from signoff.bot.app.actor import Actor
from signoff.store.threads import clicked_cards, deliveries
from signoff.store.threads.requests import WaitRef
from tests.faults.kit import connection_lost, later, raises, twin_card
from tests.jobs.outbox.test_outbox import during_next, start
from tests.support.world import MORGAN, RILEY


@pytest.mark.parametrize("button", ["Approve", "Reject"])
def test_a_twin_shows_its_decision_though_an_outage_follows_the_click(
    world, bank, button, monkeypatch
):
    twin = twin_card(world, bank)
    after_ack = []
    monkeypatch.setattr(world.service.context.after_ack, "submit", after_ack.append)

    world.slack.click(MORGAN, twin, button)
    refuse = raises(connection_lost(world))
    event.listen(world.database.engine, "do_execute", refuse)
    for work in after_ack:
        work()
    event.remove(world.database.engine, "do_execute", refuse)
    if button == "Reject":
        world.submit(MORGAN, Reason="No")
    world.wait()

    assert "by @Morgan" in world.slack.latest(twin).text
    assert world.cards() == []


def test_a_card_whose_wait_a_restore_has_lost_is_not_adopted(world, bank):
    bank.deploy(world, approval=True).ask()
    with clicked_cards.adopting(world.database, world.thread.row.id, "lost", "C0GENERAL", "1.2"):
        pass
    assert world.drain() == []


def decide_on(world, card, user=MORGAN):
    ref, actor = WaitRef.of(world.thread.row.id, *world.thread.state.waits.values()), Actor(user)
    with clicked_cards.adopting(world.database, ref.thread_id, ref.wait_id, card.channel, card.ts):
        decide.decide(world.service.deployment, actor, ref, "approve")


@pytest.mark.parametrize("is_twin", [False, True])
def test_the_deciding_transaction_adopts_a_twin_by_itself(world, bank, is_twin, monkeypatch):
    twin = twin_card(world, bank)
    card = twin if is_twin else world.cards()[1]
    monkeypatch.delattr(clicked_cards, "_adopt_if_unknown")

    decide_on(world, card)
    world.settle()

    assert (world.cards(), world.slack.latest(card).edits) == ([] if is_twin else [twin], 1)


def test_a_twin_is_adopted_though_the_click_on_it_is_refused(lite, bank):
    twin = twin_card(lite, bank)
    lite.click(MORGAN, "Approve", lite.cards()[1])

    with pytest.raises(AlreadyDecided):
        decide_on(lite, twin)
    lite.settle()

    assert lite.cards() == []


@pytest.mark.parametrize("recorded_first", ["the stale post", "the newer post"])
def test_two_senders_that_both_post_a_card_keep_both_copies_current(
    world, bank, recorded_first, monkeypatch
):
    other, record, held = world.process(bank.agent()), deliveries.sent, []
    bank.deploy(world, approval=Approval([MORGAN], channel="C0FINANCE"))
    start(world)

    def hold_cards(database, claim, delivered, **options):
        is_post = any(it.kind == "card" and not it.posted_id for it, _ in delivered)
        call = partial(record, database, claim, delivered, **options)
        if is_post:
            held.append(call)
            claim.is_over = True
        else:
            call()

    def overtake():
        later(world)
        world.slack.command(RILEY, f"cancel {world.thread.row.id}")
        other.runtime.drain.drain_lane("C0FINANCE")

    monkeypatch.setattr(deliveries, "sent", hold_cards)
    during_next(monkeypatch, world, "chat_postMessage", overtake)
    world.service.runtime.drain.drain_lane("C0FINANCE")
    monkeypatch.undo()
    newer, stale = held
    for call in (stale, newer) if recorded_first == "the stale post" else (newer, stale):
        call()
    world.wait()

    assert [copy.buttons for copy in world.slack.messages("C0FINANCE")] == [[], []]


def test_a_click_puts_right_a_card_that_a_dead_senders_stale_edit_opened_again(world, bank):
    bank.deploy(world, approval=True).ask()
    card = world.card
    world.click(MORGAN, "Approve")
    stale = {"channel": card.channel, "ts": card.ts, "text": card.fallback, "blocks": card.blocks}
    world.service.context.slack.client.chat_update(**stale)
    assert len(world.cards()) == 1

    world.click(MORGAN, "Approve")

    assert (world.cards(), bank.paid) == ([], [250])
