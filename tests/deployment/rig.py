"""A deployment of real processes, with Slack and the model on loopback."""

import json
from contextlib import ExitStack
from urllib.error import HTTPError
from urllib.request import urlopen

from signoff.bot.sandbox.slack import Workspace
from signoff.bot.sandbox.slack.client import ACK_SECONDS
from signoff.testing import ModelServer
from tests.support.processes import Process, signoff
from tests.support.servers import eventually, free_port
from tests.support.world import ADMIN, FRANKIE, MORGAN, RILEY

READY = {"web": "Listening on", "worker": "Advancing up to", "run": "Advancing up to"}
ONBOARD = "hr Onboard Dana Lee (dana@example.com) with admin access to GitHub"


def in_time(ack):
    """Whether Slack would have taken this acknowledgement."""
    return ack.status == 200 and ack.seconds <= ACK_SECONDS


class Deployment(ExitStack):
    """Leaving it kills every process that it started."""

    def __init__(self, folder, script, workspace=Workspace, **settings):
        super().__init__()
        self.folder = folder
        self.slack = self.enter_context(workspace())
        self.model = self.enter_context(ModelServer(script, provider="openai"))
        self.processes = []
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        self.slack.request_url = f"{self.url}/slack/events"
        self.environment = {
            "SLACK_API_URL": self.slack.api_url,
            "SLACK_BOT_TOKEN": self.slack.bot_token,
            "SLACK_SIGNING_SECRET": self.slack.signing_secret,
            "OPENAI_BASE_URL": self.model.base_url,
            "PORT": str(port),
            "SIGNOFF_APPROVERS": f"{MORGAN},{FRANKIE}",
            "SIGNOFF_ADMINS": ADMIN,
            "SIGNOFF_OPS_CHANNEL": "C0OPS",
            "SIGNOFF_LEASE_SECONDS": "2",
            "SIGNOFF_SWEEP_SECONDS": "1",
            "SIGNOFF_CONCURRENCY": "4",
            **settings,
        }

    def launch(self, *arguments, **options):
        process = Process(*arguments, environment=self.environment, cwd=self.folder, **options)
        self.processes.append(self.enter_context(process))
        return process

    def start(self, *commands):
        """Start these side by side, and return their processes once all are ready."""
        started = [(self.launch(command), READY[command]) for command in commands]
        return [process.wait_for(text) for process, text in started]

    def kill_all(self):
        for process in self.processes:
            process.kill()

    def run(self, *arguments, **options):
        done = signoff(*arguments, environment=self.environment, cwd=self.folder, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def health(self):
        try:
            with urlopen(f"{self.url}/healthz", timeout=30) as reply:
                return reply.status
        except HTTPError as error:
            with error:
                return error.code

    def ask(self, text):
        ack = self.slack.command(RILEY, text)
        assert in_time(ack), ack
        assert "Got it" in ack.text

    def click(self, user, card, label):
        ack = self.slack.click(user, card, label)
        assert in_time(ack), ack

    def edit(self, user, card, **values):
        self.click(user, card, "Edit")
        eventually(lambda: self.slack.modal(user), what="the form")
        ack = self.slack.submit(user, values)
        assert in_time(ack), ack
        assert not ack.text

    def cards(self, button, about=""):
        messages = self.slack.messages("C0GENERAL")
        return [each for each in messages if button in each.buttons and about in each.text]

    def card(self, button="Approve", about=""):
        return eventually(lambda: self.cards(button, about), 60, f"a card with {button}")[0]

    def answer(self, card):
        """The answer in this card's thread, once it is there."""

        def answers():
            replies = self.slack.messages_where(lambda each: each.thread_ts == card.thread_ts)
            return [each.text for each in replies if "answered" in each.fallback]

        return eventually(answers, 60, "the answer")[0]

    def wait_until_shown(self, text, *, channel="C0GENERAL"):
        def shown():
            return self.slack.messages_where(
                lambda each: each.channel == channel and text in each.text
            )

        return eventually(shown, 60, repr(text))[0]

    def effects(self):
        file = self.folder / "signoff-effects.jsonl"
        lines = file.read_text().splitlines() if file.exists() else []
        return [json.loads(line) for line in lines]

    def done(self):
        return [effect["tool"] for effect in self.effects()]
