"""What Slack accepts in a message or a view. What the stand-in doesn't model is refused too."""

import json
import re
from typing import Any

from signoff.bot.sandbox.slack.model import Json, Malformed
from signoff.bot.sandbox.slack.schema import (
    Check,
    Mismatch,
    array,
    distinct,
    flag,
    integer,
    matching,
    number,
    record,
    require,
    string,
    typed,
)

# Slack doesn't document this one; the lowest failure that users report is at 11,341.
MESSAGE_CHARACTERS = 11_000
TABLE_CHARACTERS = 10_000
VIEW_BYTES = 250_000
INPUT_CHARACTERS = 3000
NUMBER = r"-?([0-9]+\.?[0-9]*|\.[0-9]+)"
DATE = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
_DATE_TOKEN = (
    r"date(_short|_long)?(_pretty)?|date_(num|slash|long_full)|day_divider_pretty|time(_secs)?|ago"
)


def _plain(most: int) -> Check:
    return typed(plain_text=record({"text": string(most)}, emoji=flag))


def _text(most: int) -> Check:
    return typed(
        plain_text=record({"text": string(most)}, emoji=flag),
        mrkdwn=record({"text": string(most)}, verbatim=flag),
    )


def _has_content(section: Json, path: str) -> None:
    require("text" in section or "fields" in section, path, "needs text or fields")


def _distinct_actions(block: Json, path: str) -> None:
    distinct(block["elements"], "action_id", path)


def _valid_options(element: Json, path: str) -> None:
    distinct(element["options"], "value", path)
    for option in initial_options(element):
        require(option in element["options"], path, "has an initial option not among its options")


def _distinct_blocks(view: Json, path: str) -> None:
    distinct(view["blocks"], "block_id", path)


def _one_small_table(blocks: list[Json], path: str) -> None:
    tables = [block for block in blocks if block["type"] == "table"]
    require(len(tables) <= 1, path, f"may hold only one table, not {len(tables)}")
    problem = f"may hold {TABLE_CHARACTERS} characters in a table, not {_characters(tables)}"
    require(_characters(tables) <= TABLE_CHARACTERS, path, problem)


def _home_table(view: Json, path: str) -> None:
    _one_small_table(view["blocks"], f"{path}/blocks")


def _known_tokens(date: Json, path: str) -> None:
    for token in re.findall(r"\{(\w*)\}", date["format"]):
        require(re.fullmatch(_DATE_TOKEN, token), path, f"has the unknown date token {token}")


def _can_submit(view: Json, path: str) -> None:
    has_inputs = any(block["type"] == "input" for block in view["blocks"])
    require("submit" in view or not has_inputs, path, "has inputs, so it needs submit")


def initial_options(element: Json) -> list[Json]:
    if "initial_option" in element:
        return [element["initial_option"]]
    return list(element.get("initial_options", []))


_ID = string(255)
_STYLE = matching("primary|danger")
_CONFIRM = record(
    {"title": _plain(100), "text": _text(300), "confirm": _plain(30), "deny": _plain(30)},
    style=_STYLE,
)
_BUTTON = record(
    {"text": _plain(75)},
    action_id=_ID,
    value=string(2000),
    url=string(3000),
    style=_STYLE,
    confirm=_CONFIRM,
    accessibility_label=string(75),
)

_EMPHASIS = record({}, bold=flag, italic=flag, strike=flag, code=flag)
_MENTION_EMPHASIS = record({}, bold=flag, italic=flag, strike=flag)
_SPANS = array(
    typed(
        text=record({"text": string(40_000)}, style=_EMPHASIS),
        link=record({"url": string(3000)}, text=string(40_000), unsafe=flag, style=_EMPHASIS),
        user=record({"user_id": _ID}, style=_MENTION_EMPHASIS),
        channel=record({"channel_id": _ID}, style=_MENTION_EMPHASIS),
        usergroup=record({"usergroup_id": _ID}, style=_MENTION_EMPHASIS),
        broadcast=record({"range": matching("here|channel|everyone")}, style=_MENTION_EMPHASIS),
        date=record(
            # Seconds, so a time in milliseconds is too large.
            {"timestamp": integer(0, 10**10 - 1), "format": string(3000)},
            _known_tokens,
            fallback=string(3000),
            url=string(3000),
            style=_EMPHASIS,
        ),
    )
)
_PARAGRAPH = record({"elements": _SPANS})
_RICH_PART = typed(
    rich_text_section=_PARAGRAPH,
    rich_text_quote=record({"elements": _SPANS}, border=integer(0, 1)),
    rich_text_preformatted=record({"elements": _SPANS}, border=integer(0, 1), language=_ID),
    rich_text_list=record(
        {
            "style": matching("bullet|ordered"),
            "elements": array(typed(rich_text_section=_PARAGRAPH)),
        },
        indent=integer(0, 8),
        offset=integer(0, 2**31),
        border=integer(0, 1),
    ),
)

_MENU_OPTION = record({"text": _plain(75), "value": string(150)}, description=_plain(75))
_LIST_OPTION = record({"text": _text(75), "value": string(150)}, description=_text(75))


def _field(required: dict[str, Check], *rules: Check, **optional: Check) -> Check:
    return record(required, *rules, action_id=_ID, **optional)


