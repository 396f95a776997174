"""Lets an agents file import its project's `agents`, `bot`, `jobs` and `store` from beside it.

The file's folder goes last on `sys.path`, so that a neighbour such as email.py hides no library.
That alone would leave these names to the OpenAI Agents SDK, or to Signoff's old import names.
"""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

import signoff

_OLD_NAMES = Path(signoff.__file__).with_name("_old_names")
_OLD_IMPORTS = {
    "agents": rb"(?m)^from agents import (\([^)]*|.*)(\b(Agent|Approval|tool)\b|\*)",
    "bot": rb"(?m)^from bot\.sandbox\.model import ",
}
_NEW_IMPORT = rb"(?m)^\s*(from|import) signoff\b"
_ADAPTER_IMPORT = rb"(?m)^(from|import) signoff\.frameworks\b.*\bopenai_agents\b"
_OWN_SOURCE = Path(signoff.__file__).with_name("agents").resolve()


def add_project(folder: Path, file: Path) -> None:
    """Makes the modules in `folder` importable by the agents file, which is `file` if it exists."""
    code = file.read_bytes() if file.is_file() else b""
    names = {"agents", "bot", "jobs", "store"}
    is_new = re.search(_NEW_IMPORT, code)
    if not is_new:  # A file from the first release means Signoff's package.
        names -= {name for name, pattern in _OLD_IMPORTS.items() if re.search(pattern, code)}
    if file == folder / "agents.py":  # It means Signoff's or the SDK's, and not itself.
        names.discard("agents")
    if (folder / "agents").resolve() == _OWN_SOURCE:  # A checkout, whose .venv may have the SDK.
        means_checkout = not is_new or file.resolve().is_relative_to(_OWN_SOURCE)
        names = names | {"agents"} if means_checkout else names - {"agents"}
    if re.search(_ADAPTER_IMPORT, code):
        # First, so that `agents` is the SDK, or else the error says how to install it.
        import_module("signoff.frameworks.openai_agents")
        names.discard("agents")
    if (finder := _Finder(str(folder), names)) not in sys.meta_path:
        sys.meta_path.insert(0, finder)
    sys.path.append(str(folder))


@dataclass
class _Finder:
    """Finds these packages in the folder first, and the submodules they lack in the old names."""

    folder: str
    names: set[str]

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if path is not None and (parent := name.rpartition(".")[0]) in self.names:
            old = str(_OLD_NAMES / parent)
            return PathFinder.find_spec(name, [*(each for each in path if each != old), old])
        spec = PathFinder.find_spec(name, [self.folder]) if name in self.names else None
        if not (spec and spec.origin):
            return None  # A namespace package is left to sys.path, as it is for a script.
        if isinstance(spec.loader, SourceFileLoader) and (_OLD_NAMES / name).is_dir():
            spec.loader = _Loader(name, spec.origin)
            spec.submodule_search_locations = spec.submodule_search_locations or []
        return spec


class _Loader(SourceFileLoader):
    """Loads a project's module so that `from agents import Agent` works if it has no `Agent`."""

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        def old_name(name: str) -> object:
            is_old_name = spec.name == "agents" and name in signoff.__all__
            if is_old_name and not find_spec(f"agents.{name}"):
                return getattr(signoff, name)
            raise AttributeError(f"module {spec.name!r} has no attribute {name!r}")

        module = ModuleType(spec.name)
        vars(module)["__getattr__"] = old_name
        return module
