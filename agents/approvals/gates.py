"""The checks in front of every call: permissions, and the approvals that it still needs."""

import json
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import chain
from typing import Any

from signoff.agents.approvals.required_gates import TRANSIENT_ERRORS, RequiredGates
from signoff.agents.approvals.rules import Rule
from signoff.agents.arguments.parameters import Arguments
from signoff.agents.definitions.agent import AgentTool
from signoff.agents.definitions.api_approvals import API
from signoff.agents.definitions.catalog import Catalog
from signoff.agents.definitions.tools import AnyTool
from signoff.agents.errors import InvalidArguments, LookupFailed, NoAnswer
from signoff.agents.journal.entries import GateTerms, Noted, Paused, Returned, WaitTerms
from signoff.agents.journal.journal import Journal, new_id
from signoff.agents.journal.tree import Call
from signoff.agents.limits import fit_result
from signoff.agents.people import as_ids, intersection
from signoff.agents.user_code.calls import FAILURES, describe

_Terms = dict[int, list[GateTerms]]  # Those of each required gate, by its index.
_RULES_CHANGED = "its rules changed before anyone was asked. Make the call again."


def not_run(call: Call, why: str) -> Returned:
    return Returned(call=call.id, content=fit_result(f"Not run: {why}"), outcome="refused")


def authorize(journal: Journal, catalog: Catalog, call: Call, tool: AnyTool) -> Returned | None:
    """A denial if the requester lacks a permission. The model is not told which one."""
    why = _why_denied(journal, catalog, call, tool)
    content = "Not run: this call is not permitted."
    return Returned(call=call.id, content=content, outcome="denied", detail=why) if why else None


def _why_denied(journal: Journal, catalog: Catalog, call: Call, tool: AnyTool) -> str | None:
    info = journal.state.info
    other = tool.agent if isinstance(tool, AgentTool) else None
    if other and other.requesters and not catalog.may_start(other, info.requester):
        return f"The requester is not among the requesters of {other.name}."
    if catalog.grants is None:
        return None
    if not tool.scopes and tool.needs_scopes:
        return "Scopes are configured, and this tool declares none."
    held = set(info.scopes)
    for name in call.caller.path:  # Each agent on the way can narrow them, and none can widen them.
        if (limit := catalog.agents[name].scopes) is not None:
            held &= set(limit)
    missing = [scope for scope in tool.scopes if scope not in held]
    return f"It needs the scopes: {', '.join(missing)}." if missing else None


def check_gates(
    journal: Journal,
    catalog: Catalog,
    call: Call,
    tool: AnyTool,
    arguments: Arguments,
    leave_if_known_elsewhere: Callable[..., None],
) -> Paused | Returned | Noted | None:
    """The entry to record instead of running a call, or None if the call may run."""
    asked = journal.state.info.asked
    is_new_hook_call = bool(asked and asked.hook and not call.approvals)
    if asked and is_new_hook_call and catalog.lacks(asked):
        return not_run(call, _RULES_CHANGED)
    if not tool.gates and not call.approvals:
        return None
    for earlier in journal.state.info.rejections if not call.progress.waits else ():
        same_tool = earlier.tool == call.name and earlier.fingerprint == tool.parameters.fingerprint
        if same_tool and (earlier.written == call.written or earlier.arguments == arguments.stored):
            return Returned(call=call.id, content=earlier.content, outcome="rejected")
    gates = RequiredGates(journal, catalog, call, tool, arguments)
    for part in gates.missing_parts():  # A process with their functions does better than a record.
        if not asked:
            leave_if_known_elsewhere(call.caller.agent, call.name, part)
        for name in catalog.next_parts(asked) if asked else ():
            leave_if_known_elsewhere(API, *name)
    try:
        obstacle = _first_obstacle(journal, gates)
    except TRANSIENT_ERRORS:
        raise
    except (InvalidArguments, NoAnswer) as error:
        return not_run(call, f"{error}.")
    except FAILURES as error:
        return not_run(call, f"its approval rule raised {describe(error)}")
    # An approval skips the client's own prompt, so only people may give one.
    return obstacle or (not_run(call, _RULES_CHANGED) if is_new_hook_call else None)


def needs_nobody(journal: Journal, catalog: Catalog, tool: AnyTool) -> bool:
    """Whether the one call of a new journal skips every gate, and passes every check."""
    if not all(gate.when for gate in tool.gates):
        return False
    (call,) = journal.state.calls.values()
    gates = RequiredGates(journal, catalog, call, tool, tool.parameters.parse(call.written))
    try:
        return not gates.indexes() and _first_obstacle(journal, gates) is None
    except FAILURES:  # A worker meets it again, and records why.
        return False


def _first_obstacle(journal: Journal, gates: RequiredGates) -> Paused | Returned | Noted | None:
    """The entry for the first gate that isn't passed, or for the first check that fails."""
    required = gates.indexes()
    for index in required:
        if gates.is_passed(index):
            continue
        if any(each.approvers is None for each in gates.terms(index)):
            return not_run(gates.call, "a gate that it needs was removed while it waited.")
        if not (rule := gates.rule(index)).approvers:
            return not_run(gates.call, "its approval rule names nobody who could approve it.")
        every = {each: gates.expected_terms(each) for each in required}
        warning = _unmeetable_gate(journal, gates, every, index)
        return warning or _open_approval(journal, gates, every, index, rule)
    for gate in gates.policy.values():
        if check_failure := gates.functions.check_failure(gate, gates.arguments):
            return not_run(gates.call, check_failure)
    return None


