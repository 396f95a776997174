"""The list of grants, and the notice that one was used."""

from collections import defaultdict
from collections.abc import Sequence

from signoff.agents.arguments.parameters import JsonObject
from signoff.bot.config.slash_command import slash
from signoff.bot.slack.render import blocks as b
from signoff.bot.slack.render.blocks import Action, Block, Message
from signoff.bot.views.grants import GrantList, GrantView
from signoff.bot.views.notices import GrantUse
from signoff.bot.views.text import counted, one_line, show_arguments

_MOST_GRANTS = 10
_MOST_CALLS = 25
_LINE_CHARS = 200


def grants_message(found: GrantList, revoked: str = "") -> Message:
    blocks = [block for grant in found.grants for block in grant_blocks(grant, found.page)]
    none = "No grants stand. Where a policy offers them, a card's *Allow…* gives one."
    buttons = b.page_buttons(Action.GRANTS, found.page, found.has_more, str)
    done = f"The grant `{revoked}` is revoked. Calls that it has approved stay approved.\n"
    title = (done if revoked else "") + ("*Grants*" if blocks else none)
    return Message("Grants", [b.section(title), *blocks, *buttons])


def grant_blocks(grant: GrantView, page: int = 1) -> list[Block]:
    used = f"{grant.uses:,} of {grant.most_uses:,}" if grant.most_uses else f"{grant.uses:,}"
    text = (
        f"🔓 {b.mention(grant.giver)} allows `{grant.tool}` for {b.mention(grant.requester)}\n"
        f"Until {b.when(grant.until)}  ·  Uses: {used}  ·  `{grant.id}`, from `{grant.thread_id}`"
    )
    revoke = b.button("Revoke", Action.REVOKE, f"{grant.id} {page}", "danger")
    return [{**b.section(text), "accessory": revoke}, b.quote(_covers(grant.same))]


def _covers(same: JsonObject | None) -> str:
    if same is None:
        return "Its values are encrypted with another key."
    return f"With {one_line(show_arguments(same), 400)}" if same else "With any arguments"


def used(uses: Sequence[GrantUse], about: str) -> Message:
    """What grants have just approved, since nobody saw a card for it."""
    by_grant: dict[GrantUse, int] = defaultdict(int)
    for use in uses:
        by_grant[use._replace(arguments=None)] += 1
    lines = [
        f"🔓 The grant `{use.grant}` of {b.mention(use.giver)} "
        f"{'approved' if use.is_enough else 'voted for'} "
        f"{counted(calls, 'call')} of `{use.tool}`."
        for use, calls in by_grant.items()
    ]
    text = "\n".join(lines[:_MOST_GRANTS]) + about
    calls = list(dict.fromkeys(show_arguments(use.arguments) for use in uses if use.arguments))
    shown = [one_line(each, _LINE_CHARS) for each in calls[:_MOST_CALLS]]
    listed = [b.boxed("\n".join(shown)), *b.cut_note(len(calls) - len(shown), "calls")]
    blocks = [b.section(text), *([b.rich(*listed)] if shown else [])]
    return Message(text, [*blocks, b.context(f"`{slash()} grants` lists grants and revokes them.")])
