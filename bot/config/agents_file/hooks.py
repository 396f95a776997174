"""`[[hooks]]`: the rules for coding agents' calls."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any

from signoff.agents.definitions.hook_rules import HookRule
from signoff.bot.config.agents_file.mistakes import Key, Mistake, format_key
from signoff.bot.config.agents_file.policies import Policies, gates_at
from signoff.bot.config.agents_file.tables import HookTable, as_list
from signoff.client.hooks.rules import as_text

_SHELLS = {"shell", "Bash", "PowerShell", "run_shell_command"}
_SHELL_ARGUMENTS = {"command", "dir_path", "workdir", "is_background", "run_in_background"}
_SHELL_ARGUMENTS |= {"dangerouslyDisableSandbox", "sandbox_permissions"}
# A regular expression, or a prefix as Claude Code's permissions write it. `rake db:*` is a glob.
_NO_GLOB = re.compile(r"\^.*|(\w+|(git|gh|docker|kubectl|terraform) [\w -]+):\*")
_MEANT = {"bash": "shell", "sh": "shell", "shell": "shell", "edit": "edit", "write": "edit"}
_MOST_DOUBLE_STARS = 4


def hook_rules(tables: list[HookTable], policies: Policies) -> list[HookRule]:
    rules: list[HookRule] = []
    for index, table in enumerate(tables):
        key = ("hooks", index)
        _check_tools((*key, "tool"), table.tool)
        matches = dict(_matches((*key, "matches"), table.matches, ""))
        _check_arguments((*key, "matches"), table.tool, matches)
        gates = gates_at((*key, "approval"), table.approval, policies)
        named = tuple(each for each in as_list(table.approval) if isinstance(each, str))
        rule = HookRule(table.tool, matches, gates, named)
        for place, earlier in enumerate(rules):
            if _hides(earlier, rule):
                first = format_key(("hooks", place))
                problem = f"it would never apply, since {first} comes first and matches the same."
                raise Mistake(key, f"{problem} Put the narrower rule first, or merge the two.")
        rules.append(rule)
    return rules


def _check_tools(key: Key, tools: list[str]) -> None:
    if not tools or not all(tools):
        raise Mistake(key, 'name a tool, such as "shell", "edit" or "mcp__github__*".')
    for tool in tools:
        if re.search(r"[|(,\s]|\.\*", tool):
            example = 'tool = ["shell", "edit"], with any pattern under matches'
            raise Mistake(key, f"write a name or a glob, or a list of them, as in {example}.")
        if tool not in (*_SHELLS, "edit", "Edit", "Write") and tool.lower() in _MEANT:
            raise Mistake(key, f"no client has {tool}. Did you mean {_MEANT[tool.lower()]}?")
        if tool.startswith("mcp__") and tool.count("__") == 1 and "*" not in tool:
            raise Mistake(key, f'that is a server. For all of its tools, write "{tool}__*".')


def _matches(key: Key, table: dict[str, Any], prefix: str) -> Iterator[tuple[str, list[str]]]:
    """Yields each argument's dotted name, with its globs."""
    for name, value in table.items():
        if isinstance(value, dict) and value:
            yield from _matches((*key, name), value, f"{prefix}{name}.")
            continue
        globs = as_list(value)
        if not globs or not all(isinstance(each, str | int | float) for each in globs):
            raise Mistake((*key, name), 'write a glob, like "git push*", or a list of them.')
        yield f"{prefix}{name}", [as_text(each) for each in globs]


def _check_arguments(key: Key, tools: list[str], matches: dict[str, list[str]]) -> None:
    """A rule that names an argument that its tool lacks would match nothing, and gate nothing."""
    is_shell = not _SHELLS.isdisjoint(tools)
    for name, globs in matches.items():
        if is_shell and name not in _SHELL_ARGUMENTS:
            remedy = "For the command line, write matches.command, in a rule of its own."
            raise Mistake((*key, name), f"a shell call has no such argument. {remedy}")
        if "edit" in tools and name != "path":
            remedy = "Write matches.path, or name one client's tool to match its own arguments."
            raise Mistake((*key, name), f"an edit is matched by its path. {remedy}")
        for glob in globs:
            if is_shell and _NO_GLOB.fullmatch(glob):
                raise Mistake((*key, name), 'write a glob, like "git push*".')
            if is_shell and glob != " ".join(glob.split()):
                raise Mistake((*key, name), "put one space between words, and none around them.")
            if name == "path" and glob.startswith("~"):
                remedy = f'Write "**/{glob.lstrip("~/")}", since home folders differ.'
                raise Mistake((*key, name), f"~ is not expanded. {remedy}")
            if name == "path" and glob.count("**/") > _MOST_DOUBLE_STARS:
                raise Mistake((*key, name), f"use **/ at most {_MOST_DOUBLE_STARS} times.")


def _hides(earlier: HookRule, later: HookRule) -> bool:
    def covers(wide: Sequence[str], narrow: Sequence[str]) -> bool:
        """Only a star is sure to stand for all that a star in the other glob does."""
        plain = [each for each in wide if not re.search(r"[?\[]", each)]
        return all(
            glob in wide or ("[" not in glob and any(fnmatchcase(glob, it) for it in plain))
            for glob in narrow
        )

    return covers(earlier.tool, later.tool) and all(
        name in later.matches and covers(globs, later.matches[name])
        for name, globs in earlier.matches.items()
    )
