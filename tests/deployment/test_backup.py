"""The procedure for a restore: stop every process, restore, `signoff restored`, start."""

from tests.deployment.rig import ONBOARD
from tests.support.servers import eventually
from tests.support.world import MORGAN


def test_a_restored_backup_repeats_no_effect(deploy, migrated, postgres):
    site, url = deploy(**migrated), migrated["DATABASE_URL"]
    site.start("web", "worker")
    site.ask(ONBOARD)
    site.ask("refunds Refund $250 on order A17")
    onboarding, refund = site.card(about="Dana"), site.card(about="A17")
    # The backup holds one call that is approved and has yet to run, and one that is undecided.
    site.run("pause")
    site.click(MORGAN, refund, "Approve")
    backup = postgres.run("pg_dump", "--format=custom", url).stdout

    site.run("resume")
    site.click(MORGAN, onboarding, "Approve")
    site.answer(onboarding)
    site.answer(refund)
    site.ask("refunds Refund $300 on order A19")
    forgotten = site.card(about="A19")
    before = site.effects()
    assert sorted(site.done()) == ["create_account", "grant_access", "issue_refund", "send_email"]

    site.kill_all()
    site.environment["DATABASE_URL"] = restored = postgres.create_database()
    postgres.run("pg_restore", "--dbname", restored, input=backup)
    assert "2 unfinished thread(s)" in site.run("restored")
    site.run("resume")
    site.start("web", "worker")

    site.click(MORGAN, onboarding, "Approve")
    site.wait_until_shown("Nothing changed")
    site.click(MORGAN, forgotten, "Approve")
    site.wait_until_shown("There is no thread")
    # The email was sent after the backup, which knows nothing of it. It is asked about too.
    for tool in ("issue_refund", "grant_access", "send_email"):
        unknown = site.card("Mark done", about=f"Unknown outcome: {tool}")
        assert "restored from a backup" in unknown.text
        site.click(MORGAN, unknown, "Mark done")

    def answers():
        return [each for each in site.slack.messages() if "answered" in each.fallback]

    eventually(lambda: len(answers()) == 4, what="both threads to finish again")
    assert site.effects() == before
