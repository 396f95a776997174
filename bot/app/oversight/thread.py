"""Looking into one thread. Admins and auditors see all, and other people their own."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from signoff.agents.errors import InvalidArguments, Refused
from signoff.agents.journal import entries as e
from signoff.agents.models.model import Model
from signoff.bot.app.actor import Actor, Deployment
from signoff.bot.config.settings import Prices
from signoff.bot.views.oversight.graph import Graph, graph_of
from signoff.bot.views.oversight.thread import rows
from signoff.bot.views.oversight.thread.model_input import ModelInput, model_input
from signoff.bot.views.oversight.thread.paging import Page
from signoff.bot.views.oversight.thread.states import Checkpoint, Handoffs, Route
from signoff.bot.views.oversight.thread.summary import Summary
from signoff.bot.views.oversight.thread.usage import model_calls
from signoff.bot.views.timeline import as_of
from signoff.store.database.tables import ThreadRow
from signoff.store.threads import journals
from signoff.store.threads.journals import StoredThread
from signoff.store.threads.requests import NoSuchThread

_MESSAGES_ON_A_PAGE = 40


class Drawn(NamedTuple):
    graph: Graph | None  # None if its first agent is no longer defined, or it has none.
    route: Route
    undefined: list[str]  # The agents and steps on the route that no longer exist.


class Turn(NamedTuple):
    row: rows.Row
    place: int  # Among the thread's model calls, from 1.
    total: int
    before: int | None  # The checkpoints of its neighbours.
    after: int | None
    input: ModelInput | None  # None for a summary, and once it is erased.
    page: Page  # Of its messages.


def version(deployment: Deployment, actor: Actor, thread_id: str) -> str:
    """Text that changes whenever what the actor would see of a thread does. It reads one row."""
    return _version(deployment, actor, _row(deployment, actor, thread_id))


def look_into(deployment: Deployment, actor: Actor, thread_id: str, prices: Prices) -> "Inspection":
    row = _row(deployment, actor, thread_id)
    with deployment.database.transaction() as connection:
        thread = journals.with_journal(deployment.database, connection, row)
    return Inspection(deployment, actor, thread, prices)


def _row(deployment: Deployment, actor: Actor, thread_id: str) -> ThreadRow:
    """The right is checked before the journal is opened, so a stranger learns nothing of that."""
    actor.require("person")
    row = None
    try:
        with deployment.database.transaction() as connection:
            row = journals.read_row(connection, thread_id, lock=False)
    except NoSuchThread:
        if deployment.sees_all(actor):
            raise
    if row and (row.requester == actor.id or deployment.sees_all(actor)):
        return row
    raise Refused(
        "That thread isn't among those you may see: admins and auditors see all, and others "
        "their own. What waits for your decision is in your inbox."
    )


def _version(deployment: Deployment, actor: Actor, row: ThreadRow) -> str:
    marks = bool(row.link), deployment.is_admin(actor), deployment.sees_all(actor)
    return f"{row.length}-{row.status}-{''.join(str(int(each)) for each in marks)}"


@dataclass(frozen=True)
class Inspection:
    """A thread that was loaded once for someone who may see it. It gives out only views."""

    _deployment: Deployment
    _actor: Actor
    _thread: StoredThread
    _prices: Prices

    @property
    def version(self) -> str:
        return _version(self._deployment, self._actor, self._thread.row)

    def summary(self) -> Summary:
        return Summary.of(self._thread, self._deployment.catalog.admins, self._prices)

    def actions(self, summary: Summary) -> set[str]:
        """What to offer them. Each action's own use case checks again."""
        view, catalog, person = summary.thread, self._deployment.catalog, self._actor.id
        is_admin = self._deployment.is_admin(self._actor)
        if not (is_admin or person == view.requester):
            return set()
        owners = (catalog.agents.get(name) for name in summary.owners)
        can_go_on = summary.has_model and not view.is_erased
        offered = {
            "cancel": view.can_cancel,
            "retry": is_admin and view.status == "failed" and not view.is_erased,
            "reassign": is_admin,
            "fork": can_go_on and any(it and catalog.may_start(it, person) for it in owners),
        }
        return {action for action, is_offered in offered.items() if is_offered}

    def timeline(self, at: int | None, page: int | None) -> rows.Timeline:
        found = Page.of(self._thread.row.length, rows.PAGE_SIZE, page, holding=self._checked(at))
        return rows.Timeline.of(self._thread, self._prices, found)

    def checkpoint(self, at: int | None, page: int | None) -> tuple[Checkpoint, list[rows.Row]]:
        """The state there, and the entry that led to it."""
        found = Checkpoint.of(self._thread, self._checked(at), page)
        return found, rows.rows_at(self._thread, self._prices, [found.number])

    def graph(self, at: int | None) -> Drawn:
        catalog, route = self._deployment.catalog, Route.of(as_of(self._thread, self._checked(at)))
        undefined = []
        for name, step in dict.fromkeys(route.visited):
            if not (agent := catalog.agents.get(name)):
                undefined.append(f"the agent {name}")
            elif step and not agent.step(step):
                undefined.append(f"the step {step} of {name}")
        first = catalog.agents.get(self._thread.row.agent)
        graph = graph_of(first, catalog) if first else None
        return Drawn(graph, route, list(dict.fromkeys(undefined)))

    def handoffs(self, at: int | None, page: int | None) -> Handoffs:
        return Handoffs.of(self._thread, self._checked(at), page)

    def turn(self, default: Model, at: int | None, page: int | None) -> Turn | None:
        """The last model call up to a checkpoint, or else the first, if there has been one."""
        thread, at = self._thread, self._checked(at) or self._thread.row.length
        if not (calls := list(model_calls(thread))):
            return None
        place = max(sum(number <= at for number, _ in calls), 1)
        (number, entry), sent = calls[place - 1], None
        if isinstance(entry, e.Replied) and not thread.state.info.erased:
            whole = self._deployment.sees_all(self._actor)
            sent = model_input(thread, self._deployment.catalog, default, number, whole=whole)
        (row,) = rows.rows_at(thread, self._prices, [number])
        before = calls[place - 2][0] if place > 1 else None
        after = calls[place][0] if place < len(calls) else None
        found = Page.of(len(sent.messages) if sent else 0, _MESSAGES_ON_A_PAGE, page)
        return Turn(row, place, len(calls), before, after, sent, found)

    def request(self, default: Model, at: int) -> dict[str, Any]:
        """The body of the request that the reply at a checkpoint answered."""
        if not self._deployment.sees_all(self._actor):
            raise Refused(
                "Only admins and auditors can see a whole request, with its instructions."
            )
        turn = self.turn(default, at, None)
        if not (turn and turn.row.event.checkpoint == at and turn.input and turn.input.body):
            raise InvalidArguments({"": f"Checkpoint {at} has no request that can be rebuilt."})
        return turn.input.body

    def _checked(self, at: int | None) -> int | None:
        if at is not None and not 1 <= at <= (last := self._thread.row.length):
            raise InvalidArguments({"": f"This thread has the checkpoints 1 to {last}."})
        return at
