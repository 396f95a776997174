"""The Builder's forms, as a browser without scripts sends them."""

import sys
import tomllib
from pathlib import Path

import pytest

from signoff.bot.config.agents_file import tables
from signoff.bot.console.builder import forms
from tests.agents.mcp import toy
from tests.agents.mcp.kit import DESK, SECRET, TOY
from tests.support.console import text_of

SAVE, CONNECT, DELETE = "Save and reload", "Connect and list its tools", "Delete and reload"
FILE = Path("agents.toml")
ALONE = '[agents.desk]\ninstructions = "Help."\n'
ODD_TOY = TOY.replace('"]', r'", "", " two words ", "a\nb"]')
FULL = f'''\
# Ours.
[agents.desk]
instructions = """

  Help <b>them</b> 🎉 \u202e</textarea>
"""
description = "Two\\nlines"
mcp = "toy"  # One is enough.
agents = ["billing"]
scopes = []
model = "local"
model_options = {{ temperature = 0.2 }}

[agents.billing]
instructions = "Bill."
mcp = ["toy.pay"]
approval = [{{ quorum = 2 }}, "plain"]
model = "local"

{ODD_TOY}plain_env = {{ LEVEL = " x " }}
without = "crash"

[mcp.toy.tools]
pay = {{ approval = "big", secret = ["memo"] }}

[[policies.big]]
approvers = ["U0FINANCE", "S0ELSEWHERE", "U0MORGAN"]
batch = true
editable = []
when.amount = {{ above = 1_000.0, below = 9e9 }}
when.to.not_one_of = ["a, b", "7", 7, true]

[[policies.big]]

[policies.plain]

[models.local]
name = "small"

[[hooks]]
tool = "shell"
approval = ["big", "plain"]
'''


def saved():
    return tomllib.loads(FILE.read_text())


def problem(page, name):
    field = page.html.select_one(f"#draft [name='{name}']").find_parent(class_="field")
    return text_of(field.select_one(".problem"))


def value(page, name):
    field = page.html.select_one(f"#draft [name='{name}']")
    return field.get("value", field.get_text().removeprefix("\n"))


def test_the_forms_cover_every_key_but_the_options_of_models():
    nobody = forms.Directory({}, {})
    for table, groups, depth, others in [
        (tables.AgentTable, forms.agent({}, "", nobody), 0, {"model_options"}),
        (tables.ServerTable, forms.server({}), 0, {"tools", "used_by"}),
        (tables.ToolTable, forms.tool({}, "pay", {}), 2, set()),
        (tables.Gate, forms.gate(nobody), 0, set()),
    ]:
        keys = {field.key[depth] for group in groups for field in group.fields}
        assert keys ^ set(table.model_fields) == others


def test_a_form_changes_only_the_fields_that_were_changed(demo):
    site = demo(FULL)
    for section, query in [
        *(("agents", {"name": name}) for name in ("desk", "billing")),
        *(("mcp", {"name": "toy", "tool": tool}) for tool in (None, "pay", "look")),
        *(("policies", {"name": "big", "gate": gate}) for gate in (1, 2)),
    ]:
        page = site.form(section, **query).press("Check")
        assert (page.status, page.texts("#changes")) == (200, ["None yet."]), query
    assert "Saved desk" in site.form("agents", name="desk").press(SAVE, max_turns="7").text
    assert FILE.read_text() == FULL.replace("0.2 }\n", "0.2 }\nmax_turns = 7\n")
    assert site.agents["desk"].max_turns == 7


def test_a_new_variable_leaves_the_names_of_the_others_whole(demo):
    site = demo(f'{ALONE}{TOY}plain_env = {{ "Logging:Level" = "a=b" }}\n')
    page = site.form("mcp", name="toy")
    page.press(SAVE, plain_env=f"{value(page, 'plain_env')}\nMODE: c=d")
    assert saved()["mcp"]["toy"]["plain_env"] == {"Logging:Level": "a=b", "MODE": "c=d"}


