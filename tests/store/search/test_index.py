"""What the index holds, and how it keeps up with journals, keys and retention."""

from datetime import timedelta

import pytest
from pydantic import SecretStr
from sqlalchemy import event, select, update

from signoff import Agent, tool
from signoff.store.database.tables import JournalEntry, Thread
from signoff.store.operations import rekey, retention
from signoff.store.search import index, terms
from signoff.store.search.changes import Change
from signoff.store.search.digests import write
from signoff.store.threads import journals
from signoff.testing import Call
from tests.releases import kit as releases
from tests.store.operations.kit import stored
from tests.store.search.kit import NEW, OLD, ask, deploy, digests, found, search, use_keys
from tests.support.world import MORGAN, RILEY, SAM


def digest(world, word):
    return terms.digest(word, next(iter(terms.keys_of(world.database.cipher).values())))


def behind(world):
    return world.database.scalars(select(Thread.id).where(Thread.is_unindexed()))


def test_only_workers_and_searches_index_and_with_a_key_no_word_can_be_guessed(lite):
    use_keys(lite, NEW)
    deploy(lite)
    thread = ask(lite, "Refund zanzibar", {"order": "K4471"})
    lite.click(MORGAN, "Approve")
    assert digests(lite) == set()

    index.catch_up(lite.database)

    assert (behind(lite), found(lite, "zanzibar K4471")) == ([], [thread])
    assert "zanzibar" not in stored(lite).lower()
    assert digest(lite, "zanzibar") in digests(lite)
    assert terms.digest("zanzibar", b"") not in digests(lite)


def test_follow_ups_and_both_sides_of_an_edit_are_found(lite):
    deploy(lite)
    thread = ask(lite, "Refund", {"order": "K4471"})
    assert found(lite, "K9000") == []
    lite.edit(MORGAN, **{"data.order": "K9000"})
    lite.say("@signoff and the blue scarf", thread=lite.root)

    assert [found(lite, each) for each in ("K4471", "K9000", '"blue scarf"')] == [[thread]] * 3


def test_a_secret_is_not_indexed_even_if_only_a_later_entry_shows_it_to_be_one(world):
    @tool(approval=True)
    def log_in(user: str, password: SecretStr) -> str:
        return "In."

    world.deploy(Agent("clerk", "clerk", [log_in]), script=lambda turn: "Noted.")
    world.ask("Use hunter2 or HUNTER2 as ann")
    thread = world.thread.row.id
    assert found(world, "hunter2") == [thread]  # Nothing says yet that it is a secret.
    world.model.script = lambda turn: Call("log_in", {"user": "ann77", "password": "hunter2"})
    world.say("@signoff go on", thread=world.root)

    assert (found(world, "hunter2"), found(world, "ann77")) == ([], [thread])
    secret = {digest(world, each) for each in ("hunter2", "use hunter2", "hunter2 as", "use or")}
    assert not secret & digests(world)


def test_the_arguments_of_a_call_that_no_schema_has_passed_are_not_indexed(lite):
    deploy(lite)
    lite.model.script = lambda turn: "No." if turn.results else Call("logn", {"pass": "hunter2"})
    lite.ask("Log in")

    assert (found(lite, "hunter2"), len(found(lite, "log"))) == ([], 1)


def test_erasing_removes_the_entries_and_leaves_who_decided_what(world):
    deploy(world)
    thread = ask(world, "Refund zanzibar", {"order": "K4471"})
    world.click(MORGAN, "Approve")
    index.catch_up(world.database)
    before = journals.load(world.database, thread).row
    world.wait(days=2)

    retention.erase(world.database, timedelta(days=1), "cli:root")

    assert digests(world) == set()
    # An indexer that had read it just before puts nothing back.
    assert write(world.database, [Change(before, {digest(world, "zanzibar")})], "") == 0
    assert found(world, "zanzibar") == found(world, "K4471") == found(world, "erased") == []
    assert found(world, tool="act", approver=MORGAN, approval="approved") == [thread]


def test_what_an_older_process_erased_is_not_found_even_while_the_index_is_behind(
    lite, monkeypatch
):
    deploy(lite)
    ask(lite, "Refund zanzibar")
    index.catch_up(lite.database)
    lite.wait(days=2)
    monkeypatch.setattr(index, "remove", lambda connection, thread_id: None)
    monkeypatch.setattr(index, "BEFORE_A_SEARCH", 0)
    retention.erase(lite.database, timedelta(days=1), "cli:root")

    assert found(lite, "zanzibar") == []
    index.catch_up(lite.database)
    assert digest(lite, "zanzibar") not in digests(lite)


