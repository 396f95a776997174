"""A comparison is always true, has the fewest changes where it says so, and ends."""

from functools import cache
from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st

from signoff.agents.journal.diffs import compare, differences

LINES = st.lists(st.sampled_from("abcd"), max_size=12)


def applied(old, new, changes):
    result = list(old)
    for change in reversed(changes):
        result[change.old.start : change.old.stop] = new[change.new.start : change.new.stop]
    return result


@settings(derandomize=True, database=None, deadline=None, max_examples=500)
@given(LINES, LINES)
def test_the_changes_turn_one_text_into_the_other_and_are_the_fewest(old, new):
    @cache
    def common(x, y):
        if x == len(old) or y == len(new):
            return 0
        return (
            common(x + 1, y + 1) + 1
            if old[x] == new[y]
            else max(common(x + 1, y), common(x, y + 1))
        )

    changes, is_minimal = differences(old, new)

    assert is_minimal
    assert applied(old, new, changes) == new
    assert sum(len(each.old) for each in changes) == len(old) - common(0, 0)


def test_a_few_changes_are_found_among_repetitive_lines():
    old = ["a", "b"] * 50_000
    new = ["b", *old[:60_001], "b", *old[60_001:], "a", "a"]

    found = compare("\n".join(old), "\n".join(new))

    assert (found.counts, found.notes) == ("+4 -0", [])


def test_a_search_that_would_take_too_long_gives_a_true_answer_and_says_so():
    random = Random(1)
    old, new = ([random.choice("ab") for _ in range(100_000)] for _ in range(2))

    found = compare("\n".join(old), "\n".join(new))

    assert applied(old, new, found.changes) == new
    assert "Too many changes to line up" in found.notes[0]
