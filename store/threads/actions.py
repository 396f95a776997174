"""Records what people do to a thread, one transaction each. Their rights are checked before."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from sqlalchemy import Connection, bindparam, func, select, update
from sqlmodel import col

from signoff.agents.approvals.decisions import AlreadyDecided, AlreadyVoted, Judged, as_choice
from signoff.agents.arguments.parameters import JsonObject
from signoff.agents.errors import OverLimit, Refused
from signoff.agents.journal import entries as e
from signoff.agents.journal.journal import Journal
from signoff.agents.journal.tree import Wait
from signoff.agents.limits import accept_request, storable
from signoff.store.database.database import Database, fetch, insert_if_absent
from signoff.store.database.tables import ApiToken, Arrival, Status, Thread, ThreadRow, WaitFlag
from signoff.store.derived import counters
from signoff.store.derived.measures import DUPLICATES
from signoff.store.threads.journals import StoredThread, WriteConflict, editing
from signoff.store.threads.requests import KeyReused, Origin, Unauthenticated, WaitRef

_OnWait = e.Decided | e.Voted | e.Reassigned

REQUESTS_PER_HOUR = 1000
_REQUESTS_SINCE = select(func.count()).where(col(Thread.created_at) > bindparam("since"))
# A token has an allowance of its own, so that a runaway script locks nobody else out.
_OF_TOKEN = _REQUESTS_SINCE.where(col(Thread.token) == bindparam("whose"))
_OF_REQUESTER = _REQUESTS_SINCE.where(
    col(Thread.requester) == bindparam("whose"), col(Thread.token).is_(None)
)
# With the lock, a revocation is either seen here, or comes later and finds the thread to withdraw.
_REVOKED_AT = select(col(ApiToken.revoked_at)).filter_by(id=bindparam("token")).with_for_update()
_FLIP_IF_STILL_OPEN = update(WaitFlag).filter_by(
    thread_id=bindparam("thread"), id=bindparam("wait"), revision=bindparam("seen"), processed=False
)


def create(database: Database, journal: Journal, origin: Origin, per_hour: int) -> str:
    """Commit a new thread and return its id, or that of the one that its origin already made."""
    agent, requester = journal.state.info.first_owner, journal.state.info.requester
    now, token = journal.entries[0].at, journal.state.info.token
    if origin.source:
        journal.record(e.Attached(message=storable(origin.source)))
    with database.transaction() as connection:
        if earlier := arrived_before(connection, origin.key, journal.thread_id, now, origin.digest):
            return earlier
        if token and connection.scalar(_REVOKED_AT, {"token": token.id}):
            raise Unauthenticated(f"The token {token.name} is revoked. Ask for a new one.")
        recent = {"whose": token.id if token else requester, "since": now - timedelta(hours=1)}
        count = connection.execute(_OF_TOKEN if token else _OF_REQUESTER, recent).scalar_one()
        if count >= per_hour:
            raise OverLimit(
                f"You have made {per_hour:,} requests in the last hour, which is the limit. "
                "Try again later."
            )
        # A thread starts once its root is posted, so nothing runs unseen. A client's call is
        # seen in the client, and has no root of its own.
        awaits_root = bool(origin.channel) and not origin.session
        status: Status = "starting" if awaits_root else "running"
        row = ThreadRow(
            id=journal.thread_id,
            agent=agent,
            requester=requester,
            title="",
            status=status,
            created_at=now,
            updated_at=now,
            token=token.id if token else None,
            session=origin.session,
            channel=origin.channel,
            root=origin.root,
            reply_url=origin.reply_url,
            due_at=None if awaits_root else now,
        )
        StoredThread(database, row, journal).save(connection, status)
    return journal.thread_id


def arrived_before(
    connection: Connection, key: str, thread_id: str, now: datetime, digest: str = ""
) -> str | None:
    """Record a deduplication key. Returns the thread that it first came for, unless it is new."""
    arrival = {"key": key, "thread_id": thread_id, "at": now, "digest": digest}
    found: list[Arrival] = []
    while not found:  # It can be pruned between the two statements.
        if insert_if_absent(connection, Arrival, **arrival):
            return None
        found = fetch(connection, Arrival, select(Arrival).filter_by(key=key))
    (first,) = found
    if first.digest != digest:
        raise KeyReused("This Idempotency-Key was used for another request. Send a new key.")
    source = "signal" if key.startswith("signal:") else "request"
    counters.add(connection, first.thread_id, now, DUPLICATES.of(source))
    return first.thread_id


def write(
    database: Database,
    loaded: StoredThread,
    text: str,
    scopes: Sequence[str],
    key: str,
    source: JsonObject | None = None,
) -> StoredThread | None:
    """Record the requester's message and return the thread, or None for a duplicate.

    If the agent has asked one question and the message can answer it, it does.
    """
    thread_id, by = loaded.row.id, loaded.row.requester
    with editing(database, thread_id, loaded) as (connection, thread):
        if arrived_before(connection, key, thread_id, database.clock()):
            return None
        match [wait for wait in thread.state.open_waits if wait.terms.kind == "question"]:
            case [wait] if answer := _as_answer(text, wait):
                _flip_processed(connection, WaitRef.of(thread_id, wait), processed=True)
                thread.journal.record(
                    e.Decided(wait=wait.terms.id, verdict="answer", reason=answer, by=by)
                )
                frame = thread.state.calls[wait.terms.call].caller.id if wait.terms.call else None
                attached = e.Attached(frame=frame)
            case _:
                thread.journal.write(text, scopes)
                attached = e.Attached(place=len(thread.state.info.unread))
        if source:
            attached.message = storable(source)
            thread.journal.record(attached)
    return thread


def _as_answer(text: str, question: Wait) -> str | None:
    choices = question.terms.choices
    return as_choice(text, choices) if choices else accept_request(text)


def find_waits(thread: StoredThread, ref: WaitRef) -> list[Wait]:
    """The waits that a button stands for: one, or a batch's."""
    if not (waits := thread.state.on_card(ref.wait_id)):
        raise Refused("This card is out of date: its thread has no record of it.")
    return waits


