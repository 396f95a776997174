"""Which thread a message in a Slack thread continues, if any.

Under one of Signoff's own messages there is one conversation. Under anyone else's, such as an
incident's, each requester has their own. So it is under a client session's root, whose calls have
no agent to talk to.
"""

from typing import NamedTuple

from signoff.agents.approvals.decisions import as_choice
from signoff.agents.errors import Refused
from signoff.agents.journal.entries import Decided, Requested, Wrote
from signoff.bot.app.actor import Actor, Deployment
from signoff.bot.config.ids import is_bot
from signoff.store.database.tables import ThreadRow
from signoff.store.threads import journals, lookup
from signoff.store.threads.lookup import message_key as message_key

MAX_BOT_MESSAGES = 10  # From all bots together, in one Slack thread.


class Addressee(NamedTuple):
    thread_id: str | None  # None starts a new thread.
    agent: str | None  # None if nothing says which.
    is_own: bool = False  # The actor is the requester of that thread.
    is_in_a_session: bool = False


def addressee(
    deployment: Deployment, actor: Actor, channel: str, parent: str | None, agent: str | None
) -> Addressee:
    """Where the actor's words go. `agent` is the one that they name, if any."""
    if parent is None:
        return Addressee(None, agent)
    under = lookup.threads_under(deployment.database, channel, parent)
    own = [row for row in under if row.requester == actor.id and not row.session]
    # Erasure forgets which messages were ours, but the row keeps the link to its root.
    ours = lookup.thread_that_posted(deployment.database, channel, parent) or next(
        (row.id for row in under if (row.link or "").endswith("/p" + parent.replace(".", ""))), None
    )
    posters = lookup.rows_of(deployment.database, [ours]) if ours else []
    is_in_a_session = any(row.session for row in (*under, *posters))
    if posters and not is_in_a_session:
        row = (own or posters)[0]
        return Addressee(row.id, None, is_own=row.requester == actor.id)
    latest = next((row for row in own if agent in (None, row.agent)), None)
    if latest is None:
        return Addressee(None, agent, is_in_a_session=is_in_a_session)
    if latest.agent not in deployment.catalog.agents:
        return Addressee(None, None)
    if not _can_go_on(latest):
        return Addressee(None, latest.agent)
    return Addressee(latest.id, latest.agent, is_own=True)


def _can_go_on(row: ThreadRow) -> bool:
    is_erased = not row.title
    return row.status not in ("failed", "cancelled") and not is_erased


def is_a_choice(deployment: Deployment, thread_id: str, words: str) -> bool:
    """Whether the words are one of the choices of an open question."""
    waits = journals.load(deployment.database, thread_id, live=True).state.open_waits
    return any(as_choice(words, wait.terms.choices) for wait in waits)


def was_taken(deployment: Deployment, channel: str, posted_id: str) -> bool:
    return lookup.thread_that_took(deployment.database, channel, posted_id) is not None


def require_room_for_bots(deployment: Deployment, channel: str, parent: str) -> None:
    """Refuses once bots have said enough here, which ends any loop of one that answers us."""
    database, taken = deployment.database, 0
    for row in lookup.threads_under(database, channel, parent):
        if is_bot(row.requester):
            entries = journals.load(database, row.id).journal.entries
            said = (it for it in entries if isinstance(it, Requested | Wrote | Decided))
            taken += max(1, sum(it.by == row.requester for it in said))
    if taken >= MAX_BOT_MESSAGES:
        raise Refused(
            f"Bots have sent me {MAX_BOT_MESSAGES} messages in this thread, which is the limit. "
            "People can still mention me here."
        )
