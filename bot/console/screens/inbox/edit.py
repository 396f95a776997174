"""The Edit form. It has the fields that Slack's has, with one box for each value."""

import hashlib
import json
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from flask import request
from flask.typing import ResponseReturnValue

from signoff.agents.approvals.decisions import ReasonRequired
from signoff.agents.approvals.edit_facts import FactsChanged
from signoff.agents.errors import InvalidArguments, Refused
from signoff.bot.app import decide
from signoff.bot.app.oversight.cards import open_card
from signoff.bot.console import notices
from signoff.bot.console.context import caller
from signoff.bot.console.screens.inbox.pages import (
    CARD,
    REFUSALS,
    card_url,
    draw,
    refusal,
    routes,
    typed,
)
from signoff.bot.views.calls.arguments import EditView
from signoff.bot.views.fields.boxes import with_newlines
from signoff.bot.views.fields.fields import (
    Field,
    Input,
    Mistakes,
    input_label,
    option_label,
    option_value,
)
from signoff.bot.views.fields.kinds import fields_for
from signoff.bot.views.fields.problems import SentBox, locate

_OPTION_CHARS = 300
_TEXT = "text"
_OUT_OF_DATE = "The tool has changed since this form was opened. Check it, and send it again."


@dataclass(frozen=True)
class Control:
    id: str  # It changes with the input's kind or first value, so a stale form is noticed.
    label: str
    description: str
    input: Input

    @property
    def text(self) -> str:
        """What was sent for it, or else what it starts with."""
        return with_newlines(request.form.get(self.id, self.input.initial))

    @property
    def is_changed(self) -> bool:
        return self.text != self.input.initial

    @property
    def options(self) -> dict[str, str]:
        return {option_value(it): option_label(it, _OPTION_CHARS) for it in self.input.choices}


class _Argument(NamedTuple):
    field: Field
    controls: list[Control]

    def boxes_at(self, path: str) -> list[SentBox]:
        found = (it for it in self.controls if ".".join(it.input.path) == path)
        return [SentBox(it.id, it.input.kind, it.text, it.is_changed) for it in found]


class EditForm:
    def __init__(self, edit: EditView) -> None:
        self.arguments: dict[str, _Argument] = {}
        for name, argument in edit.arguments.items():
            if argument.editable:
                field = fields_for(argument, edit)[0].for_a_browser()
                about = str(argument.schema.get("description", ""))
                controls = [
                    Control(
                        _id(name, index, each),
                        input_label(name, each),
                        each.description or ("" if index else about),
                        each,
                    )
                    for index, each in enumerate(field.inputs)
                ]
                self.arguments[name] = _Argument(field, controls)
        if not self.arguments:
            raise Refused("This call's policy allows no edits.")
        self.controls = [each for it in self.arguments.values() for each in it.controls]

    def read(self) -> dict[str, Any]:
        """The value of each argument. Its problems are by control."""
        if any(each.id not in request.form for each in self.controls):
            raise InvalidArguments({"": _OUT_OF_DATE})
        values, problems = {}, dict[str, str]()
        for name, (field, controls) in self.arguments.items():
            try:
                values[name] = field.read([each.text for each in controls])
            except Mistakes as error:
                problems |= {controls[index].id: it for index, it in error.by_input.items()}
        if problems:
            raise InvalidArguments(problems)
        return values

    def placed(self, error: InvalidArguments) -> dict[str, Any]:
        """Each problem at its control, and the others in one line for the top."""
        if isinstance(error, ReasonRequired):
            return {"problems": {"words": str(error)}}
        ids, problems, others = {it.id for it in self.controls}, {}, {}
        for name, problem in error.problems.items():
            if name in ids:
                problems[name] = problem
            elif argument := self.arguments.get(name):
                at, words = locate(argument.controls[0].id, problem, argument.boxes_at)
                problems[at] = words
            else:
                others[name] = problem
        top = str(InvalidArguments(others)) or "Nothing is approved yet. Mend what is marked below."
        return {"problems": problems, "problem": top}


def _id(name: str, index: int, each: Input) -> str:
    digest = _digest([name, index, each.path, each.kind])
    kind = "other" if each.control == "menu" or each.is_secret else _TEXT
    return f"{kind}-{digest}-{_digest(each.initial)}"


def _digest(data: object) -> str:
    return hashlib.sha256(json.dumps(data).encode()).hexdigest()[:12]


def _unsent() -> dict[str, str]:
    """The boxes that were changed, for when there is no form to put them back in."""
    boxes = {name: typed(name) for name in request.form if name.startswith(_TEXT)}
    changed = [text for name, text in boxes.items() if not name.endswith(_digest(text))]
    labelled = {f"Change {number}": text for number, text in enumerate(changed, start=1)}
    return labelled | {"Your reason": typed("words")}


@routes.route(f"{CARD}/edit", methods=["GET", "POST"])
def edit(thread_id: str, card_id: str) -> ResponseReturnValue:
    page = open_card(*caller(), thread_id, card_id)
    try:
        view = decide.arguments_to_edit(*caller(), page.ref)
        form = EditForm(view)
    except REFUSALS as error:
        return refusal(error, page, partial(draw, "card", page, unsent=_unsent()), _unsent())
    again = partial(draw, "edit", page, edit=view, form=form, saw=typed("saw"), new_facts=None)
    if request.method != "POST":
        return again()
    try:
        decide.decide(*caller(), page.ref, "approve", typed("words"), form.read(), saw=typed("saw"))
    except FactsChanged as changed:
        return again(saw=changed.token, new_facts=changed.facts)
    except InvalidArguments as error:
        return again(**form.placed(error)), 400
    except REFUSALS as error:
        return refusal(error, page, again, _unsent())
    card = card_url("card", page.ref, page.first.wait.batch)
    return notices.done("Your approval is recorded, with the form's values.", card)
