"""A thread's files: keeping one, and reading it as bytes or as text."""

import mimetypes
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Self

from signoff.agents.errors import Refused
from signoff.agents.journal.journal import History, new_id
from signoff.agents.journal.material import FileInfo
from signoff.agents.limits import storable
from signoff.client.text_files import decode_text

_MAX_NAME_CHARS = 200


@dataclass(frozen=True)
class File:
    """A file that came with one of a thread's messages, or that one of its tools posted."""

    name: str
    """As its sender gave it, so it is not a safe path."""
    media_type: str
    size: int
    _read: Callable[[], bytes | None] = field(repr=False, compare=False)

    @classmethod
    def of(cls, info: FileInfo, history: History) -> Self:
        return cls(info.name, info.media_type, info.size, partial(history.read_file, info.id))

    def read_bytes(self) -> bytes:
        if (data := self._read()) is None:
            raise Refused(f"{self.name} has been erased, with the thread that it came from.")
        return data

    def read_text(self) -> str:
        """Its text, in whatever encoding it was saved, without a byte-order mark."""
        if (text := decode_text(self.read_bytes())) is None:
            raise Refused(f"{self.name} is not a text file.")
        return text


def keep(history: History, name: str, data: bytes, media_type: str = "") -> FileInfo:
    """Store a file's bytes, and return what the journal should record of it."""
    name = storable(name.strip()[-_MAX_NAME_CHARS:]) or "file"
    media_type = media_type or mimetypes.guess_type(name)[0] or "application/octet-stream"
    info = FileInfo(id=new_id(16), name=name, media_type=storable(media_type), size=len(data))
    history.keep_file(info.id, data)
    return info
