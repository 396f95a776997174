"""The form that gives a grant."""

from datetime import timedelta

from signoff.agents.approvals.grants import GrantLimits
from signoff.bot.slack.render import blocks as b
from signoff.bot.slack.render.blocks import Action, Block
from signoff.bot.slack.render.forms.inputs import TEXT_BOX, WORDS, form, input_block, state_of
from signoff.bot.views.calls.answers import GrantOfferView
from signoff.bot.views.text import one_line, show_arguments


def allow_form(offer: GrantOfferView, metadata: str) -> Block:
    these = "this call" if offer.calls == 1 else f"these {offer.calls} calls"
    intro = (
        f"This approves {these}, and later calls of `{offer.tool}` by "
        f"{b.mention(offer.requester)}, in any thread, *without asking you*."
    )
    if offer.needs_others:
        intro += " It counts only as your vote: other approvers and gates are still asked."
    blocks = [
        b.section(intro),
        _covers(offer),
        input_block("duration", "For", _menu(*offer.durations)),
        input_block("uses", "Later calls", _menu(*offer.uses)),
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
