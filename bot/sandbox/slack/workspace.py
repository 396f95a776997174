"""The workspace as a running server, with example people and channels."""

from collections.abc import Callable
from typing import Any, Self

from flask import Flask

from signoff.bot.http.server import Server
from signoff.bot.sandbox.slack.page import Page
from signoff.bot.sandbox.slack.webapi.routes import Api, Fault

_MAX_UPLOAD_BYTES = 2**30  # As in Slack.


class Workspace(Page):
    """Serves the API and the page. It binds at once, so `url` is known before `start`."""

    def __init__(self, host: str = "127.0.0.1", port: int = 0) -> None:
        super().__init__()
        self._api = Api(self)
        self.app = app = Flask(__name__)
        if host in ("127.0.0.1", "localhost"):
            # The page lets anyone be anyone, so a site that points its name here is turned away.
            app.config["TRUSTED_HOSTS"] = ["127.0.0.1", "localhost"]
        app.register_blueprint(self._api.routes)
        app.register_blueprint(self.routes())
        self._server = Server(app, host, port, threads=32, max_body_bytes=_MAX_UPLOAD_BYTES)
        self.url = self._server.url
        self.api_url = f"{self.url}/api/"

        self.add_user("U0RILEY", "Riley", "requester")
        self.add_user("U0MORGAN", "Morgan", "approver")
        self.add_user("U0FINANCE", "Frankie", "finance approver")
        self.add_user("U0ADMIN", "Alex", "admin")
        self.add_user("U0SAM", "Sam")
        self.add_user("U0OUTSIDE", "Olly", "Slack Connect outsider", team_id="T0OUTSIDE")
        self.add_user("U0GUEST", "Gale", "guest", guest=True)
        self.add_user("U0SECURITY", "Sasha", "security")
        self.add_user("U0SECURITY2", "Sid", "security")
        self.add_user("U0LEGAL", "Lee", "legal")
        self.add_user("U0AUDITOR", "Audrey", "auditor")
        self.add_group("S0SECURITY", "security", ["U0SECURITY", "U0SECURITY2"])
        self.add_group("S0FINANCE", "finance", ["U0FINANCE", "U0MORGAN"])
        self.add_channel("C0GENERAL", "general")
        self.add_channel("C0FINANCE", "finance")
        self.add_channel("C0OPS", "ops")
        self.add_channel("C0SECURITY", "security")
        self.add_channel("C0LEGAL", "legal")
        self.add_channel("C0PRIVATE", "private", member=False, private=True)

    def start(self) -> Self:
        self._server.start()
        return self

    def stop(self) -> None:
        if not self._api.stopping.is_set():
            self._api.stopping.set()
            self._server.stop()

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def fail(self, method: str, **how: Any) -> None:
        """Make the next calls of a method fail. `Fault` has the options.

        Here and in `calls`, "response_url", "download" and "upload" count as methods.
        """
        with self.lock:
            self._api.faults.append(Fault(method, **how))

    def limit_rates(self, clock: Callable[[], float]) -> None:
        """From now on, answer 429 to calls past a method's limit for a minute of this clock."""
        self._api.rate_clock = clock

    def heal(self) -> None:
        with self.lock:
            self._api.faults.clear()
