"""A long thread is indexed by its new entries, to the same effect, and indexing delays no click."""

from random import Random

import pytest
from pydantic import SecretStr
from sqlalchemy import event, select, update

from signoff import Agent, tool
from signoff.agents.journal.journal import Journal
from signoff.store.database.cipher import Cipher
from signoff.store.database.tables import Thread, ThreadRow
from signoff.store.search import changes, index, terms
from signoff.testing import Call
from tests.agents.journal.random_journals import START, random_entries
from tests.store.search.kit import NEW, OLD, act, ask, deploy, digests, found, use_keys
from tests.support.world import MORGAN


@pytest.fixture(autouse=True)
def every_thread_is_long(monkeypatch):
    monkeypatch.setattr(changes, "SHORTEST", 0)


@pytest.fixture
def read(monkeypatch):
    """The texts that are split into words."""
    texts, words_in = [], terms.words_in
    monkeypatch.setattr(terms, "words_in", lambda text: texts.append(text) or words_in(text))
    return texts


def row_of(journal):
    info, times = journal.state.info, {"created_at": START, "updated_at": START}
    known = {"agent": info.first_owner, "requester": info.requester, "title": "", "status": ""}
    where = {"step": journal.state.root.step, "length": len(journal.entries)}
    return ThreadRow(id=journal.thread_id, **known, **times, **where)


def test_indexing_in_steps_finds_all_that_indexing_at_once_does_and_no_other_name():
    cipher, steps = Cipher([]), 0
    for seed in range(25):
        entries = [it for it in random_entries(seed, 90) if it.kind != "erased" or seed == 1]
        stored, bookmark, length, once_shown = set(), None, 0, set()
        while (length := length + Random(seed + length).randint(1, 8)) <= len(entries):
            journal = Journal.replay("t-1", entries[:length])
            change = changes.of_journal(cipher, row := row_of(journal), journal, bookmark)
            stored = change.digests | (stored - change.dropped if change.since else set())
            bookmark, steps = (
                changes.bookmark_at(length, change.bookmark),
                steps + bool(change.since),
            )

            whole = terms.Contents(row, journal)
            words = whole.terms - whole.lasting_names - whole.passing_names
            once_shown = words | (once_shown if change.since else set())
            assert stored == {terms.digest(it, b"") for it in whole.terms | once_shown}, seed
    assert steps > 200


def test_only_the_new_words_are_read(world, read):
    deploy(world)
    thread = ask(world, "Refund zanzibar", {"order": "K4471"})
    assert found(world, approval="pending") == [thread]
    world.click(MORGAN, "Approve")
    index.catch_up(world.database)
    read.clear()

    world.model.script = lambda turn: "Noted."
    world.say("@signoff and the blue scarf", thread=world.root)
    index.catch_up(world.database)

    assert read == ["and the blue scarf"]
    assert found(world, 'zanzibar K4471 "blue scarf"', approval="approved") == [thread]
    assert found(world, approval="pending") == []


def test_a_new_secret_takes_earlier_words_out(lite):
    @tool
    def log_in(password: SecretStr) -> str:
        return "In."

    lite.deploy(Agent("clerk", "clerk", [log_in, act]), script=lambda turn: "Noted.")
    lite.ask("Use hunter2")
    index.catch_up(lite.database)
    call = Call("log_in", {"password": "hunter2"})
    lite.model.script = lambda turn: "Done." if turn.results else call
    lite.say("@signoff go on", thread=lite.root)

    index.catch_up(lite.database)

    assert terms.digest("use", b"") in digests(lite)
    assert terms.digest("hunter2", b"") not in digests(lite)


@pytest.mark.parametrize("what", ["key", "position", "pairs", "words"])
def test_it_starts_again_when_the_earlier_terms_may_not_hold(lite, monkeypatch, read, what):
    use_keys(lite, OLD)
    deploy(lite)
    thread = ask(lite, "one two three")
    index.catch_up(lite.database)
    if what == "key":
        use_keys(lite, NEW, OLD)
    elif what == "position":
        with lite.database.transaction() as connection:
            connection.execute(update(Thread).values(indexed=0))
    else:
        monkeypatch.setattr(terms, f"MAX_{what.upper()}", {"pairs": 2, "words": 5}[what])
    lite.say("@signoff four five", thread=lite.root)
    read.clear()

    index.catch_up(lite.database)

    assert "one two three" in read
    assert found(lite, '"one two" "four five"') == [thread]


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_a_click_goes_through_while_its_thread_is_being_indexed(world):
    deploy(world)
    other, clicked = ask(world, "Refund one"), ask(world, "Refund two", {"order": "K4471"})
    cards, second_pass = [world.card], []

    @event.listens_for(world.database.engine, "after_cursor_execute")
    def click(connection, cursor, statement, *rest):
        if statement.startswith("INSERT INTO search_term") and cards:
            world.slack.click(MORGAN, cards.pop(), "Approve")
            index.catch_up(world.database)  # Another worker passes over them, and doesn't wait.
            second_pass.append(digests(world))

    index.catch_up(world.database)

    assert (world.thread.row.status, second_pass) == ("running", [set()])
    assert world.database.scalars(select(Thread.id).where(Thread.is_unindexed())) == [clicked]
    assert digests(world) == digests(world, thread_id=other) != set()
