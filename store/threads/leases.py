"""A worker's exclusive, fenced lease on a thread."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, bindparam, select, update
from sqlmodel import col

from signoff.agents.errors import NeedsNewerVersion, SignoffError
from signoff.agents.journal import entries as e
from signoff.agents.loop.execution import as_late
from signoff.agents.loop.work import AskModel, RunTool, Work
from signoff.store.database.after_commit import AfterCommit
from signoff.store.database.database import Database
from signoff.store.database.tables import Status, Thread, ThreadRow
from signoff.store.derived import started_calls
from signoff.store.derived.grants import GrantEnded
from signoff.store.threads import folding, holds, journals
from signoff.store.threads.journals import StoredThread, WriteConflict, read_entries

MAX_DEATHS = 5
_JUST_NOW = timedelta(seconds=0.25)
_PROGRESS = e.Compacted | e.Gathered | e.Replied | e.Returned
_LOCK_AND_LOOK_FOR_HOLDS = journals.LOCK.add_columns(journals.ANY_HOLD.label("any_hold"))
_DUE = (
    select(col(Thread.id))
    .where(col(Thread.due_at) <= bindparam("now"))
    .order_by(col(Thread.due_at))
    .limit(bindparam("most"))
)


class LeaseLost(SignoffError):
    """The thread was cancelled, or another worker has taken it."""


class _PlanOutdated(Exception):
    """Something happened since the plan was made, such as a decision."""

    def __init__(self, stored: Sequence[e.Entry] = ()) -> None:
        self.stored = stored


class Lease:
    """One worker's right to advance a thread.

    After `StoreUnavailable` it is safe to call a method again, even if its commit held.
    With `claim_for`, nobody holds the thread yet. The first commit takes it for that holder, before
    any work is handed out, unless another has taken it by then.
    """

    def __init__(
        self,
        database: Database,
        thread: StoredThread,
        duration: timedelta,
        was_due: datetime,
        may_be_held: bool,
        claim_for: str | None = None,
    ) -> None:
        self._claim_for = claim_for
        self._database = database
        self._thread = thread
        self._duration = duration
        self._fence = thread.row.fence
        self._status = thread.row.status
        self._may_be_held = may_be_held  # While there is no hold at all, none has to be read.
        self._confirmed = thread.row.length
        self._has_unseen_entries = False  # Others have written what no plan has seen.
        self._attempt: e.Attempted | None = None
        self._offered: tuple[e.Attempted, RunTool] | None = None  # The last, even if unconfirmed.
        self.journal = thread.journal
        self.was_due = was_due

    def next_work(self, plan: Callable[[], Sequence[Work]]) -> Work | None:
        """Commit what was recorded, the plan, and the attempt at its first work that isn't held.

        With no such work the same transaction ends the lease, and None is returned.
        """
        while True:
            before_plan = len(self.journal.entries)  # What a plan adds can be planned again.
            self._thread.history.forget_reads()
            try:
                return self._commit(plan())
            except _PlanOutdated as outdated:
                self._rewind(before_plan, outdated.stored)
                if self._offered and self._offered[0] in outdated.stored:
                    # Its commit held after all, and we know that the tool hasn't run yet.
                    self._attempt, work = self._offered
                    return replace(work, call=self.journal.state.calls[work.call.id])
            except GrantEnded:
                self._rewind(before_plan)
            except SignoffError:
                self._rewind(before_plan)
                raise

    def release(self, due_at: datetime, status: Status = "running") -> None:
        """Commit what was recorded and end the lease, leaving work for later or for another."""
        with self._database.transaction() as connection, folding.reading_history_in(connection):
            row = self._lock(connection)
            if missed := row.length - self._confirmed:
                self._has_unseen_entries = True
                stored: Sequence[e.Entry]
                try:
                    stored = read_entries(self._database, connection, row, after=self._confirmed)
                except NeedsNewerVersion:
                    stored = [e.Noted(text="")] * missed  # Stand-ins that keep the numbering.
                self._rewind(len(self.journal.entries), stored)
            if self._has_unseen_entries:
                due_at, status = self._database.clock(), "running"
            self._end(connection, status, due_at)
            if self._has_unseen_entries:  # Nothing may be drawn from stand-ins.
                AfterCommit.of(connection).owed.threads.clear()

    def unrecorded_result(self) -> e.ReturnedLate | None:
        """The result of this worker's last attempt, if no commit has taken it."""
        for entry in self.journal.entries[self._confirmed :]:
            if isinstance(entry, e.Returned) and self._attempt and entry.call == self._attempt.call:
                return as_late(entry, self._attempt.attempt)
        return None

    def _commit(self, ready: Sequence[Work]) -> Work | None:
        thread = self._thread
        # A commit that failed has left the row ahead of what is stored.
        as_stored = {"fence": self._fence, "length": self._confirmed, "status": self._status}
        thread.row = thread.row.model_copy(update=as_stored)
        is_unchanged = not thread.unsaved and self._status == "running" and not self._may_be_held
        if is_unchanged and not self._claim_for and ready and isinstance(ready[0], AskModel):
            return ready[0]
        with self._database.transaction() as connection:
            try:
                work = self._write(connection, ready)
            except WriteConflict:
                row = self._lock(connection)
                self._status, self._may_be_held = row.status, True
                stored = read_entries(self._database, connection, row, after=self._confirmed)
                raise _PlanOutdated(stored) from None
        if work and self._claim_for:
            self._fence, self._claim_for = thread.row.fence, None
        self._confirmed, self._status = thread.row.length, thread.row.status
        self._attempt = self._offered[0] if self._offered and isinstance(work, RunTool) else None
        return work

    def _write(self, connection: Connection, ready: Sequence[Work]) -> Work | None:
        database = self._database
        work = next(iter(holds.not_held(connection, ready) if self._may_be_held else ready), None)
        if work is None:
            self._end(connection, "held" if ready else "waiting", due_at=None)
            return None
        if isinstance(work, RunTool):
            if not self._thread.history.reads_are_current(connection):
                raise _PlanOutdated
            self.journal.record(attempt := work.attempt())
        changes: dict[str, Any] = {"due_at": database.clock() + self._duration}
        if self._claim_for:
            changes |= {"holder": self._claim_for, "fence": self._fence + 1}
        self._save(connection, "running", unless_held=not self._may_be_held, **changes)
        if isinstance(work, RunTool):
            started = work.as_earlier_call(self.journal)
            started_calls.record_start(database, connection, work.call.id, started)
            self._offered = attempt, work
        return work

    def _lock(self, connection: Connection) -> ThreadRow:
        row = journals.read_row(connection, self.journal.thread_id, lock=True)
        if self._claim_for and (row.holder, row.fence) == (self._claim_for, self._fence + 1):
            self._fence, self._claim_for = row.fence, None  # A commit in doubt held.
        if row.fence != self._fence:
            raise LeaseLost
        self._thread.row = row
        return row

    def _rewind(self, keep: int, stored: Sequence[e.Entry] = ()) -> None:
        """Keep that many entries, and put what others stored before those of ours not yet saved."""
        entries = self.journal.entries
        if not stored and keep == len(entries):
            return
        # Ours are among the stored if a commit went through and its confirmation was lost.
        ours = [entry for entry in entries[self._confirmed : keep] if entry not in stored]
        try:
            self.journal.rewind(self._confirmed, [*stored, *ours])
        except SignoffError:  # Theirs need a history that can't be read. The plan must still go.
            self.journal.rewind(keep)
            raise
        self._confirmed += len(stored)

    def _save(self, connection: Connection, status: Status, **changes: Any) -> None:
        if any(isinstance(entry, _PROGRESS) for entry in self._thread.unsaved):
            changes["deaths"] = 0
        self._thread.save(connection, status, **changes)

    def _end(self, connection: Connection, status: Status, due_at: datetime | None) -> None:
        state = self.journal.state
        due_at = min(filter(None, (due_at, state.next_deadline)), default=None)
        if state.info.ending:
            status, due_at = state.info.ending, None
        self._save(connection, status, due_at=due_at, holder=None, fence=self._fence + 1)


