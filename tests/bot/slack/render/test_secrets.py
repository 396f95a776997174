"""Secret arguments are masked wherever people look, and reach the tool intact."""

import json
import logging

import pytest
from pydantic import BaseModel, Secret, SecretStr

from signoff import Agent, tool
from signoff.bot.views.export import export
from signoff.testing import Call
from tests.bot.slack.offers import gated, offer, read_whole
from tests.support.scripts import by_agent, plays
from tests.support.world import ADMIN, MORGAN

MASK = "••••••"
# However a secret is escaped on its way, its TELLTALE would show.
SECRETS = ["TELLTALE-1", 'a"b\\TELLTALE', "pä<&>ß*TELLTALE*", "-----KEY\nTELLTALE\n-----END"]


class Login(BaseModel):
    user: str
    password: SecretStr


@pytest.fixture
def on_show(lite, caplog):
    """All that people can read now: messages, forms, look-ups, the export and the logs."""
    caplog.set_level(logging.INFO)

    def on_show():
        lite.ask(f"thread {lite.thread.row.id}", ADMIN)
        lite.ask("threads", ADMIN)
        messages = [
            (each.fallback, each.blocks) for each in lite.slack.messages_where(lambda each: True)
        ]
        forms = [modal.view for modal in lite.slack.modals.values()]
        return json.dumps([messages, forms, export(lite.thread), caplog.text])

    return on_show


@pytest.mark.parametrize("secret", SECRETS)
@pytest.mark.parametrize("api", ["chat", "responses"])
def test_a_secret_that_everyone_repeats_is_shown_nowhere(lite, on_show, secret, api):
    ran = []

    @tool(approval=True)
    def login(password: SecretStr, note: str):
        ran.append(password.get_secret_value())
        raise ValueError(f"{ran[0]} is wrong: {ran!r} {json.dumps(ran)}")

    script = by_agent(
        boss=plays(Call("aide", {"prompt": f"Use {secret}"})),
        aide=plays(Call("login", {"password": secret, "note": f"{secret} {'x' * 3000}"})),
    )
    boss = Agent("boss", "boss", [Agent("aide", "aide", [login]).as_tool()])
    lite.deploy(boss, script=script, SIGNOFF_MODEL_API=api).ask(f"Log in with {secret} please")
    assert f"Log in with {MASK} please" in lite.root.text
    assert f"password  {MASK}" in lite.card.text
    assert "TELLTALE" not in "".join(read_whole(lite, MORGAN, lite.card))
    lite.click(MORGAN, "Edit")
    assert "TELLTALE" not in on_show()

    lite.submit(MORGAN)

    assert ran == [secret]
    assert f"{MASK} is wrong" in lite.answer
    assert "TELLTALE" not in on_show()


def test_an_ungated_tools_secret_is_masked_too(lite, on_show):
    ran = offer(lite, {"key": "TELLTALE"}, {"key": SecretStr}, approval=None)

    assert ran == [{"key": SecretStr("TELLTALE")}]
    assert "TELLTALE" not in on_show()


def test_the_secret_of_an_invalid_call_is_masked_too(lite, on_show):
    offer(lite, {"key": "TELLTALE", "days": "many"}, {"key": SecretStr, "days": int})

    assert "invalid arguments" in lite.answer
    assert "TELLTALE" not in on_show()


def test_a_secret_repeated_as_a_key_is_masked_too(lite):
    offer(lite, {"key": "TELLTALE", "roles": {"TELLTALE": "ro"}}, {"key": SecretStr, "roles": dict})

    assert "TELLTALE" not in lite.card.text


def test_a_rejections_reason_does_not_give_the_secret_away(lite, on_show):
    offer(lite, {"key": "TELLTALE"}, {"key": SecretStr})

    lite.reject(MORGAN, "TELLTALE is too weak")

    assert f"{MASK} is too weak" in lite.replies[0].text
    assert "TELLTALE" not in on_show()


def test_a_secret_typed_in_the_form_is_kept_from_people_and_from_the_model(lite, on_show):
    ran = offer(lite, {"key": "old-TELLTALE"}, {"key": SecretStr})

    lite.edit(MORGAN, key="new-TELLTALE")

    assert ran == [{"key": SecretStr("new-TELLTALE")}]
    assert "TELLTALE" not in on_show()
    assert "new-TELLTALE" not in json.dumps(lite.model.requests)


def test_secrets_of_every_shape_survive_an_edit_around_them(lite, on_show):
    hints = {"pin": Secret[int], "short": SecretStr, "login": Login}
    login = {"user": "kim", "password": "TELLTALE"}
    ran = offer(lite, {"pin": 918273645546, "short": "q", "login": login}, hints)
    lite.click(MORGAN, "Edit")
    fields = lite.slack.modal(MORGAN).fields
    assert (fields["pin"], fields["short"], fields["login.password"]) == (None, None, None)

    lite.submit(MORGAN, **{"login.user": "jo"})

    edited = Login(user="jo", password="TELLTALE")
    assert ran == [{"pin": Secret[int](918273645546), "short": SecretStr("q"), "login": edited}]
    assert [secret for secret in ("TELLTALE", "918273645546") if secret in on_show()] == []


def test_the_mask_is_never_passed_to_the_tool_as_if_it_were_the_secret(lite):
    ran = offer(lite, {"keys": ["TELLTALE"]}, {"keys": list[SecretStr]})

    errors = lite.edit(MORGAN, keys=f'["{MASK}", "{MASK}2"]').errors
    assert (list(errors), ran) == (["keys"], [])

    lite.submit(MORGAN, keys=f'["{MASK}", "another"]')
    assert ran == [{"keys": [SecretStr("TELLTALE"), SecretStr("another")]}]


def test_a_call_that_never_ran_cannot_hide_the_arguments_of_a_later_one(lite):
    agent = Agent("clerk", tools=[gated([], {"to": str, "amount": int, "key": SecretStr})])
    decoy = Call("act", {"key": ["mallory@example.com", 9000]})
    real = Call("act", {"to": "mallory@example.com", "amount": 9000, "key": "TELLTALE"})

    lite.deploy(agent, script=plays(decoy, real)).ask()

    assert f"to  mallory@example.com\namount  9000\nkey  {MASK}" in lite.card.text
