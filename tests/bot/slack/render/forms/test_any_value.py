"""For any value and any client, an untouched form changes nothing, and an edit only its place."""

import json

from hypothesis import example, given, settings
from hypothesis import strategies as st

from signoff.agents.definitions.api_approvals import schema_like
from signoff.agents.schemas.subschemas import Subschemas
from signoff.bot.sandbox.slack import forms, limits
from signoff.bot.slack.render.forms.edit import EditForm
from signoff.bot.views.calls.arguments import ArgumentView, EditView
from signoff.bot.views.calls.unmasking import Unmasker

SECRET = "tell\ntale"
BITS = [*'a1."[\\ \t\n\r\0\xa0\ufeff\u2028\x85“😀•', "\r\n", "\n\n", "  ", "null", f"={SECRET};"]
SHORT = st.lists(st.sampled_from(BITS), max_size=6).map("".join)
LONG = st.builds(lambda text, times: text * times, SHORT, st.integers(200, 1200))
TEXTS = st.lists(SHORT | LONG, max_size=2).map("".join)
SIMPLE = st.none() | st.booleans() | st.integers() | st.floats(-1e30, 1e30) | TEXTS


def holding(inner):
    return st.lists(inner, max_size=3) | st.dictionaries(SHORT, inner, max_size=3)


VALUES = st.recursive(SIMPLE, holding, max_leaves=5)
# Each has "OLD" in just one of its texts.
MARKED = st.recursive(
    st.builds("{}OLD{}".format, TEXTS, TEXTS),
    lambda inner: (
        st.builds(lambda *items: list(items), VALUES, inner, SIMPLE)
        | st.builds(lambda key, it, other: {key: it, "other": other}, SHORT, inner, VALUES)
    ),
    max_leaves=3,
)
TRIMS = [str, str.strip, str.lstrip, str.rstrip, lambda text: text.strip(" \t\n\xa0\ufeff\u2028")]
CLIENTS = st.tuples(st.sampled_from(TRIMS), st.sampled_from(["\n", "\r\n"]))
SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=150)


def submitted(value, client, typed=str):
    """The value after its form, and the text of the boxes as they opened."""
    (trim, line_end), masker, schema = client, Unmasker([SECRET]), schema_like({"it": value})
    shown = masker.value(value)
    argument = ArgumentView(schema["properties"]["it"], shown, shown != value, False, False, True)
    form = EditForm(EditView("act", Subschemas(schema), {"it": argument}, 1, False, False))
    limits.check_view(view := form.view(""))
    state, texts = forms.state(view, {}), []
    for inputs in state["values"].values():
        for each in inputs.values():
            if text := each.get("value"):
                texts.append(text)
                each["value"] = trim(typed(text)).replace("\n", line_end) or None
    return masker.restore(form.read({**view, "state": state})["it"], value), texts


@SEEDED
@given(VALUES, CLIENTS)
@example({"blank": "\ufeff "}, (str.strip, "\n"))
def test_an_untouched_form_changes_nothing(value, client):
    assert json.dumps(submitted(value, client)[0]) == json.dumps(value)


@SEEDED
@given(MARKED, CLIENTS)
@example("OLD" + "•" * 10, (str, "\n"))
def test_changing_one_place_changes_only_that(value, client):
    # One letter, since a word may lie across two boxes.
    after, texts = submitted(value, client, lambda text: text.replace("O", "NEW"))

    assert sum(text.count("O") for text in texts) == 1
    assert json.dumps(after) == json.dumps(value).replace("OLD", "NEWLD")
