"""`/signoff thread`, `threads` and `cancel`."""

import re
from datetime import timedelta

import pytest

from signoff import Agent, Approval
from signoff.testing import Call
from tests.bot.slack.offers import gated, offer
from tests.support.scripts import by_agent, plays
from tests.support.world import ADMIN, FRANKIE, MORGAN, RILEY, SAM

HOUR = timedelta(hours=1)


def titles(text):
    return re.findall(r"^Job \w+$", text, re.MULTILINE)


def test_a_look_up_privately_shows_the_status_the_wait_and_every_decision(lite):
    calls = [Call("act", {"amount": n}) for n in (1, 2, 3, 4)]
    lite.deploy(Agent("clerk", tools=[gated([], {"amount": int})]), script=plays(calls)).ask()
    first, second, third, _ = lite.cards()
    lite.click(MORGAN, "Approve", first)
    lite.reject(FRANKIE, "Too much", second)
    lite.edit(FRANKIE, third, amount="30")
    public = lite.slack.messages()

    text = lite.ask(f"thread {lite.thread.row.id}", ADMIN).text

    assert "Waiting for approval of act from @Morgan or @Frankie" in text
    assert re.findall(r"@\w+ [\w ]*(?:approved|rejected) act", text) == [
        "@Morgan approved act",
        "@Frankie rejected act",
        "@Frankie edited and approved act",
    ]
    assert "Too much" in text
    assert "amount: 3 → 30" in text
    assert lite.slack.messages() == public


def test_a_thread_is_found_by_its_id_or_a_link_to_any_of_its_messages(world):
    offer(world, approval=Approval(channel="C0FINANCE"))
    (card,), id, root = world.cards("C0FINANCE"), world.thread.row.id, world.root
    world.click(MORGAN, "Approve", card)
    in_thread = f"?thread_ts={root.ts}&cid=C0GENERAL"
    a_persons_reply = f"{world.slack.url}/archives/C0GENERAL/p1700000000000001{in_thread}"
    links = [root.link, card.link, world.replies[-1].link + in_thread, a_persons_reply]
    typed = [id, id.upper(), f"`{id}`", f"“{id}”", f"<{id}>", f"{id}.", id[2:], *links]

    missed = [each for each in typed if "Done" not in world.ask(f"THREAD\u00a0 {each}", ADMIN).text]

    assert missed == []


@pytest.mark.parametrize("verb", ["thread", "cancel"])
def test_an_id_pasted_with_its_link_from_a_card_starts_no_new_thread(lite, monkeypatch, verb):
    offer(lite)
    id = lite.thread.row.id
    monkeypatch.setattr(lite.slack.markup, "escape", str)

    text = lite.ask(f"{verb} <{lite.root.link}|{id}>").text

    assert lite.thread.row.id == id
    assert id in text


@pytest.mark.parametrize("verb", ["thread", "cancel"])
def test_someone_elses_thread_looks_like_one_that_does_not_exist(lite, verb):
    offer(lite)
    missing = lite.ask(f"{verb} t-2222222222", ADMIN).text

    for user in (SAM, MORGAN):
        for reference in (lite.thread.row.id, lite.root.link):
            assert lite.ask(f"{verb} {reference}", user).text == missing

    assert "can't find that thread" in missing
    assert "Waiting" in lite.ask(f"thread {lite.thread.row.id}", RILEY).text


@pytest.fixture
def jobs(lite):
    """Riley's A waits, Riley's B is done, and Sam's C waits."""
    agents = Agent("Pay", "pay", [gated([], {"amount": int})]), Agent("chat", "chat")
    script = by_agent(pay=plays(Call("act", {"amount": 1})), chat=lambda turn: "Hi")
    lite.deploy(*agents, script=script)
    for text, user in [("pay Job A", RILEY), ("chat Job B", RILEY), ("pay Job C", SAM)]:
        lite.ask(text, user)
    return lite


def test_admins_list_all_threads_requesters_their_own_and_others_none(jobs):
    seen = {user: titles(jobs.ask("threads", user).text) for user in (ADMIN, RILEY, SAM, MORGAN)}

    assert seen == {
        ADMIN: ["Job C", "Job B", "Job A"],
        RILEY: ["Job B", "Job A"],
        SAM: ["Job C"],
        MORGAN: [],
    }
    assert "Only admins" in jobs.ask("threads requester:@Riley", SAM).text


def test_filters_are_understood_as_people_type_them(jobs):
    expected = {
        "status:waiting": "CA",
        "Status: “Waiting”": "CA",
        "--status done": "B",
        "pending": "CA",
        "agent=PAY": "CA",
        "chat": "B",
        "requester:@Sam": "C",
        "@Riley": "BA",
        "requester:u0sam": "C",
        "status:waiting, agent:pay, requester:@Riley": "A",
        "mine": "",
        "status:failed": "",
        "page:2": "",
    }

    found = {typed: titles(jobs.ask(f"threads {typed}", ADMIN).text) for typed in expected}

    assert found == {typed: [f"Job {x}" for x in names] for typed, names in expected.items()}


@pytest.mark.parametrize(
    ("typed", "remedy"),
    [("status:stuck", "The statuses are"), ("colour:red", "Use any of"), ("page:0", "Use any of")],
)
def test_a_wrong_filter_is_explained(lite, typed, remedy):
    assert remedy in lite.deploy().ask(f"threads {typed}", ADMIN).text


