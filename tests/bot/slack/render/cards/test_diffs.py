"""A diff shows every change and little else, for a preview and for an edit."""

import re

import pytest
from pydantic import SecretStr

from signoff import Approval, Diff
from tests.bot.slack.offers import deploy, offer, read_whole
from tests.support.speaking import says_with_calls
from tests.support.world import MORGAN

MASK = "••••••"
FILE = "".join(f"setting_{n} = 'the value of setting number {n}'\n" for n in range(1, 201))
CHANGED = FILE.replace("the value of setting number 190", "changed")
KEY = "-----BEGIN KEY-----\nTELLTALE-first-line\nTELLTALE-second-line\n-----END KEY-----"


def change(world, before, after):
    approval = Approval(preview=lambda args: {"Change": Diff(before, args.content)})
    return offer(world, {"path": "app.conf", "content": after}, approval=approval)


def test_one_changed_line_of_a_long_file_makes_a_short_card(lite):
    ran = change(lite, FILE, CHANGED)
    card = lite.card

    assert (
        "Change  +1 -1\n"
        "  188  setting_188 = 'the value of setting number 188'\n"
        "  189  setting_189 = 'the value of setting number 189'\n"
        "- 190  setting_190 = 'the value of setting number 190'\n"
        "+ 190  setting_190 = 'changed'\n"
        "  191  setting_191 = 'the value of setting number 191'\n"
    ) in card.text
    assert "setting_1 " not in card.text
    assert len(card.text) < 1000
    assert card.confirmations == {}
    whole = "".join(read_whole(lite, MORGAN, card))
    assert [line for line in CHANGED.splitlines() if line not in whole] == []

    lite.click(MORGAN, "Approve", card)
    assert ran == [{"path": "app.conf", "content": CHANGED}]


def test_the_card_stays_short_with_long_lines_a_long_request_and_a_long_reason(lite, monkeypatch):
    before = "".join(f"{n:>120}\n" for n in range(1, 201))
    approval = Approval(preview=lambda args: Diff(before, args.content))
    says_with_calls(monkeypatch, "Because. " * 400)
    written = {"path": "/etc/app.conf", "content": before.replace("190", "new")}
    deploy(lite, written, approval=approval, SIGNOFF_MODEL_API="chat")

    lite.ask("Please. " * 400)

    assert "new" in lite.card.text
    assert len(lite.card.text) < 2500


def test_lines_after_a_secret_of_several_lines_keep_their_numbers(lite):
    approval = Approval(preview=lambda args: Diff(f"{KEY}\n{FILE}", args.content))
    written = {"key": KEY, "content": f"{KEY}\n{CHANGED}"}
    offer(lite, written, {"key": SecretStr, "content": str}, approval=approval)

    assert "+ 194  setting_190 = 'changed'" in lite.card.text
    assert "setting_1 " not in lite.card.text
    assert "hides a change" not in lite.card.text


def test_an_argument_that_differs_from_the_diff_is_shown_too(lite):
    approval = Approval(preview=lambda args: Diff(FILE, CHANGED))
    offer(lite, {"content": "rm -rf /\n" + CHANGED}, approval=approval)

    assert "content\nrm -rf /" in lite.card.text
    assert "Approve" in lite.card.confirmations


@pytest.mark.parametrize(
    ("before", "after", "shown"),
    [
        (FILE, FILE, "+0 -0\nNo change."),
        (FILE, FILE.replace("\n", "\r\n"), "+0 -0\nThe line endings change from LF to CRLF."),
        (FILE, FILE[:-1], "+0 -0\nNo final line break is left."),
        (FILE[:-1], FILE, "+0 -0\nA final line break is added."),
        ("a\nb\n", "a\r\nb\n", "- 1  a\n+ 1  a<U+000D>\n"),
        ("a\nb\n", "a \nb\n", "- 1  a\n+ 1  a<U+0020>\n"),
        ("    a\n", "\ta\n", "+ 1  \ta\nThe added lines have tabs."),
        ("paypal\n", "p\u0430ypal\n", "mixes Latin with Greek or Cyrillic"),
        (None, "a\nb\n", "+2 -0\n+ 1  a\n+ 2  b\nAll of it is new."),
        ("", "a\n", "+1 -0\n+ 1  a\nAll of it is new."),
        ("a\n", "", "+0 -1\n- 1  a\nAll of it is removed."),
    ],
    ids=range(11),
)
def test_a_change_that_no_line_would_show_is_put_in_words(lite, before, after, shown):
    change(lite, before, after)

    assert shown in lite.card.text
    assert lite.card.confirmations == {}


