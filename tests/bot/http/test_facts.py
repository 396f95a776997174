"""An API approval's own facts are labelled as the caller's, masked, and outdated by an edit."""

import pytest

from signoff import Approval
from tests.bot.http.kit import ask, serve
from tests.bot.slack.offers import read_whole
from tests.support.world import MORGAN, SAM

FILE = "".join(f"setting_{n} = {n}\n" for n in range(1, 201))
FACTS = {
    "Build": 4812,
    "Change": {"diff": {"before": FILE, "after": FILE.replace("= 190", "= 0")}},
    "Hosts": {"table": [{"host": "web-1", "load": 0.7}]},
    "Zones": {"table": [["eu", 2]], "columns": ["zone", "count"]},
}


def test_the_card_shows_a_callers_facts_diffs_and_tables_as_the_callers(lite):
    ask(serve(lite), facts=FACTS, arguments={"content": FACTS["Change"]["diff"]["after"]})

    ours, theirs = lite.card.text.split("The caller's facts, sent with its request and not checked")
    assert "setting_" not in ours
    for part in ("Build  4812", "+ 190  setting_190 = 0", "host | load\nweb-1 | 0.7", "eu   │ 2"):
        assert part in theirs
    assert "fetched by code" not in lite.card.text


def test_a_secret_is_masked_in_every_kind_of_fact(lite):
    facts = {
        "TELLTALE": "Uses TELLTALE",
        "Change": {"diff": {"before": None, "after": "key = TELLTALE"}},
        "Keys": {"table": [["TELLTALE"]]},
    }
    schema = {"properties": {"key": {"type": "string", "writeOnly": True}}}
    ask(serve(lite), facts=facts, arguments={"key": "TELLTALE"}, schema=schema)

    assert "+ 1  key = ••••••" in lite.card.text
    assert "TELLTALE" not in str(lite.card.blocks) + lite.card.fallback


def test_an_edit_puts_them_out_of_date_on_its_card_and_on_the_next(lite):
    policy = [Approval([MORGAN], preview=lambda args: f"{args.replicas} pods"), Approval([SAM])]
    serve(lite).service.deployment.catalog.policies = {"two": policy}
    ask(lite, facts=FACTS, policy="two")
    first = lite.card
    assert "3 pods" in first.text

    lite.edit(MORGAN, replicas="5")
    lite.submit(MORGAN)

    for card in (lite.slack.latest(first), lite.card):
        assert "The caller's facts are out of date" in card.text
        assert "4812" not in card.text
    assert "The caller's, out of date: Build\n4812" in read_whole(lite, SAM, lite.card)[0]


@pytest.mark.parametrize(
    ("facts", "error"),
    [
        ({"A": None}, "A: A fact is a string"),
        ({"A": [1]}, "A: A fact is a string"),
        ({"A": {"before": "a", "after": "b"}}, "A: A fact is a string"),
        ({"A": {"diff": {"after": "b"}}}, "A: A diff is"),
        ({"A": {"diff": {"before": 1, "after": "b"}}}, "A: A diff is"),
        ({"A": {"table": ["row"]}}, "A: A table is an array of rows"),
        ({"A": {"table": [], "columns": "ab"}}, "A: A table's columns"),
        (["A"], "facts"),
        (dict.fromkeys(map(str, range(51)), "x"), "at most 50"),
        ({"A": "x" * 200_000}, "The body is over 200,000 characters"),
    ],
    ids=range(10),
)
def test_a_bad_shape_is_refused_with_what_to_send(lite, facts, error):
    reply = ask(serve(lite), facts=facts)

    assert (reply.status_code, lite.cards()) == (422, [])
    assert error in reply.json()["error"]


def test_a_key_is_not_reused_for_other_facts(lite):
    first = ask(serve(lite), "key", facts=FACTS).json()

    assert ask(lite, "key", facts=FACTS).json()["id"] == first["id"]
    assert ask(lite, "key", facts={"Build": 1}).status_code == 409
