"""Uploads a file that a tool posted to its thread."""

from signoff.bot.slack.client import NETWORK_ERRORS, Slack, cause_of, retry_after
from signoff.bot.slack.failures import Failure, failure_of
from signoff.bot.slack.render import blocks as b
from signoff.bot.views.material import PostedFile
from signoff.bot.views.text import one_line
from signoff.jobs.outbox.outcomes import Outcome, Redirect, TryAgain
from signoff.store.database.tables import Outgoing
from signoff.store.threads.journals import StoredThread

UPLOAD_TRIES = 8  # They take about a minute, during which the thread's later messages wait.


def upload(slack: Slack, outgoing: Outgoing, thread: StoredThread) -> Outcome:
    name, data = PostedFile.of(thread, outgoing.subject)
    if not data:
        return Redirect()
    row = thread.row
    try:
        slack.client.files_upload_v2(
            content=data, filename=one_line(name), channel=row.channel, thread_ts=row.root
        )
    except NETWORK_ERRORS as error:
        if (cause := cause_of(error)) == "missing_scope":
            return _give_up("The app lacks the scope files:write, which an admin can add.")
        if failure_of(error) in (Failure.OUTAGE, Failure.UNKNOWN):
            if outgoing.failures + 1 < UPLOAD_TRIES or retry_after(error) is not None:
                return TryAgain(cause)
            slack.client.auth_test()  # If this raises too, it isn't the file that Slack refuses.
        return _give_up(f"Slack didn't take it ({b.escape(cause)}).")
    return Redirect()


def _give_up(why: str) -> Redirect:
    return Redirect(note=f"A tool's file could not be posted. {why} The thread still has it.")
