"""The whole product in one process, with its background work done step by step.

Slack's requests go through real Bolt over signed HTTP, and the real clients talk to loopback
servers. Nothing happens in the background: `settle` does what is due, and `wait` moves the clock.
"""

from collections import deque
from concurrent.futures import Executor, Future
from datetime import UTC, datetime, timedelta

from signoff.bot.config.loading import build_catalog
from signoff.bot.config.settings import Settings
from signoff.bot.http.server import Server
from signoff.bot.sandbox.model.script import demo_script
from signoff.bot.sandbox.slack import Workspace
from signoff.bot.service import Service
from signoff.bot.slack.manifest import SHORTCUTS
from signoff.store.database import schema
from signoff.store.database.database import Database
from signoff.store.threads import journals, lanes, leases, lookup
from signoff.testing import ModelServer

RILEY, MORGAN, FRANKIE, ADMIN = "U0RILEY", "U0MORGAN", "U0FINANCE", "U0ADMIN"
SAM, OUTSIDER, AUDITOR = "U0SAM", "U0OUTSIDE", "U0AUDITOR"
LEASE = 30
# For `slack.install`: the manifest's scopes before it asked for history and files.
OLD_SCOPES = (
    *("commands", "chat:write", "users:read", "chat:write.public", "usergroups:read"),
    *("app_mentions:read", "im:history", "channels:read", "groups:read"),
)
ONLY_SHOW = {"View all", "What led here"}


class Crash(BaseException):
    """The process dies here. No `except Exception` can stop it."""


class Inline(Executor):
    def submit(self, function, /, *arguments):
        function(*arguments)
        return Future()


class Deferred(Executor):
    """Keeps the work that it is given until `run`."""

    def __init__(self):
        self._work = deque()

    def submit(self, function, /, *arguments):
        self._work.append((function, arguments))
        return Future()

    def run(self):
        done = []
        while self._work:
            function, arguments = self._work.popleft()
            function(*arguments)
            done.append(function)
        return done


class World:
    def __init__(self, database_url):
        self.now = datetime.now(UTC)
        self.database_url = database_url
        self.slack = Workspace().start()
        self.slack.shortcuts = SHORTCUTS
        self.slack.clock = lambda: 0  # A busy machine must not miss Slack's three seconds.
        self.model = ModelServer(demo_script, provider="openai").start()
        self.database = Database(database_url, self.clock)
        self.service = self._server = None
        self._sends_from_commits, self._lane_threads = False, Deferred()
        schema.migrate(self.database)

    def clock(self):
        self.now += timedelta(microseconds=1)
        return self.now

    def environment(self, **more):
        return {
            "SLACK_API_URL": self.slack.api_url,
            "SLACK_BOT_TOKEN": self.slack.bot_token,
            "SLACK_SIGNING_SECRET": self.slack.signing_secret,
            "OPENAI_BASE_URL": self.model.base_url,
            "DATABASE_URL": self.database_url,
            "SIGNOFF_APPROVERS": f"{MORGAN},{FRANKIE}",
            "SIGNOFF_ADMINS": ADMIN,
            "SIGNOFF_AUDITORS": AUDITOR,
            "SIGNOFF_OPS_CHANNEL": "C0OPS",
            "SIGNOFF_LEASE_SECONDS": str(LEASE),
            **more,
        }

    def process(self, *agents, pace=0, **environment):
        """Another process, with these agents and settings. Its loops are not started."""
        given = {name.lower(): value for name, value in self.environment(**environment).items()}
        settings = Settings(**{name: value for name, value in given.items() if value})
        catalog = build_catalog(settings, list(agents))
        options = {"database": self.database, "pace": timedelta(seconds=pace)}
        return Service(settings, catalog, web=True, worker=True, **options)

    def deploy(self, *agents, script=None, **options):
        """Replace the running process. With no agents, it runs the examples."""
        self._stop_server()
        self.model.script = script or self.model.script
        self.service = self.process(*agents, **options)
        self.service.context.after_ack = Inline()
        routes = self.service.routes(self.service.bolt_app())
        self._server = Server(routes, threads=8, room=self.service.waiting_room).start()
        self.url = self._server.url
        self.service.context.url = self.service.context.url or self.url
        self.slack.request_url = f"{self._server.url}/slack/events"
        return self.send_from_commits() if self._sends_from_commits else self

    def send_from_commits(self):
        """From now on commits claim their messages, as in a started process. `send` sends them."""
        self._sends_from_commits = True
        if self.service:
            self.service.runtime.lanes.threads = self._lane_threads
            self.database.on_enqueued = self.service.runtime.lanes.notify
        return self

    def send(self):
        """Do the work that commits have given to the lanes' threads, with no poll."""
        return self._lane_threads.run()

    def drain(self, service=None):
        sent = [] if service else self.send()
        targets = lanes.due_targets(self.database)
        for target in targets:
            (service or self.service).runtime.drain.drain_lane(target)
        return sent + targets

    def advance(self, service=None):
        due = leases.due(self.database, 1000)
        for thread_id in due:
            (service or self.service).runtime.advancer.advance(thread_id)
        return due

    def settle(self):
        for _ in range(200):
            if not self.drain() + self.advance():
                self.service.home.refresh_once()
                return
        raise AssertionError("The work never ends")

    def wait(self, seconds=LEASE + 1, **units):
        self.now += timedelta(**(units or {"seconds": seconds}))
        self.service.runtime.follow_rotas()
        self.settle()

    def ask(self, text="Go", user=RILEY, **options):
        ack = self.slack.command(user, text, **options)
        self.settle()
        return ack

    def say(self, text="", user=RILEY, **options):
        """Post a message with the options of `slack.say`, settle, and return the message."""
        message = self.slack.say(user, text, **options).message
        self.settle()
        return message

    def limit_rates(self):
        """Turn on Slack's rate limits, whose minutes pass with `wait`."""
        self.slack.limit_rates(lambda: self.now.timestamp())

    def click(self, user, label, card=None):
        ack = self.slack.click(user, card or self.card, label)
        self.settle()
        return ack

    def edit(self, user, card=None, **values):
        self.slack.click(user, card or self.card, "Edit")
        return self.submit(user, **values)

    def reject(self, user, reason=None, card=None):
        self.slack.click(user, card or self.card, "Reject")
        return self.submit(user, Reason=reason)

    def submit(self, user, **values):
        ack = self.slack.submit(user, values)
        self.settle()
        return ack

    def cards(self, channel="C0GENERAL"):
        """Those that can still be answered."""
        return [each for each in self.slack.messages(channel) if set(each.buttons) - ONLY_SHOW]

    @property
    def card(self):
        (card,) = self.cards()
        return card

    @property
    def root(self):
        return [each for each in self.slack.messages("C0GENERAL") if not each.thread_ts][-1]

    @property
    def replies(self):
        return self.slack.replies(self.root)

    @property
    def answer(self):
        assert "answered" in self.replies[-1].fallback, self.replies[-1].text
        return self.replies[-1].text

    @property
    def thread(self):
        """The newest one."""
        newest = lookup.list_threads(self.database, lookup.Filters()).threads[0]
        return journals.load(self.database, newest.id)

    def told(self, user):
        return self.slack.private(user)[-1].text

    def ops(self):
        return [message.text for message in self.slack.messages("C0OPS")]

    def _stop_server(self):
        if self._server:
            self._server.stop()

    def close(self):
        self._stop_server()
        self.slack.stop()
        self.model.stop()
        self.database.close()
