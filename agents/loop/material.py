"""Fetches what came with a message, and shows the model as much of it as that takes."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import replace

from signoff.agents.definitions import files
from signoff.agents.definitions.engine import Prompt, Reply
from signoff.agents.definitions.reader import Download, Reader, Reading
from signoff.agents.errors import LookupFailed, RequestRefused
from signoff.agents.journal import entries as e
from signoff.agents.journal.journal import Journal
from signoff.agents.journal.material import FileInfo, Quote
from signoff.agents.journal.quoting import media_in
from signoff.agents.limits import MAX_FILE_CHARS, fit_result, storable
from signoff.agents.loop.work import AskModel
from signoff.client.text_files import decode_text

log = logging.getLogger("signoff.agents")
READING_TRIES = 4
_PDF = "application/pdf"


def gather(journal: Journal, reader: Reader) -> None:
    """Record the material of the oldest message that awaits it. It may raise `LookupFailed`."""
    record_material(journal, _read(journal, reader))


def record_material(journal: Journal, reading: Reading) -> None:
    kept = [_keep(journal, each) for each in reading.files]
    losses = [f"{loss} Tools can read all of it." for loss in _share_room(kept)]
    quotes = tuple(Quote(**storable(each.model_dump())) for each in reading.quotes)
    left_out = storable([*reading.left_out, *losses])
    journal.record(e.Gathered(quotes=quotes, files=tuple(kept), left_out=left_out))


def _read(journal: Journal, reader: Reader) -> Reading:
    info = journal.state.info
    attached, sources = info.ungathered[0], info.sources  # A failure to load these is no reader's.
    failures = sum(each.at >= attached.at for each in info.parked)  # Earlier ones are the model's.
    last_try = failures + 1 >= READING_TRIES
    try:
        return reader.read(attached.message, sources, last_try=last_try)
    except Exception as error:  # The request itself is safe, and must not fail with its material.
        if isinstance(error, LookupFailed) and not last_try:
            raise
        log.exception("What came with a message in %s could not be read", journal.thread_id)
        return Reading(left_out=["Whatever came with the message, which could not be read."])


def _keep(journal: Journal, download: Download) -> FileInfo:
    file = files.keep(journal.history, download.name, download.data, download.media_type)
    file.author = storable(download.author)
    file.text = None if file.is_media else decode_text(download.data)
    return file


def _share_room(kept: list[FileInfo]) -> Iterator[str]:
    """Cut the texts to fit, so that long ones crowd no short one out. Yields what is lost."""
    room = MAX_FILE_CHARS
    for at, file in enumerate(sorted(kept, key=lambda each: len(each.text or ""))):
        if file.text is None and not file.is_media:
            yield f"{file.name} is not text, a PDF or an image that models can read."
        share, size = room // (len(kept) - at), len(file.text or "")
        if size > share:
            yield f"The model has the first {share:,} of the {size:,} characters of {file.name}."
        file.text = file.text and storable(file.text[:share])
        room -= min(size, share)


def reply_with_media(journal: Journal, work: AskModel, ask: Callable[[Prompt], Reply]) -> Reply:
    """Ask with the images and PDFs. If that is refused, find what to leave out, and record it."""
    agent, why = work.agent.name, "An agent from another framework is sent only text."
    withheld = journal.state.info.withheld.get(agent, [])
    media = {it["id"]: it["media_type"] for it in media_in(work.prompt.frame.messages)}
    media = {id: media_type for id, media_type in media.items() if id not in withheld}
    choices = [[]] if work.agent.engine else list(_choices(media))
    for shown in choices:
        try:
            reply = ask(replace(work.prompt, read_file=_reader_of(journal, shown)))
        except RequestRefused as error:
            if shown is choices[-1]:
                raise
            why = str(error)
        else:
            break
    if unseen := tuple(id for id in media if id not in shown):
        journal.record(e.Withheld(agent=agent, files=unseen, why=fit_result(why)))
    return reply


def _choices(media: dict[str, str]) -> Iterator[list[str]]:
    """All the files, then only the images, since more models take those, and then none."""
    images = [id for id, media_type in media.items() if media_type != _PDF]
    yield list(media)
    if 0 < len(images) < len(media):
        yield images
    if media:
        yield []


def _reader_of(journal: Journal, shown: list[str]) -> Callable[[str], bytes | None]:
    return lambda file_id: journal.history.read_file(file_id) if file_id in shown else None
