"""Writes one value as TOML 1.0, which is what the loader reads."""

import json
import tomllib
from contextlib import suppress
from difflib import SequenceMatcher
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Array, InlineTable

from signoff.bot.config.agents_file.mistakes import format_key


def is_same(one: Any, other: Any) -> bool:
    """Unlike ==, it tells true from 1, and finds nan to be itself."""
    return _canonical(one) == _canonical(other)


def _canonical(value: Any) -> str:
    return json.dumps(value, sort_keys=True, default=repr)


def parse(text: str) -> Any:
    return tomllib.loads(f"value = {text}")["value"]


def written(value: Any, *, one_line: bool = False) -> str:
    if isinstance(value, list):
        return f"[{', '.join(written(each, one_line=True) for each in value)}]"
    if isinstance(value, dict):
        pairs = [f"{format_key((key,))} = {written(value[key], one_line=True)}" for key in value]
        return f"{{ {', '.join(pairs)} }}" if pairs else "{}"
    if not isinstance(value, str):
        return str(tomlkit.item(value).as_string())
    long = '"""\n' + value.replace("\\", "\\\\") + '"""'
    if "\n" in value and not one_line and _means(long, value):
        return long
    # tomlkit would write an escape character as \e, which came with TOML 1.1.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def rewritten(text: str, value: Any) -> str:
    """A value in place of an earlier one, with the layout and comments of what stays."""
    with suppress(TOMLKitError):
        edited = str(_updated(tomlkit.value(text), parse(text), value).as_string())
        if _means(edited, value):
            return edited
    return written(value)


def _updated(item: Any, old: Any, new: Any) -> Any:
    if isinstance(item, InlineTable) and isinstance(new, dict) and old.keys() == new.keys():
        for key in new:
            if not is_same(old[key], new[key]):
                item[key] = _updated(item[key], old[key], new[key])
    elif isinstance(item, Array) and isinstance(new, list):
        matcher = SequenceMatcher(None, [*map(_canonical, old)], [*map(_canonical, new)], False)
        for change, start, stop, new_start, new_stop in reversed(matcher.get_opcodes()):
            if change == "equal":
                continue
            coming = new[new_start:new_stop]
            for place in reversed(range(start + len(coming), stop)):
                del item[place]
            for place, value in enumerate(coming, start):
                if place < stop:
                    item[place] = _updated(item[place], old[place], value)
                else:
                    item.insert(place, tomlkit.value(written(value)))
    else:
        return tomlkit.value(written(new))
    return item


def _means(text: str, value: Any) -> bool:
    try:
        return is_same(parse(text), value)
    except tomllib.TOMLDecodeError:
        return False
