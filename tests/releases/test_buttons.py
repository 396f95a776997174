"""Every button of every card that baf7e80 posted does what it says."""

import pytest

from signoff.bot.sandbox.slack.markup import buttons
from signoff.store.threads import journals
from signoff.store.threads.requests import WaitRef
from tests.releases import integrations, kit, records
from tests.support.world import FRANKIE, MORGAN, RILEY, SAM

RECORD = records.FOLDER / "baf7e80" / "plain.jsonl"
VERDICTS = {
    "Approve": "approve",
    "Edit": "approve",
    "Reject": "reject",
    "Respond": "respond",
    "Retry": "retry",
    "Mark done": "done",
    "Mark failed": "failed",
    "Resume": "resume",
    "Red": "answer",
    "Blue": "answer",
}


def answer(world, person, card, label):
    world.slack.close(person, everything=True)
    world.slack.click(person, card, label)
    if form := world.slack.modal(person):
        words = dict.fromkeys(form.fields, "Not this one") if label != "Edit" else {}
        world.slack.submit(person, words)


def test_no_button_is_left_out():
    posted = [body["blocks"] for *_, body in kit.read(RECORD)["slack"]]
    assert {each["text"]["text"] for it in posted for _, each in buttons(it)} == set(VERDICTS)


@pytest.mark.parametrize("label", VERDICTS)
def test_a_button_decides_each_card_that_has_it(lite, label):
    with integrations.agents(lite.model) as more:
        kit.take_up(lite, RECORD, more)
        cards = {
            button["value"]: card
            for card in lite.cards(None)
            for _, button in buttons(card.blocks)
            if button["text"]["text"] == label
        }
        assert cards
        for value, card in cards.items():
            for person in (MORGAN, FRANKIE, SAM, RILEY):  # Each card's deciders are among them.
                answer(lite, person, card, label)
            ref = WaitRef.parse(value)
            decision = (
                journals.load(lite.database, ref.thread_id).state.waits[ref.wait_id].resolution
            )
            assert decision, card.text
            assert decision.verdict == VERDICTS[label], card.text
            if label in ("Reject", "Respond"):
                assert decision.reason == "Not this one"
            assert decision.arguments is None  # An untouched form changes nothing.


@kit.stored("decimal_with_a_preview")
def test_an_edit_from_a_recorded_card_runs_with_the_new_value(world, thread):
    world.edit(MORGAN, thread.cards[0], amount="12.50")
    assert kit.runs_of("transfer") == [{"tool": "transfer", "amount": "12.50"}]
