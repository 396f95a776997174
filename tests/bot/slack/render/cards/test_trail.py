"""A card gives the model's reason to all, and the calls that led to it to approvers only."""

import json

import pytest
from pydantic import SecretStr

from signoff import Agent, Approval, tool
from signoff.testing import Call
from tests.bot.slack.offers import deploy, gated, offer, read_whole
from tests.bot.slack.render.cards.kit import hand_over
from tests.support.scripts import by_agent, plays
from tests.support.speaking import says_with_calls
from tests.support.world import ADMIN, MORGAN, OUTSIDER, RILEY, SAM

BUTTON = "What led here"
ACT = Call("act", {"amount": 500})


@tool
def look_up(order: str, key: SecretStr, lines: int = 0):
    filler = "".join(f"\nline {n} 😀" for n in range(lines))
    return f"{order} cost 500, says {key.get_secret_value()}{filler}"


def after_a_look_up(world, approval=True, **more):
    agent = Agent("clerk", tools=[look_up, gated([], {"amount": int}, approval)])
    first = Call("look_up", {"order": "A17", "key": "TELLTALE", **more})
    world.deploy(agent, script=plays(first, ACT)).ask()


def read_trail(world, user):
    world.click(user, BUTTON)
    pages = [world.slack.modal(user)]
    while "trail:Next" in str(pages[-1].view):
        world.click(user, "Next", pages[-1])
        pages.append(world.slack.modal(user))
    return [page.text for page in pages]


def test_the_reason_is_labelled_as_the_models_masked_and_stays_text(lite, monkeypatch):
    says_with_calls(monkeypatch, "<!channel> TELLTALE is *due*. " + "More. " * 500 + "END")
    deploy(lite, {"key": "TELLTALE"}, {"key": SecretStr}, SIGNOFF_MODEL_API="chat")
    lite.ask()

    label = "The agent's reason, in the model's words:"
    assert f"{label}\n<!channel> •••••• is *due*." in lite.card.text
    assert "END" in "".join(read_whole(lite, MORGAN, lite.card))


def test_a_first_call_with_no_words_has_neither_a_reason_nor_a_trail(lite):
    offer(lite)

    assert "reason" not in lite.card.text
    assert BUTTON not in lite.card.buttons


def test_an_approver_sees_the_earlier_calls_and_results_masked(lite):
    after_a_look_up(lite)
    card = lite.card

    (page,) = read_trail(lite, MORGAN)

    assert (
        "1. clerk called look_up\norder\nA17\nkey\n••••••\nResult\nA17 cost 500, says ••••••"
        in page
    )
    assert "cost 500" not in card.text
    lite.click(MORGAN, "Approve")
    assert lite.slack.latest(card).buttons == []


@pytest.mark.parametrize("user", [RILEY, SAM, ADMIN, OUTSIDER])
def test_anyone_else_is_refused_privately(lite, user):
    after_a_look_up(lite)

    lite.click(user, BUTTON)

    assert lite.told(user).startswith("Only ")
    assert lite.slack.modals == {}


def test_the_approvers_of_earlier_and_later_gates_see_it_too(lite):
    after_a_look_up(lite, [Approval([MORGAN]), Approval([SAM])])
    assert "cost 500" in read_trail(lite, SAM)[0]

    lite.click(MORGAN, "Approve")

    assert "cost 500" in read_trail(lite, MORGAN)[0]


def test_an_approvers_delegate_sees_it_too(lite):
    after_a_look_up(lite, Approval([MORGAN], allow_delegation=True))
    hand_over(lite, MORGAN, to=SAM)

    assert "cost 500" in read_trail(lite, SAM)[0]


def test_a_huge_result_is_paged_whole(lite):
    after_a_look_up(lite, lines=9000)

    pages = read_trail(lite, MORGAN)

    assert len(pages) > 5
    assert "".join(pages).count("😀") == 9000


def test_the_trail_follows_a_sub_agent_and_shows_an_invalid_call(lite):
    aide = Agent("aide", "aide", [gated([], {"amount": int})])
    script = by_agent(
        boss=plays(Call("aide", {"prompt": "Pay Kim"})),
        aide=plays(Call("act", {"amount": "lots"}), ACT),
    )
    lite.deploy(Agent("boss", "boss", [aide.as_tool()]), script=script).ask()

    (page,) = read_trail(lite, MORGAN)

    assert "2. boss › aide called act\namount\nlots\nIt didn't run" in page
    assert "1. boss called aide\nprompt\nPay Kim\nResult\nIt had none yet." in page


def test_a_fork_shows_the_calls_that_it_inherited(lite):
    after_a_look_up(lite)
    lite.click(MORGAN, "Approve")
    lite.model.script = plays(ACT)
    lite.ask(f"fork {lite.thread.row.id} at {lite.thread.row.length} Again")

    (page,) = read_trail(lite, MORGAN)

    assert "Before the fork, the agent called look_up" in page
    assert "A17 cost 500, says ••••••" in page


@pytest.mark.parametrize(
    ("result", "shown"),
    [
        ('[{"name":"db-1","up":true},{"name":"a","up":"true"}]', 'db-1 │ true\na    │ "true"'),
        (json.dumps([f"host-{n}" for n in range(500)]), '  "host-498",\n  "host-499"\n'),
        (json.dumps({"hosts": list(range(50))}), "    48,\n    49\n"),
        ('[{"key":"\\u0054ELLTALE"}]', "key\n───\n••••••"),
        ('[{"a":1,"a":2}]', '[{"a":1,"a":2}]'),
    ],
    ids=["objects", "list", "object", "escaped secret", "repeated key"],
)
def test_a_json_result_is_laid_out_with_nothing_lost_or_unmasked(lite, result, shown):
    @tool
    def fetch(key: SecretStr):
        return result

    agent = Agent("clerk", tools=[fetch, gated([], {"amount": int})])
    lite.deploy(agent, script=plays(Call("fetch", {"key": "TELLTALE"}), ACT)).ask()

    (page,) = read_trail(lite, MORGAN)

    assert shown in page
    assert "TELLTALE" not in page
