"""`earlier_calls(where=...)` gives what filtering by hand would, and reads few other calls."""

import json
import random
from datetime import timedelta
from functools import partial

import pytest
from cryptography.fernet import Fernet
from sqlalchemy import insert, select, update

from signoff import Approval
from signoff.agents.journal.argument_filter import ArgumentFilter
from signoff.agents.schemas.masking import MASK
from signoff.store.database.cipher import Cipher, WrongKey
from signoff.store.database.tables import Thread
from signoff.store.database.tables.calls import CallArgument, StartedCall
from signoff.store.derived import argument_index
from signoff.store.operations import rekey, retention
from tests.agents.approvals.test_running_totals import over_100_where
from tests.bot.slack.offers import deploy
from tests.faults.kit import together
from tests.support.world import RILEY

OLD, NEW = (Fernet.generate_key().decode() for _ in range(2))
REFUND = {"order_id": "A17", "amount": 60}


def execute(world, statement, *rows):
    with world.database.transaction() as connection:
        result = connection.execute(statement, *rows)
        return result.all() if result.returns_rows else None


def add_calls(world, arguments, tool="act", prefix="c"):
    """Started calls of the only thread, as any release writes them."""
    (thread_id,) = world.database.scalars(select(Thread.id))
    same = {"thread_id": thread_id, "tool": tool, "requester": RILEY, "outcome": "ok"}
    sealed = [world.database.cipher.seal(json.dumps(each)) for each in arguments]
    rows = [
        {**same, "id": f"{prefix}{number}", "at": world.clock(), "arguments": each}
        for number, each in enumerate(sealed)
    ]
    execute(world, insert(StartedCall), rows)


def found(world, since=None, history=None, **where):
    history = history or world.thread.history
    calls = history.calls_having("act", since, ArgumentFilter(where))
    return [call.arguments for call in calls.values()]


@pytest.fixture
def refunded(world):
    """A world with encryption on, in which one refund has run."""
    world.database.cipher = Cipher([OLD])
    world.ran = deploy(world, REFUND, approval=Approval(when=over_100_where))
    world.ask()
    return world


@pytest.mark.parametrize("is_indexed", [False, True])
def test_refunds_of_one_order_add_up_and_those_of_others_do_not(refunded, is_indexed):
    if is_indexed:
        argument_index.catch_up(refunded.database)
    refunded.ask()
    assert (len(refunded.ran), len(refunded.cards())) == (1, 1)

    ran = deploy(refunded, {**REFUND, "order_id": "A18"}, approval=Approval(when=over_100_where))
    refunded.ask()
    assert len(ran) == 1


def test_it_equals_filtering_by_hand_under_any_mix_of_keys_and_unindexed_calls(refunded):
    world, dice = refunded, random.Random(16)
    values = ["A17", "a17", "17", 17, 17.0, 17.5, None, "", "é\0", [17], {"a": 1, "b": 2.0}]
    values += [{"b": 2, "a": 1}, "*", False]
    for number, keys in enumerate([[], [OLD], [NEW, OLD], [NEW, OLD]]):
        calls = [{it: dice.choice(values) for it in dice.sample("xyz", 2)} for _ in range(70)]
        world.database.cipher = Cipher(keys)
        add_calls(world, calls, prefix=f"{number}c")
        add_calls(world, calls[:9], tool="other", prefix=f"{number}o")
        if number < 3:
            argument_index.catch_up(world.database)
    history = world.thread.history
    every, matched = list(history.calls("act", None).values()), 0

    for _ in range(60):
        where = {it: dice.choice(values) for it in dice.sample("xyz", dice.choice([1, 1, 2]))}
        since = dice.choice([None, dice.choice(every).at])
        by_hand = [
            call.arguments
            for call in every
            if all(name in call.arguments and call.arguments[name] == where[name] for name in where)
            and call.at >= (since or call.at)
        ]
        assert found(world, since, history, **where) == by_hand
        matched += len(by_hand)
    assert matched > 300


