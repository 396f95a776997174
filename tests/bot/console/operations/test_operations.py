"""Operations says what is wrong and why, and gives nobody a right that Slack doesn't."""

from datetime import timedelta

from cryptography.fernet import Fernet
from sqlalchemy import event, insert, select, update

from signoff import Agent
from signoff.bot.app.actor import Actor, Deployment
from signoff.bot.app.oversight import operations
from signoff.store.database.cipher import Cipher
from signoff.store.database.tables import ApiToken, JournalEntry, Outbox, Thread
from signoff.store.operations import health, operator_log, pauses, retention
from tests.bot.console.agents.kit import deploy_file
from tests.bot.console.operations.kit import TABS, bad_day, deploy, fall_behind, watch
from tests.bot.deciding.kit import BY_SERVICE, Ops
from tests.support.console import Visitor
from tests.support.world import ADMIN, AUDITOR, MORGAN, RILEY, SAM


def test_only_admins_and_auditors_see_it_and_only_a_real_page_is_served(lite):
    deploy(lite)
    for person, status in ((ADMIN, 200), (AUDITOR, 200), (RILEY, 403), (MORGAN, 403), (None, 401)):
        visitor = Visitor(lite, person)
        assert [visitor.get(f"/operations{tab}").status for tab in TABS] == [status] * len(TABS)

    admin = Visitor(lite, ADMIN)
    for bad in ("0", "-1", "two", "²", "9" * 5000):
        page = admin.get("/operations/log", page=bad)
        assert (page.status, "page: Use a whole number" in page.text) == (400, True)
    for tab in TABS[1:]:
        assert "ends before this page" in admin.get(f"/operations{tab}", page=999999).text


def test_a_bad_day_shows_its_alarms_backlog_pauses_and_each_threads_cause(world):
    bad_day(world)
    auditor = Visitor(world, AUDITOR)
    fall_behind(world)

    page = auditor.get("/operations")
    assert [text.split()[0] for text in page.texts("#figures dd")] == [*"013612"]
    assert "First: 3 min ago" in page.text
    assert [text[:20] for text in page.texts("#alarms li")] == [
        *("Threads have waited ", "No worker is running")
    ]
    assert "Lost 1 d ago" in page.text
    assert page.texts("#backlog table:first-of-type td") == [*"11211"]
    assert page.texts("#outbox tbody tr") == [
        *("Operators' reports just now 0 2", "Status messages 3 min ago 0 1")
    ]
    (pause,) = page.texts("#pauses li")
    assert "tool hold By cli:alex" in pause
    assert "<b>Bad</b> deploy <U+202E>🙂 xx" in pause
    assert pause.endswith("… (cut) signoff resume --tool hold")

    causes = (
        ("unmeetable", "Too few people may decide it. An admin can reassign it. It waits for"),
        ("finish when", "no worker has taken it"),
        ("finish once", "has yet to reach Slack"),
        ("park", "Not <now>"),
        ("hold", "A pause holds it"),
        ("ask", "over a day. It waits for approval of ask."),
    )
    stuck = page.follow("See why").texts(".entry")
    for text, (request, why) in zip(stuck, causes, strict=True):
        assert text.startswith(request)
        assert why in text
    assert "next try in" in stuck[3]
    (failed,) = page.follow("Failed").texts(".entry")
    assert "Not <now>" in failed


def test_processes_show_their_work_and_whether_their_agents_differ(lite):
    deploy(lite).ask("ask")
    ours, other = lite.service.runtime.heartbeat, lite.process(Agent("new")).runtime.heartbeat
    ours.beat()
    other.beat()
    with lite.database.transaction() as connection:
        lease = {"holder": other.id, "due_at": lite.now + timedelta(seconds=30)}
        connection.execute(update(Thread).values(lease))
        health.record_heartbeat(connection, "web", False, [], lite.now + timedelta(seconds=30))

    page = Visitor(lite, ADMIN).get("/operations")

    assert page.texts(f"#process-{ours.id} td") == ["Running", "0"]
    assert page.texts(f"#process-{other.id} td") == [
        *("Running Its agents or tools differ from those shown here", "1")
    ]
    assert page.texts("#processes tbody th")[-1] == "Web web"
    assert page.texts("#figures dd")[0] == "2 running"


def test_an_alarm_and_a_pause_show_only_while_they_last(lite):
    admin = Visitor(deploy(lite), ADMIN)
    watch(lite)
    health.raise_alarm(lite.database, "mcp github", "Down")
    pauses.pause(lite.database, "everything", "cli:alex", "First")
    pauses.resume(lite.database, "everything", "cli:alex")
    pauses.pause(lite.database, "everything", "cli:sam", "Second")
    page = admin.get("/operations")
    assert "The MCP server github is down" in page.texts("#alarms li")[0]
    assert "By cli:sam" in page.text
    assert "Second signoff resume" in page.text

    lite.service.runtime.heartbeat.beat()
    watch(lite)
    health.clear_alarm(lite.database, "mcp github", "Back")
    pauses.resume(lite.database, "everything", "cli:sam")
    page = admin.get("/operations")
    assert (page.texts("#alarms li"), "Nothing is paused" in page.text) == ([], True)


