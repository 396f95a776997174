"""Which files a file tool will change, found as its client finds them."""

import os
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from signoff.client.errors import ClientError
from signoff.client.hooks.clients import Json
from signoff.client.hooks.patches import read_patch

_FOLDERS_SEARCHED = 500  # Gemini stops at 50, but passes over those that git ignores.


def named_files(client: str, tool: str, given: Json, folder: Path) -> dict[str, Path]:
    key = {"apply_patch": "command", "NotebookEdit": "notebook_path"}.get(tool, "file_path")
    if not (isinstance(text := given.get(key), str) and text):
        raise ClientError(f"The hook's input has a call of {tool} with no {key}.")
    if tool == "apply_patch":
        names = [name for part in read_patch(text) for name in (part.path, part.move_to) if name]
        return {name: folder / name for name in names}
    if client == "claude":
        name = os.path.expanduser(text.strip())  # noqa: PTH111 (Path's raises for ~nobody)
        return {text: _tidy(folder / name)}
    name = text.replace("\0", "")
    if name.startswith("@") and not os.path.lexists(folder / Path(name).parts[0]):
        name = name[1:].lstrip("/\\")  # As in a prompt's @path.
    file = _tidy(folder / name)
    is_searched_for = tool == "replace" and not (Path(name).is_absolute() or os.path.lexists(file))
    if is_searched_for and (found := _ending_with(name, folder)):
        return {str(each): each for each in found}
    return {text: file}


def spellings(files: Iterable[Path]) -> list[str]:
    """Each path as it is written and with its links followed, so that a rule for either applies."""
    both = (each for file in files for each in (str(_tidy(file)), os.path.realpath(file)))
    return list(dict.fromkeys(both))


def _tidy(file: Path) -> Path:
    return Path(os.path.normpath(file))


def _ending_with(name: str, top: Path) -> list[Path]:
    """Gemini takes a relative path that isn't there for the end of a longer one."""
    found, folders, last = [], deque([top]), Path(name).name
    for _ in range(_FOLDERS_SEARCHED):
        if not folders:
            break
        with suppress(OSError), os.scandir(folders.popleft()) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    if entry.name not in (".git", "node_modules"):
                        folders.append(Path(entry))
                elif entry.name == last and entry.path.endswith(name):
                    found.append(Path(entry))
    return sorted(found)
