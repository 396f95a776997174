"""What the operations example looks after: 25 hosts and a config file, as its tools left them."""

from dataclasses import dataclass
from pathlib import Path

from signoff.agents.examples import effects

# Each service, and how many hosts run it.
SERVICES = {"accounts": 3, "billing": 3, "catalog": 5, "checkout": 4, "gateway": 6, "search": 4}
CONFIG = "gateway.toml"
_ZONES = ("eu-west-a", "eu-west-b", "eu-west-c")
_OPENSSL = ("3.0.13", "3.0.13", "3.0.11", "3.0.14", "3.0.13")


@dataclass(frozen=True)
class Host:
    name: str
    service: str
    zone: str
    openssl: str
    connections: int


def hosts() -> dict[str, Host]:
    patched = {each["host"]: each["openssl"] for each in _done("patch_host")}
    places = [(service, n) for service, count in SERVICES.items() for n in range(count)]
    found = {}
    for index, (service, number) in enumerate(places):
        name = f"{service}-{number + 1}"
        openssl = patched.get(name, _OPENSSL[index % len(_OPENSSL)])
        found[name] = Host(name, service, _ZONES[number % 3], openssl, 140 + index * 373 % 900)
    return found


def host(name: str) -> Host:
    if name not in (known := hosts()):
        raise LookupError(f"There is no host {name}.")
    return known[name]


def config_revisions() -> list[str]:
    """Each text that the file has had, oldest first. The packaged file itself is never written."""
    first = Path(__file__).with_name(CONFIG).read_text(encoding="utf-8")
    return [first, *(each["content"] for each in _done("write_config"))]


def _done(tool: str) -> list[dict[str, str]]:
    return [each for each in effects.recorded() if each["tool"] == tool]
