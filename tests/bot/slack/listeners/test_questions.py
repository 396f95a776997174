"""An agent, or an idempotent tool, asks the requester and sleeps until the answer."""

import pytest

from signoff import Agent, ToolContext, ask_requester, tool
from signoff.store.threads import leases
from signoff.testing import Call
from tests.support.scripts import by_agent, plays
from tests.support.world import ADMIN, MORGAN, RILEY

CLERK = Agent("clerk", "clerk", [ask_requester])


def question(text="Which order?", choices=None):
    return Call("ask_requester", {"question": text, "choices": choices})


def asked(world, *choices):
    world.deploy(CLERK, script=plays(question(choices=choices))).ask()


def reply(world, text):
    world.slack.say(RILEY, f"@Signoff {text}", thread=world.root)
    world.settle()


def test_a_question_sleeps_through_a_restart_until_its_form_is_sent(lite):
    asked(lite)
    card = lite.card
    assert "Which order?" in card.text
    assert card.pings == {RILEY}
    lite.wait(days=30)
    assert (lite.thread.row.status, leases.due(lite.database, 1)) == ("waiting", [])

    lite.deploy(CLERK).click(RILEY, "Answer")
    lite.submit(RILEY, Answer="A17")

    assert lite.answer == "A17"
    assert "Answered by @Riley" in lite.slack.latest(card).text


def test_a_few_choices_are_buttons(lite):
    asked(lite, "A17", "A18")
    assert lite.card.buttons == ["A17", "A18"]

    lite.click(RILEY, "A18")

    assert lite.answer == "A18"


def test_many_choices_are_a_menu(lite):
    asked(lite, *(f"A{number}" for number in range(100)))

    lite.click(RILEY, "Answer")
    lite.submit(RILEY, Answer="A99")

    assert lite.answer == "A99"


def test_a_choice_too_long_for_its_button_is_answered_whole(lite):
    asked(lite, "x" * 200, "y")

    lite.click(RILEY, lite.card.buttons[0])

    assert lite.answer == "x" * 200


@pytest.mark.parametrize("person", [MORGAN, ADMIN])
def test_only_the_requester_can_answer(lite, person):
    asked(lite, "A17")

    lite.click(person, "A17")

    assert lite.card.buttons == ["A17"]
    assert "Ask @Riley" in lite.told(person)


def test_a_second_answer_changes_nothing(lite):
    asked(lite, "A17", "A18")
    card = lite.card

    lite.slack.click(RILEY, card, "A17")
    lite.click(RILEY, "A18", card)

    assert lite.answer == "A17"


@pytest.mark.parametrize(
    ("choices", "typed", "heard"),
    [
        ((), "The blue one", "The blue one"),
        (("Ship", "Hold"), "hold.", "Hold"),
        (("Ship", "Don’t ship"), "Don’t ship", "Don’t ship"),
        (("R&D", "Sales"), "r&d", "R&D"),
    ],
)
def test_a_reply_in_the_thread_answers(lite, choices, typed, heard):
    asked(lite, *choices)

    reply(lite, typed)

    assert lite.answer == heard


def test_a_reply_that_is_none_of_the_choices_is_kept_and_answers_nothing(lite):
    asked(lite, "Ship", "Hold")

    reply(lite, "Ship it")

    assert lite.card.buttons == ["Ship", "Hold"]
    assert "mention me with exactly one of these:\nShip\nHold" in lite.told(RILEY)
    assert "kept that" in lite.told(RILEY)


def test_a_reply_is_not_guessed_to_be_for_one_of_two_questions(lite):
    lite.deploy(CLERK, script=plays([question("Which?"), question("When?")])).ask()

    reply(lite, "Today")

    assert len(lite.cards()) == 2


def test_a_sub_agent_asks_the_person_and_not_its_caller(lite):
    script = by_agent(boss=plays(Call("clerk", {"prompt": "Go"})), clerk=plays(question()))
    lite.deploy(Agent("boss", "boss", [CLERK.as_tool()]), script=script).ask()

    reply(lite, "A17")

    assert lite.answer == "A17"


def booking(world, **options):
    keys = []

    @tool(**options)
    def book(ctx: ToolContext):
        keys.append(ctx.idempotency_key)
        try:
            return f"{ctx.ask('Where?', ['Oslo', 'Rome'])} on {ctx.ask('When?')}"
        except Exception as error:
            return f"Caught: {error}"

    world.deploy(Agent("clerk", "", [book]), script=plays(Call("book", {}))).ask()
    return keys


def test_a_tool_that_asks_runs_again_from_its_start_with_each_answer(lite):
    keys = booking(lite, idempotent=True)

    lite.click(RILEY, "Rome")
    reply(lite, "Monday")

    assert lite.answer == "Rome on Monday"
    assert keys == [keys[0]] * 3


def test_a_gated_tool_that_asks_is_approved_once_and_first(lite):
    keys = booking(lite, idempotent=True, approval=True)
    assert keys == []

    lite.click(MORGAN, "Approve")
    lite.click(RILEY, "Rome")
    reply(lite, "Monday")

    assert lite.answer == "Rome on Monday"


def test_a_tool_that_is_not_idempotent_cannot_ask(lite):
    keys = booking(lite)

    assert len(keys) == 1
    assert "idempotent=True" in lite.answer


def test_a_tool_that_asks_the_same_thing_again_gets_a_new_answer(lite):
    @tool(idempotent=True)
    def count(ctx: ToolContext):
        answers = (ctx.ask("How many?") for _ in range(3))
        return next(filter(str.isdecimal, answers), "No number")

    lite.deploy(Agent("clerk", "", [count]), script=plays(Call("count", {}))).ask()

    reply(lite, "Lots")
    assert lite.cards() != []
    reply(lite, "12")
    assert lite.answer == "12"


def test_with_two_questions_open_a_reply_is_sent_to_their_cards(lite):
    lite.deploy(CLERK, script=plays([question("Which?"), question("When?")])).ask()

    reply(lite, "A17")

    assert "2 questions, so answer each on its card" in lite.told(RILEY)
