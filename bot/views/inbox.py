"""What a person's inbox holds, and which part of it they asked for."""

import json
from collections.abc import Iterator
from datetime import datetime
from typing import Literal, NamedTuple, Self, get_args

from signoff.agents.journal.terms import Risk
from signoff.bot.views.calls.batches import BatchView
from signoff.bot.views.calls.cards import CardView
from signoff.bot.views.grants import Delegations, GrantList
from signoff.bot.views.threads import ThreadSummary, ThreadView
from signoff.store.threads.requests import WaitRef

FILTERS = ("tool", "agent", "requester", "risk", "kind")
RISKS: tuple[str, ...] = get_args(Risk)
KINDS = ("approval", "batch", "question", "unknown_outcome", "suspension")
PART = "*"  # A tool or an agent that starts with this matches every name that contains the rest.


class InboxQuery(NamedTuple):
    """Filters, an order and a page. An empty filter lets everything through."""

    tool: str = ""
    agent: str = ""
    requester: str = ""
    risk: str = ""
    kind: str = ""
    newest_first: bool = False
    page: int = 1

    def __str__(self) -> str:
        """Buttons carry this, so fields may only be added, at the end."""
        return json.dumps(self, separators=(",", ":"), ensure_ascii=False)

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls(*json.loads(text or "[]")[: len(cls._fields)])

    @property
    def filters(self) -> dict[str, str]:
        return {name: value for name in FILTERS if (value := getattr(self, name))}


class Gap(NamedTuple):
    """Stands in a list for what it leaves out."""

    why: Literal[
        "unreadable",
        "lookup_failed",
        "not_theirs",
        "unsorted",
        "too_many",
        "at_a_glance",
        "more_threads",
    ]
    detail: str = ""  # Names the unreadable threads, or gives a number.


class WaitingItem(NamedTuple):
    card: CardView | BatchView
    opened_at: datetime
    on_behalf_of: str | None  # Who is away, if it is theirs.

    @property
    def calls(self) -> list[CardView]:
        """The open ones."""
        return self.card.open if isinstance(self.card, BatchView) else [self.card]

    @property
    def ref(self) -> WaitRef:
        card = self.card
        return card.ref if isinstance(card, BatchView) else card.thread.ref(card.wait)


class WaitingPage(NamedTuple):
    query: InboxQuery  # With the page that is shown, which is never past the last.
    items: list[WaitingItem]
    pages: int
    matching: int
    total: int
    # By filter: how many items have each value, among those that the other filters let through.
    choices: dict[str, dict[str, int]]
    gaps: list[Gap]


class Review(NamedTuple):
    card: CardView | BatchView
    has_voted: bool  # On all of it that is still open.


class StuckThread(NamedTuple):
    summary: ThreadSummary
    view: ThreadView | None
    why_unreadable: str


class Inbox(NamedTuple):
    """An inbox. `stuck` loads threads as it goes, so take only what there is room for."""

    waiting: WaitingPage
    stuck: Iterator[StuckThread | Gap] | None  # Only for admins.
    own: list[ThreadSummary]


class Home(NamedTuple):
    inbox: Inbox
    grants: GrantList | None  # None if a look-up failed.
    delegations: Delegations