def test_the_loaders_error_is_beside_its_field_and_nothing_typed_is_lost(demo):
    site, long = demo(FULL), "Ünï <script>\u200b 🎉\n" * 10_000
    for section, name, field, typed, words in [
        ("agents", "desk", "instructions", " ", "This key is missing"),
        ("agents", "desk", "requesters", "U0SAM, riley", "Use a Slack user or group id"),
        ("agents", "desk", "max_turns", "0", "greater than or equal to 1"),
        ("agents", "desk", "max_turns", "²", "Write a whole number"),
        ("agents", "desk", "name", "billing", "Another agent has this name"),
        ("agents", "desk", "name", "front desk", "use 1 to 64 letters"),
        ("mcp", "toy", "command", "no-such-program", "is not found"),
        ("mcp", "toy", "cwd", "nowhere", "not a folder"),
        ("mcp", "toy", "cwd", "~nobody-at-all", "No user has the name"),
        ("mcp", "toy", "cwd", "x" * 5000, "can't be used"),
        ("mcp", "toy", "plain_env", "LEVEL", "Write line 1 like"),
        ("mcp", "toy", "without", "lok", "Did you mean look?"),
        ("policies", "big", "expires_after", "soon", "a number and a unit"),
        ("policies", "big", "escalate_after", "1h", "needs both"),
        ("policies", "big", "channel", "#ops", "channel's id"),
    ]:
        page = site.form(section, name=name).press(SAVE, **{field: typed})
        assert words in problem(page, field), page.texts("#verdict")
        assert (page.status, value(page, field)) == (422, typed)
    page = site.form("agents").press(SAVE, instructions=long)
    assert (problem(page, "name"), value(page, "instructions")) == ("Give it a name.", long)
    page = site.form("policies", name="big").press(SAVE, when=["amont", "above", "5"])
    assert "Did you mean amount?" in page.texts("#verdict")[0]
    assert FILE.read_text() == FULL


def test_a_check_starts_no_server_and_connecting_lists_its_tools(demo):
    site = demo(ALONE)
    page = site.form("mcp").press("Check", name="toy", command=sys.executable, args=toy.__file__)
    assert page.texts("#verdict") == ["Ready to save."]
    assert toy.notes("starts") == []
    assert ("toy, which is not connected" in page.text, "is down" in page.text) == (True, False)
    page = page.press(CONNECT)
    assert page.texts(".tools strong") == [each["name"] for each in toy.TOOLS]
    page = page.press("Check", **{"offered.crash": [], "tools.look.approval": "false"})
    assert "May call, unasked: look" in page.text
    assert (len(toy.notes("starts")), FILE.read_text()) == (1, ALONE)

    page.press(SAVE)
    assert saved()["agents"]["desk"]["mcp"] == ["toy"]
    gated = {each.name: bool(each.gates) for each in site.agents["desk"].all_tools}
    assert (gated["look"], gated["pay"], "crash" in gated) == (False, True, False)


def test_a_tools_own_form_edits_its_table_under_either_of_its_names(demo):
    toy.note("more_tools", toy.listed("mail.send", to=toy.TEXT, key=toy.TEXT))
    site = demo(text := f'{DESK}{TOY}[mcp.toy.tools.mail_send]\nrisk = "low"\n')
    page = site.form("mcp", name="toy", tool="mail.send")
    assert "Its arguments: to key" in page.text
    secret, risk = "tools.mail_send.secret", "tools.mail_send.risk"
    assert "kee" in problem(page.press(SAVE, **{secret: "kee"}), secret)
    page.press(SAVE, **{secret: "key", risk: '"high"'})
    assert FILE.read_text() == text.replace('"low"', '"high"') + 'secret = ["key"]\n'
    assert site.agents["desk"].find_tool("mail_send").risk == "high"


def test_unticking_the_last_tool_of_only_does_not_offer_them_all(demo):
    site = demo(f'{DESK}{TOY}only = ["pay"]\n')
    site.form("mcp", name="toy").press(SAVE, **{"offered.pay": []})
    assert site.agents["desk"].all_tools == []


def test_a_variables_value_is_never_shown_or_written(demo, monkeypatch):
    monkeypatch.setenv("TOY_TOKEN", SECRET)
    toy.note("more_tools", {**toy.listed("leak"), "description": f"Uses {SECRET}."})
    site, keys = demo(ALONE), {"name": "toy", "command": sys.executable, "args": toy.__file__}
    pasted = site.form("mcp").press(SAVE, **keys, env=f"TOY_TOKEN={SECRET}", used_by=[])
    assert "never its value" in problem(pasted, "env")
    Path("broken").touch()
    refused = site.form("mcp").press(CONNECT, **keys, env="${TOY_TOKEN}")
    assert "Can't log in with" in problem(refused, "command")
    Path("broken").unlink()
    listed = refused.press(CONNECT)
    assert "Uses " in listed.text
    pages = [refused, listed, listed.press(SAVE), site.form("mcp", name="toy", tool="leak")]
    assert saved()["mcp"]["toy"]["env"] == ["TOY_TOKEN"]
    assert not any(
        SECRET in each for each in [FILE.read_text(), *(it.response.text for it in pages)]
    )


def test_a_policy_takes_conditions_and_a_second_gate(demo):
    site = demo(ALONE)
    when = ["amount", "above", "100", "to", "one_of", "Kim Lee, 7", "", "above", ""]
    site.form("policies").press(SAVE, name="big", approvers=["U0SAM", "U0NEW, S0NEW"], when=when)
    site.form("policies", name="big").follow("Add a gate").press(SAVE, channel="C0NEW")
    conditions = {"amount": {"above": 100}, "to": {"one_of": ["Kim Lee", 7]}}
    first = {"approvers": ["S0NEW", "U0NEW", "U0SAM"], "when": conditions}
    assert saved()["policies"] == {"big": [first, {"channel": "C0NEW"}]}
    assert ("U0NEW" in site.slack.users, "C0NEW" in site.slack.channels) == (True, True)
    site.form("policies", name="big").follow("Delete this gate…").press(DELETE)
    assert saved()["policies"] == {"big": [{"channel": "C0NEW"}]}


