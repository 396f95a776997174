"""What a form shows of a call: its facts, with more room than a card has."""

from collections.abc import Mapping

from signoff.agents.journal.facts import DiffFact, Fact
from signoff.bot.slack.render import blocks as b
from signoff.bot.slack.render.blocks import Block, Excerpt
from signoff.bot.slack.render.cards.call import FACTS_HEADING
from signoff.bot.slack.render.cards.diffs import diff
from signoff.bot.slack.render.cards.rendered import joined, rich
from signoff.bot.slack.render.cards.values import CHARS_PER_ROW, text_row, whole_parts
from signoff.bot.views.calls.values import labelled

_BUDGET = 10_000


def facts_for_a_form(masked: Mapping[str, Fact]) -> list[Block]:
    """Each fact whole and in order, until the room is used up, since a form has no View all."""
    facts, rows, room = labelled(masked), [], _BUDGET
    for number, (label, fact) in enumerate(facts.items()):
        if room < CHARS_PER_ROW:
            rows.append(rich(*b.cut_note(len(facts) - number, "facts")))
            break
        if isinstance(fact, DiffFact):
            rows.append(diff(label, fact, room, most_lines=room))
        else:
            (part,) = whole_parts({label: fact})
            rows.append(text_row(label, Excerpt.of(part.text, room, lines=room), part.notes))
        room -= rows[-1].size + CHARS_PER_ROW
    return [FACTS_HEADING, *joined(rows).blocks]
