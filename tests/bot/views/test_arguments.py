"""The Edit form holds only masked values, and whatever its user leaves alone comes back exactly."""

from decimal import Decimal
from typing import Any, Literal

import pytest
from pydantic import SecretStr

from signoff.agents.arguments.edits import LEFT_OUT
from signoff.bot.views.calls.arguments import EditView
from tests.bot.slack.offers import gated, offer
from tests.support.world import MORGAN

MASK = "••••••"
KEY = "4242"


def offer_beside_a_secret(world, hint, value):
    hints = {"key": SecretStr, "odd": hint, "days": int}
    return offer(world, {"key": KEY, "odd": value, "days": 1}, hints)


@pytest.mark.parametrize(
    ("hint", "value"),
    [
        (str, MASK),
        (str, f" {KEY} and {MASK}\r\n"),
        (str, f"{KEY} {'x' * 4000}"),
        (int, int(KEY)),
        (int | str, int(KEY)),
        (Decimal, KEY),
        (Literal["4242", "other"], KEY),
        (Literal["••••••", "other"], MASK),
        (dict[str, Any], {KEY: [KEY, None], MASK: {"pin": int(KEY)}}),
    ],
    ids=lambda each: str(each)[:20],
)
def test_a_value_with_a_mask_in_it_survives_an_edit_beside_it(lite, hint, value):
    ran = offer_beside_a_secret(lite, hint, value)

    lite.edit(MORGAN, days="2")

    odd = Decimal(value) if hint is Decimal else value
    assert ran == [{"key": SecretStr(KEY), "odd": odd, "days": 2}]


def test_a_mask_that_is_copied_to_another_field_is_refused(lite):
    ran = offer_beside_a_secret(lite, str, "plain")

    errors = lite.edit(MORGAN, odd=MASK).errors

    assert (list(errors), ran) == (["odd"], [])


def test_a_choice_that_looks_like_the_mask_can_be_picked(lite):
    ran = offer_beside_a_secret(lite, Literal["••••••", "other"], "other")

    lite.edit(MORGAN, odd=MASK)

    assert [each["odd"] for each in ran] == [MASK]


def test_no_secret_makes_an_absent_argument_look_present(lite):
    offer(lite, {"key": str(LEFT_OUT)}, {"key": SecretStr})
    state, wider = lite.thread.state, gated([], {"key": SecretStr, "note": str})

    edit = EditView.of(state, *state.open_waits, wider, None)

    assert edit.arguments["note"].value is LEFT_OUT
