"""What lists need to know of each open wait, so that they load only the threads that they show.

A summary is as private as the journal, so it is sealed too. Whoever changes a wait writes its
inbox rows without one. Adding it afterwards costs a click nothing, and covers older releases' rows.
"""

from typing import Self

from pydantic import BaseModel
from sqlalchemy import bindparam, select, update
from sqlmodel import col

from signoff.agents.journal.state import State
from signoff.agents.journal.terms import Risk, WaitKind
from signoff.agents.journal.tree import Wait
from signoff.store.database.cipher import WrongKey
from signoff.store.database.database import Database
from signoff.store.database.tables import InboxItem
from signoff.store.database.unreadable import Skipped, skip_if_unreadable
from signoff.store.threads import journals

_THREADS_PER_PASS = 500
_WRITE = update(InboxItem).filter_by(thread_id=bindparam("thread"), wait_id=bindparam("wait"))


class Summary(BaseModel):
    kind: WaitKind
    is_for_people: bool
    batch: str | None
    tool: str | None
    path: tuple[str, ...]
    risk: Risk | None
    requester: str
    barred: tuple[str, ...]
    have_voted: tuple[str, ...]
    allow_delegation: bool

    @classmethod
    def of(cls, state: State, wait: Wait) -> Self:
        terms = wait.terms
        # A call's approvers also settle its unknown outcome, by the same rules.
        related = state.calls[terms.call].progress.waits if terms.call else [wait]
        return cls(
            kind=terms.kind,
            is_for_people=wait.is_for_people,
            batch=wait.batch,
            tool=terms.tool,
            path=terms.path,
            risk=terms.risk,
            requester=state.info.requester,
            barred=terms.barred,
            have_voted=tuple(sorted(wait.have_voted)),
            allow_delegation=any(each.terms.allow_delegation for each in related),
        )


def opened(database: Database, stored: str) -> Summary | None:
    """None if there is none yet, or it can't be read. The journal may still give a new one."""
    try:
        return Summary.model_validate_json(database.cipher.open(stored)) if stored else None
    except (WrongKey, ValueError):
        return None


def write(database: Database, thread_id: str) -> dict[str, Summary]:
    """Summarize a thread's open waits, under its lock, and return the summaries by wait."""
    with journals.editing(database, thread_id) as (connection, thread):
        found = {it.terms.id: Summary.of(thread.state, it) for it in thread.state.open_waits}
        rows = [
            {"thread": thread_id, "wait": id, "summary": database.cipher.seal(it.model_dump_json())}
            for id, it in found.items()
        ]
        if rows:
            connection.execute(_WRITE, rows)
    return found


def write_missing(database: Database, unreadable: Skipped) -> None:
    """One pass over the rows that have no summary. `unreadable` keeps the threads to pass over."""
    thread_id = col(InboxItem.thread_id)
    missing = select(thread_id).where(InboxItem.is_unsummarized()).distinct()
    for each in database.scalars(missing.limit(_THREADS_PER_PASS + len(unreadable))):
        if each not in unreadable:
            with skip_if_unreadable(each, unreadable):
                write(database, each)
