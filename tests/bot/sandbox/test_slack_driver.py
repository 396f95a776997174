"""The stand-in's people, against a real Bolt app over signed HTTP and over Socket Mode."""

import queue

import pytest
from slack_bolt import App
from slack_sdk.errors import SlackApiError
from slack_sdk.webhook import WebhookClient

from signoff.bot.http.server import Server
from signoff.bot.sandbox.slack import Ack, FormError
from tests.bot.sandbox.kit import connected, plain


def field(label, kind, optional=True, **element):
    element |= {"type": kind, "action_id": "v"}
    block = {"type": "input", "block_id": label.lower(), "label": plain(label)}
    return block | {"element": element, "optional": optional}


RED, BLUE = ({"text": plain(name), "value": name[0]} for name in ("Red", "Blue"))
EDIT = {"type": "button", "text": plain("Edit"), "action_id": "edit", "value": "7"}
CARD = [{"type": "section", "text": plain("A card"), "accessory": EDIT}]
FORM = {
    "type": "modal",
    "callback_id": "form",
    "title": plain("Edit"),
    "submit": plain("Save"),
    "blocks": [
        field("Name", "plain_text_input", False, initial_value="Ada", max_length=5),
        field("Count", "number_input", is_decimal_allowed=False, initial_value="2", min_value="1"),
        field("Colour", "static_select", options=[RED, BLUE], initial_option=RED),
        field("Tags", "checkboxes", options=[RED, BLUE]),
        field("Day", "datepicker", initial_date="2030-01-02"),
    ],
}
DONE = {"type": "modal", "title": plain("Done"), "blocks": CARD}


@pytest.fixture(params=["http", "socket"])
def submissions(request, slack, web):
    app = App(client=web, signing_secret=slack.signing_secret)
    received = queue.SimpleQueue()

    @app.command("/signoff")
    def command(ack, command):
        ack(text=command["text"], blocks=CARD if command["text"] == "card" else None)

    @app.action("edit")
    def edit(ack, body, client):
        client.views_open(trigger_id=body["trigger_id"], view=FORM)
        ack()

    @app.view("form")
    def form(ack, view):
        values = {id: each["v"] for id, each in view["state"]["values"].items()}
        if values["name"]["value"] == "Bob":
            ack(response_action="errors", errors={"name": "Not Bob."})
        else:
            received.put(values)
            ack()

    with connected(slack, app, request.param):
        yield received


def post_card(slack, web):
    web.chat_postMessage(channel="C0OPS", text="A card", blocks=CARD)
    return slack.messages()[-1]


def open_form(slack, web, sent):
    slack.command("U0RILEY", "")
    web.views_open(trigger_id=sent.payload["trigger_id"], view=FORM)
    return slack.modal("U0RILEY")


def test_a_command_a_click_and_a_form_reach_bolt(slack, submissions):
    assert slack.command("U0RILEY", "a < b @morgan").text == "a < b @Morgan"
    slack.command("U0RILEY", "card")
    assert slack.click("U0RILEY", slack.private("U0RILEY")[-1], "Edit").status == 200
    fields = {"Name": "Ada", "Count": "2", "Colour": "Red", "Tags": None, "Day": "2030-01-02"}
    assert slack.modal("U0RILEY").fields == fields

    assert slack.submit("U0RILEY", {"Name": "Bob"}).errors == {"Name": "Not Bob."}
    assert slack.submit("U0RILEY", {"Tags": ["Blue"], "Day": None}).status == 200

    assert submissions.get_nowait() == {
        "name": {"type": "plain_text_input", "value": "Ada"},
        "count": {"type": "number_input", "value": "2"},
        "colour": {"type": "static_select", "selected_option": RED},
        "tags": {"type": "checkboxes", "selected_options": [BLUE]},
        "day": {"type": "datepicker", "selected_date": None},
    }
    assert (slack.modal("U0RILEY"), slack.messages(), slack.refusals) == (None, [], [])


def test_command_text_is_escaped_as_slack_does(slack, sent):
    slack.command("U0RILEY", "<b> & @Sam @nobody #ops a@b.example https://x.example/?a&b.")
    assert sent.payload["text"] == (
        "&lt;b&gt; &amp; <@U0SAM|sam> @nobody <#C0OPS|ops> "
        "<mailto:a@b.example|a@b.example> <https://x.example/?a&amp;b>."
    )


def test_an_outsider_can_click_but_not_run_commands(slack, web, sent):
    assert slack.command("U0OUTSIDE", "help").status == 0
    assert sent.payload is None
    slack.click("U0OUTSIDE", post_card(slack, web), "Edit")
    assert sent.payload["user"]["team_id"] == "T0OUTSIDE"


