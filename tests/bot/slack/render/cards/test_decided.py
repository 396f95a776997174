"""A card says who decided and why, what they edited, and what they allowed."""

from copy import deepcopy
from datetime import timedelta

from pydantic import SecretStr

from signoff import Approval, Grants
from signoff.agents.approvals.grants import GrantLimits
from signoff.agents.journal.entries import Granted
from tests.bot.slack.offers import offer, read_whole
from tests.bot.slack.render.cards.kit import approve, hand_over
from tests.support.world import FRANKIE, MORGAN, SAM

FILE = "".join(f"setting_{n} = {n}\n" for n in range(1, 1001))


def test_an_edit_late_in_a_long_value_shows_as_a_diff(lite):
    offer(lite, {"content": FILE})

    card = approve(lite, MORGAN, edit={"content": FILE.replace("= 990", "= 0")})

    diff = "-  990  setting_990 = 990\n+  990  setting_990 = 0\n"
    assert diff in card.text
    assert diff in "".join(read_whole(lite, MORGAN, card))


def test_an_edit_deep_in_a_nested_value_shows_with_its_path(lite):
    spec = {
        "pods": [{"name": f"pod-{n}", "limits": {"cpu": 1, "note": "n" * 80}} for n in range(90)]
    }
    edited = deepcopy(spec)
    edited["pods"][88]["limits"]["cpu"] = 64
    offer(lite, {"spec": spec})

    assert "spec.pods[88].limits.cpu  1 → 64" in approve(lite, MORGAN, edit={"spec": edited}).text


def test_an_item_that_an_edit_takes_out_of_a_long_list_shows(lite):
    people = [f"person-{n}@example.com" for n in range(300)]
    offer(lite, {"to": people})

    card = approve(lite, MORGAN, edit={"to": people[:250] + people[251:]})

    assert "to  +0 -1" in card.text
    assert '- 252    "person-250@example.com",' in card.text


def test_an_edit_of_a_secret_says_so_and_shows_neither(lite):
    offer(lite, {"key": "old-TELLTALE"}, {"key": SecretStr})

    card = approve(lite, MORGAN, edit={"key": "new-TELLTALE"})

    assert "A secret was changed." in card.text
    assert "TELLTALE" not in card.text


def test_a_later_gate_shows_the_earlier_votes_with_their_reasons(lite):
    gates = [Approval([MORGAN, FRANKIE], quorum=2), Approval([SAM])]
    offer(lite, {"key": "TELLTALE"}, {"key": SecretStr}, approval=gates)

    assert "@Morgan:\nChecked ••••••" in approve(lite, MORGAN, "Checked TELLTALE").text
    reasons = "@Morgan:\nChecked ••••••\n@Frankie:\nIn budget"
    assert reasons in approve(lite, FRANKIE, "In budget").text

    assert f"Gate 1: approved by @Morgan and @Frankie\n{reasons}" in lite.card.text


def test_votes_that_an_edit_ended_are_not_shown_as_approvals(lite):
    offer(lite, approval=[Approval([MORGAN]), Approval([SAM])])
    approve(lite, MORGAN, "Fine at 500")

    approve(lite, SAM, "Less", edit={"amount": 400})

    assert "gate 1 of 2" in lite.card.text
    assert "Gate 2: approved by @Sam\nLess" in lite.card.text
    assert "Fine at 500" not in lite.card.text


def test_a_delegate_is_named_with_the_approver_on_every_card(lite):
    first = Approval([MORGAN, FRANKIE], quorum=2, allow_delegation=True)
    offer(lite, approval=[first, Approval([SAM])])
    hand_over(lite, MORGAN, to="U0LEGAL")

    assert "1 of 2 approvals: @Lee for @Morgan" in approve(lite, "U0LEGAL").text
    assert "Approved by @Lee for @Morgan and @Frankie" in approve(lite, FRANKIE).text
    assert "Gate 1: approved by @Lee for @Morgan and @Frankie" in lite.card.text


def test_a_card_says_what_its_grant_allows_and_a_later_card_names_the_grant(lite):
    grants = Grants(longest=timedelta(hours=1), same=["service"])
    offer(lite, {"service": "web"}, approval=[Approval([MORGAN], grants=grants), Approval([SAM])])

    text = approve(lite, MORGAN, "Incident", grant=GrantLimits(timedelta(hours=1), 3)).text

    (grant,) = (each for each in lite.thread.journal.entries if isinstance(each, Granted))
    until = f"{grant.until:%Y-%m-%d %H:%M}"
    assert f"@Morgan allowed later calls of act for @Riley until {until}" in text
    assert f"for 3 uses (grant {grant.id}), with these values:\nservice  web" in text
    approve(lite, SAM)
    lite.ask()
    assert f"Gate 1: approved by @Morgan's grant {grant.id}\nIncident" in lite.card.text


def test_items_that_an_edit_only_shifted_are_not_shown_as_changed(lite):
    ids = [f"i-{n:05}" for n in range(300)]
    offer(lite, {"ids": ids})

    card = approve(lite, MORGAN, edit={"ids": [*ids[1:200], "i-new", *ids[200:]]})

    assert "ids  +1 -1" in card.text
    assert '+ 201    "i-new",' in card.text
