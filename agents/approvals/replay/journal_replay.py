"""Reads a journal once from its start, and judges each call with the thread as it then stood."""

import json
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from signoff.agents.approvals.replay.call_replay import CallReplay
from signoff.agents.approvals.replay.comparison import CannotJudge, Change, Gate, Reason, compare
from signoff.agents.arguments.parameters import JsonObject
from signoff.agents.definitions.catalog import Catalog
from signoff.agents.definitions.hook_rules import rules_for
from signoff.agents.errors import DefinitionError, LookupFailed, NoAnswer
from signoff.agents.journal import entries as e
from signoff.agents.journal.journal import History, Journal
from signoff.agents.journal.state import State
from signoff.agents.journal.tree import Call
from signoff.agents.user_code.alerts import alerts_to
from signoff.agents.user_code.calls import FAILURES, describe

MOST_HANGS = 3  # Of one tool's functions. Each costs its timeout, and may leave a thread running.


class PastHistory(History):
    """What a policy could look up at one moment. It notes what it fails to give.

    A policy may catch an error and answer anyway, so raising one would not be enough.
    """

    lost = ""  # Why some earlier call can no longer be read.
    outage: Exception | None = None


@dataclass
class Finding:
    """What would become of one call. Its arguments and its detail are not masked."""

    call: Call
    at: datetime
    outcome: Change | Reason | Literal["unchanged", "not_reached"] = "not_reached"
    before: list[Gate] = field(default_factory=list)
    after: list[Gate] = field(default_factory=list)
    detail: str = ""
    arguments: JsonObject = field(default_factory=dict)
    secrets: tuple[str, ...] = ()  # What the catalog's tool marks as secret, though the old didn't.


class JournalReplay:
    def __init__(self, catalog: Catalog, history_at: Callable[[datetime], PastHistory]) -> None:
        self._catalog, self._history_at = catalog, history_at
        self._hangs = Counter[tuple[str, str]]()

    def findings(self, stored: Journal, since: datetime) -> list[Finding]:
        """One for each call that was made from that time on."""
        journal = Journal.replay(stored.thread_id, stored.entries[:1])
        journal.link, state = stored.link, journal.state
        found: dict[str, Finding] = {}
        replays: dict[str, CallReplay] = {}
        failures: dict[str, CannotJudge] = {}
        for entry in stored.entries[1:]:
            call_id, card = _judged_at(entry)
            if call_id in found and call_id not in failures:
                replay = replays.setdefault(call_id, CallReplay(journal, state.calls[call_id]))
                try:
                    if stored.state.info.erased:
                        raise CannotJudge("erased")
                    self._judge(journal, replay, card, entry.at)
                except CannotJudge as failure:
                    failures[call_id] = failure
            state.apply(entry)
            journal.entries.append(entry)
            if isinstance(entry, e.Replied) and entry.at >= since:
                found |= {each: Finding(state.calls[each], entry.at) for each in entry.calls}
        for call_id, replay in replays.items():
            self._conclude(found[call_id], replay, failures.get(call_id))
        return list(found.values())

    def _judge(
        self, journal: Journal, replay: CallReplay, card: e.WaitTerms | None, at: datetime
    ) -> None:
        tool = replay.call.caller.agent, replay.call.name
        if self._hangs[tool] >= MOST_HANGS:
            raise CannotJudge("function_hung", f"Not asked again after {MOST_HANGS} timeouts.")
        journal.history = history = self._history_at(at)
        journal.clock = lambda: at
        replay.note(card)
        failure = None
        try:
            with alerts_to(lambda _: self._hangs.update([tool])):
                replay.judge(self._catalog_for(journal.state), card)
        except CannotJudge as error:
            failure = error
        except (NoAnswer, LookupFailed) as error:
            failure = CannotJudge("function_hung", str(error))
        except FAILURES as error:
            failure = CannotJudge("function_raised", describe(error))
        if history.outage:
            raise history.outage
        if history.lost:
            raise CannotJudge("earlier_calls_lost", history.lost)
        if failure:
            raise failure

    def _catalog_for(self, state: State) -> Catalog:
        if (asked := state.info.asked) is None:
            return self._catalog
        if asked.hook:  # The rules that it would fall under, in place of those that it did.
            (call,) = state.calls.values()
            rules = rules_for(self._catalog.hooks, asked.hook, json.loads(call.written))
            matched = {"rules": tuple(rule.id for rule in rules), "policies": ()}
            asked = asked.model_copy(update={"hook": asked.hook.model_copy(update=matched)})
            state.info.asked = asked
        try:
            self._catalog.api_tool(asked)
        except DefinitionError as error:
            reason: Reason = "policy_gone" if self._catalog.lacks(asked) else "names_nobody"
            raise CannotJudge(reason, str(error)) from None
        return self._catalog.for_thread(state)

    def _conclude(self, finding: Finding, replay: CallReplay, failure: CannotJudge | None) -> None:
        try:
            if failure:
                raise failure
            finding.before, finding.after = replay.recorded.every(), replay.replayed.every()
            finding.outcome = compare(finding.before, finding.after) or "unchanged"
        except CannotJudge as error:
            finding.outcome, finding.detail = error.reason, error.detail
        call = finding.call
        if finding.outcome == "unchanged":
            return
        finding.arguments = call.shown_arguments
        if tool := self._catalog.tool_at(call.caller.path, call.name):
            both = (finding.arguments, json.loads(call.written))
            finding.secrets = tuple(it for each in both for it in tool.parameters.secrets_in(each))
            finding.arguments = tool.parameters.mask(finding.arguments)


def _judged_at(entry: e.Entry) -> tuple[str, e.WaitTerms | None]:
    """The call whose gates this entry answers for, if any, and its card unless it started."""
    match entry:
        case e.Paused(wait=e.WaitTerms(kind="approval") as card):
            return card.call or "", card
        case e.Attempted(attempt=1) | e.Delegated() | e.HandedOff():
            return entry.call, None
    return "", None
