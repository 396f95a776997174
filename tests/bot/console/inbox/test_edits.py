"""The Edit form changes what was changed and nothing else, and loses nothing that was typed."""

from datetime import date
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field, SecretStr

from signoff import Approval
from tests.bot.console.inbox.kit import MASK, alerts, card_page, held, problem_at, send
from tests.bot.slack.offers import deploy, offer
from tests.support.world import FRANKIE, MORGAN


class Address(BaseModel):
    city: Annotated[str, Field(min_length=2)]
    note: str


HINTS = {
    "amount": Annotated[int, Field(le=1000)],
    "speed": Literal["slow", "fast"],
    "day": date,
    "ports": list[Annotated[int, Field(gt=0)]],
    "to": Address,
}
WRITTEN = {
    "amount": 5,
    "speed": "slow",
    "day": "2030-01-02",
    "ports": [80, 443],
    "to": {"city": "Oslo", "note": "a\r\nb"},
}


def form(world):
    return card_page(world, MORGAN, "/edit")


def test_problems_show_beside_their_fields_and_what_was_typed_stays(lite):
    ran = offer(lite, WRITTEN, HINTS)
    card = lite.card
    page = send(form(lite), {"amount": "lots", "speed": "fast", "day": "2031-05-06"}, words="Why")
    assert "Enter a number" in problem_at(page, "amount")
    assert held(page, "amount") == "lots"

    page = send(page, {"amount": "2000", "ports": "80\n\n0", "to.city": "X"})
    assert "1000" in problem_at(page, "amount")
    assert problem_at(page, "ports").startswith("Line 3: ")
    assert "2 characters" in problem_at(page, "to.city")

    send(page, {"amount": "20", "ports": "80\n8080", "to.city": "Bodø"})
    lite.settle()

    to = Address(city="Bodø", note="a\r\nb")
    assert ran == [
        {"amount": 20, "speed": "fast", "day": date(2031, 5, 6), "ports": [80, 8080], "to": to}
    ]
    assert "Edited and approved" in lite.slack.latest(card).text
    assert "Why" in lite.slack.latest(card).text


def test_an_untouched_form_changes_nothing(lite):
    texts = ["\na\nb\n", "a\r\nb\r\n", "a\r\nb\nc\rd", " a\t", "a\0b", "\u202e😀\u200b\x85", ""]
    texts += ["</textarea>&amp;\"'", "a long line\n" * 15_000]
    written = {f"text{number}": text for number, text in enumerate(texts)}
    ran = offer(lite, written)

    send(form(lite))
    lite.settle()

    (wait,) = lite.thread.state.waits.values()
    assert (ran, wait.resolution.arguments) == ([written], None)


def test_an_edit_keeps_each_texts_line_ends_and_may_trim_it(lite):
    ran = offer(lite, {"unix": "a\nb\n", "dos": "a\r\nb\r\n", "padded": "  a\nb \n"})
    send(form(lite), {"unix": "a\nx\nb\n", "dos": "a\nx\nb\n", "padded": "a\nb"})
    lite.settle()
    assert ran == [{"unix": "a\nx\nb\n", "dos": "a\r\nx\r\nb\r\n", "padded": "a\nb"}]


@pytest.mark.parametrize("typed", ["", "another-secret"])
def test_a_secret_is_on_no_page_and_is_kept_unless_replaced(lite, typed):
    written = {"key": "hunter2-hunter2", "config": "key = hunter2-hunter2\nport = 1"}
    ran = offer(lite, written, {"key": SecretStr, "config": str})
    card = card_page(lite)
    assert "An ordinary argument repeats a secret" in card.text
    page = card.follow("Edit")
    unclear = send(page, {"config": f"key = {MASK}\nagain = {MASK}"})
    assert "Line 2" in problem_at(unclear, "config")

    after = send(unclear, {"key": typed, "config": f"key = {MASK}\nport = 2"})
    lite.settle()

    assert ran[0]["key"].get_secret_value() == (typed or written["key"])
    assert ran[0]["config"] == "key = hunter2-hunter2\nport = 2"
    for each in (card, page, unclear, after):
        assert "hunter2" not in each.response.text
        assert "another-secret" not in each.response.text


def test_an_edits_new_facts_are_seen_before_it_counts(lite):
    approval = Approval(
        preview=lambda args: {"Left": 1000 - args.amount},
        check=lambda args: "it overdraws" if args.amount > 1000 else None,
        editable=["amount"],
    )
    ran = offer(lite, {"amount": 500, "account": "A1"}, approval=approval)
    page = form(lite)
    assert "These can't be changed account A1" in page.text
    assert "it overdraws" in alerts(send(page, {"amount": "2000"}))

    page = send(page, {"amount": "700"})
    assert "Left 300" in page.text
    page = send(page, {"amount": "800"})
    lite.settle()
    assert ("Left 200" in page.text, ran) == (True, [])

    send(page)
    lite.settle()
    assert ran == [{"amount": 800, "account": "A1"}]


def test_a_form_that_is_out_of_date_approves_nothing(lite):
    offer(lite, {"amount": 500, "note": "Old"})
    page = form(lite)
    ran = deploy(lite, {"amount": 500, "note": "Old"}, {"amount": Literal[500, 1], "note": str})
    page.url = form(lite).url
    page.html.select_one("form.card-page")["action"] = page.url

    page = send(page, {"note": "New"})
    assert ("has changed" in alerts(page), held(page, "note")) == (True, "New")

    lite.reject(FRANKIE)
    late = send(page)
    assert ("already rejected" in alerts(late), late.texts("pre"), ran) == (True, ["New"], [])
