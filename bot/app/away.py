"""Handing one's approvals to a colleague for a time."""

from datetime import date, datetime, time, timedelta

from signoff.agents.errors import InvalidArguments, Refused
from signoff.bot.app.actor import Actor, Deployment
from signoff.bot.views.grants import AbsenceView, Delegations
from signoff.store.threads import absences

LONGEST = timedelta(days=366)


def delegations(deployment: Deployment, actor: Actor) -> Delegations:
    actor.require("person")
    every = [
        AbsenceView(it.person, it.delegate, it.until)
        for it in absences.current(deployment.database)
    ]
    own = next((each for each in every if each.person == actor.id), None)
    return Delegations(own, [each for each in every if each.delegate == actor.id])


def today(deployment: Deployment, actor: Actor) -> date:
    """The date where this person is."""
    zone = deployment.catalog.directory.time_zone(actor.id)
    return deployment.database.clock().astimezone(zone).date()


def go_away(deployment: Deployment, actor: Actor, delegate: str, last_day: date) -> None:
    """Hand over until the end of that day, in the person's own time zone."""
    actor.require("person")
    directory, days = deployment.catalog.directory, last_day - today(deployment, actor)
    if delegate == actor.id:
        raise InvalidArguments({"delegate": "Choose someone other than yourself."})
    if directory.kind_of(delegate) != "member":
        raise InvalidArguments({"delegate": "Choose a full member: not a guest, bot or outsider."})
    if any(each.person == delegate for each in absences.current(deployment.database)):
        raise InvalidArguments({"delegate": "They are away too, and approvals aren't passed on."})
    if not timedelta(0) <= days <= LONGEST:
        raise InvalidArguments({"until": "Choose a day from today to a year from now."})
    until = datetime.combine(last_day, time(23, 59, 59), directory.time_zone(actor.id))
    absences.begin(deployment.database, actor.id, delegate, until)


def come_back(deployment: Deployment, actor: Actor) -> None:
    actor.require("person")
    if not absences.end(deployment.database, actor.id):
        raise Refused("You aren't away, so your approvals are already your own.")
