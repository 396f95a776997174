"""The steps of `make test-lowest`."""

import sys
from importlib.metadata import version

from tests.dependencies.declared import PINS, RANGES, not_at_lower_bound

match sys.argv[1:]:
    case ["other-pins"]:
        print("\n".join(f"{name}=={pin}" for name, pin in PINS.items() if name not in RANGES))
    case ["check-lowest"]:
        if problems := not_at_lower_bound(version):
            remedy = "A lower bound must be a release that installs beside the others."
            sys.exit("\n".join([*problems, remedy]))
        print(f"All {len(RANGES)} dependencies are at their lower bounds.")
    case _:
        sys.exit("Usage: python -m tests.dependencies other-pins|check-lowest")
