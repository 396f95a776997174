"""The one gate in front of every call: what must happen before its tool may run."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from agents.approval import Approval
from agents.arguments import Arguments
from agents.catalog import Catalog
from agents.context import as_text, call_policy
from agents.entries import Noted, Paused, Returned, WaitTerms
from agents.errors import InvalidArguments, LookupFailed, Unavailable
from agents.journal import Journal, new_id
from agents.limits import fit_result
from agents.people import as_ids
from agents.rules import Rule, applies
from agents.tools import AnyTool
from agents.transitions import context_of
from agents.tree import Call


def not_run(call: Call, why: str) -> Returned:
    return Returned(call=call.id, content=fit_result(f"Not run: {why}"), outcome="refused")


def deny(journal: Journal, catalog: Catalog, call: Call, tool: AnyTool) -> Returned | None:
    """Refuse what the requester has no right to. The model is not told which right that is."""
    why = _missing_right(journal, catalog, call, tool)
    content = "Not run: this call is not permitted."
    return Returned(call=call.id, content=content, outcome="denied", detail=why) if why else None


def _missing_right(journal: Journal, catalog: Catalog, call: Call, tool: AnyTool) -> str | None:
    standing = journal.state.standing
    other = tool.leads_to
    if other and other.requesters and not catalog.may_start(other, standing.requester):
        return f"The requester is not among the requesters of {other.name}."
    if catalog.grants is None:
        return None
    if not tool.scopes and tool.needs_scopes:
        return "Scopes are configured, and this tool declares none."
    held = set(standing.scopes)
    for name in call.caller.path:  # Each agent on the way can narrow them, and none can widen them.
        if (limit := catalog.agents[name].scopes) is not None:
            held &= set(limit)
    missing = [scope for scope in tool.scopes if scope not in held]
    return f"It needs the scopes: {', '.join(missing)}." if missing else None


def screen(
    journal: Journal, catalog: Catalog, call: Call, tool: AnyTool, arguments: Arguments
) -> Paused | Returned | Noted | None:
    """What must be recorded instead of running a call. None lets it run."""
    if not tool.gates:
        return None
    for rejection in journal.state.standing.rejections if not call.progress.waits else ():
        same_tool = (rejection.tool, rejection.fingerprint) == (
            call.name,
            tool.parameters.fingerprint,
        )
        if same_tool and (
            rejection.written == call.written or rejection.arguments == arguments.stored
        ):
            return Returned(call=call.id, content=rejection.content, outcome="rejected")
    try:
        return _Screening(journal, catalog, call, tool, arguments).result()
    except Unavailable:
        raise
    except InvalidArguments as error:
        return not_run(call, f"{error}.")
    except (Exception, SystemExit, asyncio.CancelledError) as error:
        return not_run(call, f"its approval rule raised {type(error).__name__}: {error}")


class _Screening:
    """Always by today's policy, so one that was tightened while the call waited applies to it."""

    def __init__(
        self, journal: Journal, catalog: Catalog, call: Call, tool: AnyTool, arguments: Arguments
    ) -> None:
        self._journal = journal
        self._directory = catalog.directory
        self._gates = catalog.gates(tool)
        self._context = context_of(journal, catalog, call)
        self._call = call
        self._tool = tool
        self._arguments = arguments

    def result(self) -> Paused | Returned | Noted | None:
        call = self._call
        required = [index for index, gate in enumerate(self._gates) if self._applies(gate, index)]
        for step, index in enumerate(required, start=1):
            rule = self._rule(index)
            voters = rule.voters(call, index, self._directory)
            if not rule.approvers:
                return not_run(call, "its approval rule names nobody who could approve it.")
            if len(voters) < rule.quorum:
                warning = self._trouble_ahead(required, step)
                return warning or self._ask(index, rule, voters, step=(step, len(required)))
        for gate in self._gates:
            answer = self._evaluate(gate.check) if gate.check else None
            if isinstance(answer, str) and answer:
                return not_run(call, f"its check refused it: {answer}")
            if answer is not None and not answer and answer != "":
                return not_run(call, "its check refused it.")
        return None

    def _rule(self, index: int) -> Rule:
        return Rule.today(self._context, self._call, self._arguments, self._gates[index], index)

    def _trouble_ahead(self, required: list[int], step: int) -> Noted | None:
        """Say once, before people vote in vain, that a later gate can't be met."""
        said = [entry.text for entry in self._journal.entries if isinstance(entry, Noted)]
        for later, index in enumerate(required[step:], start=step + 1):
            with suppress(Exception):  # It is judged in earnest when its turn comes.
                rule = self._rule(index)
                eligible = len(rule.eligible(self._directory))
                text = (
                    f"`{self._call.name}`: as it stands, gate {later} of {len(required)} can't be "
                    f"met: it needs {rule.quorum}, and only {eligible} of its approvers may decide "
                    "it. Add approvers to its policy."
                )
                if eligible < rule.quorum and text not in said:
                    return Noted(text=text)
        return None

    def _evaluate(self, function: Any) -> Any:
        return call_policy(function, self._arguments, self._context)

    def _applies(self, gate: Approval, index: int) -> bool:
        return index in self._call.gates_opened or applies(gate, self._arguments, self._context)

    def _ask(self, index: int, rule: Rule, voters: list[str], step: tuple[int, int]) -> Paused:
        call, gate, now = self._call, self._gates[index], self._journal.clock()
        self._tool.parameters.for_review(self._arguments)
        eligible = None
        with suppress(LookupFailed):  # Then nobody can say yet, and each click looks again.
            eligible = len(rule.eligible(self._directory))
        terms = WaitTerms(
            id=new_id(),
            kind="approval",
            path=call.caller.path,
            call=call.id,
            tool=call.name,
            arguments=self._arguments.stored,
            revision=call.progress.revision,
            fingerprint=self._tool.parameters.fingerprint,
            secret_names=self._tool.parameters.secret_names,
            risk=self._tool.risk,
            facts=_as_facts(self._evaluate(gate.preview)) if gate.preview else {},
            gate=index,
            step=step,
            approvers=rule.approvers,
            barred=rule.barred,
            quorum=rule.quorum,
            short_by=0 if eligible is None else rule.quorum - eligible,
            voters=tuple(voters),
            editable=rule.editable,
            channel=gate.channel,
            remind_at=_after(now, gate.remind_after),
            escalate_at=_after(now, gate.escalate_after),
            escalate_to=tuple(gate.escalate_to),
            expires_at=_after(now, gate.expires_after),
        )
        return Paused(wait=terms, secrets=self._arguments.secrets)


