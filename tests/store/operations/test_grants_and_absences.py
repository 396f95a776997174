"""What a restore, a new key and retention do to grants, absences and their entries."""

import re
from datetime import timedelta

import pytest
from cryptography.fernet import Fernet
from sqlalchemy import MetaData, select

from signoff import Agent, Approval, Diff, Grants, Table, tool
from signoff.bot.views import audit
from signoff.store.database.cipher import Cipher
from signoff.store.operations import pauses, rekey, retention
from signoff.store.threads import journals
from signoff.testing import Call
from tests.support.scripts import plays
from tests.support.world import ADMIN, FRANKIE, MORGAN, SAM

CONTENT = ["acct-7731", "memo-5519", "fact-2290", "cell-8841", "reason-4406", "reason-9902"]


class Payments:
    def __init__(self, world):
        self.world, self.made, self.on_call = world, [], [MORGAN]
        approval = Approval(
            lambda args: self.on_call,
            preview=lambda args: {
                "Was": Diff("", "fact-2290"),
                "Rows": Table([{"a": "cell-8841"}]),
            },
            grants=Grants(timedelta(days=30), same=["account"]),
            allow_delegation=True,
            require_reason=True,
        )

        @tool(approval=approval)
        def pay(account: str, memo: str) -> None:
            self.made.append(memo)

        world.deploy(Agent("billing", "billing", [pay]), script=self._script)

    @staticmethod
    def _script(turn):
        memos = [f"memo-5519-{number}" for number in range(int(turn.request))]
        return plays([Call("pay", {"account": "acct-7731", "memo": it}) for it in memos])(turn)

    def allow(self, by=MORGAN):
        self.world.click(by, "Allow…")
        self.world.submit(by, For="30 days", Reason="reason-4406")
        return re.search(r"\bg-\w+", self.world.ask("grants", by).text)[0]


@pytest.fixture
def payments(world):
    return Payments(world)


def everything_stored(world):
    with world.database.transaction() as connection:
        found = MetaData()
        found.reflect(connection)
        return str(
            [tuple(row) for it in found.sorted_tables for row in connection.execute(select(it))]
        )


def test_a_restore_ends_every_grant_and_absence(world, payments):
    world.ask("1")
    payments.allow()
    world.ask("away @Sam until tomorrow", MORGAN)

    pauses.mark_restored(world.database, "alex")

    world.ask("1")
    world.click(SAM, "Approve")
    assert "aren't one of the people" in world.told(SAM)
    assert len(payments.made) == 1
    assert "No grants stand" in world.ask("grants", ADMIN).text


@pytest.mark.parametrize("was_encrypted", [False, True])
def test_a_grant_is_resealed_and_works_without_the_old_key(world, payments, was_encrypted):
    new, old = Fernet.generate_key().decode(), [Fernet.generate_key().decode()] * was_encrypted
    world.database.cipher = Cipher(old)
    world.ask("1")
    payments.allow()

    world.database.cipher = Cipher([new, *old])
    rekey.rekey(world.database, "alex", skipped := {})
    world.database.cipher = Cipher([new])

    world.ask("1")
    assert (len(payments.made), world.cards(), skipped) == (2, [], {})
    assert "acct-7731" in world.ask("grants", MORGAN).text
    assert [each for each in CONTENT if each in everything_stored(world)] == []


def test_a_grant_under_a_lost_key_covers_nothing(world, payments):
    world.database.cipher = Cipher([Fernet.generate_key().decode()])
    world.ask("1")
    payments.allow()

    world.database.cipher = Cipher([Fernet.generate_key().decode()])
    world.ask("1")

    assert (len(payments.made), len(world.cards())) == (1, 1)


def test_retention_leaves_who_decided_and_no_argument_reason_or_grant(world, payments):
    world.ask("5")
    first = world.thread.row.id
    payments.on_call = [FRANKIE]
    world.wait(hours=1)
    world.ask(f"grants revoke {payments.allow(FRANKIE)}", FRANKIE)
    world.ask("away @Sam until tomorrow", FRANKIE)
    world.ask("1")
    world.click(SAM, "Approve")
    world.submit(SAM, Reason="reason-9902")
    world.ask("1")
    standing = payments.allow(FRANKIE)
    world.ask("1")
    assert len(payments.made) == 8
    assert all(each in everything_stored(world) for each in CONTENT)
    world.wait(days=2)

    assert retention.erase(world.database, timedelta(days=1), "alex") == 4

    assert [each for each in CONTENT if each in everything_stored(world)] == []
    kinds = {entry.kind for entry in journals.load(world.database, first).journal.entries}
    assert kinds >= {"batched", "rotated", "granted", "revoked"}
    record = str(list(audit.records(world.database, audit.Selection())))
    assert all(each in record for each in (standing, SAM, FRANKIE))
    assert "calls of pay" in world.ask(f"thread {first}", ADMIN).text + world.told(ADMIN)
    assert "No grants stand" in world.ask("grants", ADMIN).text
    world.ask("1")
    assert (len(payments.made), len(world.cards())) == (8, 1)
