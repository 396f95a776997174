"""`[policies.NAME]`, and the `approval` keys that name one or spell one out."""

import re
from typing import Any

from signoff.agents.definitions.approval import Approval, Grants, gates_of
from signoff.agents.errors import DefinitionError
from signoff.bot.config.agents_file.conditions import When
from signoff.bot.config.agents_file.mistakes import Key, Mistake, require_defined
from signoff.bot.config.agents_file.reading import validate
from signoff.bot.config.agents_file.tables import Gate, HooksFile

Policies = dict[str, tuple[Approval, ...]]


def named_policies(file: HooksFile) -> Policies:
    return {
        name: tuple(_gate(table, key) for key, table in _items(value, ("policies", name)))
        for name, value in file.policies.items()
    }


def gates_at(key: Key, value: Any, policies: Policies) -> tuple[Approval, ...]:
    """Reads an `approval` key: true, false, a policy's name, a table, or a list of the last two."""
    if isinstance(value, bool):
        return gates_of(value)
    gates: list[Approval] = []
    for place, item in _items(value, key):
        if isinstance(item, dict):
            gates.append(_gate(item, place))
        elif isinstance(item, str) and item.lower() not in {"true", "false"} - set(policies):
            require_defined(place, item, "policies", policies)
            gates += policies[item]
        else:
            raise Mistake(place, "write true or false without quotes, a policy's name or a table.")
    return tuple(gates)


def _items(value: Any, key: Key) -> list[tuple[Key, Any]]:
    if not isinstance(value, list):
        return [(key, value)]
    if not value:
        raise Mistake(key, "the list is empty. Give it a gate, or remove it.")
    return [((*key, index), item) for index, item in enumerate(value)]


def _gate(data: Any, key: Key) -> Approval:
    gate = validate(Gate, data, key)
    try:
        when = When(gate.when) if gate.when else None
        grants = Grants(**gate.grants.given()) if gate.grants else None
        return Approval(when=when, grants=grants, **gate.given("when", "grants"))
    except DefinitionError as error:
        problem = re.sub(r"^Approval('s)?", lambda its: "its" if its[1] else "it", str(error))
        raise Mistake(key, problem) from None