def find_wait(thread: StoredThread, ref: WaitRef) -> Wait:
    if (wait := find_waits(thread, ref)[0]).terms.id != ref.wait_id:
        raise Refused("That is for one call, and not for a whole batch.")
    return wait


def record_on_waits(
    database: Database,
    loaded: StoredThread,
    changes: Mapping[WaitRef, Judged | e.Reassigned],
    grant: e.Granted | None = None,
) -> list[Wait]:
    """Record decisions, votes or reassignments on the waits that still take them, and return those.

    If none does, the first one's refusal is raised, and the grant isn't given.
    """
    # Mostly nothing has happened since it was loaded, and then the save itself takes the lock.
    with suppress(WriteConflict, AlreadyDecided, AlreadyVoted):
        entries = {ref: _entry(find_wait(loaded, ref), each) for ref, each in changes.items()}
        waits = _record(loaded, entries.values(), grant)
        with database.transaction() as connection:
            loaded.save_edit(connection, if_as_read=True)
            for ref, entry in entries.items():
                _claim(connection, loaded, ref, entry)
        return waits
    with editing(database, loaded.row.id) as (connection, thread):
        claimed: list[_OnWait] = []
        refusals: list[Refused] = []
        for ref, change in changes.items():
            try:
                entry = _entry(find_wait(thread, ref), change)
                _claim(connection, thread, ref, entry)
                claimed.append(entry)
            except (AlreadyDecided, AlreadyVoted) as refusal:
                refusals.append(refusal)
        if not claimed:
            raise refusals[0]
        return _record(thread, claimed, grant)


def _entry(wait: Wait, change: Judged | e.Reassigned) -> _OnWait:
    return change.entry(wait) if isinstance(change, Judged) else change


def _record(
    thread: StoredThread, entries: Collection[_OnWait], grant: e.Granted | None
) -> list[Wait]:
    for entry in [grant, *entries] if grant else entries:
        thread.journal.record(entry)
    return [thread.state.waits[entry.wait] for entry in entries]


def _claim(connection: Connection, thread: StoredThread, ref: WaitRef, entry: _OnWait) -> None:
    if not _flip_processed(connection, ref, processed=isinstance(entry, e.Decided)):
        raise AlreadyDecided(find_wait(thread, ref))


def _flip_processed(connection: Connection, ref: WaitRef, *, processed: bool) -> bool:
    flag = {"thread": ref.thread_id, "wait": ref.wait_id, "seen": ref.revision}
    return connection.execute(_FLIP_IF_STILL_OPEN, {**flag, "processed": processed}).rowcount == 1


def cancel(database: Database, thread_id: str, by: str, reason: str = "") -> list[str]:
    """Withdraw a thread and its cards. Returns the tools that may still take effect."""
    with editing(database, thread_id) as (_, thread):
        if (ending := thread.state.info.ending) in ("done", "cancelled"):
            raise Refused(f"Thread {thread_id} is already {ending}.")
        thread.journal.record(e.Cancelled(by=by, why=reason and accept_request(reason)))
        started = [call for call in thread.state.calls.values() if call.progress.attempts]
        return [call.name for call in started if not call.progress.result]


def retry(database: Database, thread_id: str, by: str, reason: str = "", key: str = "") -> None:
    """Take a failed thread up from its last checkpoint."""
    with editing(database, thread_id) as (connection, thread):
        if key and arrived_before(connection, key, thread_id, database.clock()):
            return
        if thread.state.info.erased:
            raise Refused(f"Thread {thread_id} has been erased, so it can't go on.")
        if thread.row.status != "failed":
            raise Refused(
                f"Thread {thread_id} is {thread.row.status}. Only a failed one is retried."
            )
        thread.journal.record(e.Retried(by=by, why=reason and accept_request(reason)))


def record_late(database: Database, thread_id: str, result: e.ReturnedLate) -> None:
    """Record a late result, which a worker may do even after losing its lease."""
    with editing(database, thread_id) as (_, thread):
        progress = thread.state.calls[result.call].progress
        # It may be here already, if a commit went through and its confirmation was lost.
        known = [(progress.attempts, progress.result.content)] if progress.result else []
        known += [(progress.late.attempt, progress.late.content)] if progress.late else []
        if (result.attempt, result.content) not in known:
            thread.journal.record(result)
