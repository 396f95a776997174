"""The form that sends a message to an agent.

The bot may be unable to fetch the message later, so the form carries it. Its words are in the
blocks that show them, and the rest is in the metadata, which takes only 3,000 characters.
"""

import json
import zlib
from base64 import b85decode, b85encode
from typing import Any

from signoff.bot.slack.render import blocks as b
from signoff.bot.slack.render.blocks import Action, Block
from signoff.bot.slack.render.forms.inputs import TEXT_BOX, WORDS, form, input_block, state_of
from signoff.bot.views.text import counted

Source = dict[str, Any]

_MAX_METADATA = 3000
_MAX_OPTIONS = 100
_MOST_PASSAGES = 60
_PIECE = 2900
_ROOM = 200_000  # For the words, as JSON, of a view's 250 kB.


def ask_form(agents: list[str], source: Source) -> Block:
    source = _fitted(source)
    options = [{"text": b.plain(name), "value": name} for name in agents[:_MAX_OPTIONS]]
    menu: Block = {"type": "static_select", "options": options}
    if len(options) == 1:
        menu["initial_option"] = options[0]
    blocks = [input_block("agent", "Agent", menu)]
    if more := len(agents[_MAX_OPTIONS:]):
        blocks.append(b.context(f"{more} more don't fit here. Mention me with the agent's name."))
    blocks.append(input_block(WORDS, "What should it do?", TEXT_BOX, optional=True))
    blocks.append(b.context("The request is yours. This goes with it, as quoted material:"))
    for number, passage in enumerate(source["passages"]):
        for part, piece in enumerate(b.pieces(passage["text"], _PIECE, "\n ")):
            blocks.append({**b.rich(b.quoted(piece)), "block_id": f"passage:{number}:{part}"})
    if source.get("is_cut"):
        blocks.append(b.context("Cut: the rest of the message is too long to send."))
    if files := source.get("more_files"):
        blocks.append(b.context(f"Left out: {counted(files, 'more file')}."))
    return form("Send to an agent", "Send", Action.ASK_AGENT, _packed(source), blocks)


def read_ask(view: Block) -> tuple[str, str, Source]:
    """The chosen agent, the person's words, and the message's source."""
    source = json.loads(zlib.decompress(b85decode(view["private_metadata"])))
    for block in view["blocks"]:
        if block.get("block_id", "").startswith("passage:"):
            passage = source["passages"][int(block["block_id"].split(":")[1])]
            passage["text"] += "".join(map(_text_of, block["elements"][0]["elements"]))
    words = state_of(view, WORDS).get("value") or ""
    return state_of(view, "agent")["selected_option"]["value"], words.strip(), source


def _text_of(span: Block) -> str:
    """Slack may give back an emoji or an address as an element of its own."""
    return str(span.get("text") or span.get("url") or f":{span.get('name', '')}:")


def _packed(source: Source) -> str:
    bare = {**source, "passages": [{**each, "text": ""} for each in source["passages"]]}
    return b85encode(zlib.compress(json.dumps(bare).encode(), 9)).decode()


def _fitted(source: Source) -> Source:
    """As much of a source as one form can carry, marked with what it has lost."""
    whole, room = source.get("passages", []), _ROOM
    passages = []
    for passage in whole[:_MOST_PASSAGES]:
        text = passage["text"]
        while (size := len(json.dumps(text))) > room and text:
            text = text[: len(text) * 9 // 10]
        passages.append({**passage, "text": text})
        room -= size
        if text != passage["text"]:
            break
    source = {**source, "passages": passages, "files": list(source.get("files", []))}
    while len(_packed(source)) > _MAX_METADATA - 100:  # That leaves room for the last mark.
        if source["files"]:
            source["files"].pop()
            source["more_files"] = source.get("more_files", 0) + 1
        elif passages:
            passages.pop()
        else:
            break
    return source if passages == whole else {**source, "is_cut": True}
