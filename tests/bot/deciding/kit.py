"""An agent that restarts whatever the request names, and counts what it restarts."""

import json
from datetime import timedelta

from signoff import Agent, Approval, Grants, ToolContext, tool
from signoff.bot.views import audit
from signoff.testing import Call
from tests.support.world import MORGAN, RILEY

HOUR = timedelta(hours=1)
BY_SERVICE = Grants(longest=HOUR, same=["service"])
HOSTS = [f"web-{number}" for number in range(1, 26)]


def script(turn):
    """Restarts each word, in one turn. A word that ends in ! is restarted by force."""
    if turn.results:
        return "\n".join(result.content for result in turn.results)
    words = turn.request.split()
    return [Call("restart", {"service": it.rstrip("!"), "force": it[-1] == "!"}) for it in words]


class Ops:
    def __init__(self, world):
        self.world, self.slack = world, world.slack
        self.restarted, self.approvers = [], []

    def agent(self, approval, name="ops"):
        @tool(approval=approval)
        def restart(service: str, force: bool, ctx: ToolContext) -> str:
            self.restarted.append(service)
            self.approvers.append(ctx.approvers)
            return f"Restarted {service}."

        return Agent(name, name, [restart])

    def deploy(self, *gates, **options):
        self.world.deploy(self.agent(list(gates) or Approval(**options)), script=script)
        return self

    def ask(self, *services, user=RILEY):
        self.world.ask(" ".join(services), user)

    def allow(self, user=MORGAN, card=None, **values):
        self.slack.click(user, card or self.world.card, "Allow…")
        return self.world.submit(user, **values)

    def pick(self, user, numbers, card=None, **more):
        self.slack.click(user, card or self.world.card, "Pick some")
        values = {}
        for block in self.slack.modal(user).view["blocks"]:
            if block.get("element", {}).get("type") == "checkboxes":
                labels = [option["text"]["text"] for option in block["element"]["options"]]
                values[block["label"]["text"]] = [
                    label for label in labels if int(label.partition(".")[0]) in numbers
                ]
        return self.world.submit(user, **values, **{"Decision": "Approve them", **more})

    def dms(self, user):
        return self.slack.messages(self.slack.dm(user))

    def audit(self, event):
        every = audit.records(self.world.database, audit.Selection())
        return [record for record in every if record.event == event]


def table_of(card):
    """The rows of a card's table block, as text."""
    (table,) = [block for block in card.blocks if block["type"] == "table"]
    texts = [[json.dumps(cell, ensure_ascii=False) for cell in row] for row in table["rows"]]
    return [[cell.rpartition('"text": "')[2].partition('"')[0] for cell in row] for row in texts]
