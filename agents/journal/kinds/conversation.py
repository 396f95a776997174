"""Entries for what people and models say, and for what a model is shown."""

from typing import Any, Literal

from signoff.agents.arguments.parameters import JsonObject
from signoff.agents.journal.facts import Facts
from signoff.agents.journal.kinds.base import BaseEntry
from signoff.agents.journal.kinds.callers import ClientCall, TokenName
from signoff.agents.journal.material import FileInfo, Quote
from signoff.agents.journal.stored import Stored


class Hooked(Stored):
    """What `[[hooks]]` match in a coding agent's call, apart from its arguments."""

    tool: str
    client_tool: str
    folder: str = ""
    paths: tuple[str, ...] = ()
    editable: tuple[str, ...] = ()
    rules: tuple[str, ...] = ()  # The ids of those that it fell under.
    policies: tuple[str, ...] = ()  # The named ones of those rules.


class Asked(Stored):
    """An API approval: the caller has no agent here, and runs the action itself."""

    action: str
    parameters: JsonObject  # A JSON Schema.
    policy: str | None = None
    calls_back: bool = False
    facts: Facts = {}  # The caller's, about the arguments as it sent them.
    hook: Hooked | None = None  # Then its gates are its rules', and it has no `policy`.


class Requested(BaseEntry):
    """A person started the thread."""

    kind: Literal["requested"] = "requested"
    agent: str
    text: str
    scopes: tuple[str, ...] = ()
    via_api: bool = False  # So the requester is only who the caller says.
    asked: Asked | None = None
    token: TokenName | None = None  # None for SIGNOFF_API_TOKEN too.
    client_call: ClientCall | None = None


class Wrote(BaseEntry):
    """A person wrote again. The message is kept until the agent can read it."""

    kind: Literal["wrote"] = "wrote"
    text: str
    scopes: tuple[str, ...] = ()  # Theirs at that moment.


class Heard(BaseEntry):
    """The agent read the oldest of the messages that were kept."""

    kind: Literal["heard"] = "heard"


class Attached(BaseEntry):
    """The message just recorded came with more than its text, which is still to be fetched."""

    kind: Literal["attached"] = "attached"
    message: JsonObject = {}  # A source, whose shape only the catalog's reader knows.
    frame: str | None = None  # The sub-agent whose question the message answered.
    place: int = 0  # A follow-up's place among the unread messages, from 1.


class Gathered(BaseEntry):
    """What came with the oldest message that was still to be fetched."""

    kind: Literal["gathered"] = "gathered"
    quotes: tuple[Quote, ...] = ()
    files: tuple[FileInfo, ...] = ()
    left_out: tuple[str, ...] = ()


class Withheld(BaseEntry):
    """An agent's model can't take these images or PDFs, so it is no longer sent them."""

    kind: Literal["withheld"] = "withheld"
    agent: str
    files: tuple[str, ...] = ()
    why: str


class Replied(BaseEntry):
    """The model replied. With no calls, this is its agent's answer."""

    kind: Literal["replied"] = "replied"
    frame: str | None = None  # The call that opened the sub-agent; None for the entry agent.
    items: list[dict[str, Any]]  # As the provider sent them.
    calls: tuple[str, ...] = ()  # Our own id for each call in `items`.
    tokens: tuple[int, int] = (0, 0)  # Input and output.
    model: str = ""
    engine: str = "native"
    memory: list[Any] = []  # What the turn added to that engine's own state.
    cut: bool = False
    goes_on: bool = False  # An answer in a step that is not an end.
    stray_secrets: tuple[str, ...] = ()  # In calls that were invalid.

    @property
    def reveals_secrets(self) -> bool:
        return bool(self.secrets or self.stray_secrets)


class Compacted(BaseEntry):
    """An agent's history was made smaller, to fit its model. The earlier entries are unchanged."""

    kind: Literal["compacted"] = "compacted"
    frame: str | None = None
    replaced: int = 0  # How many of its oldest messages the next three stand in for.
    summary: str = ""  # The model's own.
    decisions: tuple[str, ...] = ()  # A line for each call, so that no summary can lose it.
    request: str = ""  # The one in hand, if it was among those messages.
    newest: int = 0  # How many of its last messages are cut,
    longest: int = 0  # to this many characters each.
    loses_input: bool = False  # The model won't get all of a message that it has not yet read.
    tokens: tuple[int, int] = (0, 0)
    model: str = ""
