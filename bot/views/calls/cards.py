"""All that a card may show of one wait."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Self

from signoff.agents.arguments.parameters import JsonObject
from signoff.agents.journal import entries as e
from signoff.agents.journal.facts import Facts, masked_facts
from signoff.agents.journal.messages import text_in
from signoff.agents.journal.state import State, changes
from signoff.agents.journal.tree import Vote, Wait
from signoff.agents.schemas.masking import MASK, Masker
from signoff.bot.config.ids import is_direct
from signoff.bot.views.calls.edits import Edit, edits_between
from signoff.bot.views.calls.trail import has_trail, reply_behind
from signoff.bot.views.material import MaterialView
from signoff.bot.views.text import show_json
from signoff.bot.views.threads import ThreadView, WaitView
from signoff.bot.views.timeline import verb_of
from signoff.store.derived.owed_messages import DID_NOT_SUCCEED
from signoff.store.threads.journals import StoredThread


@dataclass(frozen=True)
class VoteView:
    by: str
    reason: str = ""
    on_behalf_of: str | None = None
    grant: str | None = None

    @classmethod
    def of(cls, vote: Vote | e.Answered, masker: Masker) -> Self:
        return cls(vote.by or "", masker.text(vote.reason), vote.on_behalf_of, vote.grant)


@dataclass(frozen=True)
class GrantNote:
    """A grant that was given on a card."""

    id: str
    by: str
    same: JsonObject
    until: datetime
    uses: int | None
    is_revoked: bool


@dataclass(frozen=True)
class DecisionView:
    verdict: e.Verdict
    verb: str
    by: list[str]  # The earlier voters who agreed, and then whoever decided.
    at: datetime
    reason: str
    failure: str | None  # The result of an approved call that did not succeed.
    votes: list[VoteView]  # Those of `by`, with their reasons.

    @classmethod
    def of(cls, state: State, wait: Wait, decision: e.Decided) -> Self:
        masker, is_agreed = (
            state.masker,
            decision.verdict == "approve" and decision.arguments is None,
        )
        agreed = _votes(wait, masker) if is_agreed else []
        votes = [*agreed, VoteView.of(decision, masker)] if decision.by else []
        by, mask = [vote.by for vote in votes], masker.text
        result = state.calls[wait.terms.call].progress.result if wait.terms.call else None
        failure = None
        if result and result.outcome in DID_NOT_SUCCEED and decision.gate is not None:
            failure = mask(result.content)
        verb = verb_of(decision)
        return cls(decision.verdict, verb, by, decision.at, mask(decision.reason), failure, votes)


@dataclass(frozen=True)
class CardView:
    thread: ThreadView
    wait: WaitView
    decision: DecisionView | None
    path: tuple[str, ...]
    risk: e.Risk | None
    gate: tuple[int, int]  # Its number, and how many the call needs.
    follow_up: str | None
    material: MaterialView
    why: str
    reason: str  # What the model said as it made the call.
    has_trail: bool  # Whether earlier calls led to this one.
    is_private: bool
    choices: list[str]
    arguments: JsonObject  # After any edit.
    proposed: JsonObject  # Before it.
    edited: list[str]
    edits: list[Edit]
    defaults: JsonObject  # The schema's, for the arguments that aren't sent.
    has_defaults: bool  # Sent or not.
    decimals: tuple[str, ...]
    secret_names: tuple[str, ...]
    facts: Facts | None  # None if the only ones are from before the edit.
    caller_facts: Facts  # Those that came with an API approval,
    is_edited: bool  # which an edit, on this card or an earlier one, puts out of date.
    can_edit: bool
    offers_grant: bool
    voters: list[str]
    votes: list[VoteView]
    earlier_votes: dict[int, list[VoteView]]  # At the call's other gates, by their number.
    grants: list[GrantNote]
    quorum: int
    is_unmeetable: bool
    escalated: bool
    reassigned: bool
    is_asked_again: bool  # A vote on these arguments, at this gate, no longer counts.

    @classmethod
    def of(
        cls,
        thread: StoredThread,
        wait: Wait,
        admins: tuple[str, ...] = (),
        thread_view: ThreadView | None = None,
    ) -> Self:
        """The card of a wait. Several cards of one thread can share a `thread_view`."""
        state, terms, decision = thread.state, wait.terms, wait.resolution
        mask, masker = state.masker.text, state.argument_masker
        arguments, facts, is_outdated = terms.arguments, terms.facts, False
        if decision and decision.arguments is not None:
            arguments, facts = decision.arguments, decision.facts or {}
            is_outdated = bool(terms.facts) and decision.facts is None
        unsent = {name: value for name, value in terms.defaults.items() if name not in arguments}
        info, reply = state.info, reply_behind(thread.journal, terms.call)
        secrets = info.valid_secrets + info.stray_secrets
        edited = (
            list(changes(terms.arguments, arguments)) if arguments is not terms.arguments else []
        )
        has_fields = bool(terms.arguments or terms.defaults or terms.could_take_arguments)
        return cls(
            thread=thread_view or ThreadView.of(thread, admins),
            wait=WaitView.of(state, wait, admins),
            decision=DecisionView.of(state, wait, decision) if decision else None,
            path=terms.path,
            risk=terms.risk,
            gate=terms.step,
            follow_up=wait.follow_up and mask(wait.follow_up),
            material=MaterialView.of(state, info.material[: wait.material]),
            why=mask(terms.why),
            reason=mask(text_in(reply.items)).strip() if reply and not info.erased else "",
            has_trail=has_trail(thread.journal, wait),
            is_private=is_direct(thread.row.channel),
            choices=list(map(mask, terms.choices)),
            arguments=masker.arguments(arguments),
            proposed=masker.arguments(terms.arguments),
            edited=edited,
            edits=edits_between(terms.arguments, arguments, edited, info.valid_secrets),
            defaults=masker.arguments(unsent),
            has_defaults=bool(terms.defaults),
            decimals=terms.decimals,
            secret_names=terms.secret_names,
            facts=None if is_outdated else masked_facts(facts, secrets),
            caller_facts=masked_facts(info.asked.facts, secrets) if info.asked else {},
            is_edited=terms.revision > 1 or bool(edited),
            can_edit=has_fields and terms.editable != (),
            offers_grant=terms.grants is not None,
            voters=wait.voters,
            votes=_votes(wait, state.masker),
            earlier_votes=_earlier_votes(state, wait),
            grants=list(_grants(thread, wait)),
            quorum=wait.quorum,
            is_unmeetable=wait.is_unmeetable,
            escalated=wait.escalated,
            reassigned=wait.reassigned,
            is_asked_again=_is_asked_again(state, wait),
        )

    @property
    def masked(self) -> set[str]:
        """The arguments that hold a mask."""
        return {name for name, value in self.arguments.items() if MASK in show_json(value)}

    @property
    def repeats_secret(self) -> bool:
        """A model could hide an argument by also passing it as a secret, so this must stand out."""
        return not self.masked <= set(self.secret_names)


def _is_asked_again(state: State, wait: Wait) -> bool:
    if (gate := wait.terms.gate) is None:
        return False
    votes = state.calls[wait.terms.call or ""].progress.votes
    return any(vote.gate == gate and vote.approver not in wait.voters for vote in votes)


def _votes(wait: Wait, masker: Masker) -> list[VoteView]:
    known = {vote.approver: VoteView.of(vote, masker) for vote in wait.votes}
    return [known.get(voter, VoteView(voter)) for voter in wait.voters]


def _earlier_votes(state: State, wait: Wait) -> dict[int, list[VoteView]]:
    """The votes at other gates that counted when a card opened. An edit or a retry ends them."""
    if wait.terms.kind != "approval":
        return {}
    call, masker = state.calls[wait.terms.call or ""], state.masker
    by_gate: dict[int, list[VoteView]] = {}
    for earlier in call.progress.waits:
        if earlier is wait:
            break
        if (decision := earlier.resolution) is None:
            continue
        votes = _votes(earlier, masker)
        if decision.arguments is not None or decision.verdict == "retry":
            by_gate, votes = {}, []
        if decision.gate is not None:
            by_gate[decision.gate] = [*votes, VoteView.of(decision, masker)]
    by_gate.pop(wait.terms.gate or 0, None)
    numbers = {each.terms.gate: each.terms.step[0] for each in call.approvals}
    return {numbers.get(gate, gate + 1): votes for gate, votes in sorted(by_gate.items())}


def _grants(thread: StoredThread, wait: Wait) -> Iterator[GrantNote]:
    call = wait.terms.call
    entries = thread.journal.since(thread.state.calls[call]) if call else []
    for each in entries:
        if isinstance(each, e.Granted) and each.wait == wait.terms.id:
            same = thread.state.argument_masker.arguments(each.same)
            is_revoked = any(isinstance(it, e.Revoked) and it.grant == each.id for it in entries)
            yield GrantNote(each.id, each.by or "", same, each.until, each.uses, is_revoked)
