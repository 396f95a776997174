"""Whatever a card holds, Slack takes it, and every page behind it."""

from dataclasses import replace
from random import Random

import pytest

from signoff import Diff, Table
from signoff.agents.definitions.previews import as_facts
from signoff.bot.sandbox.slack.limits import check_message, check_view
from signoff.bot.slack.render import blocks as b
from signoff.bot.slack.render.cards import card_blocks, card_message
from signoff.bot.slack.render.cards.pages import trail_view, whole_view
from signoff.bot.slack.render.forms.facts import facts_for_a_form
from signoff.bot.views.calls.cards import CardView, DecisionView, GrantNote, VoteView
from signoff.bot.views.calls.edits import edits_between
from signoff.bot.views.calls.trail import EarlierStep
from signoff.bot.views.text import units
from tests.bot.slack.offers import offer

PIECES = [
    "a",
    "word ",
    "😀",
    "字",
    "\n",
    "\r\n",
    "\t",
    " ",
    "\u200b",
    "<&>",
    "`",
    "@",
    "1e+300 ",
    "│",
]


class Inputs(Random):
    """Mostly small, and now and then far more than fits."""

    def count(self, most):
        return self.choice([0, 1, 1, 2, 3, most])

    def text(self, most=3000):
        pieces = self.sample(PIECES, self.randint(1, 4))
        return "".join(self.choices(pieces, k=self.choice([0, 1, 5, min(60, most), most])))

    def labelled(self, make, most):
        count = self.count(most)
        return {f"{self.text(100)}{n}": make(3000 // count) for n in range(count)}

    def rows(self, size):
        keys = [self.text(30) for _ in range(self.count(24))]
        count = self.count(size // 25)
        return [
            {key: self.text(size // (count * len(keys)) + 1) for key in keys} for _ in range(count)
        ]

    def value(self, size):
        nested = lambda size: {self.text(100): [self.text(size), None, {}]}  # noqa: E731
        return self.choice([self.text, self.text, self.rows, nested, float])(size)

    def fact(self, size):
        before = self.text(size)
        after = self.choice([self.text(size), f"{self.text(5)}{before}{self.text(5)}"])
        return self.choice([before, Diff(before, after), Table(self.rows(size))])

    def people(self, most):
        return [f"U{n:020}" for n in range(self.count(most))]

    def votes(self):
        return [VoteView(it, self.text(500), it, "g-23456789") for it in self.people(30)]

    def card(self, plain):
        proposed = self.labelled(self.value, 40)
        arguments = (
            {name: self.value(100) for name in proposed} if self.random() < 0.4 else proposed
        )
        edited = [] if arguments is proposed else list(proposed)
        votes, at = self.votes(), plain.thread.created_at
        decision = DecisionView("approve", "approved", [], at, self.text(), self.text(), votes)
        grants = [
            GrantNote("g-1", it, self.labelled(self.value, 4), at, 3, False)
            for it in self.people(6)
        ]
        return replace(
            plain,
            thread=replace(plain.thread, request=self.text()),
            wait=replace(plain.wait, deciders=self.people(400), subject="t" * 64),
            decision=decision if edited else None,
            path=("a" * 64,) * (self.count(12) + 1),
            follow_up=self.text(),
            why=self.text(),
            reason=self.text(),
            has_trail=True,
            offers_grant=True,
            arguments=arguments,
            proposed=proposed,
            edited=edited,
            edits=edits_between(proposed, arguments, edited, []),
            defaults=self.labelled(self.value, 10),
            facts=as_facts(self.labelled(self.fact, 40)),
            caller_facts=as_facts(self.labelled(self.fact, 40)),
            quorum=40,
            votes=votes,
            earlier_votes={number + 1: self.votes() for number in range(self.count(8))},
            grants=grants,
        )


@pytest.mark.parametrize("seed", range(4))
def test_any_card_and_what_is_behind_it_is_within_slacks_limits(lite, seed):
    offer(lite)
    plain, inputs = CardView.of(lite.thread, *lite.thread.state.open_waits), Inputs(seed)

    for _ in range(15):
        card = inputs.card(plain)
        message = card_message(card)
        steps = [EarlierStep(card.path, card.reason, card.why, card.arguments, card.follow_up)]

        check_message(message._asdict())
        assert units(message.text) <= 4000
        check_view(b.modal("Card", [*card_blocks(card), *facts_for_a_form(card.facts)]))
        check_view(whole_view(card, inputs.randint(1, 4)))
        check_view(trail_view(steps, card.thread.ref(card.wait), 1))
        if "Cut: " in str(message.blocks) and not card.decision:
            assert "confirm" in message.blocks[-1]["elements"][0]
