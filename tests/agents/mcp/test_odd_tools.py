"""Names and schemas as real servers list them. One odd tool doesn't break an agent."""

import re

import pytest

from signoff import Agent, DefinitionError, Step
from signoff.agents.definitions.catalog import Catalog
from signoff.bot.config.loading import build_catalog, cautions, load_agents
from signoff.bot.config.settings import Settings
from signoff.bot.config.store_settings import SettingError
from signoff.mcp import McpServer
from signoff.store.operations import pauses
from signoff.testing import Call
from tests.agents.mcp import toy
from tests.agents.mcp.kit import DESK, TOY, load, write
from tests.support import processes
from tests.support.scripts import plays
from tests.support.world import MORGAN

MAIL = toy.listed("mail.send", to=toy.TEXT, password=toy.TEXT)
UNUSABLE = [
    {"name": "scalar", "inputSchema": {"type": "string"}},
    {"name": "garbled", "inputSchema": "to: string"},
    toy.listed("hidden", a={"x-ours": {"writeOnly": True}}),
    {"inputSchema": {"type": "object"}},
]


def lists(*tools):
    for each in tools:
        toy.note("more_tools", each)


def ask(world, text, *turns):
    world.deploy(script=plays(*turns), SIGNOFF_AGENTS=write(text)).ask()


def warnings(text):
    settings = Settings(signoff_agents=write(text), signoff_approvers=MORGAN)
    return "\n".join(cautions(settings, build_catalog(settings)))


def test_a_dotted_name_is_offered_plain_and_called_as_it_is(lite):
    lists(MAIL)
    ask(lite, DESK + TOY, Call("mail_send", {"to": "kim"}))
    lite.click(MORGAN, "Approve")

    assert toy.notes("calls") == [["mail.send", {"to": "kim"}]]


def test_every_name_becomes_one_of_its_own_that_providers_take(http):
    names = ["a/b", "Get weather", "2fa", "-x", "créer", "搜索", "发送", "x" * 70, "x" * 71]
    lists(*map(toy.listed, names))
    tools = McpServer("toy", url=http.url).tools()[len(toy.TOOLS) :]

    assert [each.name for each in tools[:5]] == ["a_b", "Get_weather", "_2fa", "_-x", "creer"]
    assert all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", each.name) for each in tools)
    assert [each() for each in tools] == [f"{name} {{}}" for name in names]


def test_a_card_from_when_a_name_could_start_with_a_digit_still_runs(lite):
    lists(toy.listed("2fa"))
    ask(lite, DESK + TOY + 'tools.2fa.name = "2fa"', Call("2fa", {}), Call("2fa", {}))
    lite.deploy(SIGNOFF_AGENTS=write(DESK + TOY))
    lite.click(MORGAN, "Approve")

    assert toy.notes("calls") == [["2fa", {}]]
    assert "there is no tool named 2fa" in lite.answer


def test_a_pause_under_a_tools_old_name_still_holds_it(lite):
    lists(toy.listed("2fa"))
    pauses.pause(lite.database, "tool 2fa", "ops")
    ask(lite, DESK + TOY, Call("_2fa", {}))

    lite.click(MORGAN, "Approve")

    assert lite.thread.row.status == "held"


def test_a_call_that_sends_none_of_its_optional_arguments_can_be_given_one(lite):
    lists({"name": "snap", "inputSchema": {"type": "object", "properties": {"page": toy.TEXT}}})
    ask(lite, DESK + TOY, Call("snap", {}))

    lite.edit(MORGAN, page="home")

    assert toy.notes("calls") == [["snap", {"page": "home"}]]


@pytest.mark.parametrize("spelling", ["mail.send", "mail_send"])
def test_the_file_takes_either_name(spelling):
    lists(MAIL)
    table = f'only = ["{spelling}"]\n[mcp.toy.tools."{spelling}"]\nrisk = "high"'
    (tool,) = load(DESK.replace('"toy"', f'"toy.{spelling}"') + TOY + table)["desk"].tools

    assert (tool.name, tool.risk) == ("mail_send", "high")


def test_two_tables_for_one_tool_are_a_mistake():
    lists(MAIL)
    with pytest.raises(DefinitionError, match=r"same tool as mail\.send"):
        load(f'{DESK}{TOY}tools."mail.send".risk = "low"\ntools.mail_send.approval = false')


def test_a_clash_is_reported_and_the_name_stays_with_its_owner():
    lists(MAIL, toy.listed("mail_send"))

    assert load(DESK + TOY)["desk"].find_tool("mail_send")() == "mail_send {}"
    assert re.search(r"'mail\.send' .* left out.* 'mail_send'.* name =", warnings(DESK + TOY))
    assert "left out" not in warnings(f'{DESK}{TOY}tools."mail.send".name = "post"')


def test_unusable_tools_are_left_out_and_reported_and_the_rest_work(lite):
    lists(*UNUSABLE, {"name": "bare"}, {**toy.listed("rows"), "outputSchema": {"type": "array"}})
    ask(lite, DESK + TOY + "approval = false", Call("bare", {}), Call("rows", {}))
    done = processes.signoff("doctor", environment=lite.environment(SIGNOFF_AGENTS="agents.toml"))

    assert toy.notes("calls") == [["bare", {}], ["rows", {}]]
    assert done.returncode == 0
    left_out = re.findall(r"warn .* The tool '(.*)' of the MCP server toy is left", done.stdout)
    assert left_out == ["scalar", "garbled", "hidden", ""]


