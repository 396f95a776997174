"""Lets another app take over a running server, with no moment at which nothing answers."""

import threading
from collections import Counter
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment


class Switch:
    """A WSGI app that passes each request to whichever is `app` then."""

    def __init__(self, app: WSGIApplication) -> None:
        self.app = app
        self._in_hand: Counter[WSGIApplication] = Counter()
        self._changed = threading.Condition()

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        with self._changed:
            self._in_hand[app := self.app] += 1
        try:
            return app(environ, start_response)
        finally:
            with self._changed:
                self._in_hand[app] -= 1
                self._changed.notify_all()

    def wait_until_done(self, earlier: WSGIApplication) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._in_hand[earlier])
            del self._in_hand[earlier]
