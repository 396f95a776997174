"""The messages that a change to a thread owes, written in the same transaction."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from sqlalchemy import Connection

from signoff.agents.journal import entries as e
from signoff.agents.journal.state import State
from signoff.agents.journal.tree import Wait
from signoff.store.database.tables import MessageKind, ThreadRow
from signoff.store.derived import outbox
from signoff.store.derived.outbox import OPERATORS
from signoff.store.derived.projections import Projection

_Message = tuple[MessageKind, str, str]  # Its kind, subject and target.

DID_NOT_SUCCEED = ("error", "refused", "denied", "out_of_step")


class OwedMessages:
    """`row` is the thread's row from before the change."""

    def __init__(
        self,
        connection: Connection,
        row: ThreadRow,
        state: State,
        new: Sequence[e.Entry],
        now: datetime,
        projection: Projection,
    ) -> None:
        self._connection = connection
        self._row = row
        self._state = state
        self._new = new
        self._now = now
        self._opened, self._changed = projection.opened, projection.changed

    def write(self, thread: object, saved: ThreadRow) -> None:
        row = self._row
        if row.channel and self._new:
            self._write_messages(row.channel)
        shows_a_secret = any(entry.reveals_secrets for entry in self._new)
        root_is_stale = saved.status != row.status or self._shows_on_root
        if row.channel and row.length and root_is_stale and not row.session:
            is_transient = saved.status == "running" and not shows_a_secret
            outbox.refresh_root(self._connection, row.id, self._now, is_transient=is_transient)

    @property
    def _shows_on_root(self) -> bool:
        return bool(self._opened or self._changed) or any(
            entry.reveals_secrets or isinstance(entry, e.Changed | e.HandedOff)
            for entry in self._new
        )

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
