"""The tables of a thread: its row, its journal, and what follows from that."""

from datetime import datetime
from typing import Literal, get_args

from sqlalchemy import Index, TextClause, false, text
from sqlmodel import Field

from signoff.store.database.columns import Serial, any_text, index_where, sealed
from signoff.store.database.tables.base import Table

Status = Literal["starting", "running", "waiting", "parked", "held", "done", "failed", "cancelled"]
STATUSES: tuple[Status, ...] = get_args(Status)
MessageKind = Literal["root", "card", "answer", "notice", "report", "callback", "away", "file"]
ADMINS, STUCK = "admins", "needs an admin"  # Inbox owners that are neither users nor groups.
_HAS_UNTALLIED = "untallied <> ''"
_IS_UNINDEXED = '"indexed" <> length'
_IS_UNDIGESTED = "digested <> sealed_length"
_IS_FORK = "kind = 'forked'"
_IS_HANDOFF = "kind = 'handed_off'"
_FOLLOWS_A_ROTA = "rota_checked_at IS NOT NULL AND NOT processed"
_IS_UNSUMMARIZED = "summary = ''"


class ThreadRow(Table):
    """A thread's summary and lease. It is separate from `Thread`, whose instances are slow."""

    id: str = any_text(primary_key=True)
    agent: str = any_text()
    requester: str = any_text()
    title: str = sealed()  # The masked start of the request. Retention empties it.
    status: str = any_text()
    created_at: datetime
    updated_at: datetime
    step: str | None = any_text(default=None)
    length: int = 0  # Of the journal.
    token: str | None = any_text(default=None)  # The id of the one that started it.
    session: str | None = any_text(default=None)  # Shared by the calls of one client session.

    channel: str | None = any_text(default=None)
    root: str | None = any_text(default=None)  # The message that its replies go under.
    link: str | None = any_text(default=None)
    reply_url: str | None = any_text(default=None)  # Reaches the requester where posting can't.

    due_at: datetime | None = None  # When to advance it. While it is leased: when the lease ends.
    holder: str | None = any_text(default=None)
    fence: int = 0
    deaths: int = 0  # Leases that ran out since it last made progress.

    seal: str = any_text(default="", sa_column_kwargs={"server_default": ""})  # Its signed head.
    # Of its entries' fingerprints. It is encrypted, or they would confirm guesses.
    salt: str = any_text(
        default="", sa_column_kwargs={"info": {"sealed": True}, "server_default": ""}
    )
    # These two only find work: how many entries the seal covers, and how many a digest does.
    sealed_length: int = Field(default=0, sa_column_kwargs={"server_default": "0"})
    digested: int = Field(default=0, sa_column_kwargs={"server_default": "0"})


class Thread(ThreadRow, table=True):
    """The table of threads. Every write to a thread locks its row first."""

    __table_args__ = (
        index_where("thread_due", "due_at", "due_at IS NOT NULL"),
        Index("thread_by_age", "created_at"),
        Index("thread_by_requester", "requester", "created_at"),
        Index("thread_by_status", "status", "created_at"),
        Index("thread_by_root", "root"),
        index_where("thread_by_token", ("token", "created_at"), "token IS NOT NULL"),
        index_where("thread_by_session", "session", "session IS NOT NULL"),
        index_where("thread_untallied", "id", _HAS_UNTALLIED),
        index_where("thread_unindexed", "updated_at", _IS_UNINDEXED),
        index_where("thread_undigested", "id", _IS_UNDIGESTED),
    )

    untallied: str = any_text(default="")  # Lines of counts, on their way to `Tally`.
    # How much of the journal searches know. Older releases don't set it, and so are caught up with.
    indexed: int = Field(default=0, sa_column_kwargs={"server_default": "0"})

    @staticmethod
    def has_untallied() -> TextClause:
        return text(_HAS_UNTALLIED)  # Not a parameter, or the index wouldn't be used.

    @staticmethod
    def is_unindexed() -> TextClause:
        return text(_IS_UNINDEXED)

    @staticmethod
    def is_undigested() -> TextClause:
        return text(_IS_UNDIGESTED)


class JournalEntry(Table, table=True):
    __tablename__ = "entry"
    __table_args__ = (
        index_where("entry_forks", "at", _IS_FORK),
        index_where("entry_handoffs", "thread_id", _IS_HANDOFF),
    )

    thread_id: str = any_text(primary_key=True, foreign_key="thread.id")
    number: int = Field(primary_key=True)
    at: datetime
    version: int
    kind: str = any_text()
    actor: str | None = any_text()
    data: str = sealed()
    # Its place in the thread's chain. Older releases leave these out.
    fingerprint: str | None = any_text(default=None)
    link: str | None = any_text(default=None)
    is_late: bool | None = None

    @staticmethod
    def is_fork() -> TextClause:
        return text(_IS_FORK)  # Not a parameter, or the index wouldn't be used.

    @staticmethod
    def is_handoff() -> TextClause:
        return text(_IS_HANDOFF)


class Handoff(Table, table=True):
    """Only older releases read and write it. It stays so that they can run beside this one."""

    __table_args__ = (Index("handoff_by_agent", "agent"),)

    thread_id: str = any_text(primary_key=True, foreign_key="thread.id")
    number: int = Field(primary_key=True)
    agent: str = any_text()


