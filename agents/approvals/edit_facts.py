"""The facts for edited arguments, which the edit's author must see before it counts."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from signoff.agents.approvals.required_gates import TRANSIENT_ERRORS, RequiredGates
from signoff.agents.arguments.parameters import Arguments
from signoff.agents.definitions.catalog import Catalog
from signoff.agents.definitions.tools import AnyTool
from signoff.agents.errors import InvalidArguments, NoAnswer, Refused
from signoff.agents.journal.facts import Facts, masked_facts
from signoff.agents.journal.journal import Journal
from signoff.agents.journal.tree import Wait
from signoff.agents.user_code.calls import FAILURES

_MAX_SHOWINGS = 2  # Facts such as a clock or a live count differ every time.


class FactsChanged(Refused):
    """The edit's author must see its new facts, and then answer again with `token` as `saw`."""

    def __init__(self, facts: Facts, token: str) -> None:
        super().__init__("That edit changes the facts.")
        self.facts = facts  # Masked, and those that changed first.
        self.token = token


def facts_after_edit(
    journal: Journal, catalog: Catalog, wait: Wait, tool: AnyTool, edited: Arguments, saw: str
) -> Facts:
    """The edited call's facts. Raises `FactsChanged` until the edit's author has seen them."""
    terms, call = wait.terms, journal.state.calls[wait.terms.call or ""]
    gates = RequiredGates(journal, catalog, call, tool, edited)
    gate = gates.policy.get(terms.gate or 0)
    if gate is None or gate.preview is None:
        if terms.facts:
            raise Refused("This call's preview is gone, so the facts of an edit can't be shown.")
        return {}
    try:
        facts = gates.functions.facts(gate, edited)
    except TRANSIENT_ERRORS:
        raise
    except FAILURES as error:
        why = str(error) if isinstance(error, NoAnswer) else f"It raised {type(error).__name__}"
        raise InvalidArguments({"": f"The preview has no facts for these values. {why}."}) from None
    # A token is the edit's digest, and then those of the facts that were shown for it.
    this_edit, these_facts = _digest(edited.stored), _digest(facts)
    shown = saw.split(".")[1:] if saw.startswith(this_edit) else []
    is_seen = these_facts in shown if saw else facts == terms.facts
    if is_seen or len(shown) >= _MAX_SHOWINGS:
        return facts
    secrets = [*journal.state.info.valid_secrets, *edited.secrets]
    changed = {label: fact for label, fact in facts.items() if terms.facts.get(label) != fact}
    token = ".".join([this_edit, *shown, these_facts])
    raise FactsChanged(masked_facts(changed | facts, secrets), token)


def _digest(data: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True, default=dict).encode()).hexdigest()[:16]