def test_python_leaves_one_out_too_unless_it_is_asked_for_by_name(server, caplog):
    lists(*UNUSABLE)
    tools = server.tools(approval=False)

    assert (len(tools), tools[0]()) == (len(toy.TOOLS), "look {}")
    assert "'scalar'" in caplog.text
    assert len(Catalog([Agent("desk", tools=tools)]).cautions()) == len(UNUSABLE)
    with pytest.raises(DefinitionError, match="doesn't describe an object"):
        server.tool("scalar")


def test_loose_schemas_get_a_card_and_a_form(lite):
    name = {"type": "string", "pattern": r"^[\p{L}\p{N} _-]+$"}
    loose = {"rows": {"type": "array"}, "extra": {"type": "object"}, "any": True}
    lists(toy.listed("save", title=name, lost={"$ref": "#/$defs/gone"}, **loose))
    given = {"title": "Zoë 2", "rows": [1, "a", {"b": None}], "extra": {"k": []}, "lost": 1}
    ask(lite, DESK + TOY, Call("save", given))
    assert "Zoë 2" in lite.card.text

    assert "does not match" in lite.edit(MORGAN, title="Zoë!").errors["title"]
    lite.submit(MORGAN, title="Zoë 3", rows='[2, ["b"]]')

    assert toy.notes("calls") == [["save", {**given, "title": "Zoë 3", "rows": [2, ["b"]]}]]
    assert "#/$defs/gone" in warnings(DESK + TOY)


def test_too_many_tools_are_said_with_the_remedy(http):
    lists(*(toy.listed(f"t{number}") for number in range(129 - len(toy.TOOLS))))
    text = f'{DESK}[mcp.toy]\nurl = "{http.url}"\n'
    tools = McpServer("toy", url=http.url, approval=False).tools()
    steps = [Step("one", tools=tools[:100], next=["two"]), Step("two", tools=tools[100:])]

    assert re.search(r"desk is offered 129 tools.* 128\. .*only = ", warnings(text))
    assert "offered" not in warnings(text + 'without = ["t0"]')
    assert Catalog([Agent("desk", steps=steps)]).cautions() == []


def test_a_key_in_the_file_makes_an_argument_secret(lite, caplog):
    lists(MAIL)
    text = f'{DESK}{TOY}[mcp.toy.tools.mail_send]\nsecret = ["password"]'
    ask(lite, text, Call("mail_send", {"to": "kim", "password": "hunter2é"}))
    card = lite.card.text
    lite.edit(MORGAN, to="lee")

    assert toy.notes("calls") == [["mail.send", {"to": "lee", "password": "hunter2é"}]]
    assert "hunter2" not in card + lite.answer + caplog.text


EITHER = {"anyOf": [{"type": "object", "properties": {"key": toy.TEXT}}, toy.TEXT]}


@pytest.mark.parametrize(
    ("schema", "secret", "value"),
    [
        (EITHER, '["auth.key"]', ' {"user": "kim", "key": "hunter2"}'),
        ({"type": "object"}, '["auth.Authorization"]', {"authorization": "hunter2"}),
        ({"type": "string", "writeOnly": 1}, "[]", "hunter2"),
        ({"type": "string", "writeOnly": "True"}, "[]", "hunter2"),
    ],
    ids=["json text", "case", "number", "word"],
)
def test_a_secret_is_masked_however_it_is_written(lite, schema, secret, value):
    lists(toy.listed("connect", auth=schema))
    ask(lite, f"{DESK}{TOY}tools.connect.secret = {secret}", Call("connect", {"auth": value}))
    card = lite.card.text
    lite.click(MORGAN, "Approve")

    assert toy.notes("calls") == [["connect", {"auth": value}]]
    assert "hunter2" not in card + lite.answer


def test_json_text_without_the_secret_is_shown(lite):
    lists(toy.listed("connect", auth=EITHER))
    call = Call("connect", {"auth": '{"user": "kim"}'})
    ask(lite, f'{DESK}{TOY}tools.connect.secret = "auth.key"', call)

    assert "kim" in lite.card.text


def test_a_secret_that_is_no_argument_is_a_mistake(stdio):
    with pytest.raises(DefinitionError, match=r"mcp\.toy\.tools\.pay: .* Did you mean memo\?"):
        load(DESK + TOY + 'tools.pay.secret = "mem"')
    with pytest.raises(DefinitionError, match="not an argument"):
        stdio().tools(secret=["memo"])
    assert stdio().tool("pay", secret=["memo"]).parameters.secret_names == ("memo",)


def test_a_json_file_is_told_how_to_convert():
    with pytest.raises(SettingError, match=r"mcpServers.*signoff init --from-mcp 'my mcp\.JSON'"):
        load_agents(write('{"mcpServers": {}}', "my mcp.JSON"))
