"""What lists need to know of each open wait, so that they load only the threads that they show."""

from typing import Self

from pydantic import BaseModel

from signoff.agents.journal.state import State
from signoff.agents.journal.terms import Risk, WaitKind
from signoff.agents.journal.tree import Wait
from signoff.store.database.cipher import Cipher


class Summary(BaseModel):
    kind: WaitKind
    is_for_people: bool
    batch: str | None
    tool: str | None
    path: tuple[str, ...]
    risk: Risk | None
    requester: str
    barred: tuple[str, ...]
    have_voted: tuple[str, ...]
    allow_delegation: bool

    @classmethod
    def of(cls, state: State, wait: Wait) -> Self:
        terms = wait.terms
        # A call's approvers also settle its unknown outcome, by the same rules.
        related = state.calls[terms.call].progress.waits if terms.call else [wait]
        return cls(
            kind=terms.kind,
            is_for_people=wait.is_for_people,
            batch=wait.batch,
            tool=terms.tool,
            path=terms.path,
            risk=terms.risk,
            requester=state.info.requester,
            barred=terms.barred,
            have_voted=tuple(sorted(wait.have_voted)),
            allow_delegation=any(each.terms.allow_delegation for each in related),
        )

    def sealed(self, cipher: Cipher) -> str:
        """As it is stored. It is as private as the journal."""
        return cipher.seal(self.model_dump_json())