def test_only_the_matching_calls_are_decrypted(refunded, monkeypatch):
    world, opened = refunded, []
    add_calls(world, [{"order_id": f"K{number}", "amount": 1} for number in range(450)])
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    argument_index.catch_up(world.database)
    history, really_open = world.thread.history, world.database.cipher.open
    monkeypatch.setattr(Cipher, "open", lambda _, it: opened.append(it) or really_open(it))

    assert found(world, history=history, order_id="K7") == [{"order_id": "K7", "amount": 1}]
    assert len(opened) == 1


def test_a_call_that_starts_after_the_reading_is_noticed_even_as_others_are_indexed(refunded):
    world, history = refunded, refunded.thread.history

    def is_current():
        with world.database.transaction() as connection:
            return history.reads_are_current(connection)

    assert found(world, history=history, order_id="B1") == []
    add_calls(world, [{"order_id": "B2"}])
    assert is_current()
    argument_index.catch_up(world.database)
    assert is_current()
    add_calls(world, [{"order_id": "B1"}], prefix="d")
    assert not is_current()
    argument_index.catch_up(world.database)
    assert not is_current()


def test_a_call_that_format_1_masked_too_much_of_is_a_candidate_for_any_value(refunded):
    add_calls(refunded, [{"order_id": MASK}, {"order_id": "B2"}])
    argument_index.catch_up(refunded.database)

    assert found(refunded, order_id="B1") == [{"order_id": MASK}]


@pytest.mark.parametrize("lacking", [OLD, NEW], ids=["one key", "the other"])
def test_a_call_under_a_key_that_we_lack_is_never_passed_over(refunded, lacking):
    world, history = refunded, refunded.thread.history
    world.database.cipher = Cipher([lacking, OLD])
    rekey.rekey(world.database, "test", {})
    argument_index.catch_up(world.database)
    world.database.cipher = Cipher([NEW if lacking == OLD else OLD])

    with pytest.raises(WrongKey):
        found(world, history=history, order_id="A17")


def test_rekeying_makes_the_digests_again(refunded):
    world = refunded
    argument_index.catch_up(world.database)
    before = set(execute(world, select(CallArgument.digest)))
    world.database.cipher = Cipher([NEW, OLD])
    rekey.rekey(world.database, "test", {})
    world.database.cipher = Cipher([NEW])

    after = set(execute(world, select(CallArgument.digest)))
    assert (len(before), len(after), before & after) == (2, 2, set())
    assert found(world, order_id="A17") == [REFUND]


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)  # SQLite locks no rows.
def test_rekeying_names_a_thread_whose_call_stays_locked(refunded):
    world, skipped = refunded, {}
    argument_index.catch_up(world.database)
    world.database.cipher = Cipher([NEW, OLD])
    sealed = world.database.cipher.seal(json.dumps(REFUND))
    execute(world, update(StartedCall).values(arguments=sealed))

    with world.database.transaction() as connection:
        connection.execute(select(StartedCall).with_for_update()).all()
        together(partial(rekey.rekey, world.database, "test", skipped))

    assert list(skipped) == [world.thread.row.id]
    assert "too busy" in skipped[world.thread.row.id]


@pytest.mark.parametrize("by_an_older_release", [False, True])
def test_erasing_removes_the_digests(refunded, by_an_older_release):
    world = refunded
    argument_index.catch_up(world.database)
    assert len(execute(world, select(CallArgument))) == 2
    if by_an_older_release:
        execute(world, update(StartedCall).values(arguments=""))
        assert found(world, order_id="A17") == []
        argument_index.catch_up(world.database)
    else:
        world.wait(days=2)
        assert retention.erase(world.database, timedelta(days=1), "test") == 1

    assert execute(world, select(CallArgument)) == []
    assert execute(world, select(StartedCall).where(StartedCall.is_out_of_step())) == []