def acquire(
    database: Database,
    thread_id: str,
    holder: str,
    duration: timedelta,
    admit: Callable[[int], bool] = lambda deaths: True,
) -> Lease | None:
    """Lease a thread that has work due, if `admit` accepts how many workers died holding it."""
    # Its one write is conditional, and so relies on no transaction around the read.
    with database.reading() as connection:
        thread, now = journals.read(database, connection, thread_id), database.clock()
        if not (was_due := _due_since(row := thread.row, now)):
            return None
        is_free = row.status == "running" and not (row.holder or row.deaths)
        if is_free and _seal_is_settled(database, row):
            if _was_just_decided(thread, now - was_due):
                return Lease(database, thread, duration, was_due, False, claim_for=holder)
            with suppress(WriteConflict):
                claim: dict[str, Any] = {"holder": holder, "fence": row.fence + 1}
                thread.save(connection, "running", unless_held=True, due_at=now + duration, **claim)
                return Lease(database, thread, duration, was_due, may_be_held=False)
    with database.transaction() as connection:
        found = connection.execute(_LOCK_AND_LOOK_FOR_HOLDS, {"thread": thread_id}).one()
        row, now = ThreadRow(**found._asdict()), database.clock()
        deaths = row.deaths if row.holder is None else row.deaths + 1
        if not ((was_due := _due_since(row, now)) and admit(deaths)):
            return None
        if row != thread.row:
            thread = journals.with_journal(database, connection, row, live=True)
        fence = row.fence + 1
        if deaths >= MAX_DEATHS:
            why = f"It was stopped, because {deaths} workers in a row died while running it."
            thread.journal.record(e.Failed(why=why))
            thread.save(connection, "failed", due_at=None, holder=None, fence=fence, deaths=0)
            return None
        until = now + duration
        thread.save(connection, row.status, due_at=until, holder=holder, fence=fence, deaths=deaths)
    return Lease(database, thread, duration, was_due, may_be_held=found.any_hold)


