"""The rows that follow from new journal entries, written in the same transaction."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from sqlalchemy import Connection, Executable, bindparam, delete, insert, update

from signoff.agents.journal import entries as e
from signoff.agents.journal.left_out import held
from signoff.agents.journal.state import State
from signoff.agents.journal.tree import Wait
from signoff.store.database import tables
from signoff.store.database.cipher import Cipher
from signoff.store.database.database import insert_if_absent
from signoff.store.database.tables import InboxItem, StartedCall, ThreadRow, WaitFlag
from signoff.store.derived.summaries import Summary

_CHANGES_A_WAIT = e.Voted | e.Escalated | e.Reassigned | e.Rotated | e.Decided

_ADD_FLAG = insert(WaitFlag)
_SET_FLAG = update(WaitFlag).filter_by(thread_id=bindparam("thread"), id=bindparam("wait"))
_ADD_TO_INBOX = insert(InboxItem)
_TAKE_FROM_INBOX = delete(InboxItem).filter_by(
    thread_id=bindparam("thread"), wait_id=bindparam("wait")
)
_SET_OUTCOME = update(StartedCall).filter_by(thread_id=bindparam("thread"), id=bindparam("call"))


def ended_by(state: State, new: Sequence[e.Entry]) -> list[tuple[Wait, e.Decided]]:
    """The waits that the latest entries answered or withdrew, each with its end."""
    moments = {entry.at for entry in new}
    waits = {wait.terms.id: wait for entry in new for wait in _may_end(state, entry)}
    return [(it, end) for it in waits.values() if (end := it.resolution) and end.at in moments]


def _may_end(state: State, entry: e.Entry) -> Iterable[Wait]:
    match entry:
        case e.Decided():
            return [state.waits[entry.wait]]
        case e.Returned(call=call) | e.HandedOff(call=call) | e.Replied(frame=str(call), calls=()):
            waits = state.calls[call].progress.waits
            return [it for it in waits if it.resolution and it.resolution.verdict == "withdrawn"]
        case e.Failed() | e.Cancelled() | e.Restored() | e.Heard() | e.Changed(signal=str()):
            return held(state.waits).values()  # Any that was open is at hand.
    return ()


class Projection:
    """`row` is the thread's row from before the new entries."""

    def __init__(
        self,
        connection: Connection,
        row: ThreadRow,
        state: State,
        new: Sequence[e.Entry],
        now: datetime,
    ) -> None:
        self.connection = connection
        self.row = row
        self.state = state
        self.new = new
        self.now = now
        self.opened = [each.wait.id for each in new if isinstance(each, e.Paused)]
        # Waits that no person answered: a person's answer has flipped the flag already.
        self._lapsed = [
            end.wait
            for _, end in ended_by(state, new)
            if end.verdict in ("withdrawn", "expired", "due")
        ]
        changed = [each.wait for each in new if isinstance(each, _CHANGES_A_WAIT)]
        self.changed = changed + self._lapsed

    def write(self, cipher: Cipher) -> None:
        self._write_flags()
        self._write_inbox(cipher)
        self._write_outcomes()
        self._write_references()

    def _execute(self, statement: Executable, **values: object) -> None:
        self.connection.execute(statement, {"thread": self.row.id, **values})

    def _write_flags(self) -> None:
        flags = [
            {
                "thread_id": self.row.id,
                "id": wait.terms.id,
                "revision": wait.terms.revision,
                "processed": wait.resolution is not None,
                "rota_checked_at": self.now if wait.terms.has_rota else None,
            }
            for wait in (self.state.waits[each] for each in self.opened)
        ]
        if flags:
            self.connection.execute(_ADD_FLAG, flags)
        for wait_id in self._lapsed:
            self._execute(_SET_FLAG, wait=wait_id, processed=True)
        for entry in self.new:
            if isinstance(entry, e.Decided) and entry.verdict == "reject":
                self._execute(_SET_FLAG, wait=entry.wait, rejected_at=entry.at)

    def _write_inbox(self, cipher: Cipher) -> None:
        for wait_id in dict.fromkeys(self.changed):
            self._execute(_TAKE_FROM_INBOX, wait=wait_id)
        items = []
        for wait_id in dict.fromkeys(self.opened + self.changed):
            if not (wait := self.state.waits[wait_id]).resolution:
                item = {"thread_id": self.row.id, "wait_id": wait_id, "opened_at": wait.opened_at}
                item["summary"] = Summary.of(self.state, wait).sealed(cipher)
                items += [{**item, "owner": owner} for owner in self._owners(wait)]
        if items:
            self.connection.execute(_ADD_TO_INBOX, items)

    def _owners(self, wait: Wait) -> list[str]:
        owners = list(self.state.awaited_from(wait))
        if wait.terms.kind == "unknown_outcome":
            owners.append(tables.ADMINS)
        if wait.is_unmeetable:
            owners.append(tables.STUCK)
        return list(dict.fromkeys(owners))

    def _write_outcomes(self) -> None:
        calls = (self.state.calls[each.call] for each in self.new if isinstance(each, e.Returned))
        for call in calls:
            if call.progress.attempts:
                self._execute(_SET_OUTCOME, call=call.id, outcome=call.outcome)

    def _write_references(self) -> None:
        changes = (it.wish for it in self.new if isinstance(it, e.Returned) and it.wish)
        for name in (name for each in changes for name in each.references):
            insert_if_absent(self.connection, tables.Reference, name=name, thread_id=self.row.id)