def test_a_rename_is_followed_everywhere(demo):
    site = demo(FULL)
    for section, old, new in [
        ("agents", "billing", "b"),
        ("policies", "big", "p"),
        ("mcp", "toy", "s"),
    ]:
        site.form(section, name=old).press(SAVE, name=new)
    expected = FULL.replace("billing", "b").replace("big", "p").replace("mcp.toy", "mcp.s")
    assert FILE.read_text() == expected.replace('"toy', '"s')


def test_a_delete_takes_its_references_along_and_ungates_nothing(demo):
    site = demo(FULL)
    page = site.form("policies", name="big").follow("Delete…")
    assert "mcp.toy.tools.pay.approval hooks[1].approval" in page.text
    page.press(DELETE, heir="plain")
    assert saved()["mcp"]["toy"]["tools"]["pay"]["approval"] == "plain"
    site.form("policies/delete", name="plain").press(DELETE)
    assert saved()["mcp"]["toy"]["tools"]["pay"]["approval"] is True
    assert saved()["agents"]["billing"]["approval"] == [{"quorum": 2}, {}]

    refused = site.form("agents/delete", name="desk").press(DELETE)
    assert "none calls it" in refused.text
    site.form("agents/delete", name="billing").press(DELETE)
    site.form("mcp/delete", name="toy").press(DELETE)
    assert (list(site.agents), site.agents["desk"].all_tools) == (["desk"], [])
    site.form("agents/delete", name="desk").press(DELETE)
    assert list(saved()) == ["hooks"]


def test_a_change_that_lets_people_start_a_sub_agent_says_so(demo):
    inner = '[agents.vault]\ninstructions = "Open."\n[agents.shut]\ninstructions = "No."\n'
    site = demo(f'{ALONE}agents = ["vault", "shut"]\n{inner}entry = false\n')
    form, warning = site.form("agents", name="desk"), "will call vault any more, so people can"

    assert form.press("Check", name="front").texts("#verdict") == ["Ready to save."]
    assert warning in form.press("Check", agents=[]).texts("#verdict")[0]
    deleting = site.form("agents/delete", name="desk")
    assert warning in deleting.text
    deleting.press(DELETE)
    assert [each.name for each in site.app.service.deployment.catalog.entry_agents] == ["vault"]


def test_a_change_made_meanwhile_in_an_editor_is_never_overwritten(demo):
    site = demo(ALONE)
    page, deleting = site.form("agents", name="desk"), site.form("agents/delete", name="desk")
    FILE.write_text("[agents.desk")
    page = page.press(SAVE, max_turns="7")
    assert "not valid TOML" in page.text
    assert "not valid TOML" in site.admin.get("/builder").text

    FILE.write_text(theirs := '# Mine.\n[agents.desk]\ninstructions = "Theirs."\n[policies.p]\n')
    assert "changed elsewhere" in deleting.press(DELETE).text
    page = page.press(SAVE)
    assert (page.status, FILE.read_text()) == (409, theirs)
    assert (value(page, "instructions"), value(page, "max_turns")) == ("Theirs.", "7")
    page.press(SAVE)
    assert FILE.read_text() == theirs.replace('."\n', '."\nmax_turns = 7\n')


@pytest.mark.parametrize(
    "odd",
    [
        "agents = 3\nmcp = []\npolicies = 'x'\nhooks = 1\n",
        "agents.desk = 1\nmcp.desk = [1]\npolicies.desk = []\n",
        "[agents.desk]\nmcp = 1\nentry = 1979-05-27\n[mcp.desk]\nenv = 3\ntools = 1\nargs = [{}]\n"
        "[policies.desk]\nwhen.a = 1\ngrants = 2\napprovers = [[]]\n",
    ],
)
def test_a_file_of_the_wrong_shape_and_a_bad_address_get_an_explanation(demo, odd):
    site = demo(ALONE)
    FILE.write_text(odd)
    assert "The earlier agents are still running" in site.admin.get("/builder").text
    for section in ("agents", "mcp", "policies"):
        blank = site.form(section)
        assert blank.status == 200
        assert blank.press(SAVE, name="new").status == 422
        if (page := site.form(section, name="desk")).status != 404:
            assert page.press(SAVE, name="new").status == 422
        assert site.form(f"{section}/delete", name="desk").status in (200, 404)
        assert site.form(section, name="desk", gate="x").status == 400
    assert site.form("policies", name="desk", gate=9).status == 404
    assert FILE.read_text() == odd