def test_pages_keep_their_filter_and_show_each_thread_once(world):
    world.deploy(Agent("chat"), script=lambda turn: "Hi")
    world.slack.command(SAM, "Job other")
    for number in range(21):
        world.slack.command(RILEY, f"Job {number}")

    world.ask("threads requester:@Riley", ADMIN)
    pages = [world.slack.private(ADMIN)[-1]]
    for label in ("Next", "Next", "Previous"):
        world.click(ADMIN, label, pages[-1])
        pages += world.slack.private(ADMIN)

    newest_first = [f"Job {number}" for number in reversed(range(21))]
    first, second, last = newest_first[:10], newest_first[10:20], newest_first[20:]
    assert [titles(page.text) for page in pages] == [first, second, last, second]
    assert [page.buttons for page in pages[:3]] == [["Next"], ["Previous", "Next"], ["Previous"]]


def test_a_long_timeline_comes_in_pages_that_lose_nothing(lite):
    calls = [Call("act", {"note": f"Step {n} {'😀' * 300}"}) for n in range(60)]
    act = gated([], {"note": str}, approval=None)
    lite.deploy(Agent("clerk", tools=[act]), script=plays(calls)).ask()

    text = lite.ask(f"thread {lite.thread.row.id}", ADMIN).text
    while "Next" in (page := lite.slack.private(ADMIN)[-1]).buttons:
        lite.click(ADMIN, "Next", page)
        text += lite.told(ADMIN)

    assert re.findall(r"Step (\d+)", text) == [str(n) for n in range(60)]


def test_a_former_admin_cannot_turn_the_page_of_an_old_list(lite):
    agent = Agent("chat")
    lite.deploy(agent, script=lambda turn: "Hi")
    for number in range(11):
        lite.slack.command(RILEY, f"Job {number}")
    lite.ask("threads", ADMIN)

    lite.deploy(agent, SIGNOFF_ADMINS=SAM).click(ADMIN, "Next", lite.slack.private(ADMIN)[-1])

    assert titles(lite.told(ADMIN)) == []


@pytest.mark.parametrize(("user", "name"), [(RILEY, "@Riley"), (ADMIN, "@Alex")])
def test_cancelling_withdraws_a_thread_and_all_its_cards(world, user, name):
    ran, calls = [], [Call("act", {"amount": n}) for n in (1, 2)]
    world.deploy(Agent("clerk", tools=[gated(ran, {"amount": int})]), script=plays(calls)).ask()
    first, second = world.cards()
    world.click(FRANKIE, "Edit", second)

    assert "is cancelled" in world.ask(f"Cancel {world.thread.row.id}", user).text

    assert f"Cancelled by {name}" in world.root.text
    assert [(f"Withdrawn by {name}" in each.text, each.buttons) for each in world.replies] == [
        (True, [])
    ] * 2
    world.click(MORGAN, "Approve", first)
    assert "the thread was cancelled" in world.told(MORGAN)
    assert "the thread was cancelled" in world.submit(FRANKIE, amount="9").text
    assert "already cancelled" in world.ask(f"cancel {world.thread.row.id}", user).text
    assert (ran, len(world.model.requests)) == ([], 1)


def test_cancelling_stops_a_call_that_was_approved_but_has_not_started(lite):
    ran = offer(lite)
    card = lite.card
    lite.slack.click(MORGAN, card, "Approve")

    lite.ask(f"cancel {lite.thread.row.id}")

    assert ran == []
    assert "Cancelled" in lite.root.text


def test_a_finished_thread_cannot_be_cancelled(lite):
    offer(lite, approval=None)

    assert "already done" in lite.ask(f"cancel {lite.thread.row.id}").text
    assert "Done" in lite.root.text


def test_a_timeline_has_names_and_only_times_that_follow_the_readers_zone(lite):
    offer(
        lite, {"user": MORGAN}, approval=Approval(escalate_after=HOUR, escalate_to=["S0SECURITY"])
    )
    lite.model.script = lambda turn: turn.results[0].content
    lite.wait(hours=1)
    card = lite.card
    lite.click(MORGAN, "Respond")
    lite.submit(MORGAN, Response="Ask me on 2031-01-05 09:00:00 UTC")

    lite.ask(f"thread {lite.thread.row.id}")
    shown = lite.slack.private(RILEY)[-1]

    assert "To @security." in shown.text
    assert shown.text.count("Not run: @Morgan responded") == 2
    assert re.findall(r"\S*\b[US]0\w+\S*", shown.text) == ['user="U0MORGAN"']  # A value is exact.
    assert "Responded to by @Morgan" in lite.slack.latest(card).text
    (timeline,) = [block for block in shown.blocks if block["type"] == "rich_text"]
    spans = [span for part in timeline["elements"] for span in part["elements"]]
    assert sum(span["type"] == "date" for span in spans) > lite.thread.row.length - 2
    assert not any(re.search(r"\d:\d\d", span.get("text", "")) for span in spans)


def test_cancel_asks_first_wherever_it_is_offered(lite):
    offer(lite)
    lite.ask(f"thread {lite.thread.row.id}")

    for place in (lite.slack.private(RILEY)[-1], lite.slack.open_home(RILEY)):
        assert lite.thread.row.id in place.confirmations["Cancel"]
