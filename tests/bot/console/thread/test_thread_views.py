"""What the page of one thread shows, and to whom."""

import json
from datetime import timedelta

import pytest
from cryptography.fernet import Fernet
from sqlalchemy import event

from signoff import Agent, Model, Step, tool
from signoff.agents.journal.state import State
from signoff.bot.views import timeline
from signoff.store.database.cipher import Cipher
from signoff.store.operations import pauses
from signoff.testing import Call, Raw
from tests.bot.console.thread import kit
from tests.bot.console.thread.kit import address, checkpoints
from tests.bot.deciding.kit import HOSTS, Ops
from tests.releases import integrations, records
from tests.releases import kit as releases
from tests.support import client_calls
from tests.support.console import Visitor
from tests.support.scripts import by_agent, plays
from tests.support.world import ADMIN, AUDITOR, MORGAN, RILEY, SAM

TABS = ("timeline", "graph", "state", "handoffs", "model")


def figures(page):
    return dict(zip(page.texts("#totals dt"), page.texts("#totals dd"), strict=True))


def every_view(visitor, path, length):
    pages = [visitor.get(path, tab=tab) for tab in TABS]
    pages += [
        visitor.get(path, tab=tab, at=at) for tab in ("state", "model") for at in range(1, length)
    ]
    assert {page.status for page in pages} == {200}
    return pages


def test_the_timeline_nests_a_sub_agent_and_says_whom_it_waits_for(lite):
    lite.deploy().ask(kit.NESTED)
    page = Visitor(lite, RILEY).get(address(lite))

    assert "hr handed a task to accounts" in page.texts(".depth-0 .headline > span")
    assert page.texts(".depth-1 .headline > span")[-2:] == [
        "hr › accounts chose to call grant_access",
        "hr › accounts waited for approval of grant_access",
    ]
    assert "Waiting for approval of grant_access from Morgan, Frankie" in page.text
    (wait,) = lite.thread.state.open_waits
    assert page.follow("Open the card").url.endswith(f"/cards/{lite.thread.row.id}/{wait.card}")
    assert page.html.select_one("#to-slack")["href"] == lite.thread.row.link


def test_models_tools_waits_and_sub_agents_each_have_their_own_duration(lite):
    @tool(approval=True)
    def dig() -> str:
        lite.now += timedelta(seconds=20)
        return "Dug"

    def slowly(turn):
        lite.now += timedelta(seconds=3)
        return plays(Call("dig", {}))(turn)

    digger = Agent(name="digger", instructions="digger", tools=[dig])
    boss = Agent(name="boss", instructions="boss", tools=[digger.as_tool()])
    script = by_agent(boss=plays(Call("digger", {"prompt": "Dig"})), digger=slowly)
    lite.deploy(boss, script=script).ask()
    lite.wait(hours=2)
    lite.click(MORGAN, "Approve")
    lite.wait(days=5)
    page = Visitor(lite, RILEY).get(address(lite))

    assert page.texts(".depth-1 .timing.model") == ["3 s", "3 s"]
    assert page.texts(".timing.tool") == ["20 s"]
    assert page.texts(".timing.wait") == page.texts(".timing.agent") == ["2 h"]
    assert figures(page)["Duration"].startswith("2 hEnded")
    assert figures(page)["Spent waiting"] == "2 hModel 6 s, tools 20 s"
    assert float(page.html.select_one(".timing.tool rect")["x"].rstrip("%")) > 98


def test_cost_follows_each_models_price_and_names_a_model_that_has_none(lite):
    helper = Agent(
        name="helper", instructions="helper", model=Model("big", base_url=lite.model.base_url)
    )
    boss = Agent(name="boss", instructions="boss", tools=[helper.as_tool()])
    script = by_agent(boss=plays(Call("helper", {"prompt": "Help"})), helper=lambda turn: "Done")
    lite.deploy(boss, script=script, **kit.PRICED).ask()
    page = Visitor(lite, RILEY).get(address(lite))

    replies = [each for each in lite.thread.journal.entries if each.kind == "replied"]
    cost = sum(it.tokens[0] * 0.002 + it.tokens[1] * 0.008 for it in replies if it.model == "small")
    assert figures(page)["Tokens"].startswith(f"{sum(sum(it.tokens) for it in replies):,}")
    assert figures(page)["Cost"] == f"${cost:.2f} or more SIGNOFF_PRICES has no price for big"
    assert ["no price" in each for each in page.texts(".spend")] == [False, True, False]