def test_failed_threads_come_in_pages_even_if_one_is_unreadable(lite):
    deploy(lite)
    for number in range(12):
        lite.ask(f"fail {number}")
    damaged = lite.thread.row.id
    with lite.database.transaction() as connection:
        connection.execute(update(JournalEntry).filter_by(thread_id=damaged).values(data="{"))

    first = Visitor(lite, ADMIN).get("/operations/failed")

    assert first.texts(".title-link") == [f"fail {number}" for number in range(11, 1, -1)]
    assert "is damaged" in first.texts(".entry")[0]
    assert first.follow("Next").texts(".title-link") == ["fail 1", "fail 0"]


def test_an_erased_failure_and_one_under_a_lost_key_are_still_listed(lite):
    deploy(lite).ask("fail long ago")
    lite.wait(days=40)
    retention.erase(lite.database, timedelta(days=30), "cli:alex")
    readable, lite.database.cipher = lite.database.cipher, Cipher([Fernet.generate_key().decode()])
    lite.ask("fail in secret")
    lite.database.cipher = readable

    sealed, erased = Visitor(lite, ADMIN).get("/operations/failed").texts(".entry")

    assert sealed.startswith("(encrypted with another key)")
    assert erased.startswith("(erased)")
    assert "Not <now>" not in sealed + erased


def test_a_thread_that_waits_for_a_server_names_it(lite, http):
    http.status = 503
    deploy_file(lite, http).ask()

    (stuck,) = Visitor(lite, ADMIN).get("/operations/stuck").texts(".entry")

    assert "waiting for the MCP server toy" in stuck


def test_an_admin_revokes_a_grant_and_an_auditor_or_a_stranger_cannot(lite):
    ops = Ops(lite).deploy(grants=BY_SERVICE)
    ops.ask("web")
    ops.allow()
    page = Visitor(lite, AUDITOR).get("/operations/grants")
    assert 'Morgan allows restart for Riley With service="web"' in page.text
    assert page.buttons == []
    address = f"/operations/grants/{page.html.select_one('.entry')['id']}/revoke"
    admin = Visitor(lite, ADMIN)
    assert [Visitor(lite, each).post(address).status for each in (AUDITOR, SAM)] == [403, 403]
    assert admin.post(address, csrf="").status == 403

    page = admin.get("/operations/grants").press("Revoke")

    assert "is revoked" in page.text
    assert "No grants stand" in page.text
    assert [each.by for each in ops.audit("revoked")] == [ADMIN]
    assert "already ended" in admin.post(address).text
    ops.ask("web")
    assert (ops.restarted, len(lite.cards())) == (["web"], 1)


def test_tokens_show_their_rights_and_never_a_secret_or_a_digest(lite):
    secret, shared = bad_day(lite), "shared-token-" + "7" * 30
    admin = Visitor(deploy(lite, SIGNOFF_API_TOKEN=shared), ADMIN)

    page = admin.get("/operations/tokens")

    assert page.texts(".entry") == [
        "ci Active Can use approvals, hooks. Only the policies deploys. Only the channels #ops. "
        "Never used · never expires signoff tokens revoke ci",
        "old-laptop Revoked Can use mcp. Never used",
    ]
    assert "SIGNOFF_API_TOKEN is set" in page.text
    hidden = [secret, shared, *lite.database.scalars(select(ApiToken.digest))]
    for tab in (admin.get(f"/operations{each}") for each in TABS):
        assert [each for each in hidden if each[-12:] in tab.response.text] == []
        assert tab.html.select("main form") == []


def test_the_log_has_the_latest_first_in_pages(lite):
    deploy(lite)
    for number in range(30):
        operator_log.commit(lite.database, "cli:alex", f"did {number}", "Why not")

    page = Visitor(lite, AUDITOR).get("/operations/log")

    assert page.texts(".entry div")[0] == "cli:alex did 29 Why not"
    assert page.follow("Next").texts(".entry p:first-child")[-2:] == [
        *("cli:alex did 1", "cli:alex did 0")
    ]


def test_its_cost_does_not_grow_with_finished_threads(lite):
    bad_day(lite)
    caller, steps = (Deployment(lite.database), Actor("cli", "operator")), []

    @event.listens_for(lite.database.engine, "before_cursor_execute")
    def count_steps(connection, cursor, *rest):
        cursor.connection.set_progress_handler(lambda: steps.append(1), 10)

    def cost_after_adding(numbers):
        then = lite.now - timedelta(days=2)
        about = {"agent": "desk", "requester": RILEY, "title": "", "created_at": then}
        ends = ("done", "cancelled", "failed")
        rows = [
            {"id": f"t{n}", "status": ends[n % 3], "updated_at": then, **about} for n in numbers
        ]
        sent = [{"thread_id": row["id"], "kind": "root", "target": "C0"} for row in rows]
        with lite.database.transaction() as connection:
            connection.execute(insert(Thread), rows)
            connection.execute(insert(Outbox), sent)
        steps.clear()
        assert operations.read_health(*caller).has_more_failed
        for read in (operations.list_stuck, operations.list_failed, operations.list_grants):
            read(*caller, 1)
        return len(steps)

    few = cost_after_adding(range(3300))

    assert 0 < cost_after_adding(range(3300, 13_000)) < few * 1.1
