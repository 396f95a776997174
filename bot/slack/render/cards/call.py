"""What a card shows of a call: the request, the model's reason and arguments, and the facts."""

from signoff.agents.arguments.parameters import JsonObject
from signoff.agents.journal.facts import Facts
from signoff.agents.schemas.masking import MASK
from signoff.bot.slack.render import blocks as b
from signoff.bot.slack.render import callers
from signoff.bot.slack.render.cards import hook_calls
from signoff.bot.slack.render.cards.material import drew_on
from signoff.bot.slack.render.cards.rendered import NOTHING, Rendered, joined, quotation, rich
from signoff.bot.slack.render.cards.values import that_fit, value_rows
from signoff.bot.views.calls.cards import CardView
from signoff.bot.views.calls.hook_calls import is_hook_call, other_arguments
from signoff.bot.views.calls.values import (
    Data,
    Value,
    diffs_in_place_of,
    is_too_long_a_name,
    labelled,
)
from signoff.bot.views.text import CUT
from signoff.bot.views.timeline import show_path

FACTS_HEADING = b.context("*Facts* fetched by code, not written by the model")
_CALLERS_HEADING = b.context("*The caller's facts,* sent with its request and not checked")
_CLIENTS_NOTE = b.context("The client made the diff from its own files.")
_DEFAULTS_HEADING = b.context(
    "*Not sent,* and left to the server. Its schema gives these defaults:"
)
_DIVIDER = {"type": "divider"}
_ARGUMENTS_BUDGET = 4000
_FACTS_BUDGET = 1200
_DIFFS_AND_TABLES_BUDGET = 4000
_DEFAULTS_BUDGET = 520
_REQUEST_BUDGET = 700
_REASON_BUDGET = 500
_LONGEST_PATH = 8


def call_parts(card: CardView, scale: float, allow_table: bool) -> Rendered:
    """Everything about the call. `scale` is the share of its usual room that each part gets."""
    if card.wait.kind == "question":
        return joined([context_line(card), client(card)])
    file_diffs = hook_calls.file_diffs(card, scale)
    callers_facts = {} if file_diffs.blocks else _current_caller_facts(card)
    sources = [(FACTS_HEADING, card.facts), (_CALLERS_HEADING, callers_facts)]
    facts = [(title, labelled(each), _facts_budget(each, scale)) for title, each in sources if each]
    shown = (each for _, values, budget in facts for each in that_fit(values, budget).items())
    diffs = diffs_in_place_of(card.arguments, shown)
    parts = [
        context_line(card),
        client(card),
        request(card, int(_REQUEST_BUDGET * scale)),
        drew_on(card.material),
        model_reason(card, int(_REASON_BUDGET * scale)),
        hook_calls.command(card, scale),
        file_diffs,
        _arguments(card, int(_ARGUMENTS_BUDGET * scale), allow_table, diffs),
        Rendered([_CLIENTS_NOTE] if file_diffs.blocks else []),
        _defaults(card, int(_DEFAULTS_BUDGET * scale)),
    ]
    for heading, values, budget in facts:
        is_free = allow_table and not any(part.has_table for part in parts)
        rows = value_rows(values, budget, "facts", allow_table=is_free)
        parts += [Rendered([_DIVIDER, heading]), rows]
    return joined([*parts, Rendered([_DIVIDER] if facts else []), _outdated_facts(card)])


def context_line(card: CardView) -> Rendered:
    """The agent, the risk, the token and the thread."""
    thread, is_deep = card.thread, len(card.path) > _LONGEST_PATH
    path = (card.path[0], "…", *card.path[2 - _LONGEST_PATH :]) if is_deep else card.path
    about = [
        thread.has_agent and f"Agent: {show_path(path)}",
        thread.via_api and not thread.client and "Through the API",
        callers.token_label(thread),
        thread.fork_of and f"Fork of `{thread.fork_of}`",
        card.risk and f"Risk: *{card.risk}*",
        f"Thread {b.thread_link(thread.id, thread.link)}",
    ]
    return Rendered([b.context("  ·  ".join(each for each in about if each))], is_deep)


def client(card: CardView) -> Rendered:
    """The coding agent or MCP client that made the call, if one did."""
    lines = callers.client_lines(card.thread, with_tool=True)
    texts = (span.get("text", "") for line in lines for span in line["elements"])
    return rich(*lines, has_more=any(text.endswith(CUT) for text in texts))


def requests(card: CardView) -> dict[str, str]:
    if card.thread.client:  # Nobody wrote a request.
        return {}
    said = {"asked": card.thread.request, "last wrote": card.follow_up}
    return {verb: text for verb, text in said.items() if text}


def request(card: CardView, budget: int = _REQUEST_BUDGET) -> Rendered:
    """What the requester asked, and what they wrote last."""
    said, parts = requests(card), []
    for verb, text in said.items():
        who = b.line(b.person(card.thread.requester), b.span(f" {verb}:"))
        parts += [rich(who), quotation(text, budget // len(said), lines=8)]
    return joined(parts)


def model_reason(card: CardView, budget: int = _REASON_BUDGET) -> Rendered:
    """What the model said as it made the call, if anything."""
    if not card.reason:
        return NOTHING
    label = b.line(b.span("The agent's reason,", "bold"), b.span(" in the model's words:"))
    return joined([rich(label), quotation(card.reason, budget, lines=8)])


def as_values(card: CardView, arguments: JsonObject) -> dict[str, Value]:
    return labelled({name: Data(value, name in card.decimals) for name, value in arguments.items()})


def _arguments(card: CardView, budget: int, allow_table: bool, diffs: dict[str, str]) -> Rendered:
    values = as_values(card, other_arguments(card))
    rows = value_rows(values, budget, "arguments", allow_table=allow_table, diffs=diffs)
    if card.repeats_secret:
        warning = "⚠️ *An ordinary argument repeats a secret,*"
        rows.blocks.append(b.section(f"{warning} so {MASK} hides what you would approve."))
    elif card.masked:
        rows.blocks.append(b.context(f"{MASK} stands for a secret value."))
    return rows._replace(is_cut=rows.is_cut or any(map(is_too_long_a_name, card.arguments)))


def _defaults(card: CardView, budget: int) -> Rendered:
    if not card.defaults:
        return NOTHING
    rows = value_rows(as_values(card, card.defaults), budget, "defaults")
    return joined([Rendered([_DEFAULTS_HEADING]), rows])


def _current_caller_facts(card: CardView) -> Facts:
    return {} if card.is_edited else card.caller_facts


def _facts_budget(facts: Facts, scale: float) -> int:
    is_text = all(isinstance(each, str) for each in facts.values())
    return int((_FACTS_BUDGET if is_text else _DIFFS_AND_TABLES_BUDGET) * scale)


def _outdated_facts(card: CardView) -> Rendered:
    notes, is_callers = [], card.is_edited and bool(card.caller_facts)
    if card.facts is None:
        notes.append("The facts are left out: they were from before the edit.")
    if is_callers and is_hook_call(card):
        notes.append("The client's diff is left out: it was from before the edit.")
    elif is_callers:
        notes.append("The caller's facts are out of date: they were from before the edit.")
    return Rendered([b.context(each) for each in notes], has_more=is_callers)
