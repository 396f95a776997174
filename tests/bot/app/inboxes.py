"""A deployment whose requests say which calls to make, and ways to read its inboxes."""

import json
import re

from signoff import Agent, Approval, tool
from signoff.testing import Call
from tests.support.world import MORGAN, RILEY


def deploy(world, approval=True, **settings):
    """A request is a tool's name, a number, and how many calls. Returns the calls that ran."""
    ran = []

    @tool(approval=approval, risk="high")
    def issue_refund(number: int, note: str = ""):
        ran.append(number)

    @tool(approval=approval, risk="low")
    def restart(number: int):
        ran.append(number)

    def script(turn):
        if turn.results:
            return "Done"
        name, number, count = [*turn.request.split(), "1"][:3]
        more = json.loads(world.notes.get(number, "{}"))
        return [Call(name, {"number": int(number) + at, **more}) for at in range(int(count))]

    world.notes = {}
    agents = Agent("billing", "billing", [issue_refund]), Agent("ops", "ops", [restart])
    world.deploy(*agents, script=script, **settings)
    return ran


def refunds(world, numbers, user=RILEY):
    for number in numbers:
        world.slack.command(user, f"billing issue_refund {number}")
        world.settle()


def listed(view):
    """The numbers of the requests on a page."""
    waiting = re.split("Your requests|Stuck and failed", view.text)[0]
    return [int(each) for each in re.findall(r"asked:\n\w+ (\d+)", waiting)]


class InMessage:
    def __init__(self, world, user=MORGAN):
        self.world, self.user = world, user

    def open(self):
        self.world.ask("inbox", self.user)
        return self.view

    @property
    def view(self):
        private = self.world.slack.private(self.user)
        return [each for each in private if "Waiting for you" in each.text][-1]

    def click(self, label, nth=0):
        self.world.slack.click(self.user, self.view, label, nth)
        self.world.settle()
        return self.view

    def select(self, menu, option):
        self.world.slack.select(self.user, self.view, menu, option)
        return self.view

    @property
    def modal(self):
        return self.world.slack.modal(self.user)

    def click_in_modal(self, label):
        self.world.click(self.user, label, self.modal)
        return self.modal


class InHome(InMessage):
    def open(self):
        return self.world.slack.open_home(self.user)

    @property
    def view(self):
        return self.world.slack.home(self.user)


DELEGABLE = Approval([MORGAN], allow_delegation=True)