def test_the_graph_marks_the_path_and_the_current_step_at_any_checkpoint(lite):
    path, riley = kit.onboarding(lite), Visitor(lite, RILEY)
    page = riley.get(path, tab="graph")

    assert page.texts(".route li") == [
        *("onboarding: START", "onboarding: WELCOME_SENT", "onboarding: DOCUMENTS_SIGNED", "it")
    ]
    assert page.texts(".node.current .name") == ["it"]
    assert "Moves to WELCOME_SENT after send_welcome (taken)" in page.text
    earlier = riley.get(path, tab="graph", at=checkpoints(lite, "paused")[0])
    assert earlier.texts(".node.current .name") == ["WELCOME_SENT"]

    lite.deploy(Agent(name="onboarding", instructions="New", steps=[Step("START")]))
    page = riley.get(path, tab="graph")
    assert "the step DOCUMENTS_SIGNED of onboarding, the agent it." in page.text
    assert "The step WELCOME_SENT is no longer" in riley.get(path, tab="model", at=8).text
    lite.deploy(kit.keeper)
    page = every_view(riley, path, 1)[1]
    assert "not drawn: the agent onboarding" in page.text
    assert len(page.texts(".route li")) == 4


def test_state_is_shown_at_any_checkpoint_with_what_each_step_changed(lite):
    path, riley = kit.onboarding(lite), Visitor(lite, RILEY)
    *_, signed = checkpoints(lite, "changed")

    before = riley.get(path, tab="state", at=signed - 1)
    assert "signed_by" not in before.texts("#state dt")
    assert before.texts("#state h3") == ["onboarding WELCOME_SENT"]
    after = before.follow("Forward →")
    assert "signed_by" in after.texts("#state dt")
    assert after.texts(".change[aria-current] dd") == [
        "WELCOME_SENT → DOCUMENTS_SIGNED",
        "BecameDana Lee",
    ]
    assert after.texts(".change bdi")[1:3] == [
        "onboarding › send_welcome succeeded",
        "signal documents_signed arrived",
    ]
    now = after.follow("Follow the latest")
    assert now.texts("#state h3") == ["onboarding DOCUMENTS_SIGNED", "onboarding › it"]


def test_each_handoff_has_its_receipt_until_it_is_erased(lite):
    lite.deploy().ask(kit.HANDED)
    lite.click(MORGAN, "Approve")
    path, admin = address(lite), Visitor(lite, ADMIN)
    page = admin.get(path).follow("Receipt")

    assert page.texts("#view h2") == ["support → returns", "returns → billing"]
    last = lite.thread.journal.entries[checkpoints(lite, "handed_off")[-1] - 1].receipt
    said = page.texts("#view section")[-1]
    keys = [each.operation_key for each in last.effects]
    assert all(it in said for it in (last.context, last.span_id, *last.tools_after, *keys))
    assert last.state_delta["return_label"] in said

    kit.erase(lite)
    pages = every_view(Visitor(lite, ADMIN), path, lite.thread.row.length)
    assert "Retention has erased its receipt" in pages[3].text
    assert not any("A17" in each.response.text or "Fork…" in each.buttons for each in pages)


def test_only_its_requester_admins_and_auditors_see_a_thread(world):
    world.deploy().ask(kit.REFUND)
    path = address(world)
    for person, status in {RILEY: 200, ADMIN: 200, AUDITOR: 200, MORGAN: 403, SAM: 403}.items():
        visitor = Visitor(world, person)
        assert [visitor.get(path + end).status for end in ("", "/version")] == [status, status]
    assert visitor.get(path).text == visitor.get("/threads/t-nothing").text
    assert Visitor(world, ADMIN).get("/threads/t-%00%F0%9F%98%80").status == 404
    assert Visitor(world).get(f"{path}/version").status == 401


def test_secrets_are_masked_and_text_stays_text_in_every_view(lite):
    path = kit.odd_thread(lite)
    lite.click(MORGAN, "Approve")
    admin = Visitor(lite, ADMIN)
    pages = every_view(admin, path, lite.thread.row.length)
    pages.append(admin.get(path, tab="model").follow("The whole request as JSON"))

    assert "Zq9" in json.dumps(lite.model.requests[-1])
    assert not any("Zq9" in page.response.text for page in pages)
    assert not any(page.html.select("main script:not([src])") for page in pages[:-1])
    assert not any("\u202e" in page.response.text for page in pages)
    assert "Stored •••••• with <script>alert(1)</script> שלום a<U+202E>b" in pages[0].text


def test_a_huge_value_is_cut_in_the_timeline_and_whole_at_its_checkpoint(lite):
    path = kit.odd_thread(lite, "x" * 199_000 + "END")
    page = Visitor(lite, RILEY).get(path)

    assert len(page.response.text) < 40_000
    assert "x" * 199_000 + "END" in page.follow("See all of it").text


def test_programs_and_clients_calls_have_no_model_and_no_fork(lite):
    laptop = client_calls.Laptop(client_calls.deploy(lite, kit.keeper))
    admin = Visitor(lite, ADMIN)
    approval = {"action": "deploy", "arguments": {"service": "web"}, "channel": "C0GENERAL"}
    for thread_id, has_graph in [
        (laptop.shell(), False),
        (laptop.post("/approvals", approval, key="one")["id"], False),
        (laptop.mcp("keeper", "store", key=kit.SECRET, text="x"), True),
    ]:
        page, graph, _, _, model, *_ = every_view(admin, f"/threads/{thread_id}", 3)
        assert "Waiting for approval of" in page.text
        assert "Cost" not in figures(page)
        assert "Fork…" not in page.buttons
        assert bool(graph.html.select("#graph")) == has_graph
        assert "no model was asked" in model.text


