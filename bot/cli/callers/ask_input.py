"""The arguments and the files that `signoff ask` is given."""

import os
import re
import sys
from pathlib import Path
from typing import Any

import typer

from signoff.client import strict_json
from signoff.client.approvals import LONGEST_BODY
from signoff.client.errors import ClientError
from signoff.client.text_files import decode_text

_MOST_BYTES = 4 * LONGEST_BODY  # No encoding takes more than four for a character.
_COLOURS = re.compile(r"\x1b\[[0-9;]*[mK]")
_PIPES = re.compile(r"-|/dev/stdin|(/dev|/proc/self)/fd/\d+")


def read_arguments(pairs: list[str]) -> dict[str, Any]:
    """`key=text` is always a string, so that 1.10 and 007 survive, and `key:=json` any value."""
    arguments: dict[str, Any] = {}
    for number, pair in enumerate(pairs, start=1):
        start, equals, text = pair.partition("=")
        if not (equals and (key := start.removesuffix(":"))):
            raise typer.BadParameter(
                f"Argument {number} is not key=text or key:=json. Put quotes around any spaces."
            )
        if key in arguments:
            raise typer.BadParameter(f"{key} is given twice. For a list: {key}:='[1, 2]'")
        try:
            arguments[key] = text if key == start else strict_json.parse(text)
        except (ValueError, RecursionError) as error:
            problem = f"{key}: Not valid JSON: {error}."
            raise typer.BadParameter(f"{problem} For text, write {key}=…") from None
    return arguments


def read_facts(diff: tuple[str, str] | None, files: list[str]) -> dict[str, Any]:
    if [*(diff or ()), *files].count("-") > 1:
        raise typer.BadParameter("Only one file can be -, which is stdin.")
    facts: dict[str, Any] = {}
    if diff:
        (old, before), (new, after) = map(_read, diff)
        named = [each for each in diff if each != os.devnull and not _PIPES.fullmatch(each)]
        label = " → ".join(named) or "Change"
        facts[label] = {"diff": {"before": before, "after": after}}
        if before == after and old != new:
            facts["Encoding"] = "The two files have the same text, but not the same bytes."
    for path in files:
        label = name = "Input" if _PIPES.fullmatch(path) else path
        for number in range(2, len(facts) + 2):
            label = f"{name} ({number})" if label in facts else label
        # Terraform colours its plan even for a pipe.
        text = _COLOURS.sub("", _read(path)[1]).replace("\r\n", "\n")
        facts[label] = text if text.strip() else "(empty)"
    return facts


def _read(path: str) -> tuple[bytes, str]:
    name = "stdin" if path == "-" else path
    try:
        if path == "-":
            data = sys.stdin.buffer.read(_MOST_BYTES + 1)
        else:
            with Path(path).open("rb") as file:
                data = file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise ClientError(f"{name} can't be read: {error.strerror}.") from None
    text = decode_text(data) if 0 < len(data) <= _MOST_BYTES else ""
    if text is None:
        raise ClientError(f"{name} is not text. For a saved plan, show `terraform show PLAN`.")
    if len(data) > _MOST_BYTES or len(text) > LONGEST_BODY:
        raise ClientError(
            f"{name} is too long: a request may have {LONGEST_BODY:,} characters. "
            "Show a part of it, or only what changed: diff -u OLD NEW | signoff ask … --file -"
        )
    return data, text
