"""Grants: an approver's standing vote at one gate, for one requester's later calls of a tool."""

import hashlib
import json
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from functools import cache
from typing import NamedTuple

from signoff.agents.approvals.decisions import Answer, Judged, judge
from signoff.agents.approvals.entitlements import Entitlement
from signoff.agents.arguments.parameters import JsonObject
from signoff.agents.definitions.catalog import Catalog
from signoff.agents.errors import InvalidArguments, LookupFailed, Refused
from signoff.agents.journal.entries import Granted
from signoff.agents.journal.journal import Journal, StandingGrant, new_id
from signoff.agents.journal.state import State
from signoff.agents.journal.terms import GrantOffer
from signoff.agents.journal.tree import Wait

MOST_USES = 10_000


class GrantLimits(NamedTuple):
    duration: timedelta
    uses: int | None = None


def _same_values(wait: Wait, offer: GrantOffer) -> JsonObject:
    """The arguments that a later call must repeat. One that isn't sent must not be sent then."""
    arguments = wait.terms.arguments
    return {name: arguments[name] for name in arguments if offer.same is None or name in offer.same}


def shown_values(wait: Wait, offer: GrantOffer) -> JsonObject:
    return dict.fromkeys(offer.same or (), "(not sent)") | _same_values(wait, offer)


def _scope(state: State, wait: Wait, offer: GrantOffer) -> str:
    """A digest that two waits share only if one grant may cover both."""
    terms, info = wait.terms, state.info
    # Two agents may each have a tool of that name, and a deploy may change what it takes.
    tool = [terms.path[-1], terms.tool, terms.fingerprint]
    if info.asked:  # Its name is lossy, and its schema may be inferred from each call.
        tool = [info.asked.action, info.asked.policy]
    gate = [terms.gate, len({each.index for each in terms.gates}), offer.same]
    # A program only claims to act for the requester.
    scope = [info.requester, info.via_api, tool, gate, _same_values(wait, offer)]
    if info.token:
        scope.append(info.token.id)
    if hook := info.asked and info.asked.hook:
        scope.append([hook.client_tool, hook.folder, hook.rules])
    return hashlib.sha256(json.dumps(scope, sort_keys=True).encode()).hexdigest()


def common_offer(state: State, waits: Sequence[Wait]) -> GrantOffer | None:
    """What a card offers: a grant, if one would cover each of its calls."""
    offer = waits[0].terms.grants
    return offer if offer and len({_scope(state, wait, offer) for wait in waits}) == 1 else None


def offer_to(right: Entitlement, state: State, waits: Sequence[Wait]) -> GrantOffer:
    """The grant that a person may give for these open waits, or a refusal."""
    offer = common_offer(state, waits)
    if offer and not right.rule.grants and (names := ", ".join(right.absent_servers)):
        problem = f"Later calls can't be allowed until the MCP server {names} is back."
        raise Refused(f"{problem} You can still approve this one.")
    if offer is None or offer != right.rule.grants:
        raise Refused("This call's policy no longer offers that grant. You can still approve it.")
    if right.on_behalf_of:
        raise Refused("A delegate can approve a call, but can't allow later ones.")
    if _is_for_this_call_only(right, state, waits[0]):
        raise Refused("This call was passed to you, and later ones won't be. You can approve it.")
    return offer


def _is_for_this_call_only(right: Entitlement, state: State, wait: Wait) -> bool:
    """Whether the right comes from an escalation or a reassignment, and not from the policy."""
    terms, progress = wait.terms, state.calls[wait.terms.call or ""].progress
    gate = terms.gate or 0
    added = (*progress.escalated.get(gate, ()), *progress.reassigned.get(gate, ()))
    named = [each for it in terms.gates if it.index == gate for each in it.approvers or ()]
    return right.via in added and right.via not in named


def grant_entry(journal: Journal, wait: Wait, approval: Judged, limits: GrantLimits) -> Granted:
    offer = offer_to(approval.right, journal.state, [wait])
    if not timedelta(0) < limits.duration <= offer.longest:
        raise InvalidArguments({"duration": "The policy doesn't allow a grant for that long."})
    if limits.uses is not None and not 1 <= limits.uses <= MOST_USES:
        raise InvalidArguments({"uses": f"Choose from 1 to {MOST_USES:,} calls."})
    return Granted(
        id=f"g-{new_id()}",
        by=approval.decision.by,
        wait=wait.terms.id,
        scope=_scope(journal.state, wait, offer),
        same=shown_values(wait, offer),
        until=journal.clock() + limits.duration,
        uses=limits.uses,
        reason=approval.decision.reason,
    )


class StandingVotes:
    """Casts grants' votes during one plan. The commit counts the uses, or has it planned again."""

    def __init__(self, journal: Journal, catalog: Catalog) -> None:
        self._journal = journal
        self._catalog = catalog
        self._grants = cache(journal.history.grants)
        self._used: Counter[str] = Counter()

    def cast(self, wait: Wait) -> None:
        """Record a vote on a new approval for each grant that covers it, until it is decided."""
        journal, terms = self._journal, wait.terms
        progress = journal.state.calls[terms.call or ""].progress
        # An edit, a retry or a fork's repeat is not the plain call that the giver had in mind.
        if not terms.grants or terms.revision > 1 or progress.vouched or terms.repeats:
            return
        scope, has_voted = _scope(journal.state, wait, terms.grants), progress.votes
        for grant in self._grants(terms.tool or ""):
            is_unused_here = all(vote.grant != grant.id for vote in has_voted)
            if grant.scope == scope and is_unused_here and self._stands(grant, terms.grants):
                self._vote(wait, grant)
            if wait.resolution:
                return

    def _stands(self, grant: StandingGrant, offer: GrantOffer) -> bool:
        has_uses = grant.uses_left is None or self._used[grant.id] < grant.uses_left
        return has_uses and self._journal.clock() < grant.given_at + offer.longest

    def _vote(self, wait: Wait, grant: StandingGrant) -> None:
        answer = Answer(grant.giver, "approve", grant.reason, grant=grant.id)
        with suppress(Refused, LookupFailed):  # As their click would be. People decide instead.
            judged = judge(self._journal, self._catalog, wait, answer)
            if judged.right.rule.grants and not judged.right.on_behalf_of:
                self._journal.record(judged.entry(wait))
                self._used[grant.id] += 1
