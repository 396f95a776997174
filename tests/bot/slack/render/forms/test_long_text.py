"""Long text is there to edit, and only what the person changed is changed."""

from typing import Annotated

import pytest
from pydantic import Field, SecretStr

from signoff import Approval
from tests.bot.slack.render.forms.kit import MASK, boxes, fields, label_of, open_edit, replace
from tests.support.world import MORGAN


def config(lines, end="\n"):
    return "".join(f"    setting_{n} = {n}{end}" for n in range(1, lines + 1))


LONG = {
    "lines": config(400),
    "CRLF": config(400, "\r\n"),
    "mixed line ends": config(150, "\r") + config(400, "\r\n").replace("setting_1", "s") + "\n\n",
    "one line": config(400, " "),
    "no spaces": config(400, ",").replace(" ", "") + "setting_300 = ",
    "emoji": config(400, "👩‍👩‍👧\n"),
    "nearly the most": config(7900),
    "long lines": config(150, "x" * 1290 + "\n") + "setting_300 = ",
}


@pytest.mark.parametrize("text", LONG.values(), ids=LONG)
def test_an_edit_of_long_text_changes_only_that_place(lite, text):
    ran = open_edit(lite, {"text": text})
    assert max(map(len, boxes(lite).values())) <= 2700

    assert replace(lite, ("setting_300 =", "changed =")).errors == {}
    assert ran == [{"text": text.replace("setting_300 =", "changed =")}]


def test_boxes_are_labelled_with_their_lines(lite):
    open_edit(lite, {"text": "".join(f"{n:099}\n" for n in range(50))})

    places = ["1 of 3, lines 1–24", "2 of 3, lines 25–48", "3 of 3, lines 49–50"]
    assert list(fields(lite)) == [f"text ({place})" for place in places]


SHORT = [  # The text, what a client sends, and what the tool gets.
    ("a = 1\nb = 2\n", "a = 1\nb = 3", "a = 1\nb = 3\n"),
    ("a = 1\nb = 2\n", "a = 1\r\nb = 3\r\n", "a = 1\nb = 3\n"),
    ("\n  a\r\n  b\r\n\r\n", "x\n  b", "\n  x\r\n  b\r\n\r\n"),
    ("a\r\nb\r\n", "a\nnew\nb", "a\r\nnew\r\nb\r\n"),
    ("    a\nb\n", "b", "b\n"),
    ("a\n  b\n", "b", "  b\n"),
    ("    a\nb", "  a\nb", "  a\nb"),
    ("a\nb", "a\nb\n", "a\nb\n"),
    ("a\n\n", "a\n\nb", "a\n\nb\n"),
    ("a  \nb\n", "a", "a  \n"),
]


def test_short_text_keeps_the_edges_and_line_ends_that_were_left_alone(lite):
    written, typed, wanted = (
        {f"a{n}": it for n, it in enumerate(c)} for c in zip(*SHORT, strict=True)
    )
    ran = open_edit(lite, written)

    lite.submit(MORGAN, **typed)

    assert ran == [wanted]


def test_an_emptied_box_takes_out_its_lines(lite):
    ran = open_edit(lite, {"text": config(400)})
    label, text = list(boxes(lite).items())[1]

    lite.submit(MORGAN, **{label: None})

    assert ran == [{"text": config(400).replace(text, "")}]


@pytest.mark.parametrize(
    ("typed", "wanted"), [(None, "字" * 50_000), ("New", "New")], ids=["kept", "new"]
)
def test_text_that_no_form_can_hold_says_so_and_is_kept_unless_replaced(lite, typed, wanted):
    ran = open_edit(lite, {"text": "字" * 50_000, "other": config(400)})
    assert "At 50,000 characters, it is too long" in str(lite.slack.modal(MORGAN).view)
    assert label_of(lite, "setting_400")

    lite.submit(MORGAN, text=typed)

    assert ran == [{"text": wanted, "other": config(400)}]


ROWS = [{"id": n, "name": f"row {n}"} for n in range(5000)]


@pytest.mark.parametrize("rows", [ROWS[:300], ROWS], ids=["indented", "compact"])
def test_long_json_is_edited_in_place(lite, rows):
    ran = open_edit(lite, {"rows": rows})

    replace(lite, (' 250"', ' CCL"'))

    assert ran == [{"rows": [*rows[:250], {"id": 250, "name": "row CCL"}, *rows[251:]]}]


def test_broken_json_is_explained_at_its_box(lite):
    open_edit(lite, {"rows": ROWS[:300]})
    label = label_of(lite, '"row 250"')
    line = boxes(lite)[label].partition("row 250")[0].count("\n") + 1

    errors = replace(lite, ('"row 250"', "row")).errors

    assert errors == {label: f"Line {line} of this box: Not valid JSON: Expecting value"}


