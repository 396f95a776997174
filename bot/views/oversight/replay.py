"""What a replay found: counts by agent and tool, with a few masked examples of each."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, get_args

from signoff.agents.approvals.replay.comparison import Gate, Reason
from signoff.agents.approvals.replay.journal_replay import Finding
from signoff.agents.definitions.api_approvals import API
from signoff.agents.journal.journal import Journal
from signoff.agents.schemas.masking import Masker
from signoff.bot.views.text import one_line, show_arguments

Effect = Literal["looser", "not_judged", "tighter"]  # In the order of the report.

EXAMPLES = 3
VARIANTS = 5  # Pairs of before and after in one group. Functions can give each call its own.
_LINE_CHARS = 200
_CHANGES: dict[str, tuple[Effect, str]] = {
    "loses_gate": ("looser", "would lose a gate"),
    "looser_approvers": ("looser", "would be easier to get approved"),
    "gains_gate": ("tighter", "would gain a gate"),
    "tighter_approvers": ("tighter", "would be harder to get approved"),
}
_REASONS: dict[Reason, str] = {
    "agent_gone": "the agent is gone, or its caller no longer has it",
    "tool_gone": "the agent no longer has the tool",
    "policy_gone": "the named policy is gone",
    "server_down": "an MCP server of the agent's didn't list its tools",
    "not_in_step": "the tool is no longer offered in that step",
    "arguments_unfit": "the arguments no longer fit the tool",
    "function_raised": "a policy function raised",
    "function_hung": "a policy function gave no answer in time",
    "names_nobody": "a gate names no approvers",
    "rota": "an approvers function that may be unchanged names other people today, as a rota does",
    "approvers_unknown": "the approvers of a later gate weren't recorded, or depend on votes",
    "earlier_calls_lost": "the policy reads earlier calls that are now erased or unreadable",
    "erased": "the thread has been erased",
}
_WORDS: dict[str, tuple[Effect, str]] = _CHANGES | {
    reason: ("not_judged", words) for reason, words in _REASONS.items()
}


@dataclass(frozen=True)
class Example:
    thread: str
    at: datetime
    arguments: str  # Masked, and cut to a line.
    detail: str


@dataclass(frozen=True)
class GrantsView:
    longest_seconds: int
    same: tuple[str, ...] | None  # None is every argument.


@dataclass(frozen=True)
class GateView:
    approvers: tuple[str, ...] | None
    quorum: int
    excluded: tuple[str, ...]
    escalate_to: tuple[str, ...]
    allow_self: bool
    allow_delegation: bool
    grants: GrantsView | None

    @classmethod
    def of(cls, gate: Gate, masker: Masker) -> "GateView":
        def shown(ids: frozenset[str]) -> tuple[str, ...]:
            # A function may have taken them from the arguments.
            return tuple(sorted({one_line(masker.text(each), _LINE_CHARS) for each in ids}))

        approvers = None if gate.approvers is None else shown(gate.approvers)
        lists = shown(gate.excluded), shown(gate.escalate_to)
        offer = gate.grants
        grants = GrantsView(int(offer.longest.total_seconds()), offer.same) if offer else None
        return cls(approvers, gate.quorum, *lists, gate.allow_self, gate.allow_delegation, grants)


@dataclass
class Variant:
    before: tuple[GateView, ...]
    after: tuple[GateView, ...]
    calls: int = 0
    examples: list[Example] = field(default_factory=list)


@dataclass
class Group:
    """The calls of one agent's tool that have one outcome."""

    effect: Effect
    outcome: str
    words: str
    agent: str
    tool: str
    calls: int = 0
    variants: list[Variant] = field(default_factory=list)


class ReplayReport:
    """Its size depends on the number of tools, and not on the number of calls."""

    def __init__(self, since: datetime, *, has_hook_rules: bool) -> None:
        self.since = since
        self.threads = self.unreadable_threads = 0
        self.unreadable_examples: dict[str, str] = {}
        self.calls = dict.fromkeys([*get_args(Effect), "unchanged", "not_reached"], 0)
        self._has_hook_rules = has_hook_rules
        self._by_engine = Counter[str]()
        self._groups: dict[tuple[str, str, str], Group] = {}

    @property
    def groups(self) -> list[Group]:
        """Loosenings first, and of one outcome the largest."""
        effects, outcomes = get_args(Effect), list(_WORDS)

        def place(it: Group) -> tuple[int, int, int, str, str]:
            return (
                effects.index(it.effect),
                outcomes.index(it.outcome),
                -it.calls,
                it.agent,
                it.tool,
            )

        return sorted(self._groups.values(), key=place)

    @property
    def caveats(self) -> list[str]:
        """What the record can't show, first where that bears on these agents or calls."""
        found = []
        if self._has_hook_rules:
            found.append(
                "A coding agent's call is stored only if it needed approval, so a hook rule that "
                "is new or wider may ask about more calls than are counted here."
            )
        for engine, calls in sorted(self._by_engine.items()):
            found.append(
                f"For {calls:,} call(s) on {engine}, a change to the framework's own approval "
                "functions can't be seen. They run in a model's turn, so their recorded answers "
                "were used."
            )
        found.append(
            "Only the calls that were made are judged, so a new or unused tool isn't. Changes to "
            "check, editable, durations, scopes and requesters aren't compared."
        )
        return found

    def add_unreadable(self, thread_id: str, why: str) -> None:
        self.unreadable_threads += 1
        if len(self.unreadable_examples) < EXAMPLES:
            self.unreadable_examples[thread_id] = why

    def add(self, journal: Journal, findings: list[Finding]) -> None:
        self.threads += bool(findings)
        for finding in findings:
            engine = finding.call.caller.engine
            if engine not in ("native", API) and not journal.state.is_mcp_call:
                self._by_engine[engine] += 1
            if finding.outcome in _WORDS:
                self._add_to_group(journal, finding)
            else:
                self.calls[finding.outcome] += 1

    def _add_to_group(self, journal: Journal, finding: Finding) -> None:
        info, call, outcome = journal.state.info, finding.call, finding.outcome
        is_hook = info.client_call and info.client_call.way == "hook"
        agent, (effect, words) = "hook" if is_hook else call.caller.agent, _WORDS[outcome]
        new_group = Group(effect, outcome, words, agent, one_line(call.name))
        group = self._groups.setdefault((outcome, agent, call.name), new_group)
        group.calls += 1
        self.calls[effect] += 1

        masker = Masker([*info.valid_secrets, *info.stray_secrets, *finding.secrets])
        before = tuple(GateView.of(gate, masker) for gate in finding.before)
        after = tuple(GateView.of(gate, masker) for gate in finding.after)
        variant = next(
            (it for it in group.variants if (it.before, it.after) == (before, after)), None
        )
        if variant is None:
            if len(group.variants) == VARIANTS:
                return
            group.variants.append(variant := Variant(before, after))
        variant.calls += 1
        threads = [example.thread for example in variant.examples]
        if len(threads) < EXAMPLES and journal.thread_id not in threads:
            texts = show_arguments(masker.arguments(finding.arguments)), masker.text(finding.detail)
            lines = (one_line(text, _LINE_CHARS) for text in texts)
            variant.examples.append(Example(journal.thread_id, finding.at, *lines))
