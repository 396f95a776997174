"""Who is in a channel of the stand-in, and in which time zone."""

import pytest

from tests.bot.sandbox.kit import error_of


def test_a_channels_members_come_in_pages(slack, web):
    for number in range(250):
        slack.add_user(f"U{number:04}", f"Person {number}")

    pages = [page["members"] for page in web.conversations_members(channel="C0OPS")]

    assert [len(page) for page in pages] == [100, 100, len(slack.users) - 200]
    assert {id for page in pages for id in page} == set(slack.users)
    assert len(web.conversations_members(channel="C0OPS", limit=7)["members"]) == 7
    assert error_of(web.conversations_members, channel="C0OPS", cursor="x") == "invalid_cursor"


@pytest.mark.parametrize("scope", ["channels:read", "groups:read", "im:read"])
def test_each_kind_of_channel_needs_its_own_scope(slack, web, scope):
    slack.add_channel("C0FEW", "few", private=scope == "groups:read", members=["U0SAM"])
    channel = slack.dm("U0SAM") if scope == "im:read" else "C0FEW"

    slack.scopes = list({"channels:read", "groups:read", "im:read"} - {scope})
    assert error_of(web.conversations_members, channel=channel) == "missing_scope"
    slack.scopes = [scope]
    assert web.conversations_members(channel=channel)["members"] == ["U0SAM", "U0SIGNOFF"]


def test_an_ephemeral_message_reaches_only_a_member(slack, web):
    slack.channels["C0OPS"].members = {"U0SAM"}

    web.chat_postEphemeral(channel="C0OPS", user="U0SAM", text="x")
    refusal = error_of(web.chat_postEphemeral, channel="C0OPS", user="U0RILEY", text="x")

    assert refusal == "user_not_in_channel"


def test_a_user_has_a_time_zone(slack, web):
    slack.add_user("U0ASHA", "Asha", tz="Asia/Kolkata")

    people = [web.users_info(user=id)["user"] for id in ("U0SAM", "U0ASHA")]

    assert [(each["tz"], each["tz_offset"]) for each in people] == [
        ("UTC", 0),
        ("Asia/Kolkata", 19_800),
    ]
