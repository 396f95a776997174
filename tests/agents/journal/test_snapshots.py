"""A state that is restored from a snapshot can't be told from the fold."""

import sys
from dataclasses import fields
from functools import partial
from operator import attrgetter
from pathlib import Path
from random import Random
from typing import get_args

import pytest

from signoff.agents.journal import continuation, snapshots
from signoff.agents.journal import entries as e
from signoff.agents.journal.journal import Journal
from signoff.agents.journal.left_out import RecentEntries
from signoff.agents.journal.state import State
from signoff.agents.journal.tree import Call, Frame
from tests.agents.journal.random_journals import START, random_entries

SEEDS, LENGTH = range(12), 250


@pytest.fixture(autouse=True)
def short_lists_are_left_out(monkeypatch):
    monkeypatch.setattr(snapshots, "_OF_THE_THREAD", dict.fromkeys(snapshots._OF_THE_THREAD, 1))


def in_full(state):
    """Every value in a state, and which of its objects are one and the same."""
    numbers, parts = {}, []

    def plain(value):
        if isinstance(value, list | tuple):
            return list(map(plain, value))
        if not isinstance(value, Call | Frame):
            return value
        if value not in numbers:
            numbers[value] = len(numbers)
            parts.append(value)
        return numbers[value]

    found = [plain([state.root, *state.calls.values()]), dict(state.waits), list(state.waits)]
    for part in parts:
        found.append({it.name: plain(getattr(part, it.name)) for it in fields(part)})
        if isinstance(part, Call):
            assert all(wait is state.waits[wait.terms.id] for wait in part.progress.waits)
        else:
            found.append(plain(part.lineage))
    return found, state.info, state.has_calls, state.open_waits


def questions(whole, random):
    """Things to ask of a state. Each is asked of a fresh one, so none loads for another."""
    call, wait = (random.choice([*each, "none"]) for each in (whole.calls, whole.waits))
    card = random.choice([*(it.card for it in whole.waits.values()), "none"])
    return [
        *(attrgetter(f"info.{name}") for name in ("sources", "material", "files", "rejections")),
        lambda it: [(each.messages, each.approved) for each in it.root.walk()],
        lambda it: [(each.failed, each.memory) for each in it.root.walk()],
        lambda it: (found := it.calls.get(call)) and (found.progress, found.caller.messages),
        lambda it: (wait in it.waits, it.waits.get(wait)),
        lambda it: (it.waits.get(card), it.on_card(card)),
        lambda it: it.info,
        lambda it: it.info.model_dump(),
        lambda it: len(it.calls),
        lambda it: [each.id for each in reversed(it.calls.values())],
        lambda it: list(it.waits.items()),
        lambda it: it.open_waits,
        lambda it: continuation.export(Journal("t", it)),
    ]


def test_the_random_journals_have_every_kind_of_entry():
    kinds = {type(entry) for seed in SEEDS for entry in random_entries(seed, LENGTH)}
    assert kinds == set(get_args(get_args(e.Entry)[0]))


@pytest.mark.parametrize("seed", SEEDS)
def test_snapshots_of_snapshots_equal_the_fold(seed):
    entries, random, stayed_live = random_entries(seed, LENGTH), Random(seed), 0
    whole, state = State.after(entries[:1]), State.after(entries[:1])
    while (start := whole.info.length) < len(entries):
        text, tail = snapshots.dump(state), entries[start : start + random.randrange(1, 16)]
        assert snapshots.is_of(text, whole)

        def resumed(text=text, start=start, tail=tail):
            restored = snapshots.restore(text, lambda: State.after(entries[:start]))
            for entry in tail:
                restored.apply(entry)
            return restored

        for entry in tail:
            whole.apply(entry)
        state = resumed()
        stayed_live += not state.is_whole
        for ask in random.sample(questions(whole, random), 3):
            assert ask(resumed()) == ask(whole)
        if random.random() < 0.3:
            assert in_full(resumed()) == in_full(whole)
    assert in_full(state) == in_full(whole)
    assert stayed_live > 5


def test_recent_entries_are_like_the_whole_list():
    whole, random = list(range(200)), Random(0)

    def recent():
        return RecentEntries(190, whole[190:], lambda start, stop: whole[start:stop])

    for _ in range(300):
        start, stop = (random.choice([None, random.randrange(-220, 220)]) for _ in range(2))
        index = random.choice(
            [slice(start, stop), slice(start, stop, -3), random.randrange(-200, 200)]
        )
        assert recent()[index] == whole[index]
    assert (list(recent()), list(reversed(recent())), len(recent())) == (whole, whole[::-1], 200)
    assert 0 in recent()
    with pytest.raises(IndexError):
        recent()[200]


class Outage(Exception):
    pass


def resumed_at(entries, length, can_read):
    def read(start, stop):
        if not can_read():
            raise Outage
        return entries[start:stop]

    text = snapshots.dump(State.after(entries[:length]))
    recent = RecentEntries(length - 1, entries[length - 1 : length], read)
    resume = partial(snapshots.restore, text, lambda: State.after(recent[:length]))
    return Journal("t", resume(), recent, lambda: entries[len(recent)].at, resume)


def test_an_entry_whose_history_cannot_be_read_is_not_half_applied():
    interrupted = set()
    for seed in SEEDS[:4]:
        entries = random_entries(seed, 120)
        for start in range(20, len(entries), 10):
            is_up = []
            journal = resumed_at(entries, start, is_up.copy)
            for entry in entries[start : start + 10]:
                try:
                    journal.record(entry)
                except Outage:
                    interrupted.add(entry.kind)
                    is_up.append(True)
                    journal.record(entry)
            is_up.append(True)
            assert in_full(journal.state) == in_full(State.after(entries[: start + 10]))
    assert {"paused", "handed_off"} <= interrupted


def test_a_journal_is_wound_back_without_its_history():
    entries = random_entries(0, 100)
    journal, theirs = resumed_at(entries, 90, lambda: False), e.Noted(text="Theirs", at=START)
    journal.record(e.Cancelled())

    journal.rewind(90, [theirs])

    assert journal.entries[89:] == [entries[89], theirs]
    assert snapshots.is_of(snapshots.dump(journal.state), State.after([*entries[:90], theirs]))


def test_the_version_covers_all_of_our_code_that_a_fold_runs():
    journals, files = [random_entries(seed, LENGTH) for seed in SEEDS], set()
    sys.setprofile(lambda frame, *_: files.add(frame.f_code.co_filename))
    try:
        for entries in journals:
            snapshots.restore(snapshots.dump(State.after(entries)), None)
    finally:
        sys.setprofile(None)
    top = Path(snapshots.__file__).resolve().parents[1]
    ours = {it for it in (Path(each).resolve() for each in files) if top in it.parents}

    assert len(ours) > 5
    assert ours - {it.resolve() for it in snapshots.SOURCES} == set()