_SELECT = _field(
    {"options": array(_MENU_OPTION, 100)},
    _valid_options,
    placeholder=_plain(150),
    initial_option=_MENU_OPTION,
)
_CONTROL = typed(button=_BUTTON, static_select=_SELECT)
_FIELD = typed(
    plain_text_input=_field(
        {},
        placeholder=_plain(150),
        initial_value=string(INPUT_CHARACTERS, least=0),
        multiline=flag,
        min_length=integer(0, INPUT_CHARACTERS),
        max_length=integer(1, INPUT_CHARACTERS),
    ),
    number_input=_field(
        {"is_decimal_allowed": flag},
        placeholder=_plain(150),
        initial_value=matching(NUMBER),
        min_value=matching(NUMBER),
        max_value=matching(NUMBER),
    ),
    datepicker=_field({}, placeholder=_plain(150), initial_date=matching(DATE)),
    static_select=_SELECT,
    radio_buttons=_field(
        {"options": array(_LIST_OPTION, 10)}, _valid_options, initial_option=_LIST_OPTION
    ),
    users_select=_field({}, placeholder=_plain(150), initial_user=_ID),
    multi_users_select=_field(
        {},
        placeholder=_plain(150),
        initial_users=array(_ID, 100, least=0),
        max_selected_items=integer(1, 100),
    ),
    checkboxes=_field(
        {"options": array(_LIST_OPTION, 10)},
        _valid_options,
        initial_options=array(_LIST_OPTION, 10),
    ),
)

_BLOCKS = {
    "header": record({"text": _plain(150)}, block_id=_ID),
    "section": record(
        {},
        _has_content,
        text=_text(3000),
        fields=array(_text(2000), 10),
        accessory=_CONTROL,
        block_id=_ID,
    ),
    "context": record({"elements": array(_text(3000), 10)}, block_id=_ID),
    "divider": record({}, block_id=_ID),
    "actions": record({"elements": array(_CONTROL, 25)}, _distinct_actions, block_id=_ID),
    "rich_text": record({"elements": array(_RICH_PART)}, block_id=_ID),
}
_INPUT = record(
    {"label": _plain(2000), "element": _FIELD}, hint=_plain(2000), optional=flag, block_id=_ID
)
_CELL = typed(
    raw_text=record({"text": string(TABLE_CHARACTERS)}),
    raw_number=record({"value": number, "text": string(TABLE_CHARACTERS)}),
    rich_text=_BLOCKS["rich_text"],
)
_COLUMN = record({}, align=matching("left|center|right"), is_wrapped=flag)
_TABLE = record(
    {"rows": array(array(_CELL, 20), 100)},
    column_settings=array(_COLUMN, 20, least=0),
    block_id=_ID,
)
_MESSAGE = array(typed(**_BLOCKS, table=_TABLE), 50, least=0)
_VIEW_IDS = {"callback_id": string(255, least=0), "private_metadata": string(3000, least=0)}
_HOME = typed(
    home=record(
        {"blocks": array(typed(**_BLOCKS, table=_TABLE), 100, least=0)},
        _distinct_blocks,
        _home_table,
        **_VIEW_IDS,
    )
)
_MODAL = typed(
    modal=record(
        {"title": _plain(24), "blocks": array(typed(**_BLOCKS, input=_INPUT), 100, least=0)},
        _distinct_blocks,
        _can_submit,
        submit=_plain(24),
        close=_plain(24),
        **_VIEW_IDS,
    )
)


def check_message(body: Json) -> tuple[str, list[Json]]:
    """The text and the blocks of a message that Slack would accept."""
    text, blocks = body.get("text") or "", body.get("blocks") or []
    if not isinstance(text, str):
        raise Malformed("invalid_arguments", "text must be a string")
    if not isinstance(blocks, list):
        raise Malformed("invalid_blocks_format", "blocks must be a JSON array")
    if body.get("attachments"):
        raise Malformed("invalid_attachments", "the stand-in doesn't draw attachments")
    if not text and not blocks:
        raise Malformed("no_text", "a message needs text or blocks")
    try:
        _MESSAGE(blocks, "blocks")
        distinct(blocks, "block_id", "blocks")
        _one_small_table(blocks, "blocks")
    except Mismatch as mismatch:
        raise Malformed("invalid_blocks", str(mismatch)) from None
    if (size := _characters(blocks)) > MESSAGE_CHARACTERS:
        raise Malformed("msg_blocks_too_long", f"the blocks hold {size} characters of text")
    return text[:40_000], blocks


def check_view(view: Any, home: bool = False) -> None:
    try:
        (_HOME if home else _MODAL)(view, "view")
    except Mismatch as mismatch:
        raise Malformed("invalid_arguments", str(mismatch)) from None
    if (size := len(json.dumps(view))) > VIEW_BYTES:
        raise Malformed("view_too_large", f"the view takes {size} bytes")


def _characters(node: Any) -> int:
    if isinstance(node, list):
        return sum(map(_characters, node))
    if not isinstance(node, dict):
        return 0
    text = node.get("text", node.get("fallback", node.get("url")))
    return len(text) if isinstance(text, str) else _characters(list(node.values()))
