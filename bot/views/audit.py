"""The audit export: one record for each request, proposal, decision, run and result."""

import csv
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, fields, replace
from datetime import datetime
from typing import Any, TextIO

from signoff.agents.journal import entries as e
from signoff.agents.journal.state import State
from signoff.agents.journal.tree import Call
from signoff.bot.views.text import head, show_json, units, visible
from signoff.bot.views.threads import ClientView
from signoff.bot.views.timeline import timeline, verb_of
from signoff.store.database.database import Database
from signoff.store.database.unreadable import Skipped, skip_if_unreadable
from signoff.store.operations import operator_log
from signoff.store.threads import journals, lookup
from signoff.store.threads.journals import StoredThread

# Where a formula could start. Some locales split on semicolons or tabs, and then ignore our quotes.
_BEFORE_FORMULA = re.compile(r'(?:^|(?<=[;\t\n]))(?=(?:[^\S\t\n]|")*[-=+@＝＋－＠])')
_NUMBER_OR_DATE = re.compile(r"[\d\s.,:/%$()eE+-]+")
_LONGEST_CELL = 32_000  # A spreadsheet spills a longer one into new rows, unguarded.
_EVENTS = {
    "paused": "proposed",
    "attempted": "ran",
    "returned": "result",
    "returned_late": "late result",
}


@dataclass(frozen=True, kw_only=True)
class Record:
    at: datetime
    thread: str | None = None
    checkpoint: int | None = None
    requester: str | None = None
    request: str | None = None
    agent: str | None = None  # The path from the entry agent, joined by slashes.
    tool: str | None = None
    call: str | None = None
    event: str
    by: str | None = None
    proposed: dict[str, Any] | None = None  # As the model gave them.
    arguments: dict[str, Any] | None = None  # As they stood at this event.
    outcome: str | None = None
    detail: str = ""  # The reason, the result, or the words.
    on_behalf_of: str | None = None  # The approver who was away, if `by` is their delegate.
    grant: str | None = None  # The one that was given or revoked, or that answered for `by`.
    token: str | None = None  # The name of the one that started the thread,
    token_id: str | None = None  # and its id, since a revoked one's name can be used again.
    client: str | None = None  # These three are on the request, and on the client's own word.
    folder: str | None = None
    login: str | None = None


# Those of the first release, since another would break an import. `detail` tells of the rest.
_ADDED_LATER = ("on_behalf_of", "grant", "token", "token_id", "client", "folder", "login")
_COLUMNS = [each.name for each in fields(Record) if each.name not in _ADDED_LATER]


@dataclass(frozen=True)
class Selection:
    since: datetime | None = None
    until: datetime | None = None
    agent: str | None = None
    tool: str | None = None
    person: str | None = None

    def includes(self, record: Record) -> bool:
        return (
            (self.since is None or record.at >= self.since)
            and (self.until is None or record.at < self.until)
            and _is_among(self.agent, *(record.agent or "").split("/"))
            and _is_among(self.tool, record.tool)
            and _is_among(self.person, record.by, record.requester, record.on_behalf_of)
        )


def _is_among(wanted: str | None, *names: str | None) -> bool:
    """Whether a filter matches. Case is ignored: an empty export would look like proof."""
    return wanted is None or wanted.casefold() in (name.casefold() for name in names if name)


def records(
    database: Database, selection: Selection, skipped: Skipped | None = None
) -> Iterator[Record]:
    """The selected records: thread by thread, oldest first, and then what operators did."""
    for thread_id in lookup.active_between(database, selection.since, selection.until):
        with skip_if_unreadable(thread_id, skipped):
            yield from filter(selection.includes, _of_thread(journals.load(database, thread_id)))
    for each in operator_log.recorded(database):
        detail = f"{each.action}. {each.reason}".strip()
        record = Record(at=each.at, event="operation", by=each.actor, detail=detail)
        if selection.includes(record):
            yield record


