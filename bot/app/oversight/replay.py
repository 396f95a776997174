"""Judging the last days' calls by the deployment's catalog, which may be yet to be deployed."""

from datetime import timedelta

from signoff.agents.approvals.replay.journal_replay import JournalReplay
from signoff.agents.errors import NeedsNewerVersion
from signoff.bot.app.actor import Actor, Deployment
from signoff.bot.views.oversight.replay import ReplayReport
from signoff.store.operations import past
from signoff.store.threads import journals


def replay(deployment: Deployment, actor: Actor, days: int) -> ReplayReport:
    """Holds one thread at a time. Of a gate, it runs only `when`, `approvers` and `exclude`."""
    actor.require("operator")
    database, catalog = deployment.database, deployment.catalog
    since = database.clock() - timedelta(days=days)
    report = ReplayReport(since, has_hook_rules=bool(catalog.hooks))
    journal_replay = JournalReplay(catalog, past.Past(database).at)
    for thread_id in past.threads_since(database, since):
        try:
            journal = journals.load(database, thread_id).journal
        except NeedsNewerVersion as error:
            report.add_unreadable(thread_id, str(error))
        else:
            report.add(journal, journal_replay.findings(journal, since))
    return report
