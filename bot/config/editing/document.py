"""The agents file as it is on disk, or as it would be after a change."""

import codecs
import hashlib
import os
from dataclasses import dataclass
from difflib import unified_diff
from functools import cached_property
from pathlib import Path

from signoff.agents.errors import SignoffError
from signoff.bot.config.agents_file.mistakes import Key, Mistake
from signoff.bot.config.agents_file.reading import parse, read_bytes
from signoff.bot.config.editing.rewriting import Data, rewrite
from signoff.client.hooks.atomic_write import write_atomically


class ChangedMeanwhile(SignoffError):
    """The file is no longer the one that a change was made to."""

    def __init__(self) -> None:
        super().__init__("The file was changed elsewhere meanwhile, so nothing was done.")


@dataclass(frozen=True)
class Document:
    content: bytes

    @classmethod
    def read(cls, path: Path) -> "Document":
        """A file that doesn't exist yet is an empty one."""
        return cls(read_bytes(path, "SIGNOFF_AGENTS") if path.exists() else b"")

    @cached_property
    def version(self) -> str:
        return hashlib.sha256(self.content).hexdigest()

    @cached_property
    def data(self) -> Data:
        """Its keys, not yet validated. Copy them before changing any."""
        return parse(self.content)

    @property
    def text(self) -> str:
        return self.content.decode("utf-8-sig")

    def changed(self, wanted: Data, renamed: tuple[Key, str] | None = None) -> "Document":
        mark = codecs.BOM_UTF8 if self.content.startswith(codecs.BOM_UTF8) else b""
        return Document(mark + rewrite(self.text, wanted, renamed).encode())

    def lines_changed_from(self, earlier: "Document") -> list[str]:
        """As in a unified diff, without its two first lines."""
        before, after = (it._lines() for it in (earlier, self))
        return list(unified_diff(before, after, n=2, lineterm=""))[2:]

    def _lines(self) -> list[str]:
        text = self.text.replace("\r\n", "\n")
        return text.removesuffix("\n").split("\n") if text else []

    def write(self, path: Path, over: "Document") -> None:
        """Replaces the file in one step, keeping its permissions and any link that leads to it."""
        if Document.read(path := path.resolve()) != over:
            raise ChangedMeanwhile
        if path.exists() and not os.access(path, os.W_OK):
            raise Mistake((), f"{path.name} is read-only. Make it writable, and save again.")
        try:
            write_atomically(path, self.content, path.stat().st_mode if path.exists() else 0o644)
        except OSError as error:
            raise Mistake((), f"{path.name} can't be written ({error.strerror}).") from None
