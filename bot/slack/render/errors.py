"""How a person is told that something didn't happen."""

import logging

from signoff.agents.approvals.decisions import AlreadyDecided
from signoff.agents.approvals.entitlements import NotEntitled
from signoff.agents.errors import LookupFailed, SignoffError
from signoff.agents.journal.journal import new_id
from signoff.bot.slack.render import blocks as b
from signoff.bot.views.text import one_line
from signoff.bot.views.timeline import verb_of
from signoff.store.database.database import StoreUnavailable

log = logging.getLogger("signoff.slack")
_TRY_AGAIN = "Please try again in a moment."


def explanation(error: Exception) -> str:
    """Why nothing happened, as mrkdwn."""
    match error:
        case AlreadyDecided(calls=calls) if calls > 1:
            return f"These {calls} calls are no longer open, as their card shows. Nothing changed."
        case AlreadyDecided() if decision := error.wait.resolution:
            by = f" by {b.mention(decision.by)}" if decision.by else ""
            why = f": {decision.reason}" if decision.verdict == "withdrawn" else ""
            is_expired = decision.verdict == "expired"
            what = "has expired" if is_expired else f"was already {verb_of(decision)}"
            return f"This {what}{by}, {b.when(decision.at)}{why}. Nothing changed."
        case NotEntitled(entitled=entitled) if entitled:
            return f"{error} Ask {b.mentions(entitled)}."
        case StoreUnavailable():
            log.warning("%s", error)
            if error.in_doubt:
                return "The database went away, so this may not have been recorded. Please check."
            return f"I can't reach the database, so nothing was recorded. {_TRY_AGAIN}"
        case LookupFailed():
            log.warning("%s", error)
            return f"{error} Nothing was recorded. {_TRY_AGAIN}"
        case SignoffError():
            return b.escape(one_line(str(error), 500))
    reference = new_id()
    log.error("A Slack request failed (reference %s)", reference, exc_info=error)
    return f"Something went wrong on my side. The logs have the details, under `{reference}`."