def _unmeetable_gate(
    journal: Journal, gates: RequiredGates, every: _Terms, current: int
) -> Noted | None:
    """A note that a later gate can't be met, given once, before people vote in vain."""
    for step, (index, terms) in enumerate(every.items(), start=1):
        if index <= current or terms[-1].approvers is None:
            continue
        with suppress(LookupFailed):  # It is judged in earnest when its turn comes.
            rule = Rule.of(terms[-1], gates.call)
            eligible = len(rule.eligible(gates.directory))
            text = (
                f"`{gates.call.name}`: as it stands, gate {step} of {len(every)} can't be "
                f"met: it needs {rule.quorum}, and only {eligible} of its approvers may decide "
                "it. An admin can reassign it when its turn comes. For later requests, add "
                "approvers to its policy."
            )
            if eligible >= rule.quorum:
                continue
            if not any(isinstance(each, Noted) and each.text == text for each in journal.entries):
                return Noted(text=text)
    return None


def _open_approval(
    journal: Journal, gates: RequiredGates, every: _Terms, index: int, rule: Rule
) -> Paused:
    call, parameters, arguments = gates.call, gates.tool.parameters, gates.arguments
    now, eligible = journal.clock(), None
    parameters.for_review(arguments)
    with suppress(LookupFailed):  # Then nobody can say yet, and each click looks again.
        eligible = len(rule.eligible(gates.directory))
    policy, gate = gates.policy.get(index), every[index][-1]
    expiries = [each.expires_after for each in every[index] if each.expires_after]
    escalate_to = intersection([each.escalate_to for each in every[index]])
    terms = WaitTerms(
        id=new_id(),
        kind="approval",
        path=call.caller.path,
        call=call.id,
        tool=call.name,
        arguments=arguments.stored,
        revision=call.progress.revision,
        fingerprint=parameters.fingerprint,
        **_card_fields(gates.tool, arguments),
        facts=gates.functions.facts(policy, arguments) if policy else {},
        gate=index,
        step=(list(every).index(index) + 1, len(every)),
        gates=(*chain.from_iterable(every.values()), *gates.skipped(list(every))),
        approvers=rule.listed,
        barred=rule.barred,
        quorum=rule.quorum,
        short_by=0 if eligible is None else rule.quorum - eligible,
        voters=tuple(rule.voters(call, index, gates.directory)),
        has_rota=policy is not None and callable(policy.approvers),
        may_batch=policy is None or policy.batch,
        editable=rule.editable,
        require_reason=rule.require_reason,
        allow_delegation=rule.allow_delegation,
        grants=rule.grants,
        channel=gate.channel,
        remind_at=_after(now, gate.remind_after),
        escalate_at=_after(now, gate.escalate_after) if escalate_to else None,
        escalate_to=escalate_to,
        expires_at=_after(now, min(expiries, default=None)),
    )
    return Paused(wait=terms, secrets=arguments.secrets)


def _card_fields(tool: AnyTool, arguments: Arguments) -> dict[str, Any]:
    """The fields that describe a call's arguments to a card, which is drawn without the tool."""
    masked = tool.parameters.mask(arguments.stored)
    secret = [name for name, value in masked.items() if value != arguments.stored[name]]
    values = arguments.values.items()
    defaults = tool.parameters.left_out({})
    is_bare = not (arguments.stored or defaults)
    return {
        "risk": tool.risk,
        "could_take_arguments": is_bare and bool(tool.parameters.schema["properties"]),
        "secret_names": tuple(dict.fromkeys([*tool.parameters.secret_names, *secret])),
        "defaults": defaults,
        "decimals": tuple(name for name, value in values if isinstance(value, Decimal)),
    }


def _after(now: datetime, duration: timedelta | None) -> datetime | None:
    return now + duration if duration else None


def ask_about_outcome(
    journal: Journal, catalog: Catalog, call: Call, tool: AnyTool | None, why: str
) -> Paused:
    """A wait on an unknown outcome, for those who could approve the call and for the admins."""
    approvals = [wait.terms for wait in call.approvals]
    rules = [Rule.shown(terms, call) for terms in approvals]
    fallback = () if catalog.admins else (journal.state.info.requester,)
    approvers = [person for rule in rules for person in rule.approvers]
    fields: dict[str, Any] = {}
    if tool:
        fields = {"risk": tool.risk, "secret_names": tool.parameters.secret_names}
        with suppress(InvalidArguments):
            fields = _card_fields(tool, tool.parameters.parse(json.dumps(call.shown_arguments)))
    terms = WaitTerms(
        id=new_id(),
        kind="unknown_outcome",
        path=call.caller.path,
        call=call.id,
        tool=call.name,
        arguments=call.shown_arguments,
        revision=call.progress.revision,
        fingerprint=tool.parameters.fingerprint if tool else "",
        **fields,
        approvers=as_ids(approvers or catalog.approvers or fallback),
        barred=as_ids([person for rule in rules for person in rule.barred]),
        channel=approvals[0].channel if approvals else None,
        has_rota=any(terms.has_rota for terms in approvals),
        allow_delegation=any(terms.allow_delegation for terms in approvals),
        why=why,
    )
    return Paused(wait=terms)
