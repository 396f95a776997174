"""Which `[[hooks]]` rules a call falls under. The hook and the server both ask here.

A rule is `{"tool": [GLOB], "matches": {ARGUMENT: [GLOB]}, "asks": BOOL}`. Each command of a line
and each file of an edit takes the first rule that matches it. A looser reading of a command can
bring in a rule that asks, but only the exact one can stop at a rule that doesn't.
"""

import json
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from signoff.client.hooks.shell_readings import Command, Line

Json = Mapping[str, Any]
_OPERATORS = re.compile(r"[|;]|&&")
_BETWEEN_WORDS = re.compile(r"""[\s;&|()<>{}$`=,/]+""")
_QUOTING = re.compile(r"""\\\r?\n|['"\\]""")


class _Candidate(NamedTuple):
    """A rule whose tool and other arguments match."""

    place: int
    asks: bool
    globs: Sequence[str] | None  # For the command or the path. None takes any.
    is_final: bool  # False if it matches only some items of a list, so later rules are tried too.

    def takes(self, texts: Iterable[str]) -> bool:
        globs = self.globs
        return globs is None or any(fnmatchcase(text, glob) for text in texts for glob in globs)


def needs_approval(rules: Sequence[Json], call: Json) -> bool:
    return bool(asking_rules(rules, call))


def asking_rules(rules: Sequence[Json], call: Json) -> list[int]:
    """The positions of the rules whose gates the call must pass, in order."""
    subject = {"shell": "command", "edit": "path"}.get(call["tool"])
    candidates = list(_candidates(rules, call, subject))
    if not any(each.asks for each in candidates):
        return []
    if subject == "command":
        found = _for_line(candidates, call["arguments"]["command"])
    elif subject == "path":
        found = _for_paths(candidates, call.get("paths") or (), call.get("folder") or "")
    else:
        found = _first(candidates, ())
    return sorted(set(found))


def _candidates(rules: Sequence[Json], call: Json, subject: str | None) -> Iterator[_Candidate]:
    names = (call["tool"], call.get("client_tool") or call["tool"])
    for place, rule in enumerate(rules):
        if not any(fnmatchcase(name, glob) for name in names for glob in rule["tool"]):
            continue
        others = dict(rule["matches"])
        globs = others.pop(subject, None)
        results = [
            [any(fnmatchcase(text, it) for it in wanted) for text in _texts(call["arguments"], key)]
            for key, wanted in others.items()
        ]
        is_final = all(map(all, results))
        if all(map(any, results)) and (is_final or rule["asks"]):
            if globs and subject == "path":
                globs = [each for glob in globs for each in _path_globs(glob)]
            yield _Candidate(place, rule["asks"], globs, is_final)


def _texts(value: Any, key: str) -> Iterator[str]:
    """Each value at a dotted key, as text. A list stands for its items."""
    if isinstance(value, list):
        for item in value:
            yield from _texts(item, key)
    elif not key:
        yield as_text(value)
    elif isinstance(value, dict):
        for name, item in value.items():
            # Some servers ignore the case of a key.
            if f"{key.lower()}.".startswith(f"{name.lower()}."):
                yield from _texts(item, key[len(name) + 1 :])


def as_text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _first(candidates: Sequence[_Candidate], texts: Sequence[str]) -> Iterator[int]:
    for each in candidates:
        if each.takes(texts):
            if each.asks:
                yield each.place
            if each.is_final:
                return


def _for_line(candidates: Sequence[_Candidate], text: str) -> Iterator[int]:
    line = Line(text)
    yield from _for_commands(candidates, line.commands or [Command("", set(), [])], True)
    asking = [each for each in candidates if each.asks]
    for each in asking:  # A glob such as "curl * | sh" is for more than one command.
        globs = [_spaced(glob) for glob in each.globs or () if _OPERATORS.search(glob)]
        if globs and each._replace(globs=globs).takes(map(_spaced, [text, *line.pipelines])):
            yield each.place
    if not line.is_clear:
        words = f" {'  '.join(_words(text))} "
        for each in asking:
            if each._replace(globs=each.globs and [*map(_mention, each.globs)]).takes([words]):
                yield each.place


def _for_commands(
    candidates: Sequence[_Candidate], commands: Sequence[Command], may_be_exempt: bool
) -> Iterator[int]:
    for command in commands:
        asking, is_exempt = [], False
        for each in candidates:
            if each.asks:
                asking.append(each)
            elif is_exempt := may_be_exempt and each.takes([command.exact]):
                break
        for reading in (command.exact, *command.looser):
            yield from _first(asking, [reading])
        # `sudo rm -r build` isn't exempt for being `rm -r build`, nor `env git push` for `env`.
        yield from _for_commands(candidates, command.inner, is_exempt)


def _spaced(text: str) -> str:
    return " ".join(_OPERATORS.sub(r" \g<0> ", text).split())


def _words(text: str) -> list[str]:
    return _BETWEEN_WORDS.sub(" ", _QUOTING.sub("", text)).lower().split()


def _mention(glob: str) -> str:
    """A glob for any text that has this one's words in order, whatever is between them."""
    return "*".join(["", *(f" {word} " for word in _words(glob) if word != "*"), ""])


def _for_paths(
    candidates: Sequence[_Candidate], paths: Sequence[str], folder: str
) -> Iterator[int]:
    if not paths:  # It could be any file.
        yield from (each.place for each in candidates if each.asks)
    folder = absolute_path(folder, "/")
    for path in paths:
        path = absolute_path(path, folder)
        yield from _first(candidates, [path, path.removeprefix(f"{folder.rstrip('/')}/")])


def absolute_path(path: str, folder: str) -> str:
    """The path with forward slashes, and with no "." or ".." in it."""
    if re.match(r"[A-Za-z]:[\\/]", path):
        return posixpath.normpath(path[0].upper() + path[1:].replace("\\", "/"))
    return posixpath.normpath(re.sub("^/+", "/", posixpath.join(folder, path)))


def _path_globs(glob: str) -> set[str]:
    """A star crosses folders. "**/" may also stand for none, and "docs/" for all that is in it."""
    first, *rest = (glob.removeprefix("./") + ("*" if glob.endswith("/") else "")).split("**/")
    globs = {first}
    for part in rest:
        globs = {f"{start}{folders}{part}" for start in globs for folders in ("", "*/")}
    return globs