def test_searches_work_as_a_key_is_turned_on_and_rotated(world):
    deploy(world)
    threads = []
    for keys in ([], [OLD], [OLD, NEW], [NEW, OLD]):
        use_keys(world, *keys)
        threads.insert(0, ask(world, "Refund order K4471"))
        assert found(world, '"order K4471"') == found(world, agent="clerk") == threads

    skipped = {}
    rekey.rekey(world.database, "cli:root", skipped)
    use_keys(world, NEW)

    result = search(world, "K4471")
    assert ([each.id for each in result.threads], result.notes, skipped) == (threads, (), {})
    assert len({frozenset(digests(world, thread_id=each)) for each in threads}) == 1


def test_an_unreadable_thread_blocks_nothing_is_owned_up_to_and_is_found_once_it_opens(world):
    use_keys(world, OLD)
    deploy(world)
    indexed = ask(world, "Refund one")
    index.catch_up(world.database)
    locked = ask(world, "Refund two")
    use_keys(world, NEW)
    damaged, sound = ask(world, "Refund three"), ask(world, "Refund four", user=SAM)
    entry = update(JournalEntry).filter_by(thread_id=damaged, number=1)
    with world.database.transaction() as connection:
        good = connection.scalar(select(JournalEntry.data).filter_by(thread_id=damaged, number=1))
        connection.execute(entry.values(data="{"))

    result = search(world, "refund")

    assert ([each.id for each in result.threads], behind(world)) == ([sound], [])
    assert ["can't be read" in note for note in result.notes] == [True]
    assert search(world, "refund", SAM).notes == ()
    assert found(world, agent="clerk") == [sound, damaged, locked, indexed]
    use_keys(world, NEW, OLD)
    assert found(world, "refund") == [sound, locked, indexed]
    with world.database.transaction() as connection:
        connection.execute(entry.values(data=good))
    world.wait(hours=2)
    index.catch_up(world.database)
    assert (len(found(world, "refund")), search(world, "refund").notes) == (4, ())


def test_a_search_catches_up_on_the_newest_few_and_says_if_more_are_left(lite, monkeypatch):
    monkeypatch.setattr(index, "BEFORE_A_SEARCH", 2)
    deploy(lite)
    sams, *rileys = [ask(lite, "Refund", user=user) for user in (SAM, RILEY, RILEY, RILEY)]

    own, first, second = (search(lite, "refund", user) for user in (SAM, RILEY, RILEY))

    assert ([each.id for each in own.threads], own.notes) == ([sams], ())
    assert [each.id for each in first.threads] == rileys[:0:-1]
    assert "still catching up" in first.notes[0]
    assert (len(second.threads), second.notes) == (3, ())


@pytest.mark.parametrize(
    ("database_url", "name"),
    [("sqlite", "plain"), ("postgresql", "encrypted")],
    indirect=["database_url"],
)
def test_the_first_releases_threads_are_found(world, name):
    file = releases.records.FOLDER / "baf7e80" / f"{name}.jsonl"
    releases.take_up(world, file, [])
    world.now += timedelta(minutes=2)

    index.catch_up(world.database)

    cases = releases.records.cases(releases.read(file))
    assert behind(world) == []
    assert found(world, "second_of_two_gates", tool="pay", approval="pending", approver=MORGAN) == [
        cases["second_of_two_gates"]["thread_id"]
    ]
    for each in search(world).threads:
        request = journals.load(world.database, each.id).state.info.request
        if request and "hunter2" not in request:
            assert each.id in found(world, request[:400], owner=each.owner), request
    assert (found(world, "hunter2"), search(world, "pay").notes) == ([], ())


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
@pytest.mark.parametrize("limit", ["TRANSACTION READ ONLY", "LOCAL ROLE pg_read_all_data"])
def test_one_who_may_only_read_can_search_and_hears_nothing_of_others_threads(world, limit):
    deploy(world)
    sams, rileys = ask(world, "Refund", user=SAM), ask(world, "Refund")
    index.catch_up(world.database)
    unindexed = ask(world, "Refund")

    @event.listens_for(world.database.engine, "before_cursor_execute")
    def only_read(connection, cursor, *rest):
        connection.connection.driver_connection.execute(f"SET {limit}")

    everyones, own = search(world, "refund"), search(world, "refund", SAM)
    by_agent = found(world, agent="clerk")
    event.remove(world.database.engine, "before_cursor_execute", only_read)

    assert [each.id for each in everyones.threads] == [rileys, sams]
    assert "still catching up" in everyones.notes[0]
    assert ([each.id for each in own.threads], own.notes) == ([sams], ())
    assert by_agent == [unindexed, rileys, sams]
