"""The names that the console shows."""

from collections import Counter

import pytest

from tests.support.servers import eventually
from tests.support.world import MORGAN


@pytest.fixture
def name_of(lite):
    return lite.deploy().service.console.extensions["signoff"].names.of


def calls(world):
    return Counter(method for method, _ in world.slack.calls if method != "auth.test")


def test_people_groups_and_public_channels_are_named_with_one_look_up_each(lite, name_of):
    ids = [MORGAN, "S0FINANCE", "S0SECURITY", "C0OPS", "C0PRIVATE", "U0NOBODY", "S0GONE"]
    for _ in range(2):
        assert list(map(name_of, ids)) == ["Morgan", "finance", "security", "ops", "", "", ""]
        lite.wait(minutes=10)
    assert calls(lite) == {"users.info": 2, "usergroups.list": 1, "conversations.info": 2}


def test_hundreds_of_names_leave_the_look_ups_to_approvals(lite, name_of):
    people = {f"U0P{number}": f"Person {number}" for number in range(500)}
    for person, name in people.items():
        lite.slack.add_user(person, name)
    eventually(lambda: {person: name_of(person) for person in people} == people)
    assert calls(lite) == {"users.info": 20, "users.list": 1}


def test_without_the_scopes_people_are_still_named(lite):
    lite.slack.install(["commands", "chat:write", "users:read"])
    name_of = lite.deploy().service.console.extensions["signoff"].names.of
    assert list(map(name_of, ["S0FINANCE", "C0OPS", MORGAN])) == ["", "", "Morgan"]


def test_in_an_outage_slack_is_asked_once_a_minute(lite, name_of):
    lite.slack.fail("users.info", times=None)
    assert [name_of(f"U0P{number}") for number in range(50)] == [""] * 50
    assert calls(lite) == {"users.info": 1}
    lite.slack.heal()
    lite.wait(60)
    assert name_of(MORGAN) == "Morgan"
