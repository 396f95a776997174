"""The part of a continuation that is about the whole thread. Its field names are stored."""

from datetime import datetime
from typing import Any, Literal

from pydantic import SerializerFunctionWrapHandler, model_serializer

from signoff.agents.arguments.parameters import JsonObject
from signoff.agents.journal import entries as e
from signoff.agents.journal.left_out import MayLeaveOutLists
from signoff.agents.journal.material import FileInfo

Ending = Literal["done", "failed", "cancelled"]


class Rejection(e.Stored):
    """A call that people turned down, and what the model was told."""

    tool: str
    fingerprint: str  # Of its schema: another agent may have another tool of the same name.
    written: str  # The arguments as the model wrote them.
    arguments: JsonObject
    content: str


class ThreadInfo(MayLeaveOutLists, e.Stored):
    """What belongs to the whole thread, not to one frame."""

    requester: str
    request: str
    first_owner: str
    via_api: bool = False
    asked: e.Asked | None = None
    token: e.TokenName | None = None
    client_call: e.ClientCall | None = None
    collected_by: str | None = None
    length: int = 1  # Of the journal.
    handoffs: int = 0  # Since a person last wrote.
    signals: list[e.Signalled] = []  # Kept until they are due.
    source: str | None = None  # The thread that this is a fork of.
    ran_before: dict[str, str] = {}
    follow_up: str | None = None
    scopes: tuple[str, ...] = ()
    acted_at: datetime  # When a person last did something, or a wait ended.
    ending: Ending | None = None
    answer: str | None = None
    error: str | None = None
    unread: list[e.Wrote] = []
    ungathered: list[e.Attached] = []
    unread_material: dict[int, e.Gathered] = {}  # By its message's place in `unread`, from 1.
    sources: list[JsonObject] = []  # Of the messages whose material has been gathered.
    material: list[e.Gathered] = []  # That of the messages read, where there was any.
    files: list[FileInfo] = []  # Those that came with messages, and those that tools posted.
    withheld: dict[str, list[str]] = {}  # By agent, the ids of files that its model can't take.
    rejections: list[Rejection] = []
    parked: list[e.Parked] = []  # Since the model last replied.
    restored: bool = False
    erased: bool = False
    valid_secrets: list[str] = []
    stray_secrets: list[str] = []

    # pydantic would compare and dump only the fields that are at hand.

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ThreadInfo) and all(
            getattr(self, name) == getattr(other, name) for name in ThreadInfo.model_fields
        )

    __hash__ = None  # type: ignore[assignment]

    @model_serializer(mode="wrap")
    def _dump_whole(self, dump: SerializerFunctionWrapHandler) -> Any:
        self.load_lists()
        return dump(self)
