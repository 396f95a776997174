"""A call's main arguments, for the text that a phone shows before the card is opened."""

import re

from signoff.bot.slack.render import blocks as b
from signoff.bot.views.calls.cards import CardView
from signoff.bot.views.calls.hook_calls import diffed_files
from signoff.bot.views.text import head, one_line, show_inline, units

_MOST_ARGUMENTS = 4
_NAME_CHARS = 30
_VALUE_CHARS = 50
_MOST_CHARS = 600
# Slack reads this text as if it were typed, and may link even inside code.
_GOES_LIVE = re.compile(r"(?i)[@#]|:(?=//)|\bwww(?=\.)")
_WORD_JOINER = "\u2060"


def main_arguments(card: CardView) -> str:
    """The first few arguments, short ones first, as mrkdwn. A private thread's are left out."""
    if card.is_private or card.wait.kind == "question":
        return ""
    arguments = card.arguments
    if files := diffed_files(card):
        arguments = {"files": files} if files[1:] else {"file": files[0]}
    values = {
        name: show_inline(value, 2 * _VALUE_CHARS, is_decimal=name in card.decimals)
        for name, value in list(arguments.items())[: 5 * _MOST_ARGUMENTS]
    }
    shown: list[str] = []
    for name in sorted(values, key=lambda name: units(values[name]) > _VALUE_CHARS):
        pair = f"{_start(one_line(name), _NAME_CHARS)}={_start(values[name], _VALUE_CHARS)}"
        code = b.escape(_GOES_LIVE.sub(rf"\g<0>{_WORD_JOINER}", pair.replace("`", "ˋ")))
        if len(shown) == _MOST_ARGUMENTS or units("".join([*shown, code])) > _MOST_CHARS:
            break
        shown.append(f"`{code}`")
    more = len(arguments) - len(shown)
    return ", ".join(shown) + (f" and {more} more" if more else "")


def _start(text: str, limit: int) -> str:
    return text if units(text) <= limit else head(text, limit - 1) + "…"
