"""The form that gives a grant."""

from datetime import timedelta

from signoff.agents.approvals.grants import MOST_USES, GrantLimits
from signoff.bot.slack.render import blocks as b
from signoff.bot.slack.render.blocks import Action, Block
from signoff.bot.slack.render.forms.inputs import TEXT_BOX, WORDS, form, input_block, state_of
from signoff.bot.views.calls.answers import GrantOfferView
from signoff.bot.views.text import one_line, show_arguments

_UNITS = {"day": 86400, "hour": 3600, "minute": 60, "second": 1}
_DURATIONS = (300, 900, 1800, 3600, 4 * 3600, 8 * 3600, 86400, 7 * 86400, 30 * 86400)
_USUAL_SECONDS = 3600
_USES = (1, 2, 3, 5, 10, 25, 50, 100, 1000, MOST_USES)


def allow_form(offer: GrantOfferView, metadata: str) -> Block:
    these = "this call" if offer.calls == 1 else f"these {offer.calls} calls"
    intro = (
        f"This approves {these}, and later calls of `{offer.tool}` by "
        f"{b.mention(offer.requester)}, in any thread, *without asking you*."
    )
    if offer.needs_others:
        intro += " It counts only as your vote: other approvers and gates are still asked."
    longest = max(int(offer.longest.total_seconds()), 1)
    seconds = [*(each for each in _DURATIONS if each < longest), longest]
    durations = {str(each): _in_words(each) for each in seconds}
    uses = {"any": "No limit", **{str(each): b.counted(each, "call") for each in _USES}}
    blocks = [
        b.section(intro),
        _covers(offer),
        input_block("duration", "For", _menu(durations, str(min(longest, _USUAL_SECONDS)))),
        input_block("uses", "Later calls", _menu(uses, "any")),
    ]
    if offer.require_reason:
        hint = b.plain("It goes with each use, so it is seen in the requester's other threads.")
        blocks.append({**input_block(WORDS, "Reason", TEXT_BOX), "hint": hint})
    return form("Allow later calls", "Allow", Action.ALLOW, metadata, blocks)


def _covers(offer: GrantOfferView) -> Block:
    lines = []
    if offer.same:
        same = one_line(show_arguments(offer.same), 2500)
        lines += [b.line(b.span("Only with the same", "bold")), b.boxed(same)]
    if offer.free:
        free = b.span(f"  {one_line(', '.join(offer.free), 1000)}")
        lines.append(b.line(b.span("With any value for", "bold"), free))
    elif offer.free is not None:
        lines.append(b.line(b.span("Any other argument may differ.")))
    return b.rich(*lines or [b.line(b.span("Only with no arguments."))])


def _in_words(seconds: int) -> str:
    unit = next(name for name, size in _UNITS.items() if seconds % size == 0)
    return b.counted(seconds // _UNITS[unit], unit)


def _menu(labels: dict[str, str], chosen: str) -> Block:
    options = {value: {"text": b.plain(label), "value": value} for value, label in labels.items()}
    return {
        "type": "static_select",
        "options": [*options.values()],
        "initial_option": options[chosen],
    }


def read_limits(view: Block) -> GrantLimits:
    seconds, uses = (
        state_of(view, each)["selected_option"]["value"] for each in ("duration", "uses")
    )
    return GrantLimits(timedelta(seconds=int(seconds)), int(uses) if uses.isdecimal() else None)