class WaitFlag(Table, table=True):
    """A wait's `processed` flag. Flipping it is what makes one answer the winner."""

    __tablename__ = "wait"
    __table_args__ = (
        index_where("wait_rejected", "rejected_at", "rejected_at IS NOT NULL"),
        index_where("wait_rota", "rota_checked_at", _FOLLOWS_A_ROTA),
    )

    thread_id: str = any_text(primary_key=True, foreign_key="thread.id")
    id: str = any_text(primary_key=True)
    revision: int
    processed: bool = False
    rejected_at: datetime | None = None
    rota_checked_at: datetime | None = None  # When a function last named its approvers.

    @staticmethod
    def follows_a_rota() -> TextClause:
        return text(_FOLLOWS_A_ROTA)


class Grant(Table, table=True):
    """A grant, under the thread in which it was given. Revoking it deletes the row."""

    __tablename__ = "standing_grant"
    __table_args__ = (Index("grant_by_requester", "requester", "tool"),)

    thread_id: str = any_text(primary_key=True, foreign_key="thread.id")
    id: str = any_text(primary_key=True, unique=True)
    giver: str = any_text()
    requester: str = any_text()
    tool: str = any_text()
    given_at: datetime
    until: datetime
    most_uses: int | None = None
    uses: int = 0
    terms: str = sealed()  # Its scope, its masked values and its reason.


class StoredFile(Table, table=True):
    """The bytes of a file. The journals of its thread and that one's forks know its id."""

    __tablename__ = "file"

    thread_id: str = any_text(primary_key=True, foreign_key="thread.id")
    id: str = any_text(primary_key=True, unique=True)
    data: str = sealed()  # A JSON string, in base64.


class KeptNote(Table, table=True):
    """A note, under the thread that kept it. Erasing that thread leaves it."""

    __tablename__ = "note"
    __table_args__ = (
        Index("note_by_owner", "requester", "agent"),
        index_where("note_deleted", "deleted_at", "deleted_at IS NOT NULL"),
    )

    thread_id: str = any_text(primary_key=True, foreign_key="thread.id")
    id: str = any_text(primary_key=True, unique=True)
    agent: str = any_text()
    requester: str = any_text()  # Empty in a note for the agent.
    text: str = sealed()  # Deleting the note empties it.
    kept_by: str = any_text()
    approvers: str = any_text()  # Between spaces.
    kept_at: datetime
    deleted_at: datetime | None = None
    deleted_in: str | None = any_text(default=None)  # The key of the call that deleted it, if any.


class InboxItem(Table, table=True):
    """One open wait, for one user or group that can answer it."""

    __tablename__ = "inbox"
    __table_args__ = (
        Index("inbox_by_owner", "owner", "opened_at", "thread_id", "wait_id"),
        index_where("inbox_unsummarized", "thread_id", _IS_UNSUMMARIZED),
    )

    thread_id: str = any_text(primary_key=True, foreign_key="thread.id")
    wait_id: str = any_text(primary_key=True)
    owner: str = any_text(primary_key=True)
    opened_at: datetime
    summary: str = sealed(server_default="")  # What lists filter by.

    @staticmethod
    def is_unsummarized() -> TextClause:
        return text(_IS_UNSUMMARIZED)


class Reference(Table, table=True):
    """A sender's own id for a thread, such as an envelope's."""

    name: str = any_text(primary_key=True)
    thread_id: str = any_text(primary_key=True, foreign_key="thread.id")


class Arrival(Table, table=True):
    """The deduplication key of a request, message or signal that has been accepted."""

    __table_args__ = (Index("arrival_by_age", "at"),)

    key: str = any_text(primary_key=True)
    thread_id: str = any_text()
    at: datetime  # When it came. Pruning moves this on while its thread needs it.
    digest: str = any_text()


class Outgoing(Table):
    """An outbox message. It holds no content: that is rendered from the journal when it is sent."""

    id: int = Field(default=None, primary_key=True, sa_type=Serial)
    thread_id: str | None = any_text(default=None, foreign_key="thread.id")
    kind: str = any_text()
    subject: str = any_text(default="")  # A card's id, an entry's number, or a report's words.
    target: str = any_text()
    reply_to: str | None = any_text(default=None)  # A message in the target, other than the root.
    posted_in: str | None = any_text(default=None)
    posted_id: str | None = any_text(default=None)
    part: int = 0  # Of a long answer, the next to send.
    version: int = 1  # Goes up whenever what it should say changes.
    due_at: datetime | None = None  # None once the newest version is out.
    failures: int = 0
    # Under Slack's rate limit, this edit goes before the others.
    is_urgent: bool = Field(default=False, sa_column_kwargs={"server_default": false()})
    steady_at: int | None = None  # The version at which a root said only "In progress".


class Outbox(Outgoing, table=True):
    __table_args__ = (
        index_where("outbox_due", "due_at", "due_at IS NOT NULL"),
        index_where("outbox_posted", "posted_id", "posted_id IS NOT NULL"),
        Index("outbox_of_thread", "thread_id"),
    )
