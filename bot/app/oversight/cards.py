"""Opening a card by its address. Anyone can type one, so unlike a button it proves nothing."""

from contextlib import suppress
from dataclasses import replace
from itertools import islice

from signoff.agents.approvals import entitlements, grants
from signoff.agents.approvals.decisions import VERDICTS
from signoff.agents.approvals.rules import Rule
from signoff.agents.errors import LookupFailed, NeedsNewerVersion, Refused
from signoff.agents.journal.entries import Verdict
from signoff.agents.journal.tree import Wait
from signoff.bot.app.actor import Actor, Deployment
from signoff.bot.app.decide import rights_on
from signoff.bot.app.reading import gates_of_call
from signoff.bot.config.ids import is_direct
from signoff.bot.views.oversight.cards import CardPage, Offer
from signoff.store.threads import journals
from signoff.store.threads.journals import StoredThread
from signoff.store.threads.requests import NoSuchThread

_MOST_SUGGESTED = 20


class NoSuchCard(NoSuchThread):
    """Someone else's gets the same answer as one that doesn't exist."""

    def __init__(self) -> None:
        Refused.__init__(self, "I can't find that card among those you may see.")


def open_card(deployment: Deployment, actor: Actor, thread_id: str, card_id: str) -> CardPage:
    """A card, open or decided, for its requester, its deciders, admins and auditors."""
    actor.require("person")
    sees_all = deployment.sees_all(actor)
    thread = _load(deployment, thread_id, sees_all)
    waits = [wait for wait in thread.state.on_card(card_id) if wait.is_for_people]
    sees_thread = sees_all or actor.id == thread.row.requester
    if not waits or not (sees_thread or _has_a_part(deployment, actor, thread, waits)):
        raise NoSuchCard
    still_open = [wait for wait in waits if not wait.resolution]
    offer = _offer(deployment, actor, thread, still_open) if still_open else Offer()
    if still_open and still_open[0].terms.kind == "approval" and deployment.is_admin(actor):
        offer = replace(offer, can_reassign=True)
    page = CardPage.of(thread, card_id, deployment.catalog.admins, offer, sees_thread)
    # The arguments are on the timeline and on each gate's card, but the facts only on this one.
    sees_facts = (
        not page.has_facts
        or sees_all
        or offer.verdicts
        or any(_is_theirs(deployment, actor, thread, wait) for wait in waits)
        or _is_posted_near(deployment, actor, thread, waits[0])
    )
    return page if sees_facts else page.without_facts()


def people_to_suggest(deployment: Deployment, actor: Actor, page: CardPage) -> list[str]:
    """Some whom an admin might reassign a card to: its own approvers, and the default ones."""
    if not deployment.is_admin(actor):
        raise Refused("Only admins can reassign an approval.")
    catalog, wait = deployment.catalog, page.first.wait
    listed = [*wait.deciders, *wait.approvers, *wait.escalate_to, *catalog.approvers]
    found = catalog.directory.admitted(
        [*listed, *catalog.admins], barred=wait.barred, but=[actor.id]
    )
    return list(dict.fromkeys(islice(found, _MOST_SUGGESTED)))


def _load(deployment: Deployment, thread_id: str, sees_all: bool) -> StoredThread:
    try:
        return journals.load(deployment.database, thread_id)
    except NoSuchThread:
        pass
    except NeedsNewerVersion:
        if sees_all:
            raise
    raise NoSuchCard


def _has_answered(actor: Actor, wait: Wait) -> bool:
    end = wait.resolution
    return actor.id in wait.have_voted or bool(end and actor.id in (end.by, end.on_behalf_of))


def _is_theirs(deployment: Deployment, actor: Actor, thread: StoredThread, wait: Wait) -> bool:
    """Whether they answered this wait, or its card names them."""
    rule = Rule.shown(wait.terms, thread.state.calls.get(wait.terms.call or ""))
    return _has_answered(actor, wait) or bool(rule.admits(actor.id, deployment.catalog.directory))


def _is_posted_near(deployment: Deployment, actor: Actor, thread: StoredThread, wait: Wait) -> bool:
    """Whether they are known to be where a card is posted in Slack."""
    channel = wait.terms.channel or thread.row.channel
    if not channel or is_direct(channel):  # Then each approver gets their own.
        return False
    has_asked_there = (actor.id, channel) == (thread.row.requester, thread.row.channel)
    if has_asked_there and not thread.state.info.via_api:
        return True
    with suppress(LookupFailed):
        return actor.id in (deployment.catalog.directory.in_channel(channel) or ())
    return False


def _has_a_part(
    deployment: Deployment, actor: Actor, thread: StoredThread, waits: list[Wait]
) -> bool:
    """Whether they answered one of these calls, are named on its card, or may decide at a gate."""
    gates = list(waits)
    for wait in waits:
        call = thread.state.calls[wait.terms.call] if wait.terms.call else None
        if call is None or wait.terms.kind == "question":  # That is the requester's alone.
            continue
        if any(_has_answered(actor, each) for each in call.progress.waits):
            return True
        if _is_theirs(deployment, actor, thread, wait):
            return True
        gates += (each for each in gates_of_call(call) if each is not wait)
    with suppress(Refused):
        return bool(rights_on(deployment, actor, thread, gates, _any_verdict(waits[0])))
    return False


def _any_verdict(wait: Wait) -> Verdict:
    """The one that most people may give."""
    return VERDICTS[wait.terms.kind][-1]


def _offer(deployment: Deployment, actor: Actor, thread: StoredThread, waits: list[Wait]) -> Offer:
    """What to show buttons for. Whatever is then sent is judged again."""
    try:
        rights = rights_on(deployment, actor, thread, waits, _any_verdict(waits[0]))
    except (Refused, LookupFailed) as error:
        return Offer(why_not=str(error))
    theirs, (first, right) = [wait for wait, _ in rights], rights[0]
    verdicts, can_allow = set(VERDICTS[first.terms.kind]), False
    if "retry" in verdicts:
        try:
            entitlements.check_entitled(
                thread.journal, deployment.catalog, first, actor.id, "retry"
            )
        except Refused:
            verdicts.remove("retry")
    # If a deploy has lowered the quorum, approving again settles it.
    has_voted = all(
        it.have_voted & {actor.id, its.on_behalf_of} and len(it.voters) < its.rule.quorum
        for it, its in rights
    )
    if has_voted:
        verdicts.discard("approve")
    elif first.terms.kind == "approval":
        with suppress(Refused):
            can_allow = bool(grants.offer_to(right, thread.state, theirs))
    return Offer(
        verdicts=frozenset(verdicts),
        waits=frozenset(wait.terms.id for wait in theirs),
        require_reason=any(each.rule.require_reason for _, each in rights),
        on_behalf_of=right.on_behalf_of,
        has_voted=has_voted,
        can_allow=can_allow,
    )
