"""Changes of who may decide an open approval: an admin's, and a rota's."""

from signoff.agents.approvals.decisions import gates_of, rules_of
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
    """The entry that moves an approval to those whom its `approvers` function names now, if new.

    The function's exceptions propagate. If it names nobody, the card stays where it is.
    """
    terms, gates = wait.terms, gates_of(journal, catalog, wait)
    if gates is None or terms.gate is None or not gates.follows_rota(terms.gate):
        return None
    rule, shown = gates.rule(terms.gate), gates.call.approvers_at(terms.gate, terms.approvers)
    if not rule.listed or set(rule.listed) == set(shown):
        return None
    return Rotated(
        wait=terms.id,
        to=rule.listed,
        short_by=rule.quorum - len(rule.eligible(gates.directory)),
        voters=tuple(rule.voters(gates.call, terms.gate, gates.directory)),
    )
