"""A Redis connection of one's own, on which sending and reading the replies are separate steps."""

from collections.abc import Sequence
from typing import Any

from redis import ConnectionError, Redis

Commands = Sequence[tuple[object, ...]]


class RedisLine:
    """For one thread at a time. It connects when it first sends, and again after any error."""

    def __init__(self, redis: Redis) -> None:
        self._connection: Any = redis.connection_pool.make_connection()
        self._unread = 0

    @property
    def is_clear(self) -> bool:
        """Whether a short `send` can't block: it is connected, and the socket's buffer is empty."""
        return not self._unread and self._connection.is_connected

    def send(self, commands: Commands) -> None:
        connection = self._connection
        connection.send_packed_command(connection.pack_commands(commands), check_health=False)
        self._unread = len(commands)

    def replies(self) -> list[Any]:
        try:
            return [self._connection.read_response() for _ in range(self._unread)]
        except BaseException:
            self.close()  # Or the rest would pass for the replies to the next commands.
            raise
        finally:
            self._unread = 0

    def ask(self, commands: Commands) -> list[Any]:
        """One round trip. If the connection has gone stale, it tries a new one."""
        was_connected = self._connection.is_connected
        try:
            self.send(commands)
            return self.replies()
        except ConnectionError:
            if not was_connected:
                raise
        return self.ask(commands)

    def close(self) -> None:
        self._connection.disconnect()