def with_secrets(world, first="user: kim\npass: {}\n", second="user: lee\ntoken: {}\n"):
    text = first.format("TELLTALE-1") + config(300) + second.format("TELLTALE-2")
    written = {"a": "TELLTALE-1", "b": "TELLTALE-2", "text": text}
    ran = open_edit(world, written, {"a": SecretStr, "b": SecretStr, "text": str})
    assert "TELLTALE" not in str(world.slack.modal(MORGAN).view)
    return ran, text


@pytest.mark.parametrize(
    ("old", "new"),
    [("setting_150 ", "x "), ("lee", "jo"), ("token:", "key:"), (f"pass: {MASK}\n", "")],
)
def test_secrets_in_long_text_survive_an_edit_elsewhere(lite, old, new):
    ran, text = with_secrets(lite)

    assert replace(lite, (old, new)).errors == {}
    assert ran[0]["text"] == text.replace(old.replace(MASK, "TELLTALE-1"), new)


def test_a_secret_moves_with_its_line(lite):
    ran, _ = with_secrets(lite)

    replace(lite, ("pass:", "was:"), ("token:", "pass:"), ("was:", "token:"))

    assert "kim\ntoken: TELLTALE-2" in ran[0]["text"]
    assert "lee\npass: TELLTALE-1" in ran[0]["text"]


@pytest.mark.parametrize(
    "change",
    [("lee", f"lee\ncopy: {MASK}"), (f"token: {MASK}", f"token: {MASK[1:]}")],
    ids=["copied", "half deleted"],
)
def test_an_unclear_mask_is_an_error_at_its_box(lite, change):
    ran, _ = with_secrets(lite)
    label = label_of(lite, "lee")

    errors = replace(lite, change).errors

    assert (list(errors), ran) == ([label], [])
    assert "stands for a secret" in errors[label]


@pytest.mark.parametrize(("key", "text"), [("TELLTALE", "a•TELLTALE b"), ("123", "a 123 b")])
def test_an_edit_neither_shifts_a_secret_nor_brings_it_to_light(lite, key, text):
    ran = open_edit(lite, {"key": key, "text": text}, {"key": SecretStr, "text": str})

    errors = replace(lite, (" b", "b")).errors

    assert (list(errors), ran) == (["text"], [])


def test_secrets_that_look_alike_are_never_swapped(lite):
    ran, _ = with_secrets(lite, second="user: lee\npass: {}\n")

    assert replace(lite, (f"kim\npass: {MASK}", "kim")).errors
    assert ran == []


@pytest.mark.parametrize("lines", [400, 7900])
def test_an_edit_is_kept_while_its_new_facts_are_shown(lite, lines):
    text = config(lines, "\n")
    policy = Approval(preview=lambda args: {"Size": len(args.text)}, require_reason=True)
    ran = open_edit(lite, {"text": text}, approval=policy)
    label = label_of(lite, "setting_300 ")
    typed = boxes(lite)[label].replace("setting_300 ", "x ").strip()

    assert "changes the facts" in lite.submit(MORGAN, Reason="Why", **{label: typed}).text
    assert (fields(lite)["Reason"], ran) == ("Why", [])
    lite.submit(MORGAN)

    assert ran == [{"text": text.replace("setting_300 ", "x ")}]


def test_new_facts_that_the_form_has_no_room_for_approve_nothing(lite):
    policy = Approval(preview=lambda args: {"Start": args.text[:9000]})
    ran = open_edit(lite, {"text": "a" + "字" * 35_000}, approval=policy)

    errors = replace(lite, ("a字", "b字")).errors

    assert ["too full" in problem for problem in errors.values()] == [True]
    assert ran == []


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_boxes_end_at_a_blank_line_which_survives_trimming(lite, end):
    text = "".join(f"[part{n}]\n" + "key = 'some value'\n" * 9 + "\n" for n in range(50))
    ran = open_edit(lite, {"text": text.replace("\n", end)})
    assert {box[:5] for box in boxes(lite).values()} == {"[part"}

    replace(lite, ("part", "piece"))

    assert ran == [{"text": text.replace("\n", end).replace("part", "piece")}]


@pytest.mark.parametrize(
    ("hint", "check"),
    [
        (str, lambda args: "It is bad." if "!" in args.text else None),
        (Annotated[str, Field(pattern="^[^!]*$")], None),
    ],
    ids=["check", "schema"],
)
def test_an_error_about_a_whole_text_is_at_the_first_box_that_was_changed(lite, hint, check):
    written = {"path": "app.conf", "text": config(400, "\r\n")}
    open_edit(lite, written, {"path": str, "text": hint}, approval=Approval(check=check))
    label = label_of(lite, "setting_200 ")

    errors = replace(lite, ("setting_200 ", "!"), ("setting_400 ", "!")).errors

    assert list(errors) == [label]
