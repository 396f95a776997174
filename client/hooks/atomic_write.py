"""Replacing a file that other processes may be reading or replacing."""

import os
from pathlib import Path


def write_atomically(file: Path, content: bytes, mode: int) -> None:
    draft = file.with_name(f".{file.name}.{os.urandom(6).hex()}")
    try:
        draft.touch(0o600, exist_ok=False)
        draft.write_bytes(content)
        draft.chmod(mode)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
