"""The HTTP server that the web process and the stand-ins share."""

import socket
import time

import pytest

from bot.server import Server


def test_a_server_stops_cleanly_though_something_else_wakes_it_first(monkeypatch):
    server = Server(lambda environ, respond: []).start()
    trigger = server._server.trigger
    pull = trigger._physical_pull

    def after_another_pull():
        pull()
        time.sleep(0.1)
        pull()

    monkeypatch.setattr(trigger, "_physical_pull", after_another_pull)
    server.stop()

    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", server.port))
