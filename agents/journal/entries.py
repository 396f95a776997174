"""The entries of a journal. This is the stored format: add to it, but change no meaning.

An unknown kind or field is refused, which is how an old worker knows to leave a thread alone.
"""

from typing import Annotated

from pydantic import Field

from signoff.agents.journal.kinds.base import BaseEntry as BaseEntry
from signoff.agents.journal.kinds.callers import ClientCall as ClientCall
from signoff.agents.journal.kinds.callers import Collected as Collected
from signoff.agents.journal.kinds.callers import TokenName as TokenName
from signoff.agents.journal.kinds.calls import Attempted as Attempted
from signoff.agents.journal.kinds.calls import Delegated as Delegated
from signoff.agents.journal.kinds.calls import Doubted as Doubted
from signoff.agents.journal.kinds.calls import Outcome as Outcome
from signoff.agents.journal.kinds.calls import PendingChanges as PendingChanges
from signoff.agents.journal.kinds.calls import Returned as Returned
from signoff.agents.journal.kinds.calls import ReturnedLate as ReturnedLate
from signoff.agents.journal.kinds.conversation import Asked as Asked
from signoff.agents.journal.kinds.conversation import Attached as Attached
from signoff.agents.journal.kinds.conversation import Compacted as Compacted
from signoff.agents.journal.kinds.conversation import Gathered as Gathered
from signoff.agents.journal.kinds.conversation import Heard as Heard
from signoff.agents.journal.kinds.conversation import Replied as Replied
from signoff.agents.journal.kinds.conversation import Requested as Requested
from signoff.agents.journal.kinds.conversation import Withheld as Withheld
from signoff.agents.journal.kinds.conversation import Wrote as Wrote
from signoff.agents.journal.kinds.lifecycle import Cancelled as Cancelled
from signoff.agents.journal.kinds.lifecycle import Erased as Erased
from signoff.agents.journal.kinds.lifecycle import Failed as Failed
from signoff.agents.journal.kinds.lifecycle import Noted as Noted
from signoff.agents.journal.kinds.lifecycle import Parked as Parked
from signoff.agents.journal.kinds.lifecycle import Restored as Restored
from signoff.agents.journal.kinds.lifecycle import Retried as Retried
from signoff.agents.journal.kinds.waits import Answered as Answered
from signoff.agents.journal.kinds.waits import Batched as Batched
from signoff.agents.journal.kinds.waits import Decided as Decided
from signoff.agents.journal.kinds.waits import Escalated as Escalated
from signoff.agents.journal.kinds.waits import Granted as Granted
from signoff.agents.journal.kinds.waits import Paused as Paused
from signoff.agents.journal.kinds.waits import Reassigned as Reassigned
from signoff.agents.journal.kinds.waits import Reminded as Reminded
from signoff.agents.journal.kinds.waits import Revoked as Revoked
from signoff.agents.journal.kinds.waits import Rotated as Rotated
from signoff.agents.journal.kinds.waits import Verdict as Verdict
from signoff.agents.journal.kinds.waits import Voted as Voted
from signoff.agents.journal.kinds.workflows import Changed as Changed
from signoff.agents.journal.kinds.workflows import EffectReceipt as EffectReceipt
from signoff.agents.journal.kinds.workflows import Forked as Forked
from signoff.agents.journal.kinds.workflows import HandedOff as HandedOff
from signoff.agents.journal.kinds.workflows import Misstep as Misstep
from signoff.agents.journal.kinds.workflows import Receipt as Receipt
from signoff.agents.journal.kinds.workflows import Signalled as Signalled
from signoff.agents.journal.stored import Stored as Stored
from signoff.agents.journal.terms import GateTerms as GateTerms
from signoff.agents.journal.terms import Risk as Risk
from signoff.agents.journal.terms import WaitKind as WaitKind
from signoff.agents.journal.terms import WaitTerms as WaitTerms

FORMAT_VERSION = 1

Entry = Annotated[
    Requested
    | Wrote
    | Heard
    | Attached
    | Gathered
    | Withheld
    | Replied
    | Compacted
    | Delegated
    | Paused
    | Batched
    | Voted
    | Reminded
    | Escalated
    | Reassigned
    | Rotated
    | Decided
    | Granted
    | Revoked
    | Attempted
    | Doubted
    | Returned
    | ReturnedLate
    | Changed
    | Misstep
    | Signalled
    | HandedOff
    | Forked
    | Parked
    | Failed
    | Retried
    | Cancelled
    | Restored
    | Noted
    | Collected
    | Erased,
    Field(discriminator="kind"),
]


def is_final_answer(entry: Entry) -> bool:
    """Whether an entry is the owner's answer, with nothing left to wait for."""
    return isinstance(entry, Replied) and not (entry.frame or entry.calls or entry.goes_on)
