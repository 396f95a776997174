"""The notes that agents keep across threads. A deleted one leaves its row, without the text."""

import json
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import ColumnElement, Connection, func, insert, select, update
from sqlmodel import col

from signoff.agents.errors import OutcomeUnknown
from signoff.agents.journal.notes import Note, Notebook, NoteOwner, require_room
from signoff.store.database import deadlines
from signoff.store.database.cipher import WrongKey
from signoff.store.database.database import Database, StoreUnavailable, fetch
from signoff.store.database.tables import KeptNote
from signoff.store.seals import log

_IS_KEPT = col(KeptNote.deleted_at).is_(None)
_KEPT = select(KeptNote).where(_IS_KEPT)
_NEWEST_FIRST = col(KeptNote.kept_at).desc(), col(KeptNote.id)


class StoredNotebook(Notebook):
    def __init__(self, database: Database) -> None:
        self._database = database

    def notes(self, owner: NoteOwner) -> list[Note]:
        with self._database.transaction() as connection:
            return self._read(connection, owner)

    def keep(self, note: Note) -> None:
        with self._editing(note.owner) as connection:
            # Even a deleted row counts, or a retry would bring back what someone has deleted.
            if connection.scalar(select(col(KeptNote.id)).filter_by(id=note.id)):
                return
            notes = self._read(connection, note.owner)
            if any(each.text == note.text for each in notes):
                return
            require_room(notes)
            new = insert(KeptNote).values(id=note.id, thread_id=note.thread_id)
            columns = {
                **note.owner._asdict(),
                "text": self._database.cipher.seal(json.dumps(note.text)),
                "kept_by": note.kept_by,
                "approvers": " ".join(note.approvers),
                "kept_at": note.kept_at,
            }
            connection.execute(new.values(columns))

    def forget(self, owner: NoteOwner, text: str, by: str, key: str) -> bool:
        done = select(col(KeptNote.id)).filter_by(**owner._asdict(), deleted_in=key)
        with self._editing(owner) as connection:
            if connection.scalar(done):
                return True
            ids = [note.id for note in self._read(connection, owner) if note.text == text]
            return bool(_delete(self._database, connection, col(KeptNote.id).in_(ids), by, key))

    def _read(self, connection: Connection, owner: NoteOwner) -> list[Note]:
        query = _KEPT.filter_by(**owner._asdict()).order_by(*_NEWEST_FIRST)
        return [_opened(self._database, row) for row in fetch(connection, KeptNote, query)]

    @contextmanager
    def _editing(self, owner: NoteOwner) -> Iterator[Connection]:
        """A transaction in which no other call changes this owner's notes."""
        try:
            with self._database.transaction() as connection:
                if not self._database.is_sqlite:
                    lock = zlib.crc32("/".join(("notes", *owner)).encode())
                    connection.execute(select(func.pg_advisory_xact_lock(lock)))
                yield connection
        except StoreUnavailable as error:  # So the call is tried again, which is safe.
            raise OutcomeUnknown("The database was unavailable.") from error


def _opened(database: Database, row: KeptNote) -> Note:
    text = None
    with suppress(WrongKey, ValueError):  # It must be listed all the same, to be deleted.
        text = json.loads(database.cipher.open(row.text))
    kept = row.kept_by, tuple(row.approvers.split()), row.kept_at
    return Note(row.id, row.thread_id, NoteOwner(row.agent, row.requester), text, *kept)


def _for_agents(person: str | None) -> ColumnElement[bool]:
    """The agents' notes: all, or those that one person kept or approved."""
    is_shared = col(KeptNote.requester) == ""
    if person is None:
        return is_shared
    approved = (" " + col(KeptNote.approvers) + " ").contains(f" {person} ", autoescape=True)
    return is_shared & ((col(KeptNote.kept_by) == person) | approved)


def listed(
    database: Database, person: str, agents: Collection[str] | None, offset: int, limit: int
) -> list[Note]:
    """A person's own notes, and then those of these agents or that they kept or approved.

    With None, those of every agent.
    """
    shared = _for_agents(None)
    if agents is not None:
        shared = (shared & col(KeptNote.agent).in_(agents)) | _for_agents(person)
    query = _KEPT.where((col(KeptNote.requester) == person) | shared).order_by(
        col(KeptNote.requester).desc(), col(KeptNote.agent), *_NEWEST_FIRST
    )
    with database.transaction() as connection:
        rows = fetch(connection, KeptNote, query.offset(offset).limit(limit))
    return [_opened(database, row) for row in rows]


def find(database: Database, note_id: str) -> Note | None:
    with database.transaction() as connection:
        rows = fetch(connection, KeptNote, _KEPT.filter_by(id=note_id))
    return _opened(database, rows[0]) if rows else None


def count_of(database: Database, person: str) -> int:
    return len(database.scalars(select(col(KeptNote.id)).where(_IS_KEPT, _own(person))))


def delete(database: Database, note_id: str, by: str) -> bool:
    """Returns whether the note was still there."""
    with database.transaction() as connection:
        return bool(_delete(database, connection, col(KeptNote.id) == note_id, by))


def delete_all_of(database: Database, person: str, by: str) -> int:
    """Deletes a person's own notes, with every agent, and counts them."""
    with database.transaction() as connection:
        return _delete(database, connection, _own(person), by)


def _own(person: str) -> ColumnElement[bool]:
    return (col(KeptNote.requester) == person) & (col(KeptNote.requester) != "")


def _delete(
    database: Database,
    connection: Connection,
    which: ColumnElement[bool],
    by: str,
    key: str | None = None,
) -> int:
    now = database.clock()
    emptied = (
        update(KeptNote).where(_IS_KEPT, which).values(text="", deleted_at=now, deleted_in=key)
    )
    about = col(KeptNote.id), col(KeptNote.agent), col(KeptNote.requester)
    rows = connection.execute(emptied.returning(*about)).all()
    for note_id, agent, requester in rows:
        action = f"deleted the note {note_id} that {agent} kept for {requester or 'everyone'}"
        log.append(database, connection, by, action)
    deadlines.begin_write()
    return len(rows)
