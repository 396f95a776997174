"""The Builder's addresses. A name goes in the query, since a file's names may hold anything."""

import re

from flask import Blueprint, Flask, abort, render_template, request, url_for
from flask.typing import ResponseReturnValue

from signoff.agents.errors import SignoffError
from signoff.bot.app.oversight.agents_editor import NotReloaded, Off
from signoff.bot.config.agents_file.mistakes import Mistake, format_key
from signoff.bot.config.editing.document import ChangedMeanwhile
from signoff.bot.config.editing.references import names_at, opened_to_people, references
from signoff.bot.console import notices
from signoff.bot.console.builder import context, summaries
from signoff.bot.console.builder.drafts import NOUNS, Subject, without
from signoff.bot.console.builder.form_page import FormPage
from signoff.bot.console.context import site

routes = Blueprint("builder", __name__, url_prefix="/builder")
_SECTION = "/<any(agents, mcp, policies):section>"


def add_builder(console: Flask, builder: context.Builder) -> None:
    console.extensions["builder"] = builder
    console.register_blueprint(routes)


@routes.errorhandler(Off)
def explain_why_off(error: Off) -> ResponseReturnValue:
    return render_template("builder/off.html", title="The Builder is off", why=str(error)), 403


@routes.errorhandler(Mistake)
def explain_unreadable(error: Mistake) -> ResponseReturnValue:
    why = f"{context.editor().path}: {error} Then open this page again."
    return render_template("builder/off.html", title="The file can't be read", why=why), 409


@routes.errorhandler(NotReloaded)
def explain_not_reloaded(error: NotReloaded) -> ResponseReturnValue:
    return _index(error), 409


@routes.get("")
def index() -> str:
    return _index(None)


@routes.post("")
def reload() -> ResponseReturnValue:
    """For a file that was changed in a text editor."""
    document = (editor := context.editor()).read()
    try:
        if request.form.get("version") != document.version:
            raise ChangedMeanwhile
        editor.save(document, document)
    except SignoffError as error:
        return _index(error), 409
    return notices.done(f"{editor.path.name} is running now.", url_for(".index"))


def _index(problem: SignoffError | None) -> str:
    document, catalog = (editor := context.editor()).read(), None
    try:
        catalog = editor.check(document) if document.data else None
    except SignoffError as error:
        problem = problem or error
    data, running = document.data, site().deployment.catalog
    entries = [it.name for it in catalog.entry_agents] if catalog else []
    return render_template(
        "builder/index.html",
        editor=editor,
        document=document,
        lists={section: summaries.rows(data, section) for section in NOUNS},
        problem=problem,
        culprit=summaries.subject_of(problem, data),
        cautions=running.cautions() if document == editor.running else [],
        entries=entries,
        drawn=context.graphs(catalog, [*entries, *catalog.agents]) if catalog else [],
        slack=site().settings.signoff_url,
    )


def _subject(section: str) -> Subject:
    gate = request.args.get("gate", "1")
    if not re.fullmatch(r"[1-9][0-9]{0,3}" if section == "policies" else "1", gate):
        abort(400, "`gate` is the number of one of a policy's gates, from 1.")
    return Subject(section, request.args.get("name") or None, int(gate) - 1)


@routes.route(_SECTION, methods=["GET", "POST"])
def edit(section: str) -> ResponseReturnValue:
    subject = _subject(section)
    tool = request.args.get("tool") if section == "mcp" and subject.name else None
    return FormPage(subject, tool or None).respond()


@routes.route(f"{_SECTION}/delete", methods=["GET", "POST"])
def delete(section: str) -> ResponseReturnValue:
    editor, subject = context.editor(), _subject(section)
    now, name = editor.read(), subject.name or ""
    if name not in names_at(now.data, section) or subject.gate >= subject.gates(now.data):
        abort(404)
    is_one_gate = "gate" in request.args and subject.gates(now.data) > 1
    heirs = [each for each in names_at(now.data, section) if each != name]
    if (heir := request.form.get("heir") or None) not in (None, *heirs):
        raise ChangedMeanwhile
    changes, opened, problem = [], [], ""
    try:
        document = now.changed(without(now.data, subject, is_one_gate, heir))
        changes = document.lines_changed_from(now)
        opened = opened_to_people(now.data, document.data)
        editor.check(document)
        if request.method == "POST":
            if request.form.get("version") != now.version:
                raise ChangedMeanwhile
            editor.save(document, now)
            what = f"gate {subject.gate + 1} of `{name}`" if is_one_gate else f"`{name}`"
            return notices.done(f"Deleted {what} from {editor.path.name}.", url_for(".index"))
    except NotReloaded:
        raise
    except SignoffError as error:
        problem = str(error)
    page = render_template(
        "builder/delete.html",
        subject=subject,
        noun=NOUNS[section],
        is_one_gate=is_one_gate,
        uses=[] if is_one_gate else [format_key(it) for it in references(now.data, section, name)],
        heirs=heirs,
        heir=heir,
        changes=changes,
        opened=opened,
        problem=problem,
        version=now.version,
        file=editor.path.name,
    )
    return page, 200 if request.method == "GET" else 409
