"""The private answers to `/signoff memory`."""

from signoff.bot.slack.render import blocks as b
from signoff.bot.slack.render.blocks import Action, Block, Message
from signoff.bot.views.notes import NoteList, NoteView
from signoff.bot.views.text import counted, one_line

_NONE = "There are no notes. An agent that has the memory tools keeps one when you ask it to."
_SHOWN_CHARS = 1000  # A note is longer than this only if invisible characters are spelled out.


def notes_message(found: NoteList, *, deleted: bool = False) -> Message:
    blocks = [block for note in found.notes for block in _note_blocks(note, found.page)]
    buttons = b.page_buttons(Action.NOTES, found.page, found.has_more, str)
    page = f", page {found.page}" if buttons else ""
    title = f"*Notes*{page}" if blocks else _NONE
    done = "The note is deleted.\n" if deleted else ""
    return Message("Notes", [b.section(done + title), *blocks, *buttons])


def _note_blocks(note: NoteView, page: int) -> list[Block]:
    readers = "for you alone" if note.is_own else "for everyone who uses it"
    approved = f", approved by {b.mentions(note.approvers, 'and', 10)}" if note.approvers else ""
    heading = b.section(
        f"`{note.agent}`, {readers}\n"
        f"{b.mention(note.kept_by)} kept it{approved}  ·  {b.when(note.kept_at)}  ·  "
        f"`{note.thread_id}`"
    )
    if note.may_delete:
        delete = b.button("Delete", Action.DELETE_NOTE, f"{note.id} {page}", "danger")
        warning = "The agent won't recall it again. This can't be undone."
        heading["accessory"] = b.confirmed(delete, "Delete this note?", warning, "Delete it")
    if note.text is None:
        return [heading, b.context("Its text is encrypted with another key.")]
    return [heading, b.quote(one_line(note.text), _SHOWN_CHARS)]


def erase_offer(person: str, count: int) -> Message:
    text = f"{b.mention(person)} has {counted(count, 'note')} of their own."
    erase = b.button("Delete all", Action.ERASE_NOTES, person, "danger")
    warning = "No agent will recall them again. This can't be undone."
    erase = b.confirmed(erase, "Delete all of their notes?", warning, "Delete them")
    return Message(text, [b.section(text), *b.actions([erase] if count else [])])


def erased(person: str, count: int) -> Message:
    return b.plain_message(f"Deleted {counted(count, 'note')} of {b.mention(person)}.")
