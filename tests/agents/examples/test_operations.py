"""The operations example: a diff, a batch and a grant, from the command to the answer."""

from typing import get_args

import pytest

from signoff.agents.examples import effects, fleet
from signoff.agents.examples.operations import Service
from signoff.bot.sandbox.model.operations import PATCH, RESTART, SET
from tests.support.world import MORGAN, SAM

CHECKOUT = 'checkout"\ntimeout_ms = '


@pytest.fixture
def ops(lite):
    return lite.deploy()


def ask(world, request, **options):
    world.ask(f"operations {request}", **options)


def edit_config(world, old, new):
    world.slack.click(MORGAN, world.card, "Edit")
    fields = world.slack.modal(MORGAN).fields
    ((label, text),) = [(label, text) for label, text in fields.items() if old in (text or "")]
    return world.submit(MORGAN, **{label: text.replace(old, new)})


def test_every_service_that_can_be_restarted_has_hosts():
    assert set(get_args(Service)) == {host.service for host in fleet.hosts().values()}


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_a_config_change_shows_its_line_its_reason_and_the_read_before_it(lite, api):
    ask(lite.deploy(SIGNOFF_MODEL_API=api), SET)

    card = lite.card
    for shown in ("[routes.checkout]", "timeout_ms = 3000\n+", "I am setting that to 5000"):
        assert shown in card.text
    assert "[server]" not in card.text
    assert card.confirmations == {}
    lite.click(MORGAN, "What led here")
    for shown in ("read_config", "I need the file as it is now", "[server]"):
        assert shown in lite.slack.modal(MORGAN).text

    lite.click(MORGAN, "Approve")
    before, after = fleet.config_revisions()
    assert before.count("\n") == 200
    assert after == before.replace(f"{CHECKOUT}3000", f"{CHECKOUT}5000") != before


@pytest.mark.parametrize(
    ("typed", "error"), [("50000", "timeout_ms from 1 to 30000"), ("5 s", "isn't valid TOML")]
)
def test_an_edit_that_the_gateway_could_not_load_stays_in_the_form(ops, typed, error):
    ask(ops, SET)

    assert error in edit_config(ops, f"{CHECKOUT}5000", CHECKOUT + typed).text
    assert "Approve" in ops.card.buttons
    assert effects.recorded() == []


def test_the_answer_to_an_edited_file_does_not_repeat_the_file(ops):
    ask(ops, SET)
    edit_config(ops, f"{CHECKOUT}5000", f"{CHECKOUT}4500")
    ops.submit(MORGAN)

    assert f"{CHECKOUT}4500" in fleet.config_revisions()[-1]
    assert "An approver edited the call first" in ops.answer
    assert "[server]" not in ops.answer


def test_a_change_cannot_undo_one_that_was_made_while_it_waited(ops):
    ask(ops, "Set the search retries to 3")
    ask(ops, SET)
    first, second = ops.cards()

    ops.click(MORGAN, "Approve", first)
    ops.click(MORGAN, "Approve", second)

    assert "has changed since revision 1" in ops.answer
    assert len(fleet.config_revisions()) == 2


def test_25_hosts_share_a_card_and_each_gets_its_own_decision(ops):
    ask(ops, PATCH)
    assert ops.replies == [ops.card]
    for shown in ("25 calls of patch_host", "search-4", "3.0.11", "3.0.14", "25 of 25 hosts"):
        assert shown in ops.card.text

    ops.click(MORGAN, "Edit one")
    ops.slack.click(MORGAN, ops.slack.modal(MORGAN), "Edit", nth=3)
    for shown in ("call 4 of the batch", "host  billing-1"):
        assert shown in ops.slack.modal(MORGAN).text
    ops.submit(MORGAN, openssl="3.0.16")
    ops.click(MORGAN, "Approve all")

    versions = {name: host.openssl for name, host in fleet.hosts().items()}
    assert versions == dict.fromkeys(versions, "3.0.15") | {"billing-1": "3.0.16"}
    assert len(effects.recorded()) == 25
    assert "3.0.15 on 24 hosts" in ops.answer
    assert "3.0.16 on billing-1" in ops.answer

    ask(ops, PATCH)
    assert "installed there already" in ops.answer


def test_a_rejected_batch_patches_nothing_and_the_answer_gives_the_reason_once(ops):
    ask(ops, PATCH)
    ops.click(MORGAN, "Reject all")
    ops.submit(MORGAN, Reason="Change freeze")

    assert "I did not patch 25 hosts" in ops.answer
    assert ops.answer.count("Change freeze") == 1
    assert effects.recorded() == []


def test_a_grant_covers_restarts_of_one_service_for_an_hour(ops):
    ask(ops, RESTART)
    assert "search-4" in ops.card.text
    ops.click(MORGAN, "Allow…")
    ops.submit(MORGAN)

    ask(ops, RESTART)
    assert ops.cards() == []
    assert "Restarted search" in ops.answer

    ask(ops, "Restart billing")
    ops.wait(minutes=61)
    ask(ops, RESTART)
    assert len(ops.cards()) == 2
    assert [each["name"] for each in effects.recorded()] == ["search", "search"]


def test_a_delegate_can_approve_a_restart_but_not_a_config_change(ops):
    ops.ask("away", MORGAN)
    ops.click(MORGAN, "Hand over…", ops.slack.private(MORGAN)[-1])
    ops.submit(MORGAN, Colleague=SAM)
    ask(ops, SET)
    ask(ops, RESTART)

    for card in ops.cards():
        ops.click(SAM, "Approve", card)

    assert [each["tool"] for each in effects.recorded()] == ["restart_service"]


def test_a_restart_does_not_upset_the_release_of_that_service(ops):
    ask(ops, "Restart billing")
    ops.click(MORGAN, "Approve")

    ops.ask("releases Release billing 1.4.2 to production")

    assert "nothing yet" in ops.cards("C0SECURITY")[0].text


@pytest.mark.parametrize(
    ("words", "shown"),
    [
        ("Raise the login rate limit from 20 to 1,200", "rate_limit = 1200"),
        ("set the cart timeout to 750ms because search is slow", "timeout_ms = 750\n"),
        ("Set the reviews cache to 5 minutes", "cache_seconds = 300"),
        ("Patch gateway-2 to 3.1.0", "host  gateway-2"),
        ("Upgrade the catalog hosts to OpenSSL v3.0.15", "5 calls of patch_host"),
        ("Please restart billing, since checkout is stuck", "service  billing"),
    ],
)
def test_the_script_works_from_the_words_of_the_request(ops, words, shown):
    ask(ops, words)
    assert shown in ops.card.text


@pytest.mark.parametrize(
    "words",
    [
        "Don't restart search",
        "Should we restart search?",
        "Restart the printer",
        "Restart search-2",
        "Patch every host",
        "Patch the printer to 3.0.15",
        "Set the timeout to 5 seconds",
        "Set the checkout timeout",
    ],
)
def test_the_script_asks_when_it_has_no_whole_order(ops, words):
    ask(ops, words)
    assert "? Try: " in ops.answer
    assert ops.cards() == []
