"""A run has every kind of work, and the harness can last through a long one."""

from random import Random

import pytest

from tests.chaos.evidence import Evidence
from tests.chaos.mix import mix, never_happened
from tests.chaos.people import has_taken_effect
from tests.chaos.run import Card
from tests.chaos.slack import Slack
from tests.chaos.workload import FEWEST, requests


def dealt(total):
    return requests(total, ["U0A", "U0B"], ["C0C"], Random(total))


def kinds(made):
    return {(each.way, each.manner) for each in made}


@pytest.mark.parametrize("total", [FEWEST, FEWEST + 1, 100, 1000])
def test_a_run_of_any_size_asks_for_every_kind(total):
    made = dealt(total)
    refs = [call.ref for each in made for call in each.calls]

    assert [each.name for each in made] == [f"R{number}" for number in range(total)]
    assert len(set(refs)) == len(refs)
    assert kinds(made) == kinds(dealt(300))
    assert len(made[0].calls) > 150


def test_work_that_was_only_asked_for_has_not_happened():
    evidence = Evidence(dealt(FEWEST), [], [])
    assert never_happened(evidence) == list(mix(evidence))


def test_slack_tells_of_each_change_once_and_keeps_little():
    with Slack() as slack:
        slack.clock = lambda: 0
        blocks = [{"type": "section", "text": {"type": "plain_text", "text": "Done"}}]
        root = slack.post("C0GENERAL", {"text": "Running"})
        reply = slack.post("C0GENERAL", {"text": "A reply"}, root.ts)
        slack.command("U0RILEY", "help")  # Nothing answers, so Riley is told of an error.
        place = {"channel_id": "C0GENERAL", "thread_ts": root.ts}
        slack.new_inbox({"response_url": next(iter(slack.response_urls)), "container": place})
        assert len(slack.news()) == 5

        slack.clock = lambda: 1000
        slack.edit(root, {"text": "Done", "blocks": blocks})
        assert [each.text for each in slack.news()] == ["Done"]
        assert slack.news() == []
        assert slack.replies(root) == [slack.latest(reply)]
        assert [(it.text, it.blocks) for it in slack.timeline.values()] == [
            ("Done", []),
            ("A reply", []),
        ]
        assert (slack.triggers, slack.response_urls) == ({}, {})


def test_people_do_not_take_a_first_calls_effect_for_its_repeats():
    request = next(each for each in dealt(FEWEST) if (each.way, each.manner) == ("mcp", "again"))
    (call,) = request.calls
    effects = [{"ref": call.ref, "thread": "t-first"}]

    assert has_taken_effect(Card("t-first/unknown/1", call), request, effects)
    assert not has_taken_effect(Card("t-repeat/unknown/1", call), request, effects)
