"""A thread and its open waits, as people may see them."""

from collections import defaultdict
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any, NamedTuple, Self

from signoff.agents.definitions.api_approvals import API
from signoff.agents.journal import entries as e
from signoff.agents.journal.state import State
from signoff.agents.journal.tree import Wait
from signoff.store.database.tables import ThreadRow
from signoff.store.threads.journals import StoredThread
from signoff.store.threads.lookup import FINISHED
from signoff.store.threads.requests import Filters, WaitRef

_AWAITED: dict[e.WaitKind, str] = {
    "approval": "approval of",
    "unknown_outcome": "a decision on the unknown outcome of",
    "suspension": "someone to resume",
    "question": "an answer to",
    "timer": "the time set by",
}


def subject_of(wait: Wait) -> str:
    """The name of the tool that a wait is about, or else of its agent."""
    terms = wait.terms
    return terms.tool if terms.tool and terms.kind != "question" else terms.path[-1]


@dataclass(frozen=True)
class WaitView:
    """What is waited for, and from whom. `CardView` adds the call's content."""

    id: str
    revision: int
    batch: str | None
    number: int  # Its place in its batch, from 1.
    kind: e.WaitKind
    tool: str | None
    subject: str
    signals: tuple[str, ...]
    channel: str | None
    expires_at: datetime | None
    is_for_people: bool
    deciders: list[str]  # The users and groups whom it still needs.
    approvers: tuple[str, ...]
    barred: tuple[str, ...]
    escalate_to: tuple[str, ...]
    quorum: int  # As when it opened,
    short_by: int  # and how many approvers it lacked then.

    @classmethod
    def of(cls, state: State, wait: Wait, admins: tuple[str, ...] = ()) -> Self:
        terms = wait.terms
        also = admins if terms.kind == "unknown_outcome" else ()
        return cls(
            **terms.model_dump(include={each.name for each in fields(cls)}),
            batch=wait.batch,
            number=wait.place,
            subject=subject_of(wait),
            is_for_people=wait.is_for_people,
            deciders=list(dict.fromkeys([*state.awaited_from(wait), *also])),
        )

    def awaited(self, quote: str = "") -> str:
        """The words that follow "waits for", with `quote` around each name."""
        if self.kind != "signal":
            return f"{_AWAITED[self.kind]} {quote}{self.subject}{quote}"
        names = " or ".join(f"{quote}{name}{quote}" for name in self.signals[:10])
        return f"the signal {names}" if names else "a message from the requester"


@dataclass(frozen=True)
class ClientView:
    """The coding agent or MCP client that made a call. All but `way` is on its own word."""

    way: str
    name: str
    folder: str
    login: str
    tool: str  # A coding agent's own name for it, such as Bash.

    @classmethod
    def of(cls, state: State) -> Self | None:
        if (call := state.info.client_call) is None:
            return None
        hook = state.info.asked.hook if state.info.asked else None
        said = call.client, call.folder, call.user, hook.client_tool if hook else ""
        return cls(call.way, *map(state.masker.text, said))

    def details(self) -> dict[str, str]:
        """What it said of itself, by label."""
        said = {"Client": self.name, "Folder": self.folder, "Login": self.login, "Tool": self.tool}
        return {label: text for label, text in said.items() if text}


@dataclass(frozen=True)
class ThreadSummary:
    id: str
    agent: str
    requester: str
    status: str
    link: str | None
    created_at: datetime
    can_cancel: bool
    is_hook_call: bool  # Then `agent` is only a stand-in.
    request: str  # In a list, only its start.
    owner: str
    step: str | None
    updated_at: datetime

    @staticmethod
    def of_row(row: ThreadRow, owner: str | None = None) -> "ThreadSummary":
        """For a row whose title has been made readable."""
        return ThreadSummary(
            *_summary(row), row.title, owner or row.agent, row.step, row.updated_at
        )


class ThreadList(NamedTuple):
    threads: list[ThreadSummary]
    filters: Filters
    page: int
    has_more: bool
    notes: tuple[str, ...] = ()  # Sentences on what a search may have missed. Always show them.


@dataclass(frozen=True)
class ThreadView(ThreadSummary):
    state: dict[str, Any]
    error: str
    cancelled_by: str | None
    fork_of: str | None
    via_api: bool
    token: str | None  # The name of the one that started it.
    client: ClientView | None
    has_agent: bool  # An API approval has none.
    is_erased: bool
    waits: list[WaitView]  # The open ones.

    @classmethod
    def of(cls, thread: StoredThread, admins: tuple[str, ...] = ()) -> Self:
        state, info, masker = thread.state, thread.state.info, thread.state.masker
        cancels = (it.by for it in reversed(thread.journal.entries) if isinstance(it, e.Cancelled))
        return cls(
            *_summary(thread.row),
            request=masker.text(info.request),
            owner=state.root.agent,
            step=state.root.step,
            updated_at=thread.row.updated_at,
            state=masker.arguments(state.root.values),
            error=masker.text(info.error or ""),
            cancelled_by=next(cancels, None) if info.ending == "cancelled" else None,
            fork_of=info.source,
            via_api=info.via_api,
            token=info.token.name if info.token else None,
            client=ClientView.of(state),
            has_agent=not info.asked,
            is_erased=info.erased,
            waits=[WaitView.of(state, wait, admins) for wait in state.open_waits],
        )

    def ref(self, wait: WaitView) -> WaitRef:
        return WaitRef(self.id, wait.id, wait.revision)

    def cards(self) -> dict[WaitRef, list[WaitView]]:
        """The open waits, by the card that they share."""
        found = defaultdict(list)
        for wait in self.waits:
            found[WaitRef.of_batch(self.id, wait.batch) if wait.batch else self.ref(wait)].append(
                wait
            )
        return found


def _summary(row: ThreadRow) -> tuple[str, str, str, str, str | None, datetime, bool, bool]:
    can_cancel = row.status not in FINISHED and bool(row.title)  # Retention empties the title.
    about = row.id, row.agent, row.requester, row.status, row.link, row.created_at
    return *about, can_cancel, row.agent == API and row.session is not None
