"""Recorded batches, grants, absences, rotas and facts go on."""

from tests.releases.kit import runs_of, stored
from tests.support.world import FRANKIE, MORGAN, SAM


def paid():
    return [each["invoice"] for each in runs_of("pay")]


@stored("open_batch")
def test_approve_all_runs_the_calls_of_a_batch_that_were_still_open(thread):
    thread.click(FRANKIE, "Approve all")
    assert (paid(), thread.status) == (["batch-1", "batch-3", "batch-4", "batch-5"], "done")


@stored("open_batch")
def test_a_batch_is_edited_picked_from_and_rejected(world, thread):
    thread.click(MORGAN, "Edit one")
    world.click(MORGAN, "Edit", world.slack.modal(MORGAN))
    world.submit(MORGAN, invoice="edited")
    thread.click(MORGAN, "Pick some")
    world.submit(MORGAN, **{"Calls 3 to 5": ["4. invoice=batch-4"], "Decision": "Approve them"})
    thread.click(MORGAN, "Reject all")
    world.submit(MORGAN)
    assert (paid(), thread.status) == (["edited", "batch-4"], "done")


@stored("vote_by_a_grant")
def test_a_grants_vote_is_its_givers_and_counts_once(thread):
    thread.click(MORGAN, "Approve")
    assert thread.payments == 0
    thread.click(FRANKIE, "Approve")
    assert (thread.payments, thread.answer) == (1, "Paid.")


@stored("vote_by_a_grant")
def test_a_standing_grant_has_the_uses_that_it_had_left(world, thread):
    for invoice in ("last_use", "one_too_many"):
        world.ask(f"allowing {invoice}")
        world.click(FRANKIE, "Approve", world.cards()[-1])
    assert paid() == ["last_use"]


@stored("revoked_grant")
def test_a_revoked_grant_covers_nothing_and_its_givers_click_still_counts(world, thread):
    world.ask("revoking later")
    world.click(FRANKIE, "Approve", world.cards()[-1])
    thread.click(FRANKIE, "Approve")
    assert paid() == ["revoked_grant"]


@stored("vote_by_a_delegate")
def test_a_delegates_vote_is_their_approvers_and_counts_once(world, thread):
    card = thread.cards[0]
    thread.click(FRANKIE, "Approve")
    assert thread.payments == 0
    thread.click(MORGAN, "Approve")
    assert (thread.payments, thread.answer) == (1, "Paid.")
    assert "@Sam for @Frankie" in world.slack.latest(card).text


@stored("vote_by_a_delegate")
def test_an_absence_lasts_until_its_day(world, thread):
    for invoice in ("while_away", "once_back"):
        world.ask(f"delegating {invoice}")
        card = world.cards()[-1]
        world.click(SAM, "Approve", card)
        world.click(MORGAN, "Approve", card)
        world.wait(days=9)
    assert paid() == ["while_away"]


@stored("rotated")
def test_a_card_that_followed_a_rota_is_for_whoever_is_on_call(thread):
    thread.click(MORGAN, "Approve")
    assert thread.payments == 0
    thread.click(FRANKIE, "Approve")
    assert (thread.payments, thread.answer) == (1, "Paid.")


@stored("diff_and_table")
def test_a_diff_and_a_table_are_drawn_again_on_the_decided_card(world, thread):
    (card,) = thread.cards
    thread.click(MORGAN, "Approve")
    decided = world.slack.latest(card).text
    assert all(each in decided for each in ("Approved by @Morgan", "Net 30", "Net 60", "Plate"))
    assert thread.payments == 1
