"""How the team's approvers answer: how soon, in what words and with what changes."""

from datetime import datetime, timedelta
from random import Random
from typing import Any

from signoff.agents.journal.terms import WaitTerms
from signoff.bot.sandbox.history.requests import OFFICE_HOURS

RUBBER_STAMPED = "restart_service"
PILES_UP = "grant_access"
_USUAL_MINUTES = {"issue_refund": 9, "release": 35, "shell": 2, "scale": 4, PILES_UP: 900}
_REJECTIONS = {
    "issue_refund": (
        *("Outside the 30-day window", "Outside the 30-day window", "No photo of the damage"),
        "A replacement was already sent",
    ),
    "release": ("The load test hasn't passed", "Not during the change freeze"),
    "write_config": ("That hides the slow query. Fix it first",),
    PILES_UP: ("Their manager hasn't confirmed it",),
    "scale": ("Over this month's budget",),
    "shell": ("The tests are red on that branch",),
}


def answered_at(random: Random, terms: WaitTerms, now: datetime) -> datetime:
    if terms.tool == RUBBER_STAMPED:
        return now + timedelta(seconds=random.uniform(2, 5))
    minutes = _USUAL_MINUTES.get(terms.tool or "", 15) * random.lognormvariate(0, 0.9)
    at = (now + timedelta(minutes=min(minutes, 2400), seconds=20)).astimezone()
    # Whoever is on call answers what would expire, at any hour.
    while not terms.expires_at and (at.weekday() > 4 or at.hour not in OFFICE_HOURS):
        if at - now < timedelta(hours=1):
            break
        at += timedelta(hours=1)
    return at.astimezone(now.tzinfo)


def rejection(random: Random, terms: WaitTerms) -> str:
    return random.choice(_REJECTIONS.get(terms.tool or "", ("We don't need this any more",)))


def edit(terms: WaitTerms) -> tuple[dict[str, Any] | None, str]:
    """The arguments that an approver changes, if any, and why."""
    match terms.tool:
        case "issue_refund":
            return {"amount": round(terms.arguments["amount"] * 0.8)}, "Shipping isn't refunded"
        case "grant_access":
            return {"days": 30}, "Thirty days first, then we review it"
        case "scale":
            return {"replicas": terms.arguments["replicas"] - 2}, "That is enough for the peak"
    return None, ""
