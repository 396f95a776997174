"""All that a card may show of one wait."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self

from signoff.agents.arguments.parameters import JsonObject
from signoff.agents.journal import entries as e
from signoff.agents.journal.state import State, changes
from signoff.agents.journal.tree import Wait
from signoff.bot.views.threads import ThreadView, WaitView
from signoff.bot.views.timeline import verb_of
from signoff.store.derived.projections import DID_NOT_SUCCEED
from signoff.store.threads.journals import StoredThread


@dataclass(frozen=True)
class DecisionView:
    verdict: e.Verdict
    verb: str
    by: list[str]  # The earlier voters who agreed, and then whoever decided.
    at: datetime
    reason: str
    failure: str | None  # The result of an approved call that did not succeed.

    @classmethod
    def of(cls, state: State, wait: Wait, decision: e.Decided) -> Self:
        agreed = wait.voters if decision.verdict == "approve" and decision.arguments is None else []
        by, mask = [*agreed, decision.by] if decision.by else [], state.masker.text
        result = state.calls[wait.terms.call].progress.result if wait.terms.call else None
        failure = None
        if result and result.outcome in DID_NOT_SUCCEED and decision.gate is not None:
            failure = mask(result.content)
        verb = verb_of(decision)
        return cls(decision.verdict, verb, by, decision.at, mask(decision.reason), failure)


@dataclass(frozen=True)
class CardView:
    thread: ThreadView
    wait: WaitView
    decision: DecisionView | None
    path: tuple[str, ...]
    risk: e.Risk | None
    gate: tuple[int, int]  # Its number, and how many the call needs.
    follow_up: str | None
    why: str
    choices: list[str]
    arguments: JsonObject  # After any edit.
    proposed: JsonObject  # Before it.
    edited: list[str]
    defaults: JsonObject  # The schema's, for the arguments that aren't sent.
    has_defaults: bool  # Sent or not.
    decimals: tuple[str, ...]
    secret_names: tuple[str, ...]
    facts: dict[str, str] | None  # None if the only ones are from before the edit.
    can_edit: bool
    offers_grant: bool
    voters: list[str]
    quorum: int
    is_unmeetable: bool
    escalated: bool
    reassigned: bool

    @classmethod
    def of(cls, thread: StoredThread, wait: Wait, admins: tuple[str, ...] = ()) -> Self:
        state, terms, decision = thread.state, wait.terms, wait.resolution
        mask, masker = state.masker.text, state.argument_masker
        arguments, facts, is_outdated = terms.arguments, terms.facts, False
        if decision and decision.arguments is not None:
            arguments, facts = decision.arguments, decision.facts or {}
            is_outdated = bool(terms.facts) and decision.facts is None
        unsent = {name: value for name, value in terms.defaults.items() if name not in arguments}
        return cls(
            thread=ThreadView.of(thread, admins),
            wait=WaitView.of(state, wait, admins),
            decision=DecisionView.of(state, wait, decision) if decision else None,
            path=terms.path,
            risk=terms.risk,
            gate=terms.step,
            follow_up=wait.follow_up and mask(wait.follow_up),
            why=mask(terms.why),
            choices=list(map(mask, terms.choices)),
            arguments=masker.arguments(arguments),
            proposed=masker.arguments(terms.arguments),
            edited=list(changes(terms.arguments, arguments)),
            defaults=masker.arguments(unsent),
            has_defaults=bool(terms.defaults),
            decimals=terms.decimals,
            secret_names=terms.secret_names,
            facts=None if is_outdated else masker.value(facts),
            can_edit=bool(terms.arguments or terms.defaults) and terms.editable != (),
            offers_grant=terms.grants is not None,
            voters=wait.voters,
            quorum=wait.quorum,
            is_unmeetable=wait.is_unmeetable,
            escalated=wait.escalated,
            reassigned=wait.reassigned,
        )
