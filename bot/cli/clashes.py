"""Signoff's package names are common ones. This finds another distribution that uses one."""

from importlib.metadata import packages_distributions

PACKAGES = ("agents", "bot", "jobs", "store")


def clash() -> str | None:
    owners = packages_distributions()
    for package in PACKAGES:
        if others := sorted(set(owners.get(package, ())) - {"signoff"}):
            return (
                f"{others[0]} also installs a package named {package}. "
                "Install Signoff in a virtual environment of its own."
            )
    return None
