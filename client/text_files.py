"""A file's text, however it was saved. The server reads a thread's files with it too."""


def decode_text(data: bytes) -> str | None:
    """A file's text, or None if it is not text."""
    import chardet  # Slow to import, and most threads have no files.

    sample = data.replace(b"\x1b[", b"  ")  # A log's colours would make it look binary.
    era, size = chardet.EncodingEra.MODERN_WEB, len(data) or 1
    found = chardet.detect(sample, encoding_era=era, max_bytes=size, prefer_superset=True)
    return data.decode(found["encoding"], errors="replace") if found["encoding"] else None