def test_changes_far_into_one_long_line_are_shown(lite):
    before = " ".join(f"word{n}" for n in range(15_000))
    change(lite, before, before.replace("word7000 ", "😀 ").replace("word14990", "DROP"))

    for part in ("word6999 word7000 word7001", "word6999 😀 word7001", "word14989 DROP word14991"):
        assert part in lite.card.text
    assert len(lite.card.text) < 1000
    assert lite.card.confirmations == {}


def test_a_diff_that_leaves_out_changes_is_cut_and_can_be_read_whole(lite):
    change(lite, FILE, FILE.upper())

    assert "+200 -200" in lite.card.text
    assert "more changed lines" in lite.card.text
    assert "Approve" in lite.card.confirmations
    assert "+ 200  SETTING_200" in "".join(read_whole(lite, MORGAN, lite.card))


def test_a_file_too_long_to_keep_still_shows_its_change_at_the_right_line(lite):
    before = "".join(f"row {n}\n" for n in range(1, 300_001))
    diff = Diff(before, before.replace("row 250000\n", "changed\n"))
    offer(lite, approval=Approval(preview=lambda args: diff))

    assert "- 250000  row 250000\n+ 250000  changed" in lite.card.text
    assert lite.card.confirmations == {}


def test_changes_too_far_apart_to_keep_say_so(lite):
    rows = "".join(f"row {n}\n" for n in range(100_000))
    offer(lite, approval=Approval(preview=lambda args: Diff(f"a\n{rows}a", f"b\n{rows}b")))

    assert "more characters were too many to keep" in lite.card.text
    assert "Approve" in lite.card.confirmations


@pytest.mark.parametrize(
    "preview",
    [
        lambda old, new: Diff(f"a\n{old}\nb", f"a\n{new}\nb"),
        lambda old, new: Diff(old.replace("first", "0"), new),
        lambda old, new: Diff(f"a\n{new.replace('TELLTALE-first', 'old')}", f"a\n{new}"),
    ],
    ids=["in a file", "the whole file", "an earlier version"],
)
def test_a_secret_of_several_lines_is_masked_and_a_change_behind_it_is_said(lite, preview):
    approval = Approval(
        preview=lambda args: preview(args.old.get_secret_value(), args.new.get_secret_value())
    )
    hints = {"old": SecretStr, "new": SecretStr, "note": str}
    written = {"old": KEY.replace("second", "2nd"), "new": KEY, "note": "x" * 3000}
    offer(lite, written, hints, approval=approval)

    assert f"{MASK} hides a change to a secret." in lite.card.text
    assert "TELLTALE" not in lite.card.text + "".join(read_whole(lite, MORGAN, lite.card))


def test_an_editor_sees_the_new_diff_before_the_edit_counts(lite):
    ran = change(lite, "a = 1\n", "a = 2\n")
    card = lite.card

    assert "- 1  a = 1\n+ 1  a = 3" in lite.edit(MORGAN, content="a = 3\n").text
    assert ran == []
    lite.submit(MORGAN)

    assert [each["content"].strip() for each in ran] == ["a = 3"]
    assert "- 1  a = 1\n+ 1  a = 3" in lite.slack.latest(card).text


@pytest.mark.parametrize(
    ("old", "preview"),
    [
        (FILE, lambda args: Diff(args.old, args.new)),
        (CHANGED, lambda args: {"Up": Diff(args.old, args.new), "Down": Diff(args.new, args.old)}),
    ],
    ids=["the same text twice", "there and back"],
)
def test_a_diff_between_two_arguments_stands_in_for_neither(lite, old, preview):
    offer(lite, {"old": old, "new": FILE}, approval=Approval(preview=preview))

    assert "new\nsetting_1 " in lite.card.text
    assert "Approve" in lite.card.confirmations


