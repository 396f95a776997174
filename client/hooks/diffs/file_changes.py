"""What a file tool will make of the files on the disk, or why that can't be known."""

import hashlib
import json
import os
import re
import stat
from pathlib import Path
from typing import Any, NamedTuple

from signoff.client.hooks import patches
from signoff.client.hooks.calls import Call
from signoff.client.hooks.clients import Json

_LARGEST_FILE = 20_000_000  # Bytes.
_MIXED_ENDINGS = "The file has both LF and CRLF, and its changed lines may end with either."
_BOM = "\ufeff"


class Change(NamedTuple):
    """A side is None where there is no file. With `unknown`, the sides say nothing."""

    file: Path
    before: str | None = None
    after: str | None = None
    note: str = ""
    unknown: str = ""


class Unknown(Exception):
    """Why there is no diff. It names the file's state, so that another state is another call."""


def changes_of(call: Call) -> list[Change]:
    tool, given = call.body["client_tool"], call.tool_input
    if call.is_remote or "\n*** Environment ID: " in str(given.get("command")):
        elsewhere = "The file may be on another machine."
        return [Change(file, unknown=elsewhere) for file in call.files.values()]
    if tool == "apply_patch":
        return _patched(call)
    if len(call.files) > 1:
        several = "The path fits several files, of which this is one."
        return [Change(file, unknown=several) for file in call.files.values()]
    (file,) = call.files.values()
    try:
        before = _read(file)
        if tool == "NotebookEdit":
            return [_cell_change(file, before, given)]
        if tool in ("Write", "write_file"):
            return [Change(file, before, _written(tool, before, _text(given, "content")))]
        after = before
        for edit in given.get("edits", []) if tool == "MultiEdit" else [given]:
            after = _replaced(tool, after, edit)
        is_mixed = before is not None and 0 < before.count("\r\n") < before.count("\n")
        return [Change(file, before, after, _MIXED_ENDINGS if is_mixed else "")]
    except Unknown as why:
        return [Change(file, unknown=str(why))]


def digest(content: str | bytes | None) -> str:
    data = content if isinstance(content, bytes) else (content or "").encode(errors="replace")
    return f"SHA-256 {hashlib.sha256(data).hexdigest()[:32]}…"


def _read(file: Path) -> str | None:
    try:
        details = file.stat()
        if not stat.S_ISREG(details.st_mode):  # Reading a pipe or a device may never end.
            raise Unknown("It isn't a regular file.")
        size = f"{details.st_size:,} bytes"
        if details.st_size > _LARGEST_FILE:
            raise Unknown(f"The file is too large ({size}, changed at {details.st_mtime:.3f}).")
        content = file.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise Unknown(f"The file can't be read ({error.strerror}).") from None
    try:
        if b"\0" not in content:
            return content.decode()
    except UnicodeDecodeError:
        pass
    raise Unknown(f"The file isn't UTF-8 text ({size}, {digest(content)}).")


def _text(given: Any, key: str) -> str:
    if not (isinstance(given, dict) and isinstance(value := given.get(key), str)):
        raise Unknown(f"The call has no {key}.")
    return value


def _to_lf(text: str) -> str:
    return text.replace("\r\n", "\n")


def _written(tool: str, before: str | None, content: str) -> str:
    if tool == "write_file" and "\r\n" in (before or ""):  # Gemini keeps a file's line endings.
        return _to_lf(content).replace("\n", "\r\n")
    if tool == "Write" and (before or "").startswith(_BOM):
        return _BOM + content.removeprefix(_BOM)
    return content


def _replaced(tool: str, before: str | None, edit: Json) -> str:
    """Both clients take LF and CRLF for the same when they search."""
    old, new = _to_lf(_text(edit, "old_string")), _to_lf(_text(edit, "new_string"))
    if not (old or before):
        return _text(edit, "new_string")
    if before is None:
        raise Unknown("The file doesn't exist.")
    text = _to_lf(before)
    count = text.count(old) if old else 0
    if count != 1 and not (count and (edit.get("replace_all") or edit.get("allow_multiple"))):
        why = f"The text to replace is in the file {count:,} times ({digest(before)}). "
        why += "The client may refuse the edit, or make it where the text nearly fits."
        if instruction := edit.get("instruction"):
            why += f" Or it may have a model follow this instead: {instruction}"
        raise Unknown(why)
    if tool == "replace":  # Gemini keeps a last line's ending, or its lack of one.
        after = text.replace(old, new).removesuffix("\n") + ("\n" if text.endswith("\n") else "")
        return after if text == before else after.replace("\n", "\r\n")
    if not new and not old.endswith("\n") and f"{old}\n" in text:
        old += "\n"  # Claude Code deletes the line's ending too.
    if 2 * before.count("\r\n") > before.count("\n"):
        new = new.replace("\n", "\r\n")
    return re.sub(r"\r?\n".join(map(re.escape, old.split("\n"))), lambda found: new, before)


def _cell_change(file: Path, notebook: str | None, given: Json) -> Change:
    mode, wanted = given.get("edit_mode") or "replace", given.get("cell_id")
    after = None if mode == "delete" else _text(given, "new_source")
    if mode == "insert":
        return Change(file, None, after, "The diff is of a new cell.")
    try:
        cells = json.loads(notebook or "")["cells"]
        by_id = {f"cell-{number}": cell for number, cell in enumerate(cells)}
        by_id |= {cell["id"]: cell for cell in cells if "id" in cell}
        before = "".join(by_id[str(wanted)]["source"])
    except (ValueError, LookupError, TypeError):
        raise Unknown(f"The notebook has no such cell ({digest(notebook)}).") from None
    return Change(file, before, after, f"The diff is of the cell {wanted}.")


def _patched(call: Call) -> list[Change]:
    """One change for each file, though a patch may come back to a file or move it over another."""
    changes: dict[str, Change] = {}

    def state(name: str) -> Change:
        file = call.files[name]
        if (key := os.path.realpath(file)) not in changes:
            try:
                changes[key] = Change(file, text := _read(file), text)
            except Unknown as why:
                changes[key] = Change(file, unknown=str(why))
        return changes[key]

    def change(name: str, **fields: Any) -> None:
        changes[os.path.realpath(call.files[name])] = state(name)._replace(**fields)

    for part in patches.read_patch(call.tool_input["command"]):
        now = state(part.path)
        if part.action == "Add":
            change(part.path, after=patches.added(part))
        elif part.action == "Delete" and now.file.is_symlink():
            changes[str(now.file)] = Change(now.file, unknown="Only the link is deleted.")
        elif part.action == "Delete":
            change(part.path, after=None, note="The file is deleted.")
        else:
            after = None if now.after is None else patches.updated(part, now.after)
            unknown = now.unknown
            if after is None and not unknown:
                unknown = (
                    f"The patch doesn't fit the file exactly ({digest(now.after)}). "
                    "Codex may refuse it, or apply it where it nearly fits."
                )
            change(part.path, after=after, unknown=unknown)
            if part.move_to:
                target = state(part.move_to)
                change(part.path, after=None, note=f"The file is moved to {part.move_to}.")
                moved = f"The file is moved here from {part.path}."
                change(part.move_to, after=after, note=moved, unknown=unknown or target.unknown)
    return list(changes.values())
