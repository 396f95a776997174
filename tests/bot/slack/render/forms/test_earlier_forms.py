"""A form that was opened before a deploy is read as it was meant, or not at all."""

from dataclasses import replace

from signoff.bot.slack.render import blocks as b
from signoff.bot.slack.render.forms.elements import option
from signoff.bot.slack.render.forms.inputs import input_block
from tests.bot.slack.offers import deploy
from tests.bot.slack.render.forms.kit import open_edit
from tests.support.world import MORGAN

TOO_LONG = "It doesn't fit here. Leave it empty to keep it."


def box(name, text=None, hint=None):
    element = {"type": "plain_text_input"} | ({"initial_value": text} if text else {})
    return input_block(name, name, element, optional=True) | (
        {"hint": b.plain(hint)} if hint else {}
    )


def submit(world, blocks, **typed):
    """Submit the open form as if it had these blocks, which are the first release's."""
    modal = world.slack.modal(MORGAN)
    world.slack.submit(MORGAN, typed, replace(modal, view={**modal.view, "blocks": blocks}))
    world.settle()


def test_its_json_is_read_as_json_and_its_empty_boxes_keep_their_values(lite):
    written = {"tags": ["a"], "to": {"x": 1}, "long": "x" * 4000, "crowded": "y", "new": "z" * 4000}
    ran = open_edit(lite, written, {**dict.fromkeys(written, str), "tags": list[str], "to": dict})
    blocks = [box("tags", '[\n  "a"\n]'), box("to", '{\n  "x": 1\n}')]
    blocks += [box(name, hint=TOO_LONG) for name in ("long", "crowded", "new")]

    submit(lite, blocks, tags='["a", "b"]', new="short")

    assert ran == [{**written, "tags": ["a", "b"], "new": "short"}]


def test_its_blanks_neither_add_an_argument_nor_take_one_out(lite):
    text, flag = {"type": ["string", "null"]}, {"type": ["boolean", "null"]}
    kinds = {"null": text, "empty": text, "absent": text, "flag": flag, "n": {"type": "integer"}}
    kinds["day"] = {**text, "format": "date"}
    written = {"null": None, "empty": "", "day": "2026-05-01", "n": 1}
    ran = open_edit(lite, written, schema={"properties": kinds})
    options = [option(each) for each in (True, False, None)]
    menu = {"type": "static_select", "options": options, "initial_option": options[2]}
    picker = {"type": "datepicker", "initial_date": "2026-05-01"}
    blocks = [box("null"), box("empty"), box("absent"), box("n", "1")]

    submit(
        lite, [*blocks, input_block("flag", "flag", menu), input_block("day", "day", picker)], n=""
    )

    assert ran == [{"null": None, "empty": "", "day": "2026-05-01"}]


def test_a_form_whose_fields_a_deploy_changed_approves_nothing(lite):
    open_edit(lite, {"tags": ["1"]}, {"tags": list[str]})
    ran = deploy(lite, {"tags": ["1"]}, {"tags": list[str] | str})

    assert "out of date" in lite.submit(MORGAN, tags="2").text
    assert (ran, "Approve" in lite.card.buttons) == ([], True)