def _of_thread(thread: StoredThread) -> Iterator[Record]:
    state, row, masker = thread.state, thread.row, thread.state.masker
    request, argument_masker = masker.text(state.info.request), state.argument_masker
    token = state.info.token
    for event in timeline(thread):
        entry = thread.journal.entries[event.checkpoint - 1]
        if isinstance(entry, e.Replied | e.Batched):
            continue
        call = _call_of(state, entry)
        proposed, arguments = _arguments(state, call, entry)
        # As on the card: what was approved or run must not be hidden by an invalid call's secret.
        is_valid = call and (call.progress.attempts or call.progress.arguments is not None)
        hide = (argument_masker if is_valid else masker).value
        away = getattr(entry, "on_behalf_of", None)
        grant = entry.id if isinstance(entry, e.Granted) else getattr(entry, "grant", None)
        said = [away and f"On behalf of {away}.", grant and f"Grant {grant}."]
        client = ClientView.of(state) if isinstance(entry, e.Requested) else None
        yield Record(
            at=entry.at,
            thread=row.id,
            checkpoint=event.checkpoint,
            requester=row.requester,
            request=request,
            agent="/".join(call.caller.path) if call else row.agent,
            tool=call.name if call else None,
            call=call.id if call else None,
            event=_name(entry),
            by=entry.by,
            proposed=hide(proposed),
            arguments=hide(arguments),
            outcome=getattr(entry, "outcome", None),
            detail=" ".join(filter(None, [*said, event.detail])),
            on_behalf_of=away,
            grant=grant,
            token=token.name if token else None,
            token_id=token.id if token else None,
            client=client.name if client else None,
            folder=client.folder if client else None,
            login=client.login if client else None,
        )


def _name(entry: e.Entry) -> str:
    if isinstance(entry, e.Decided):
        return verb_of(entry)
    if isinstance(entry, e.Paused) and entry.wait.kind != "approval":
        return entry.wait.kind.replace("_", " ")
    return _EVENTS.get(entry.kind, entry.kind)


def _call_of(state: State, entry: e.Entry) -> Call | None:
    if isinstance(entry, e.Collected):  # Its thread has one call.
        return next(iter(state.calls.values()), None)
    wait = getattr(entry, "wait", None)
    about = state.waits[wait].terms if isinstance(wait, str) else wait or entry
    return state.calls.get(getattr(about, "call", None) or "")


def _arguments(state: State, call: Call | None, entry: e.Entry) -> tuple[Any, Any]:
    # An invalid call's arguments fit no schema, so nothing says which of them are secret.
    if call is None or (call.progress.result and call.progress.result.outcome == "invalid"):
        return None, None
    match entry:
        case e.Paused():
            now = entry.wait.arguments
        case e.Decided(arguments=dict() as edited):
            now = edited
        case (
            e.Answered() | e.Reminded() | e.Escalated() | e.Reassigned() | e.Rotated() | e.Granted()
        ):
            now = state.waits[entry.wait].terms.arguments
        case _:
            now = call.shown_arguments
    return json.loads(call.written), now


def write_json_lines(found: Iterable[Record], file: TextIO) -> None:
    for record in found:
        given = {name: it for name, it in asdict(record).items() if it or name in _COLUMNS}
        print(json.dumps({**given, "at": record.at.isoformat()}), file=file)


def write_csv(found: Iterable[Record], file: TextIO) -> None:
    writer = csv.writer(file, quoting=csv.QUOTE_ALL)
    writer.writerow(_COLUMNS)
    for record in map(_with_token_in_detail, found):
        writer.writerow(_cell(getattr(record, name)) for name in _COLUMNS)


def _with_token_in_detail(record: Record) -> Record:
    """In every row, since a filter may leave the request's out. It goes first, to outlast a cut."""
    if not record.token:
        return record
    return replace(record, detail=f"Started with the token {record.token}. {record.detail}".strip())


def _cell(value: Any) -> str:
    """A CSV cell. An apostrophe keeps text from being read as a formula, a number or a date."""
    if isinstance(value, datetime):
        return value.isoformat()
    if not isinstance(value, str | dict):
        return "" if value is None else str(value)
    text = _BEFORE_FORMULA.sub("'", visible(value if isinstance(value, str) else show_json(value)))
    if _NUMBER_OR_DATE.fullmatch(text):
        text = f"'{text}"
    if units(text) > _LONGEST_CELL:
        text = f"{head(text, _LONGEST_CELL)} [Cut. The JSON Lines export has all of it.]"
    return text
