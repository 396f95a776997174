"""Names the Edit form's inputs, and finds the one that an argument's problem is about."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

from signoff.bot.slack.render.blocks import Block
from signoff.bot.views.fields.boxes import with_newlines
from signoff.bot.views.fields.problems import SentBox

# The keys of an input's state, and the keys of its element that fill it in.
INITIAL = {
    "value": "initial_value",
    "selected_option": "initial_option",
    "selected_date": "initial_date",
}


def action_id(name: str, path: Sequence[str], kind: str, contents: Any) -> str:
    """Says whose an input is, how it is read and what it began with, whatever the keys hold."""
    return f"{_owner(name, '.'.join(path))}:{kind}:{_digest([path, contents])}"


def sent_for(block: Block, view: Block) -> Block:
    """The state of an input block in a submitted view."""
    states = view["state"]["values"].get(block["block_id"], {})
    return dict(states.get(block["element"]["action_id"], {}))


def is_changed(block: Block, view: Block) -> bool:
    """Whether the person changed an input. A client's trimming and line ends don't count."""

    def plain(held: Any) -> str:
        return with_newlines(held["value"] if isinstance(held, dict) else held or "").strip()

    state, element = sent_for(block, view), block["element"]
    return any(plain(state.get(key)) != plain(element.get(it)) for key, it in INITIAL.items())


def boxes_in(view: Block, name: str, path: str) -> list[SentBox]:
    owner, boxes = _owner(name, path), []
    for block in view["blocks"]:
        action = block.get("element", {}).get("action_id", "")
        if action.startswith(f"{owner}:"):
            kind, text = action.split(":")[1], sent_for(block, view).get("value") or ""
            boxes.append(SentBox(block["block_id"], kind, text, is_changed(block, view)))
    return boxes


def _owner(name: str, path: str) -> str:
    return _digest([name, path])


def _digest(data: Any) -> str:
    return hashlib.sha256(json.dumps(data).encode()).hexdigest()[:12]