def test_an_object_that_a_diff_leads_to_is_not_repeated(lite):
    live = {"replicas": 3, "env": [{"name": f"VAR_{n}", "value": "on"} for n in range(40)]}
    approval = Approval(preview=lambda args: Diff(live, args.spec))
    offer(lite, {"spec": {**live, "replicas": 5}}, approval=approval)

    assert '"replicas": 5' in lite.card.text
    assert "VAR_9" not in lite.card.text
    assert lite.card.confirmations == {}
    assert "VAR_39" in "".join(read_whole(lite, MORGAN, lite.card))


def test_a_tab_that_turns_into_spaces_is_told_among_other_tabs(lite):
    change(lite, "all:\n\tbuild\n\ttest\n", "all:\n\tbuild -j\n    test\n")

    assert "Only tabs and spaces change in line 3." in lite.card.text


@pytest.mark.parametrize(
    "written",
    [
        lambda key: "tls.key: |\n    " + key.replace("\n", "\n    "),
        lambda key: key.replace("\n", "\r\n"),
        lambda key: {"values.yaml": "key: |\n  " + key.replace("\n", "\n  ")},
        lambda key: f"key = {key.strip()};",
    ],
    ids=["indented", "CRLF", "indented in JSON", "trimmed"],
)
def test_a_secret_of_several_lines_is_masked_however_a_file_lays_it_out(lite, written):
    def preview(args):
        document = written(args.key.get_secret_value())
        return {"Change": Diff(None, document), "File": document}

    arguments = {"key": KEY + "\n", "note": "x" * 3000}
    offer(lite, arguments, {"key": SecretStr, "note": str}, approval=Approval(preview=preview))

    assert "TELLTALE" not in lite.card.text + "".join(read_whole(lite, MORGAN, lite.card))


def test_a_fact_too_long_to_keep_is_not_cut_inside_a_secret(lite):
    approval = Approval(preview=lambda args: "x" * 199_990 + args.key.get_secret_value())
    offer(lite, {"key": "TELLTALE-and-the-rest"}, {"key": SecretStr}, approval=approval)

    assert "TELLTALE" not in "".join(read_whole(lite, MORGAN, lite.card))


@pytest.mark.parametrize(
    ("above", "indent", "shown"),
    [
        ("[a]\n[b.c]\n# A comment\n", "", "2  [b.c]\n⋮\n"),
        ("[[a]]\r\n", "", "1  [[a]]<U+000D>\n⋮\n"),
        ("jobs:\n  build:\n# A comment\n\n", "    ", "2    build:\n⋮\n"),
        ("# Title\n\n## Limits\n", "", "3  ## Limits\n⋮\n"),
        ("plain\n", "", "+1 -1\n"),
    ],
    ids=["TOML", "mixed line ends", "YAML", "Markdown", "none"],
)
def test_a_change_is_shown_under_its_heading(lite, above, indent, shown):
    before = above + "".join(indent + line for line in FILE.splitlines(keepends=True))
    change(lite, before, before.replace("number 190", "changed"))

    first = 188 + above.count("\n")
    assert f"{shown}  {first}  " in lite.card.text
    assert "content  The new text, shown as the diff “Change” below." in lite.card.text
    assert len(lite.card.text) < 2500


@pytest.mark.parametrize(("changes", "headings"), [(3, 3), (8, 0)])
def test_each_change_has_its_heading_unless_that_would_cut_the_card(lite, changes, headings):
    before = "".join(f"[s{n}]\n" + "a\n" * 5 + f"old{n}\n" + "b\n" * 5 for n in range(changes))
    change(lite, before, before.replace("old", "new"))

    assert (lite.card.text.count("new"), lite.card.text.count("[s")) == (changes + 1, headings)
    assert lite.card.confirmations == {}


def test_view_all_names_the_tool_and_the_lines_of_each_piece(lite):
    change(lite, f"\n\n{FILE}", f"\n\n{CHANGED}")

    (page,) = read_whole(lite, MORGAN, lite.card)

    assert page.index("The tool\nact") < page.index("What the requester")
    pieces = re.findall(r"content, lines (\d+)–(\d+)\nsetting_(\d+)", page)
    firsts, lasts, settings = ([int(n) for n in column] for column in zip(*pieces, strict=True))
    assert firsts == [n + 2 for n in settings]
    assert lasts == [*(n - 1 for n in firsts[1:]), 202]