def test_a_stale_snapshot_makes_a_late_click(slack, web, sent):
    card = post_card(slack, web)
    web.chat_update(channel=card.channel, ts=card.ts, text="Decided")
    slack.click("U0SAM", card, "Edit")
    assert sent.payload["actions"][0]["value"] == "7"
    with pytest.raises(LookupError, match="no button 'Edit'"):
        slack.click("U0SAM", slack.latest(card), "Edit")


def test_an_app_that_is_down_gives_status_zero(slack):
    server = Server(lambda environ, start: []).start()
    server.stop()
    slack.request_url = server.url
    assert slack.command("U0RILEY", "help").status == 0
    assert "dispatch_failed" in slack.private("U0RILEY")[0].text


def test_a_late_ack_is_not_shown(slack, sent):
    slack.clock = iter(range(0, 100, 4)).__next__
    sent.reply = Ack(200, {"text": "Too late"})
    slack.command("U0RILEY", "help")
    assert [each.text for each in slack.private("U0RILEY")] == [
        '/signoff failed with the error "operation_timeout".'
    ]


def test_malformed_acks_are_refused(slack, web, sent):
    modal = open_form(slack, web, sent)
    sent.reply = Ack(200, {"blocks": [{"type": "nonsense"}]})
    assert "invalid_blocks" in slack.command("U0RILEY", "help").text
    sent.reply = Ack(200, {"response_action": "errors", "errors": {"missing": "No."}})
    slack.submit("U0RILEY")
    sent.reply = Ack(200, {"response_action": "update", "view": DONE | {"title": plain("")}})
    slack.submit("U0RILEY")
    codes = [refusal.split(": ")[1] for refusal in slack.refusals]
    assert codes == ["invalid_blocks", "invalid_errors", "invalid_arguments"]
    assert slack.modal("U0RILEY") == modal


def test_update_replaces_the_modal_and_clear_closes_it(slack, web, sent):
    form = open_form(slack, web, sent)
    sent.reply = Ack(200, {"response_action": "update", "view": DONE})
    assert slack.submit("U0RILEY").text == "A card"
    assert slack.modal("U0RILEY").title == "Done"
    sent.reply = Ack(200, {"response_action": "clear"})
    slack.submit("U0RILEY", modal=form)
    assert slack.modal("U0RILEY") is None


@pytest.mark.parametrize(
    ("values", "problem"),
    [
        ({"Name": ""}, "Name: Please complete"),
        ({"Name": "Adaline"}, "no more than 5 characters"),
        ({"Count": "two"}, "Enter a number"),
        ({"Count": "1.5"}, "whole number"),
        ({"Count": "0"}, "no less than 1"),
        ({"Day": "2030-02-30"}, "Enter a date"),
        ({"Colour": ["Red", "Blue"]}, "no more than 1"),
    ],
)
def test_the_client_keeps_a_bad_form_back(slack, web, sent, values, problem):
    open_form(slack, web, sent)
    with pytest.raises(FormError, match=problem):
        slack.submit("U0RILEY", values)


def test_a_trigger_works_once_and_for_three_seconds(slack, web, sent):
    slack.clock = lambda: 0
    slack.command("U0RILEY", "", trigger_id="first")
    slack.command("U0RILEY", "", trigger_id="second")
    view = web.views_open(trigger_id="first", view=FORM)["view"]
    with pytest.raises(SlackApiError, match="exchanged_trigger_id"):
        web.views_open(trigger_id="first", view=FORM)
    slack.clock = lambda: 3.1
    with pytest.raises(SlackApiError, match="expired_trigger_id"):
        web.views_open(trigger_id="second", view=FORM)
    web.views_update(view_id=view["id"], hash=view["hash"], view=DONE)
    with pytest.raises(SlackApiError, match="hash_conflict"):
        web.views_update(view_id=view["id"], hash=view["hash"], view=DONE)


def test_a_response_url_works_five_times_and_for_thirty_minutes(slack, sent):
    slack.clock = lambda: 0
    slack.command("U0RILEY", "", channel="C0PRIVATE")
    hook = WebhookClient(sent.payload["response_url"])
    assert [hook.send(text=str(n)).status_code for n in range(6)] == [200] * 5 + [404]
    assert [each.text for each in slack.private("U0RILEY")] == list("01234")
    slack.command("U0RILEY", "")
    slack.clock = lambda: 1801
    assert "expired_url" in WebhookClient(sent.payload["response_url"]).send(text="x").body


def test_a_clicks_response_url_replaces_the_card_unless_told_not_to(slack, web, sent):
    card = post_card(slack, web)
    slack.click("U0SAM", card, "Edit")
    hook = WebhookClient(sent.payload["response_url"])
    hook.send(text="Aside", replace_original=False)
    assert (slack.latest(card), slack.private("U0SAM")[0].text) == (card, "Aside")
    hook.send(text="Replaced")
    assert slack.latest(card).text == "Replaced"
    hook.send(delete_original=True)
    assert slack.messages() == []
