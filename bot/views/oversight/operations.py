"""The deployment as its operators see it: processes, backlog, pauses, troubles and tokens."""

import json
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Generic, NamedTuple, Self, TypeVar

from signoff.agents.journal import entries as e
from signoff.bot.views.text import one_line
from signoff.bot.views.threads import ThreadSummary, ThreadView
from signoff.store.database.tables import Operation, Process
from signoff.store.operations.health import Owed
from signoff.store.operations.troubled_threads import Stuck
from signoff.store.threads.journals import StoredThread

T = TypeVar("T")
_WHY_CHARS = 400
_ALARMS = {
    "workers": "No worker is running, so nothing acts on requests. Start one: `signoff worker`",
    "overdue": "Threads have waited too long for a worker. Check with `signoff doctor`",
    "outbox": "Messages keep failing to send. The logs say why.",
}
_STUCK: dict[Stuck, str] = {
    "unmeetable": "Too few people may decide it. An admin can reassign it.",
    "overdue": "It is due, and no worker has taken it.",
    "unposted": "Its first message has yet to reach Slack, so it hasn't started.",
    "parked": "Something that it needs is unavailable.",
    "held": "A pause holds it.",
    "idle": "Nothing has happened for over a day.",
}


@dataclass(frozen=True)
class Paged(Generic[T]):
    items: list[T]
    page: int
    has_more: bool


class ProcessView(NamedTuple):
    id: str
    is_worker: bool
    is_alive: bool
    alive_until: datetime
    threads: int  # That it is advancing now.
    differs: bool  # Its agents, tools or policies are not those of the process that says so.

    @classmethod
    def of(cls, row: Process, now: datetime, leases: Mapping[str, int], ours: set[str]) -> Self:
        is_alive, differs = row.alive_until > now, set(json.loads(row.definitions)) != ours
        return cls(row.id, row.is_worker, is_alive, row.alive_until, leases.get(row.id, 0), differs)


class LogLine(NamedTuple):
    id: int
    at: datetime
    actor: str
    action: str
    reason: str

    @classmethod
    def of(cls, row: Operation) -> Self:
        action, reason = one_line(row.action, _WHY_CHARS), one_line(row.reason, _WHY_CHARS)
        return cls(row.id, row.at, row.actor, action, reason)


class PauseView(NamedTuple):
    scope: str  # "everything", "agent NAME" or "tool NAME".
    began: LogLine | None

    @property
    def resume_command(self) -> str:
        option, _, name = self.scope.partition(" ")
        return "signoff resume" + (f" --{option} {shlex.quote(name)}" if name else "")


class Health(NamedTuple):
    alarms: list[str]
    pauses: list[PauseView]
    processes: Paged[ProcessView]
    workers: int
    open_threads: dict[str, int]  # By status.
    due: int
    first_due_at: datetime | None
    outbox: list[Owed]
    stuck: int
    failed: int
    has_more_failed: bool


def alarm_in_words(name: str) -> str:
    """Only an alarm's name is stored. Its full text went to the operators' channel."""
    match name.split():
        case ["mcp", server]:
            return f"The MCP server `{server}` is down, so its agents' threads wait."
        case ["mcp", server, "mistake"]:
            return f"The tools of the MCP server `{server}` don't fit its agents. The logs say why."
    return _ALARMS.get(name, f"The alarm `{name}` is open. The logs say why.")


class Trouble(NamedTuple):
    thread: ThreadSummary
    since: datetime
    why: str
    next_try: datetime | None = None


def why_troubled(thread: StoredThread, cause: Stuck | None) -> str:
    """Masked, and on one line. A failed thread has no `cause`."""
    state, view = thread.state, ThreadView.of(thread)
    if cause is None:
        return one_line(view.error, _WHY_CHARS) or "Its reason was erased with its content."
    if cause == "parked":
        return one_line(state.masker.text(_why_parked(thread)), _WHY_CHARS) or _STUCK[cause]
    detail = ""
    if cause in ("unmeetable", "idle") and view.waits:
        awaited = dict.fromkeys(wait.awaited() for wait in view.waits)
        detail = f"It waits for {' and '.join(awaited)}."
    return one_line(f"{_STUCK[cause]} {detail}", _WHY_CHARS)


def _why_parked(thread: StoredThread) -> str:
    """A wait for an MCP server leaves a note, where other outages leave an entry of their own."""
    for entry in reversed(thread.journal.entries):
        if isinstance(entry, e.Parked):
            return entry.why
        if isinstance(entry, e.Noted):
            return entry.text.replace("`", "")
    return ""