def _after(now: datetime, duration: timedelta | None) -> datetime | None:
    return now + duration if duration else None


def _as_facts(preview: Any) -> dict[str, str]:
    facts = preview if isinstance(preview, Mapping) else {"Facts": preview} if preview else {}
    return {fit_result(str(label)): fit_result(as_text(fact)) for label, fact in facts.items()}


def ask_about_outcome(
    journal: Journal, catalog: Catalog, call: Call, tool: AnyTool | None, why: str
) -> Paused:
    """An unknown outcome goes to those who could approve the call, and to the admins."""
    approvals = [wait.terms for wait in call.progress.waits if wait.terms.kind == "approval"]
    rules = [Rule.recorded(terms, call) for terms in approvals]
    nobody_else = () if catalog.admins else (journal.state.standing.requester,)
    approvers = [person for rule in rules for person in rule.approvers]
    terms = WaitTerms(
        id=new_id(),
        kind="unknown_outcome",
        path=call.caller.path,
        call=call.id,
        tool=call.name,
        arguments=call.shown_arguments,
        revision=call.progress.revision,
        fingerprint=tool.parameters.fingerprint if tool else "",
        secret_names=tool.parameters.secret_names if tool else (),
        risk=tool.risk if tool else None,
        approvers=as_ids(approvers or catalog.approvers or nobody_else),
        barred=as_ids([person for rule in rules for person in rule.barred]),
        channel=approvals[0].channel if approvals else None,
        why=why,
    )
    return Paused(wait=terms)
