"""Whose notes a call may use. It follows from the journal, and never from the model."""

from signoff.agents.definitions.api_approvals import API
from signoff.agents.definitions.catalog import Catalog
from signoff.agents.definitions.context import NoteAccess
from signoff.agents.journal.entries import Forked
from signoff.agents.journal.journal import Journal
from signoff.agents.journal.notes import Notebook
from signoff.agents.journal.tree import Call
from signoff.agents.schemas.masking import Masker


def note_access(journal: Journal, catalog: Catalog, call: Call, fallback: Notebook) -> NoteAccess:
    info, author = journal.state.info, _author(journal)

    def is_in_person() -> bool:
        # Anyone may set a workflow off, so a bot's own notes would be shared, yet ungated.
        is_theirs = author == info.requester and not info.via_api
        return is_theirs and catalog.directory.kind_of(author) != "bot"

    # A note is one line, so a secret that is in it has had its blanks tidied too.
    secrets = (*info.valid_secrets, *info.stray_secrets)
    tidied = (" ".join(each.split()) for each in secrets)
    return NoteAccess(
        notebook=journal.history.notebook() or fallback,
        agent=call.caller.agent,
        author=author,
        is_in_person=is_in_person,
        masker=Masker([*secrets, *filter(None, tidied)]),
        now=journal.clock(),
    )


def _author(journal: Journal) -> str:
    """Who wrote the request. An API caller only names its requester, as does an operator's fork."""
    info = journal.state.info
    entries = journal.entries if info.source is not None else ()  # Only a fork's have to be read.
    forker = next((each.by for each in entries if isinstance(each, Forked)), None)
    return API if info.via_api else forker or info.requester
