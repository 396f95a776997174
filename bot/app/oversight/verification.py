"""Checking that the record is unaltered, and making the digests to check it against."""

from collections.abc import Iterator, Sequence

from signoff.agents.errors import Refused
from signoff.bot.app.actor import Actor, Deployment
from signoff.bot.views.oversight.verification import Line, describe
from signoff.store.operations import operator_log
from signoff.store.operations.seals import digests, keys, late, verify


def verify_record(deployment: Deployment, actor: Actor, pasted: Sequence[str]) -> Iterator[Line]:
    """Checks everything, also against any digests in the pasted texts."""
    actor.require("operator")
    database, kept = deployment.database, digests.parse(" ".join(pasted)) if pasted else []
    return describe(
        verify.verify(database, kept),
        digests=len(kept),
        is_keyed=bool(database.cipher.key_ids),
        is_upgrading=late.is_upgrading(database),
    )


def make_digest(deployment: Deployment, actor: Actor) -> str:
    actor.require("operator")
    return str(digests.make(deployment.database))


def vouch(deployment: Deployment, actor: Actor) -> late.Outcome:
    """Seals what has no seal, and keys what has no key, on the operator's word."""
    actor.require("operator")
    database = deployment.database
    if late.lacks_key(database):
        raise Refused("The store is encrypted. Set SIGNOFF_ENCRYPTION_KEY to seal it.")
    operator_log.commit(database, actor.id, "vouched for the rows that had no seal or no key")
    outcome = late.seal_all(database, is_vouched=True)
    if database.cipher.key_ids:
        signer = keys.Signer(database, outcome.refused, accepts_unkeyed=True, is_vouched=True)
        signer.sign_all()
        outcome.is_unfinished |= bool(signer.busy)
    return outcome
