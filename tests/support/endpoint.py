"""A database's address on loopback, as a managed service has one: it can move, or go silent."""

import socket
import threading
from contextlib import suppress


class Endpoint:
    """New connections go to `target`, a port. Those that are open stay where they are."""

    def __init__(self, target):
        self.target = target
        self.round_trips = 0
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets, self._silenced = [], set()
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def url(self, direct_url):
        return f"postgres://postgres@127.0.0.1:{self.port}/{direct_url.rpartition('/')[2]}"

    def black_hole(self):
        """The open connections swallow what they are sent, for good."""
        self._silenced.update(self._sockets)

    def close(self):
        for each in (self._listener, *self._sockets):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                server = socket.create_connection(("127.0.0.1", self.target))
                self._sockets += [client, server]
                for ends in ((client, server, 1), (server, client, 0)):
                    threading.Thread(target=self._relay, args=ends, daemon=True).start()

    def _relay(self, source, sink, trips):
        with suppress(OSError):
            while data := source.recv(2**16):
                self.round_trips += trips
                if source not in self._silenced:
                    sink.sendall(data)
            if source not in self._silenced:
                sink.shutdown(socket.SHUT_WR)
