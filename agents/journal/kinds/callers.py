"""What a journal records of the program that started its thread."""

from typing import Literal

from signoff.agents.journal.kinds.base import BaseEntry
from signoff.agents.journal.stored import Stored


class TokenName(Stored):
    id: str  # A revoked token's name can be given to another, and its id can't.
    name: str


class ClientCall(Stored):
    """One tool call of a coding agent or an MCP client. All but `way` is on the client's word."""

    way: Literal["hook", "mcp"]
    client: str  # Such as "Claude Code".
    session: str = ""
    folder: str = ""
    user: str = ""  # Their login on that machine.


class Collected(BaseEntry):
    """The client took its call's outcome. An approval is now spent, and the same call is new."""

    kind: Literal["collected"] = "collected"
    claim: str  # Chosen by whoever took it, who can then ask again after a lost reply.
