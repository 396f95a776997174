"""The rows that follow from new journal entries, written in the same transaction."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from sqlalchemy import Connection, Executable, bindparam, delete, insert, update

from signoff.agents.journal import entries as e
from signoff.agents.journal.state import State
from signoff.agents.journal.tree import Wait
from signoff.store.database import tables
from signoff.store.database.database import insert_if_absent
from signoff.store.database.tables import InboxItem, MessageKind, StartedCall, ThreadRow, WaitFlag
from signoff.store.derived import outbox
from signoff.store.derived.outbox import OPERATORS

_Message = tuple[MessageKind, str, str]  # Its kind, subject and target.

DID_NOT_SUCCEED = ("error", "refused", "denied", "out_of_step")
_CHANGES_A_WAIT = e.Voted | e.Escalated | e.Reassigned | e.Rotated | e.Decided

_ADD_FLAG = insert(WaitFlag)
_SET_FLAG = update(WaitFlag).filter_by(thread_id=bindparam("thread"), id=bindparam("wait"))
_ADD_TO_INBOX = insert(InboxItem)
_TAKE_FROM_INBOX = delete(InboxItem).filter_by(
    thread_id=bindparam("thread"), wait_id=bindparam("wait")
)
_SET_OUTCOME = update(StartedCall).filter_by(thread_id=bindparam("thread"), id=bindparam("call"))


class Projection:
    def __init__(
        self,
        connection: Connection,
        row: ThreadRow,
        state: State,
        new: Sequence[e.Entry],
        now: datetime,
    ) -> None:
        self._connection = connection
        self._row = row
        self._state = state
        self._new = new
        self._now = now
        moments = {entry.at for entry in new}
        self._opened = [each.wait.id for each in new if isinstance(each, e.Paused)]
        # Waits that no person answered: a person's answer has flipped the flag already.
        self._lapsed = [
            wait_id
            for wait_id, wait in state.waits.items()
            if (end := wait.resolution)
            and end.verdict in ("withdrawn", "expired", "due")
            and end.at in moments
        ]
        changed = [each.wait for each in new if isinstance(each, _CHANGES_A_WAIT)]
        self._changed = changed + self._lapsed

    @property
    def shows_on_root(self) -> bool:
        return bool(self._opened or self._changed) or any(
            entry.reveals_secrets or isinstance(entry, e.Changed | e.HandedOff)
            for entry in self._new
        )

    def write(self) -> None:
        self._write_flags()
        self._write_inbox()
        self._write_outcomes()
        self._write_references()
        if self._row.channel:
            self._write_messages(self._row.channel)

    def _execute(self, statement: Executable, **values: object) -> None:
        self._connection.execute(statement, {"thread": self._row.id, **values})

    def _write_flags(self) -> None:
        flags = [
            {
                "thread_id": self._row.id,
                "id": wait.terms.id,
                "revision": wait.terms.revision,
                "processed": wait.resolution is not None,
                "rota_checked_at": self._now if wait.terms.has_rota else None,
            }
            for wait in (self._state.waits[each] for each in self._opened)
        ]
        if flags:
            self._connection.execute(_ADD_FLAG, flags)
        for wait_id in self._lapsed:
            self._execute(_SET_FLAG, wait=wait_id, processed=True)
        for entry in self._new:
            if isinstance(entry, e.Decided) and entry.verdict == "reject":
                self._execute(_SET_FLAG, wait=entry.wait, rejected_at=entry.at)

    def _write_inbox(self) -> None:
        for wait_id in dict.fromkeys(self._changed):
            self._execute(_TAKE_FROM_INBOX, wait=wait_id)
        items = []
        for wait_id in dict.fromkeys(self._opened + self._changed):
            if not (wait := self._state.waits[wait_id]).resolution:
                item = {"thread_id": self._row.id, "wait_id": wait_id, "opened_at": wait.opened_at}
                items += [{**item, "owner": owner} for owner in self._owners(wait)]
        if items:
            self._connection.execute(_ADD_TO_INBOX, items)

    def _owners(self, wait: Wait) -> list[str]:
        owners = list(self._state.awaited_from(wait))
        if wait.terms.kind == "unknown_outcome":
            owners.append(tables.ADMINS)
        if wait.is_unmeetable:
            owners.append(tables.STUCK)
        return list(dict.fromkeys(owners))

    def _write_outcomes(self) -> None:
        calls = (self._state.calls[each.call] for each in self._new if isinstance(each, e.Returned))
        for call in calls:
            if call.progress.attempts:
                self._execute(_SET_OUTCOME, call=call.id, outcome=call.outcome)

    def _write_references(self) -> None:
        changes = (it.wish for it in self._new if isinstance(it, e.Returned) and it.wish)
        for name in (name for each in changes for name in each.references):
            insert_if_absent(self._connection, tables.Reference, name=name, thread_id=self._row.id)

    def _write_messages(self, home: str) -> None:
        connection, thread_id = self._connection, self._row.id
        stale = list(self._changed)
        messages: list[_Message] = []
        nudges: dict[tuple[str, str], str] = {}
        for number, entry in enumerate(self._new, start=self._row.length + 1):
            messages += self._messages_of(str(number), entry, home)
            if isinstance(entry, e.Reminded | e.Escalated):
                nudges.setdefault((self._state.waits[entry.wait].card, entry.kind), str(number))
            if isinstance(entry, e.Returned) and entry.outcome in DID_NOT_SUCCEED:
                # A card also says so when the call that it approved did not succeed.
                stale += [wait.terms.id for wait in self._state.calls[entry.call].progress.waits]
            if isinstance(entry, e.Revoked):
                stale.append(entry.wait)
            if entry.reveals_secrets:
                stale += self._state.waits  # They quote the request, which may hold the secret.
        if self._settles_an_api_approval():
            messages.append(("callback", "", outbox.CALLBACK))
        for (card, _), subject in nudges.items():
            outbox.add_under_cards(connection, thread_id, card, subject, self._now)
        for card in dict.fromkeys(self._state.waits[each].card for each in stale):
            outbox.refresh_card(connection, thread_id, card, self._now)
        for kind, subject, to in dict.fromkeys(messages):
            outbox.add(connection, to, self._now, thread_id=thread_id, kind=kind, subject=subject)

    def _settles_an_api_approval(self) -> bool:
        asked = self._state.info.asked
        if not (asked and asked.calls_back):
            return False
        (call,) = self._state.calls.values()
        if result := call.progress.result:
            return any(each is result for each in self._new)
        return any(isinstance(each, e.Cancelled) for each in self._new)

    def _messages_of(self, number: str, entry: e.Entry, home: str) -> Iterator[_Message]:
        info = self._state.info
        match entry:
            case e.Requested() if not self._row.session:
                yield "root", "", home
            case e.Replied(frame=None, calls=()) if not (info.asked or info.client_call):
                yield "answer", number, home
            case e.Paused():
                yield from self._messages_of_wait(number, self._state.waits[entry.wait.id], home)
            case e.Voted(grant=str()) | e.Decided(grant=str()) if not self._follows_a_use(number):
                yield "notice", number, home
            case e.Escalated():
                wait = self._state.waits[entry.wait]
                yield "card", wait.card, outbox.each_of(wait.terms.escalate_to)
            case e.Reassigned() | e.Rotated():
                yield "card", self._state.waits[entry.wait].card, outbox.each_of(entry.to)
                if isinstance(entry, e.Rotated):
                    yield from self._if_unmeetable(number, self._state.waits[entry.wait], home)
            case e.Failed() | e.Noted():
                yield from (("notice", number, target) for target in (home, OPERATORS))
            case e.ReturnedLate() | e.Withheld() | e.Gathered(left_out=[_, *_]):
                yield "notice", number, home
            case e.Returned(wish=e.PendingChanges(files=files)):
                yield from (("file", each.id, home) for each in files)
            case e.Compacted(frame=None, loses_input=True):
                yield "notice", number, home
            case e.Cancelled(by=None):
                yield "notice", number, self._row.requester

    def _messages_of_wait(self, number: str, wait: Wait, home: str) -> Iterator[_Message]:
        terms = wait.terms
        if not wait.is_for_people or (wait.resolution and wait.resolution.grant):
            return
        yield "card", wait.card, terms.channel or home
        if terms.kind == "unknown_outcome":
            yield "card", wait.card, OPERATORS
        yield from self._if_unmeetable(number, wait, home)

    def _if_unmeetable(self, number: str, wait: Wait, home: str) -> Iterator[_Message]:
        """A notice that too few people can approve, once for a card."""
        waits = (each for each in self._state.on_card(wait.card) if not each.resolution)
        if wait.terms.short_by and next((it for it in waits if it.terms.short_by), wait) is wait:
            yield from (("notice", number, target) for target in (home, OPERATORS))

    def _follows_a_use(self, number: str) -> bool:
        """Whether the entry before is a grant's vote too. One notice tells of all in a row."""
        previous = self._new[int(number) - self._row.length - 2]
        return isinstance(previous, e.Answered) and previous.grant is not None
