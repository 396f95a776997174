"""The facts that a card shows beside a call's arguments, as they are stored."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from signoff.agents.journal.diffs import Comparison, compare
from signoff.agents.journal.stored import Stored
from signoff.agents.schemas.masking import MASK, Masker

NO_CELL = "—"
_SHORTEST_SECRET_LINE = 8  # A shorter one, such as a brace, is in every file.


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
    def after_as_argument(self) -> str:
        """`after` as an argument would be masked, with one mask for a secret of several lines."""
        return re.sub(rf"{MASK}(\r?\n{MASK})+", MASK, self.after)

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
    masker, longest_first = Masker(secrets), sorted(secrets, key=len, reverse=True)

    def masked(text: str) -> str:
        for secret in longest_first:
            if breaks := re.findall(r"\r?\n", secret):  # A mask a line keeps the numbers true.
                text = text.replace(secret, MASK + MASK.join(breaks) + MASK)
        return masker.text(text)

    before, after = masked(diff.before), masked(diff.after)
    pattern = re.compile("|".join(map(re.escape, longest_first)))
    hides_change = (before == after and diff.before != diff.after) or (
        MASK in before + after and pattern.findall(diff.before) != pattern.findall(diff.after)
    )
    # An earlier version of a secret would give away all that it shares with this one.
    if diff.after in secrets:
        before, after = before and MASK, MASK
    else:
        lines = (
            line.strip() for each in secrets if each in diff.after for line in each.split("\n")
        )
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
