"""A waitress server that runs beside other work and can be stopped."""

import socket
import threading
from typing import Any, Self
from wsgiref.types import WSGIApplication

from waitress import wasyncore

from signoff.bot.http.connections import Listener
from signoff.bot.http.waiting_room import WaitingRoom


class Server:
    """An HTTP server. It binds at once, so `url` is known before `start`. Port 0 takes any.

    With a waiting room, requests under /v1/ take none of its `threads`, and can be long polls.
    """

    def __init__(
        self,
        app: WSGIApplication,
        host: str = "127.0.0.1",
        port: int = 0,
        threads: int = 16,
        max_body_bytes: int = 4 * 2**20,
        room: WaitingRoom | None = None,
    ) -> None:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
        self.port: int = listener.getsockname()[1]
        self.url = f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"
        self._channels: dict[int, Any] = {}
        options = {"asyncore_use_poll": True, "max_request_body_size": max_body_bytes}
        self._room = room
        self._server: Any = Listener(
            app, self._channels, listener, room, threads=threads, **options
        )
        self._thread = threading.Thread(target=self._server.run, name="http", daemon=True)

    def start(self) -> Self:
        if self._room:
            self._room.open(self._server.long_polls)
        self._thread.start()
        return self

    def stop(self) -> None:
        """Let the requests in hand finish, then close every socket."""
        if self._room:
            self._room.close()
        self._server.api_dispatcher.shutdown()
        self._server.task_dispatcher.shutdown()
        pulled = threading.Event()

        def close() -> None:
            pulled.wait()  # A loop that is already awake would close the trigger mid-pull.
            wasyncore.close_all(self._channels)

        self._server.trigger.pull_trigger(close)
        pulled.set()
        self._thread.join(5)
