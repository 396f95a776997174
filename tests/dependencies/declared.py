"""The ranges in pyproject.toml and the pins in requirements.txt, by canonical name."""

import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

ROOT = Path(__file__).parents[2]


def _by_name(lines):
    return {canonicalize_name(each.name): each.specifier for each in map(Requirement, lines)}


_project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
_extras = _project["optional-dependencies"]

DEV = _by_name(_extras.pop("dev"))
EXTRAS = {extra: _by_name(lines) for extra, lines in _extras.items()}
RANGES = _by_name(_project["dependencies"] + [line for lines in _extras.values() for line in lines])
PINS = {
    name: next(iter(pin)).version
    for name, pin in _by_name((ROOT / "requirements.txt").read_text().splitlines()[1:]).items()
}


def bound(name, operator):
    """Returns the version that follows the operator in a package's range, or None."""
    return next((Version(each.version) for each in RANGES[name] if each.operator == operator), None)


def not_at_lower_bound(installed):
    """Returns a line for each such dependency. `installed` gives a package's version."""
    return [
        f"{name} is at {installed(name)}, and its lower bound is {bound(name, '>=')}"
        for name in RANGES
        if Version(installed(name)) != bound(name, ">=")
    ]
