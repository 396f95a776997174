"""Real `web` and `worker` processes that a file's tests share, and what Morgan does in Slack."""

from contextlib import contextmanager
from itertools import count

from signoff.bot.sandbox.model.script import demo_script
from tests.deployment.rig import Deployment, in_time
from tests.support.servers import RedisServer, eventually
from tests.support.world import MORGAN, RILEY

CHANNEL = "C0GENERAL"


class Site(Deployment):
    def __init__(self, folder, agents):
        super().__init__(folder, demo_script, SIGNOFF_AGENTS=str(agents))
        self._tokens = count(1)

    def open(self, postgres):
        redis = RedisServer().start()
        self.callback(redis.stop)
        self.environment |= {
            "DATABASE_URL": postgres.create_database(),
            "REDIS_URL": redis.url,
        }
        self.run("migrate")
        self.web, _ = self.start("web", "worker")

    @contextmanager
    def for_one_test(self):
        """Hides earlier tests' cards and effects. A failed test shows the processes' logs."""
        if self.web.child.poll() is not None:
            self.start_web()
        self._earlier = {each.ts for each in self.slack.messages(CHANNEL)}
        (self.folder / "signoff-effects.jsonl").unlink(missing_ok=True)
        logged = {each: len(each.output) for each in self.processes}
        yield self
        print(*(each.output[logged.get(each, 0) :] for each in self.processes))
        assert self.slack.refusals == []
        assert self.model.requests == []

    def start_web(self):
        (self.web,) = self.start("web")

    def variables(self, can):
        """What Riley's shell needs, with a new token."""
        limits = ["--can", can, "--requester", RILEY, "--channel", CHANNEL]
        token = self.run("tokens", "create", f"laptop-{next(self._tokens)}", *limits)
        return {"SIGNOFF_URL": self.url, "SIGNOFF_TOKEN": token.strip()}

    def all_cards(self):
        """Open and closed alike, since a session's Slack thread has no other replies."""
        messages = self.slack.messages(CHANNEL)
        return [each for each in messages if each.thread_ts and each.ts not in self._earlier]

    def cards(self, button, about=""):
        return [each for each in super().cards(button, about) if each.ts not in self._earlier]

    def approve(self):
        """Approve the open card once it is there, and return it as it was."""
        card = self.card()
        self.click(MORGAN, card, "Approve")
        eventually(
            lambda: card.ts not in [each.ts for each in self.cards("Approve")],
            what="the card to close",
        )
        return card

    def reject(self, reason):
        self.click(MORGAN, self.card(), "Reject")
        eventually(lambda: self.slack.modal(MORGAN), what="the form")
        assert in_time(self.slack.submit(MORGAN, {"Reason": reason}))