def test_a_thread_under_a_lost_key_says_so_only_to_those_who_may_see_it(lite):
    lite.database.cipher = Cipher([Fernet.generate_key().decode()])
    lite.deploy().ask(kit.REFUND)
    path = address(lite)
    lite.database.cipher = Cipher([Fernet.generate_key().decode()])

    assert "SIGNOFF_ENCRYPTION_KEY" in Visitor(lite, RILEY).get(path).text
    assert Visitor(lite, SAM).get(path).status == 403


def test_every_thread_that_the_first_release_stored_opens(lite):
    file = next(each for each in releases.PLAIN if each.parent.name == "baf7e80")
    with integrations.agents(lite.model) as more:
        releases.take_up(lite, file, more)
        admin = Visitor(lite, ADMIN)
        for case in records.cases(releases.read(file)).values():
            every_view(admin, f"/threads/{case['thread_id']}", 1)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({"tab": "x"}, "tab must be one of timeline"),
        ({"at": "²"}, "at: Use a whole number"),
        ({"page": "0"}, "page: Use a whole number"),
        ({"at": "9" * 5000}, "at: Use a whole number"),
        ({"tab": "state", "at": "99"}, "has the checkpoints 1 to 2"),
        ({"do": "approve"}, "do must be one of cancel"),
    ],
)
def test_a_bad_address_names_its_fault(lite, query, cause):
    lite.deploy(kit.keeper, script=lambda turn: "Hello").ask()
    page = Visitor(lite, RILEY).get(address(lite), **query)
    assert page.status == 400
    assert cause in page.text


def test_asking_whether_it_has_changed_reads_one_row_and_no_journal(lite):
    lite.deploy().ask(kit.REFUND)
    path, riley, statements = address(lite), Visitor(lite, RILEY), []
    shown = riley.get(path).html.select_one("[data-live]")["data-live-version"]
    event.listen(lite.database.engine, "before_cursor_execute", lambda *a: statements.append(a[2]))

    assert riley.get(f"{path}/version").response.text == shown
    tables = [each.split("FROM ")[1].split()[0] for each in statements if "FROM " in each]
    assert tables[1:] == ["thread"]  # The first is the session.
    lite.click(MORGAN, "Approve")
    assert riley.get(f"{path}/version").response.text != shown


def test_a_thread_of_5000_entries_is_paged_and_only_a_page_is_put_in_words(lite, monkeypatch):
    lite.deploy().ask("refunds What is order A17?")
    kit.lengthen(lite, 1250)
    path, admin, length = address(lite), Visitor(lite, ADMIN), lite.thread.row.length
    applied, described, apply, describe = [], [], State.apply, timeline._describe
    monkeypatch.setattr(State, "apply", lambda *given: applied.append(1) or apply(*given))
    monkeypatch.setattr(
        timeline, "_describe", lambda *given: described.append(1) or describe(*given)
    )

    for tab in TABS:
        applied.clear(), described.clear()
        page = admin.get(path, tab=tab, at=length - 1)
        assert page.status == 200
        assert len(page.response.text) < 150_000
        assert len(applied) <= 3 * length
        assert len(described) < 150
    page = admin.get(path)
    assert page.texts(".checkpoint")[-1] == str(length)
    assert page.follow("Earlier").texts(".checkpoint") == [str(it) for it in range(4801, 4901)]
    assert admin.get(path, at=777).texts("[aria-current] > .checkpoint") == ["777"]


def test_a_thread_says_that_it_is_parked_held_or_running(lite):
    seen, outages = [], [Raw({"error": {"message": "Overloaded"}}, 503)]
    turns = plays(Call("look", {}))

    @tool
    def look() -> None:
        seen.extend(riley.get(address(lite)).texts("#running"))

    lite.deploy(
        Agent("clerk", "clerk", [look]), script=lambda it: outages.pop() if outages else turns(it)
    )
    riley = Visitor(lite, RILEY)
    pauses.pause(lite.database, "tool look", "cli:root")
    lite.ask()
    (parked,) = riley.get(address(lite)).texts("#parked")
    assert parked.startswith("Parked until")
    assert "503" in parked

    lite.wait()
    page = riley.get(address(lite))
    assert "An operator has paused this work" in page.texts("#held")[0]
    assert page.texts("#parked, #running") == []

    pauses.resume(lite.database, "tool look", "cli:root")
    lite.wait()
    assert seen == ["Running look."]
    assert riley.get(address(lite)).texts("#parked, #held, #running") == []


def test_a_batch_is_one_wait_that_counts_its_open_calls(lite):
    Ops(lite).deploy().ask(*HOSTS[:6])
    page = Visitor(lite, ADMIN).get(address(lite))
    (wait,) = page.texts("#waits li")
    assert "(6 calls) from" in wait
    assert page.follow("Open the card").texts("h1")[0].startswith("6 calls of")
