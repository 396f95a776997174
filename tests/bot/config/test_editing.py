"""Changing the agents file leaves all else in it as it was."""

import codecs
import tomllib
from copy import deepcopy
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from signoff.bot.config.agents_file.mistakes import Mistake
from signoff.bot.config.editing.document import ChangedMeanwhile, Document
from signoff.bot.config.editing.references import at, put, redirect

FILE = '''\
# Our agents. Ask #platform first.

[agents.desk]  # The front door
  instructions = """
Help. [not.a.heading]
# Not a comment = 1"""
  mcp = [
    "git",      # Reading only
    'pay.refund',
  ]

[[policies.big]]
approvers = ["U0MORGAN"]   # Until May
when.amount.above = 1_000

# Payments, by the vendor's server.
[mcp.pay]
url = 'https://pay.example.com/mcp'
# Agreed with the auditors.
approval = "big"  # SOX

[mcp.pay.tools]
refund = { approval = ["big", { quorum = 2 }], risk = "high" }

# The second look.
[[policies.big]]
quorum = 2

[mcp]
git.command = "mcp-server-git"

[[hooks]]
tool = "shell"
approval = 'big'
# The end.
'''


def edited(change, text=FILE, renamed=None):
    document = Document(text.encode())
    data = deepcopy(document.data)
    change(data)
    return document.changed(data, renamed).content.decode()


def setting(*key, to):
    return lambda data: put(at(data, key[:-1]), key[-1:], to)


@pytest.mark.parametrize(
    ("change", "old", "new"),
    [
        (setting("mcp", "pay", "approval", to=False), '"big"  # SOX', "false  # SOX"),
        (setting("mcp", "pay", "approval", to=None), 'approval = "big"  # SOX', "# SOX"),
        (setting("mcp", "pay", "risk", to="low"), "# SOX\n", '# SOX\nrisk = "low"\n'),
        (setting("mcp", "git", "args", to=["-v"]), '-git"\n', '-git"\ngit.args = ["-v"]\n'),
        (setting("mcp", "pay", "tools", "refund", "risk", to="low"), '"high"', '"low"'),
        (
            setting("mcp", "pay", "tools", "mail.send", to={"approval": False}),
            '"high" }\n',
            '"high" }\n"mail.send" = { approval = false }\n',
        ),
        (setting("agents", "desk", "private", to=True), "  ]\n", "  ]\n  private = true\n"),
        (setting("agents", "desk", "mcp", to=["git"]), "    'pay.refund',\n", ""),
        (setting("policies", "big", 1, "quorum", to=3), "\nquorum = 2", "\nquorum = 3"),
        (
            setting("agents", "more", to={"instructions": "One\nTwo"}),
            "  ]\n",
            '  ]\n\n[agents.more]\ninstructions = """\nOne\nTwo"""\n',
        ),
        (
            lambda data: data["policies"]["big"].pop(),
            "\n# The second look.\n[[policies.big]]\nquorum = 2\n",
            "",
        ),
        (
            lambda data: data["policies"]["big"].pop(0),
            FILE[FILE.index("[[policies.big]]") : FILE.index("# Payments")],
            "",
        ),
    ],
)
def test_only_the_lines_that_must_change_do(change, old, new):
    assert FILE.count(old) == 1
    assert edited(change) == FILE.replace(old, new)


@pytest.mark.parametrize(
    ("section", "old", "spellings"),
    [
        ("policies", "big", {"s.big]": "s.new]", '"big"': '"new"', "'big'": '"new"'}),
        ("mcp", "pay", {"mcp.pay": "mcp.new", "'pay.refund'": '"new.refund"'}),
        ("mcp", "git", {"git.command": "new.command", '"git"': '"new"'}),
    ],
)
def test_a_renamed_table_keeps_its_place_and_its_references_follow(section, old, spellings):
    def rename(data):
        data[section]["new"] = data[section].pop(old)
        redirect(data, section, old, "new")

    expected = FILE
    for before, after in spellings.items():
        expected = expected.replace(before, after)
    assert edited(rename, renamed=((section, old), "new")) == expected


@pytest.mark.parametrize(
    "as_saved",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: codecs.BOM_UTF8.decode() + text,
        lambda text: text.removesuffix("\n"),
        lambda text: text.replace("# The end.\n", "# Fin 🎉 שלום\u2028.\r\n"),
    ],
)
def test_line_endings_and_the_encoding_are_kept(as_saved):
    change = setting("agents", "more", to={"instructions": "Un\nDeux é"})
    assert edited(change, as_saved(FILE)) == as_saved(edited(change))


def test_a_policy_gains_a_second_gate_under_its_own_comments():
    text = "# Why\n[policies.one]  # Who\nquorum = 2\n"
    change = setting("policies", "one", to=[{"quorum": 2}, {}])
    assert (
        edited(change, text) == "# Why\n[[policies.one]]  # Who\nquorum = 2\n\n[[policies.one]]\n"
    )


NAMES = st.sampled_from(["desk", "pay", "git", "tools", "refund", "when", "a.b", 'é "#]'])
VALUES = st.recursive(
    st.text(max_size=8) | st.text("\"'\\\n\r#=[]\x1b\x7f ") | st.integers(-9, 9) | st.booleans(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=5,
)
KEYS = st.tuples(
    st.sampled_from(["agents", "mcp", "policies"]), st.lists(NAMES, min_size=1, max_size=4)
)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(KEYS, st.none() | VALUES), min_size=1, max_size=4))
def test_any_run_of_changes_gives_a_file_that_says_just_that(changes):
    document = Document(FILE.encode())
    for (section, rest), value in changes:
        data = deepcopy(document.data)
        put(data, (section, *rest), value)
        document = document.changed(data)
        assert tomllib.loads(document.text) == data
    assert document.text.startswith("# Our agents.")
    assert "[[hooks]]\ntool = \"shell\"\napproval = 'big'\n# The end.\n" in document.text


def test_saving_keeps_a_link_and_the_permissions_and_leaves_nothing_beside_them():
    real, link = Path("real.toml"), Path("agents.toml")
    real.write_text(FILE)
    real.chmod(0o640)
    link.symlink_to(real)
    Document(b"# New\n").write(link, over=Document.read(link))
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (
        True,
        "# New\n",
        0o640,
    )
    assert set(Path().iterdir()) == {real, link}


def test_saving_never_overwrites_another_version():
    (path := Path("agents.toml")).write_text(FILE)
    with pytest.raises(ChangedMeanwhile):
        Document(b"# New\n").write(path, over=Document(b"# Earlier\n"))
    assert path.read_text() == FILE


def test_a_file_that_could_not_be_kept_as_it_is_is_left_to_a_text_editor():
    with pytest.raises(Mistake, match="Use a text editor"):
        edited(setting("mcp", "pay", "risk", to="low"), FILE.replace("\n", "\r"))
