"""Parses the agents file and validates its tables."""

import re
import tomllib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from signoff.bot.config.agents_file.mistakes import Key, Mistake, format_key
from signoff.bot.config.agents_file.tables import File, HooksFile, Table, UnknownKey

T = TypeVar("T", bound=Table)

_MCP_JSON = re.compile(r'^[^#\n]*["“](mcpServers|servers|command|url)["”]\s*:', re.MULTILINE)
_REMEDIES = {
    "string_type": "write text in quotes",
    "bool_type": "write true or false, without quotes",
    "int_type": "write a whole number, without quotes",
    "float_type": "write a number, without quotes",
    "list_type": 'write a list, like ["one", "two"]',
    "dict_type": "write a table: a [heading] with keys under it, or { key = value }",
    "model_type": "write a table: a [heading] with keys under it, or { key = value }",
    "missing": "this key is missing. Add it",
}


def read(path: Path) -> File:
    return validate(File, parse(read_bytes(path, "SIGNOFF_AGENTS")), ())


def read_hooks(path: Path) -> HooksFile:
    return validate(HooksFile, parse(read_bytes(path, "SIGNOFF_HOOKS")), ())


def read_bytes(path: Path, variable: str) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise Mistake((), f"it can't be read ({error.strerror}). Check {variable}.") from None


def parse(content: bytes) -> dict[str, Any]:
    try:
        return tomllib.loads(text := re.sub(r"\r\n?", "\n", content.decode("utf-8-sig")))
    except UnicodeDecodeError:
        raise Mistake((), "it can't be read. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        if _MCP_JSON.search(text):
            raise Mistake(
                (),
                "it holds an MCP client's JSON, like an mcpServers block, and must be TOML. "
                "Convert that JSON with: signoff init my-bot --from-mcp FILE",
            ) from None
        raise Mistake(
            (),
            f"it is not valid TOML: {error}. Use plain spaces and straight quotes (single ones "
            "around a backslash), and write each key and [heading] once.",
        ) from None


def validate(kind: type[T], data: Any, key: Key) -> T:
    """Returns `data` as a table of this kind. Errors never quote a value: it may be a secret."""
    try:
        return kind.model_validate(data)
    except ValidationError as error:
        problem = error.errors()[0]
        key += problem["loc"]
        if isinstance(cause := problem.get("ctx", {}).get("error"), UnknownKey):
            hint = _quoting_hint(key, cause, problem["input"])
            raise Mistake((*key, cause.name), f"{cause}{hint}") from None
        remedy = _REMEDIES.get(problem["type"]) or cause or problem["msg"].replace("Input", "it")
        raise Mistake(key, f"{remedy}.") from None


def _quoting_hint(key: Key, unknown: UnknownKey, table: Any) -> str:
    """TOML reads a name with a dot, like mail.send or gpt-4.1, as one table inside another."""
    parts, held = [str(key[-1])] if key[1:] else [], {unknown.name: table[unknown.name]}
    while inner := [it for it in held if it not in unknown.known and isinstance(held[it], dict)]:
        parts.append(inner[0])
        held = held[inner[0]]
    if len(parts) < 2 or key[-2:-1] not in (("tools",), ("models",)):
        return ""
    if not held.keys() <= set(unknown.known):  # Then it is a misspelt key, such as approval.
        return ""
    return f" If the name has a dot, quote it: [{format_key((*key[:-1], '.'.join(parts)))}]."
