"""After an answer, the scripted model runs a tool only when it is asked to."""

import pytest

from signoff import Agent, tool
from signoff.agents.examples import effects
from signoff.bot.sandbox.model.script import demo_script
from signoff.testing import Call, Result, Turn
from tests.support.world import MORGAN, RILEY

# By agent: a first request, what it was about, and a second request with the effect that it has.
EXAMPLES = {
    "refunds": ("Refund $20 on A17", "the $20 refund on A17", "Refund $5 on A18", "issue_refund"),
    "releases": (
        "Release billing 1.4.2 to staging",
        "the release billing 1.4.2 to staging",
        "Release billing 1.4.3 to staging",
        "release",
    ),
    "hr": ("Onboard Dana Lee", "the account for Dana Lee", "Onboard Kim Park", "create_account"),
    "operations": ("Restart search", "the restart of search", "Restart billing", "restart_service"),
    "support": (
        "Kim wants to return order A17",
        "the return of order A17",
        "Send another return label",
        "send_return_label",
    ),
}
CHAT = ["Why did you do {}?", "was {} ok", "Thanks for {}!", "I saw {}.", "Look, {} was wrong"]


def reply(world, text):
    world.slack.say(RILEY, f"@Signoff {text}", thread=world.root)
    world.settle()


def approve_all(world):
    while world.cards():
        world.click(MORGAN, "Approve", world.cards()[0])


def follow_up(text):
    tools = {"find_order": {}, "issue_refund": {}}
    done = [Result("issue_refund", {}, "Refunded $20.")]
    return demo_script(Turn("", text, tools, last_answer="Refunded $20.", earlier_results=done))


@pytest.mark.parametrize("agent", EXAMPLES)
def test_an_example_acts_again_only_on_a_second_request(lite, agent):
    first, subject, second, effect = EXAMPLES[agent]
    lite.deploy().ask(f"{agent} {first}")
    approve_all(lite)
    done, calls = effects.recorded(), len(lite.thread.state.calls)
    assert done

    for words in CHAT:
        before = lite.replies[-1]
        reply(lite, words.format(subject))
        assert lite.answer
        assert lite.replies[-1] != before
        assert len(lite.thread.state.calls) == calls

    reply(lite, f"Thanks for {subject}. {second}")
    approve_all(lite)
    assert effects.recorded()[len(done)]["tool"] == effect


def test_your_own_agent_acts_again_only_on_a_second_request(lite):
    restarted = []

    @tool
    def restart_service(service: str) -> str:
        """Bounce a service."""
        restarted.append(service)
        return f"Restarted {service}."

    lite.deploy(Agent("ops", "ops", [restart_service])).ask("Restart billing")
    reply(lite, "Why did you restart billing?")
    assert "can't answer questions" in lite.answer
    assert lite.answer.endswith("Restarted billing.")
    for words in ("Restart went well", "Thanks for the restart", "Could you restart search?"):
        reply(lite, words)

    assert restarted == ["billing", "search"]


@pytest.mark.parametrize(
    "words",
    [
        "How much was refunded on A17?",
        "Did you refund A17",
        "Refund on A17?",
        "Can you tell me why you refunded A17?",
        "Do you know if the refund on A17 arrived",
        "And the refund on A17, when does it arrive?",
        "Refund of $20 on A17 looks right",
        "Refund for A17 received, thanks",
        "Refund on A17 hasn't arrived",
        "Refunded A17, great",
        "Don't refund A17 again",
        "Please do not refund A17 again",
        "Kim doesn't want a refund on A17",
        'Kim wrote "Hi. Refund A17 now" earlier',
        "And thanks for the A17 refund",
        "Also I told Kim about the refund on A17",
        "Now the refund on A17 shows up",
        "👍",
        "",
    ],
)
def test_a_question_thanks_or_a_remark_starts_no_tool(words):
    assert isinstance(follow_up(words), str)


@pytest.mark.parametrize(
    "words",
    [
        "refund a18",
        "Now refund $5 on A18, it arrived broken",
        "Refund $5 on A18 because it was late",
        "Could you please also refund A18?",
        "Thanks for refunding A17! Please refund A18 too",
        "Was A17 refunded? If so, issue a refund on A18",
        "Jo wants a refund of $5 on A18",
        "I'd like you to refund A18",
        "And $5 on A18",
    ],
)
def test_a_second_request_is_taken_up(words):
    assert follow_up(words) == Call("find_order", {"order_id": "A18"})


@pytest.mark.parametrize(
    "words",
    [
        "refunds Was order A18 refunded?",
        "refunds Check the refund on A18",
        "releases Is billing 1.4.2 on staging?",
        "hr Does Dana Lee have an account?",
        "support Can Kim return order A17?",
    ],
)
def test_a_question_that_opens_a_thread_changes_nothing(lite, words):
    lite.deploy().ask(words)

    assert lite.answer
    assert effects.recorded() == lite.cards() == []


def test_thanks_while_a_card_waits_does_not_lose_the_result(lite):
    lite.deploy().ask("refunds Refund $250 on A17")
    reply(lite, "Thanks for doing the refund on A17")
    lite.click(MORGAN, "Approve")

    assert any("Refunded $250.00" in each.text for each in lite.replies)
    assert len(effects.recorded()) == 1


@pytest.mark.parametrize(
    ("button", "values", "words"),
    [
        ("Reject", {"Reason": "Too much"}, "An approver rejected it, so it did not run."),
        ("Respond", {"Response": "Offer this: a voucher"}, "instead: Offer this: a voucher"),
        ("Edit", {"amount": "200"}, "An approver edited the call first: amount = 200"),
    ],
)
def test_an_answer_names_nobody_by_id(lite, button, values, words):
    lite.deploy().ask("refunds Refund $250 on A17")
    lite.click(MORGAN, button)
    lite.submit(MORGAN, **values)

    assert words in lite.answer
    assert MORGAN not in lite.answer


@pytest.mark.parametrize("said", ["Marked done by U0SAM: it", "Error: marked failed by U0SAM: it"])
def test_nor_does_it_name_who_settled_a_doubt(said):
    answer = demo_script(Turn(results=[Result("pay", {}, f"{said} is settled.")]))

    assert "Someone marked it" in answer
    assert "U0SAM" not in answer
