"""The facts that a card shows beside a call's arguments, as they are stored."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from signoff.agents.journal.diffs import Comparison, compare
from signoff.agents.journal.stored import Stored
from signoff.agents.schemas.masking import MASK, Masker

NO_CELL = "—"
_SHORTEST_SECRET_LINE = 8  # A shorter one, such as a brace, is in every file.
_MASKED_LINES = re.compile(rf"{MASK}(\r?\n{MASK})+")


class DiffFact(Stored):
    before: str
    after: str
    first_line: int = 1  # Of texts too long to keep, the lines that they share at each end go.
    left_out: int = 0  # Characters that were too many even then.
    hides_change: bool = False  # Set by masking.

    @property
    def comparison(self) -> Comparison:
        return compare(self.before, self.after, self.first_line)

    @property
    def as_arguments(self) -> tuple[str, str]:
        """Both texts as arguments would be masked, with one mask for a secret of several lines."""
        return _MASKED_LINES.sub(MASK, self.before), _MASKED_LINES.sub(MASK, self.after)

    @property
    def notes(self) -> list[str]:
        """What its lines don't show."""
        notes = list(self.comparison.notes)
        if self.hides_change:
            notes.append(f"{MASK} hides a change to a secret.")
        if self.left_out:
            notes.append(f"Cut: {self.left_out:,} more characters were too many to keep.")
        elif self.before == self.after and not self.hides_change:
            notes.insert(0, "No change.")
        elif self.first_line == 1 and not (self.before and self.after):
            notes.insert(0, "All of it is new." if self.after else "All of it is removed.")
        return notes


class TableFact(Stored):
    columns: list[str]  # Empty if the rows have no header.
    rows: list[list[str | None]]  # All of one length. None is a cell that its row lacks.
    more_rows: int = 0  # These were too many to keep.
    more_columns: int = 0

    @property
    def notes(self) -> list[str]:
        more = {"rows": self.more_rows, "columns": self.more_columns}
        return [f"Cut: {n:,} more {what} were too many to keep." for what, n in more.items() if n]


Fact = str | DiffFact | TableFact
Facts = dict[str, Fact]  # By label.


def masked_facts(facts: Mapping[str, Fact], secrets: Collection[str]) -> Facts:
    if not secrets:
        return dict(facts)
    masker = Masker(secrets)

    def masked(fact: Fact) -> Fact:
        if isinstance(fact, DiffFact):
            return masked_diff(fact, secrets)
        if isinstance(fact, TableFact):
            cells = {"columns": masker.value(fact.columns), "rows": masker.value(fact.rows)}
            return fact.model_copy(update=cells)
        return masker.text(fact)

    labels = masker.value(dict.fromkeys(facts))
    return dict(zip(labels, map(masked, facts.values()), strict=True))


def masked_diff(diff: DiffFact, secrets: Collection[str]) -> DiffFact:
    """Masks both texts whole, since a secret of several lines is in none of a diff's lines."""
    if not (secrets := [each for each in secrets if each]):
        return diff
    masker = Masker(secrets)

    def masked(text: str) -> tuple[str, list[str]]:
        """With a mask for each line of a secret, which keeps the numbers true, and the secrets."""
        parts = masker.split(text)
        hidden = parts[1::2]
        parts[1::2] = [MASK.join(["", *re.findall(r"\r?\n", each), ""]) for each in hidden]
        return masker.text("".join(parts)), [each for each in hidden if each != MASK]

    (before, old), (after, new) = masked(diff.before), masked(diff.after)
    hides_change = old != new or (before == after and diff.before != diff.after)
    # An earlier version of a secret would give away all that it shares with this one.
    if diff.after in secrets:
        before, after = before and MASK, MASK
    else:
        lines = (line.strip() for each in set(new) for line in each.split("\n"))
        before = Masker(line for line in lines if len(line) >= _SHORTEST_SECRET_LINE).text(before)
    update = {"before": before, "after": after, "hides_change": diff.hides_change or hides_change}
    return diff.model_copy(update=update)


def fact_as_text(fact: Fact) -> str:
    if isinstance(fact, DiffFact):
        found = fact.comparison
        lines = (line.numbered(found.number_width) for line in found.lines(context=3))
        return "\n".join([found.counts, *lines, *fact.notes])
    if isinstance(fact, TableFact):
        rows: list[list[Any]] = [fact.columns, *fact.rows] if fact.columns else [*fact.rows]
        lines = (" | ".join(NO_CELL if cell is None else cell for cell in row) for row in rows)
        return "\n".join([*lines, *fact.notes])
    return fact
