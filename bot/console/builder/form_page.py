"""A form's page: showing it, checking it, listing a server's tools and saving."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from flask import abort, render_template, request, url_for
from flask.typing import ResponseReturnValue

from signoff.agents.definitions.catalog import Catalog
from signoff.agents.errors import SignoffError, Unavailable
from signoff.bot.app.oversight.agents_editor import ListedTool, NotReloaded
from signoff.bot.config.agents_file.mistakes import Mistake
from signoff.bot.config.editing.document import ChangedMeanwhile, Document
from signoff.bot.config.editing.references import at, names_at, opened_to_people, references
from signoff.bot.config.editing.rewriting import Data
from signoff.bot.console import notices
from signoff.bot.console.builder import context, forms
from signoff.bot.console.builder.drafts import NOUNS, WHOLE, Draft, Subject
from signoff.bot.console.builder.fields import Line, Typed

_MOST_GRAPHS = 3
_CHANGED = (
    "The file was changed elsewhere after this form was opened, so nothing is saved yet. "
    "The form now has that change, and what you typed. Look it over, and save again."
)


class ToolRow(NamedTuple):
    tool: ListedTool
    offered: Line
    approval: Line


class FormPage:
    """`tool` narrows a server's form to one of its tools."""

    def __init__(self, subject: Subject, tool: str | None) -> None:
        self._editor, self._subject, self._tool = context.editor(), subject, tool
        self._is_sent = request.method == "POST"
        self._action = request.form.get("do")
        base, self._unreadable = self._editor.earlier(request.form.get("version", "")), ""
        try:
            self._now = self._editor.read()
        except Mistake as mistake:
            if base is None:
                raise
            self._now, self._unreadable = base, f"{self._editor.path.name} has changed: {mistake}"
        self._base = base or self._now
        self._is_stale = self._is_sent and base != self._now
        self._require_subject()
        self._name = subject.name or ""
        if not tool and (typed := request.form.get("name", self._name)) != self._name:
            self._name = typed.strip()
        self._groups = self._groups_of(self._now.data)

    def _require_subject(self) -> None:
        data, subject = self._base.data, self._subject
        if subject.name is not None and subject.name not in names_at(data, subject.section):
            abort(404)
        if subject.gate > (subject.gates(data) if subject.name else 0):
            abort(404)

    def _groups_of(self, data: Data) -> list[forms.Group]:
        if self._tool:
            return forms.tool(data, self._tool, at(data, self._subject.key(data)))
        if self._subject.section == "agents":
            return forms.agent(data, self._subject.name or "", context.directory())
        is_server = self._subject.section == "mcp"
        return forms.server(data) if is_server else forms.gate(context.directory())

    def respond(self) -> ResponseReturnValue:
        # The rows that were sent come first: the typed keys decide which tools are known.
        rows = self._rows(
            [ListedTool(it, "", [], False, "") for it in request.form.getlist("tool")]
        )
        typed = self._typed(rows)
        draft = self._draft(rows, typed)
        if self._action == "connect":
            self._connect(draft)
        problems, listed = draft.problems, self._listed(draft)
        if listed is not None and not self._tool:
            draft = self._draft(rows := self._rows(listed), typed)
        draft.problems |= problems
        document, catalog = self._check(draft)
        if self._action == "save" and document and not (draft.problems or self._is_stale):
            try:
                self._editor.save(document, self._now)
            except ChangedMeanwhile:
                return FormPage(self._subject, self._tool).respond()
            except NotReloaded:
                raise
            except SignoffError as error:
                draft.blame(error)
            else:
                saved = f"Saved `{self._tool or self._name}` in {self._editor.path.name}."
                return notices.done(f"{saved} It is running now.", url_for(".index"))
        status = 409 if self._is_stale else 422 if draft.problems and self._is_sent else 200
        return self._page(draft, rows, listed, document, catalog), status

    def _rows(self, tools: list[ListedTool]) -> list[ToolRow]:
        data = self._now.data
        keys = at(data, self._subject.key(data))
        return [ToolRow(each, *forms.tool_row(data, each.name, keys)) for each in tools]

    def _fields(self, rows: list[ToolRow]) -> list[Line]:
        own = [each for group in self._groups for each in group.fields]
        return own + [each for row in rows for each in (row.offered, row.approval)]

    def _typed(self, rows: list[ToolRow]) -> dict[str, Typed]:
        if not self._is_sent:
            agents = next((it.options for it in self._fields([]) if it.name == "used_by"), {})
            return {"used_by": list(agents)} if len(agents) == 1 and not self._name else {}
        return {
            each.name: [re.sub(r"\r\n?", "\n", it) for it in request.form.getlist(each.name)]
            for each in self._fields(rows)
            # A box that isn't ticked sends nothing.
            if each.name in request.form or each.widget in ("flag", "checks")
        }

    def _draft(self, rows: list[ToolRow], typed: Mapping[str, Typed]) -> Draft:
        draft = Draft(self._subject, self._fields(rows), self._name)
        draft.fill(self._now, self._base, typed)
        return draft

    def _server_keys(self, draft: Draft) -> dict[str, Any] | None:
        is_ready = self._subject.section == "mcp" and "name" not in draft.problems
        keys = at(draft.data, ("mcp", self._name)) if is_ready else None
        return keys if isinstance(keys, dict) else None

    def _listed(self, draft: Draft) -> list[ListedTool] | None:
        keys = self._server_keys(draft)
        return None if keys is None else self._editor.tools(self._name, keys)

    def _connect(self, draft: Draft) -> None:
        if (keys := self._server_keys(draft)) is not None and not draft.problems:
            try:
                self._editor.connect(self._name, keys)
            except Unavailable as error:
                place = next(key for key in ("command", "url", "url_variable") if keys.get(key))
                draft.problems[place] = str(error)
            except SignoffError as error:
                draft.blame(error)

    def _check(self, draft: Draft) -> tuple[Document | None, Catalog | None]:
        if self._unreadable:
            draft.problems[WHOLE] = self._unreadable
        if draft.problems:
            return None, None
        try:
            server = self._name if self._subject.section == "mcp" else None
            document = draft.document(self._now)
            return document, self._editor.check(document, server)
        except SignoffError as error:
            draft.blame(error)
            return None, None

    def _page(
        self,
        draft: Draft,
        rows: list[ToolRow],
        listed: list[ListedTool] | None,
        document: Document | None,
        catalog: Catalog | None,
    ) -> str:
        subject, now = self._subject, self._now
        data, name = (document.data, self._name) if document else (now.data, subject.name or "")
        if catalog is None and subject.name:  # The graph stays as it is saved.
            with suppress(SignoffError):
                catalog = self._editor.check(now)
        agents = _agents_with(data, subject.section, name)[:_MOST_GRAPHS]
        is_blank = not (self._is_sent or subject.name)
        return render_template(
            "builder/form.html",
            subject=subject,
            noun=NOUNS[subject.section],
            tool=self._tool,
            about_tool=next((each for each in listed or () if each.name == self._tool), None),
            gates=subject.gates(now.data),
            groups=self._groups,
            rows=rows,
            is_listed=listed is not None,
            draft=draft,
            problems={} if is_blank else draft.problems,
            stale=_CHANGED if self._is_stale else "",
            version=now.version,
            file=self._editor.path.name,
            changes=document.lines_changed_from(now) if document else None,
            opened=opened_to_people(now.data, data),
            drawn=context.graphs(catalog, agents) if catalog else [],
            unlisted=[each.name for each in catalog.absent_servers()] if catalog else [],
        )


def _agents_with(data: Data, section: str, name: str) -> list[str]:
    """The agents whose graphs show an agent, a server or a policy."""
    if section == "agents":
        return [name]
    found = []
    for key in references(data, section, name):
        if key[0] in ("agents", "mcp"):
            found += _agents_with(data, str(key[0]), str(key[1]))
    return list(dict.fromkeys(found))