def _due_since(row: ThreadRow, now: datetime) -> datetime | None:
    # Other work is due at once, even if the clock of whoever made it runs ahead of ours.
    is_timed = row.holder is not None or row.status != "running"
    return None if is_timed and row.due_at and row.due_at > now else row.due_at


def _seal_is_settled(database: Database, row: ThreadRow) -> bool:
    """Late sealing and a first key change a seal with no new fence, unless the thread is leased."""
    key_ids = database.cipher.key_ids
    return row.sealed_length == row.length and (not key_ids or row.seal.startswith(key_ids[0]))


def _was_just_decided(thread: StoredThread, due_for: timedelta) -> bool:
    """Whether to plan first, so that the lease and the attempt share a commit.

    Any later job takes the lease first. So a plan that kills workers is counted from its second
    try, and a slow one isn't made by worker after worker. Nor can another click start one.
    """
    is_decided = isinstance(thread.journal.entries[-1], e.Decided) and not thread.state.open_waits
    return is_decided and abs(due_for) < _JUST_NOW


def renew(
    connection: Connection, holder: str, thread_ids: Collection[str], until: datetime
) -> None:
    ours = select(col(Thread.id)).where(col(Thread.id).in_(thread_ids)).filter_by(holder=holder)
    # The next beat gets those that are locked.
    unlocked = ours.with_for_update(key_share=True, skip_locked=True)
    connection.execute(update(Thread).where(col(Thread.id).in_(unlocked)).values(due_at=until))


def due(database: Database, limit: int) -> list[str]:
    """Returns the threads with work due and no live lease, by one indexed query."""
    return database.scalars(_DUE, now=database.clock(), most=limit)
