"""The messages that a change to a thread owes, written in the same transaction."""

from collections.abc import Iterator
from datetime import timedelta

from signoff.agents.journal import entries as e
from signoff.agents.journal.journal import Journal
from signoff.agents.journal.tree import Wait
from signoff.store.database.after_commit import AfterCommit, Saved
from signoff.store.database.tables import MessageKind, ThreadRow
from signoff.store.derived import outbox, roots
from signoff.store.derived.outbox import OPERATORS
from signoff.store.derived.projections import Projection

_Message = tuple[MessageKind, str, str]  # Its kind, subject and target.

DID_NOT_SUCCEED = ("error", "refused", "denied", "out_of_step")
# Slack allows few edits, so none is spent on a status that is over this soon.
_TRANSIENT_DELAY = timedelta(seconds=1)


class OwedMessages:
    def __init__(self, projection: Projection) -> None:
        self._connection = projection.connection
        self._row = projection.row
        self._state = projection.state
        self._new = projection.new
        self._now = projection.now
        self._outbox = outbox.Writer(self._connection, self._row.id, self._now)
        self._shows_a_secret = any(entry.reveals_secrets for entry in self._new)
        self._opened, self._changed = projection.opened, projection.changed

    def write(self, journal: Journal, saved: ThreadRow) -> None:
        row, owed = self._row, AfterCommit.of(self._connection).owed
        if row.channel and self._new:
            self._write_messages(row.channel)
        if row.channel and row.length and not row.session:
            self._refresh_root(saved)
        if self._can_be_drawn(saved):
            owed.threads[row.id] = Saved(saved, journal)
        else:
            owed.threads.pop(row.id, None)

    def _can_be_drawn(self, saved: ThreadRow) -> bool:
        """Whether a sender can use this journal and row, in place of loading its own."""
        # Until the root is up, and always in a session, senders change where its replies go.
        is_placed = not saved.session and bool(saved.link or not self._row.length)
        return is_placed and not saved.holder  # A worker goes on writing to its journal.

    def _refresh_root(self, saved: ThreadRow) -> None:
        is_transient = saved.status == "running" and not self._shows_a_secret
        at = self._now + _TRANSIENT_DELAY if is_transient else self._now
        always_shows = self._shows_a_secret or any(map(_moves_step_or_owner, self._new))
        if not (always_shows or saved.status != self._row.status or self._opened or self._changed):
            return
        if always_shows or not roots.is_steady(saved, self._state):
            self._outbox.refresh_root(at, is_urgent=self._shows_a_secret)
        else:
            self._outbox.refresh_root_unless_steady(at)

    def _write_messages(self, home: str) -> None:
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
            self._outbox.add_under_cards(card, subject)
        for card in dict.fromkeys(self._state.waits[each].card for each in stale):
            is_decided = all(wait.resolution for wait in self._state.on_card(card))
            self._outbox.refresh_card(card, is_urgent=is_decided or self._shows_a_secret)
        for kind, subject, to in dict.fromkeys(messages):
            self._outbox.add(to, kind=kind, subject=subject)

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


def _moves_step_or_owner(entry: e.Entry) -> bool:
    return isinstance(entry, e.HandedOff) or (isinstance(entry, e.Changed) and bool(entry.step))
