"""Changes of who may decide an open approval: an admin's, and a rota's."""

from signoff.agents.approvals.entitlements import gates_of, rules_of
from signoff.agents.approvals.rules import Rule
from signoff.agents.definitions.catalog import Catalog
from signoff.agents.errors import InvalidArguments, Refused
from signoff.agents.journal.entries import Reassigned, Rotated
from signoff.agents.journal.journal import Journal
from signoff.agents.journal.tree import Wait
from signoff.agents.limits import accept_request
from signoff.agents.people import as_ids


def reassignment(
    journal: Journal, catalog: Catalog, wait: Wait, by: str, people: list[str], reason: str
) -> Reassigned:
    """The entry that hands one approval to other people. Its quorum and exclusions still hold."""
    if wait.terms.kind != "approval":
        raise Refused("Only an approval can be reassigned.")
    if by in people:
        raise InvalidArguments({"": "You can't reassign an approval to yourself."})
    (rule,) = rules_of(journal, catalog, wait).values()
    offered = Rule(as_ids(people), rule.barred)
    if not all(offered.admits(person, catalog.directory) for person in people):
        raise InvalidArguments(
            {"": "Leave out the requester, bots and anyone whom the policy excludes."}
        )
    if len(offered.approvers) < rule.quorum:
        raise InvalidArguments({"": f"This approval needs at least {rule.quorum} people."})
    words = reason.strip() and accept_request(reason.strip())
    return Reassigned(wait=wait.terms.id, by=by, to=offered.approvers, reason=words)


def rotation(journal: Journal, catalog: Catalog, wait: Wait) -> Rotated | None:
    """The entry that moves a wait to those whom its `approvers` function names now, if new.

    The function's exceptions propagate. If it names nobody, the card stays where it is.
    """
    terms, gates = wait.terms, gates_of(journal, catalog, wait)
    if gates is None:
        return None
    # An unknown outcome is for the approvers of every gate.
    indexes = gates.call.gates_opened if terms.gate is None else [terms.gate]
    if not any(map(gates.follows_rota, indexes)):
        return None
    rules = [gates.rule(index) for index in indexes]
    listed = as_ids([each for rule in rules for each in rule.listed])
    if not listed or set(listed) == set(gates.call.approvers_at(terms.gate, terms.approvers)):
        return None
    entry = Rotated(wait=terms.id, to=listed)
    if terms.gate is not None:
        (rule,) = rules
        entry.short_by = rule.quorum - len(rule.eligible(gates.directory))
        entry.voters = tuple(rule.voters(gates.call, terms.gate, gates.directory))
    return entry
