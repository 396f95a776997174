"""Text keeps its lines, rows make a table, and what is cut asks before it is approved."""

import sqlite3
from collections import namedtuple
from contextlib import closing
from dataclasses import dataclass
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, SecretStr

from signoff import Agent, Approval, OutcomeUnknown, Table, tool
from signoff.bot.views.text import has_lines, show_lines
from signoff.testing import Call
from tests.bot.slack.offers import gated, offer, read_whole
from tests.support.scripts import plays
from tests.support.world import MORGAN, RILEY

ROWS = [{"host": "web-1", "load": 7}, {"host": "web-2", "load": 9}]


@dataclass
class Host:
    host: str
    load: int


class HostModel(BaseModel):
    host: str
    load: int


def show(world, preview):
    offer(world, approval=Approval(preview=lambda args: preview))
    return world.card


def tables(card):
    return [block for block in card.blocks if block["type"] == "table"]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("a = 1\nb = 2\n", "a = 1\nb = 2\nEnds with a line break."),
        ("a\r\nb\r\n", "a\nb\nThe line endings are CRLF. Ends with a line break."),
        ("a\r\nb\nc", "a<U+000D>\nb\nc\n"),
        (
            "\n  if a:\n\tb\n\n",
            "  if a:\n\tb\nStarts with a line break. Ends with 2 line breaks. Tab",
        ),
        ('{\n"a": 1\n}', '{\n"a": 1\n}\nThis is text, not a list or an object.'),
    ],
    ids=range(5),
)
def test_text_keeps_its_lines_and_a_note_says_the_rest(lite, text, shown):
    offer(lite, {"code": text})

    assert f"code\n{shown}" in lite.card.text
    assert lite.card.confirmations == {}


PIECES = st.sampled_from(["a", "\n", "\r\n", "\r", " ", "\u200b", "<U+200B>", "<U+0020>", "\u00a0"])


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(st.sets(st.lists(PIECES, max_size=5).map("".join).filter(has_lines), max_size=20))
def test_different_texts_of_several_lines_look_different(texts):
    def seen(text):
        box, notes = show_lines(text)
        return "\n".join(line.rstrip() for line in box.split("\n")).strip("\n"), *notes

    assert len(set(map(seen, texts))) == len(texts)


def test_text_inside_a_list_of_objects_keeps_its_lines(lite):
    offer(lite, {"files": [{"path": "a.py", "text": "import os\nos.sync()"}]})

    assert "files[0].path  a.py\nfiles[0].text\nimport os\nos.sync()\n" in lite.card.text


def test_a_list_of_objects_is_a_table_and_the_next_is_aligned_text(lite):
    odd = [{"id": "7", "note": ""}, {"id": 7}, {"id": None, "note": "a │ b"}]
    offer(lite, {"hosts": ROWS, "odd": odd})

    assert len(tables(lite.card)) == 1
    assert "host | load\nweb-1 | 7\nweb-2 | 9" in lite.card.text
    assert '"7"  │ ""\n7    │ —\nnull │ a <U+2502> b' in lite.card.text


def database_rows():
    with closing(sqlite3.connect(":memory:")) as database:
        database.row_factory = sqlite3.Row
        return Table(database.execute("select 'web-1' host, 7 load union select 'web-2', 9"))


@pytest.mark.parametrize(
    "table",
    [
        Table(ROWS),
        Table(Host(**row) for row in ROWS),
        Table([HostModel(**row) for row in ROWS]),
        Table([namedtuple("Row", "host load")(**row) for row in ROWS]),
        Table([["host", "load"], ("web-1", 7), ["web-2", 9]]),
        Table([["web-1", 7], ["web-2", 9]], columns=["host", "load"]),
        database_rows(),
    ],
)
def test_rows_of_any_kind_make_a_table(lite, table):
    assert "host | load\nweb-1 | 7\nweb-2 | 9" in show(lite, table).text


def test_ragged_and_empty_tables_show_what_they_have(lite):
    ragged = Table([[date(2030, 1, 2)], [1e21, None, ""], []])
    card = show(lite, {"Ragged": ragged, "Empty": Table([])})

    assert f'2030-01-02 | — | —\n{10**21} | null | ""\n— | — | —\nEmpty\nNo rows.' in card.text
    assert card.confirmations == {}


def test_a_table_past_slacks_limits_says_what_is_cut_and_can_be_read_whole(lite):
    card = show(lite, Table({f"c{x}": f"{y}/{x}" for x in range(25)} for y in range(1200)))

    assert "Cut: 5 more columns." in card.text
    assert f"Cut: {1001 - len(tables(card)[0]['rows'])} more rows." in card.text
    assert "Cut: 200 more rows were too many to keep." in card.text
    assert "999/24" in read_whole(lite, MORGAN, card)[-1]


def test_a_secret_in_a_table_is_masked(lite):
    approval = Approval(preview=lambda args: Table([{(it := args.key.get_secret_value()): it}]))
    offer(lite, {"key": "TELL\nTALE"}, {"key": SecretStr}, approval=approval)

    assert tables(lite.card)
    assert "TALE" not in str(lite.card.blocks)


@pytest.mark.parametrize(
    "written", [{"a": "x" * 3000}, {"a": [{"n": n} for n in range(150)]}, {"a": [{"n": "x" * 400}]}]
)
def test_approve_asks_first_if_anything_is_cut(lite, written):
    offer(lite, written)

    assert list(lite.card.confirmations) == ["Approve"]
    assert "Part of this card is cut" in lite.card.confirmations["Approve"]
    assert lite.card.text.endswith("Read it in View all before you decide.")


@pytest.mark.parametrize(("size", "asking"), [(10, []), (3000, ["Retry"])])
def test_retry_asks_first_if_anything_is_cut(lite, size, asking):
    @tool
    def send(body: str):
        raise OutcomeUnknown("No reply")

    lite.deploy(
        Agent("clerk", tools=[send]), script=plays(Call("send", {"body": "x" * size}))
    ).ask()

    assert "Retry" in lite.card.buttons
    assert list(lite.card.confirmations) == asking


def test_the_notification_names_the_action_and_its_main_arguments(lite):
    written = {"body": "long " * 900, "to": "Kim", "amount": 9.5, "key": "TELLTALE"}
    offer(lite, written, {"body": str, "to": str, "amount": float, "key": SecretStr})

    assert "`act` `to=Kim`, `amount=9.5`, `key=••••••`, `body=" in lite.card.fallback
    assert len(lite.card.fallback) < 250


@pytest.mark.parametrize(
    "text", ["` @here `", "<!channel> <@U0SAM>", "` #general @Sam", "` https://example.com a@b.co"]
)
def test_nothing_in_the_notification_pings_or_links(lite, text):
    offer(lite, {"text": text}, approval=Approval([MORGAN]))

    # Even if Slack read it with no regard for code marks.
    shown = lite.slack.markup.resolve(
        {"type": "mrkdwn", "text": lite.card.fallback.replace("`", " ")}
    )

    spans = [span for part in shown["parts"] for span in part["spans"]]
    assert [span["text"] for span in spans if "url" in span or "mention" in span] == ["@Morgan"]


def test_a_private_threads_notification_has_no_values(lite):
    agent = Agent("clerk", tools=[gated([], {"salary": int})], private=True)
    lite.deploy(agent, script=plays(Call("act", {"salary": 91_000}))).ask(user=RILEY)

    cards = lite.cards(None)
    assert {("91000" in each.text, "91000" in each.fallback) for each in cards} == {(True, False)}
