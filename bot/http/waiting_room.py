"""Where long polls wait, holding a socket but no thread and no database connection.

Every read of the API is a poll, served like any request but by the room's own few threads, so that
a crowd is never ahead of Slack. If its route parks it, it is served afresh when its thread moves or
its time is up. So the room knows nothing of rights or outcomes.
"""

import logging
import math
import random
import selectors
import socket
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from signoff.jobs.process.periodic import PeriodicTask

log = logging.getLogger("signoff.http")

ENVIRON_KEY = "signoff.long_poll"
MAX_PARKED = 5000
SERVED_AT_ONCE = 4
WATCH_SECONDS = 0.25
QUEUE_SECONDS = 4  # Without a turn by then it is told to come back, before its client gives up.
READ_QUEUE_SECONDS = 25  # The same without `wait`, whose caller may not be one that asks again.
STOP_SECONDS = 2
RETRY_SECONDS = 5  # For a wait that can have no place.
_TIDY_SECONDS = 0.1
_PARKED_PER_QUEUED = 5
_CROWD = 100
# A caller may hold this many places for each that is free, so it can never take the last.
_HELD_PER_FREE = 9


@dataclass(frozen=True)
class ComeBack:
    """Why a request gets a 503 without being served, and its Retry-After."""

    why: str
    seconds: int


BUSY = ComeBack("Signoff is too busy to answer.", 1)
_FULL = ComeBack("Signoff has too many requests waiting.", RETRY_SECONDS)
_STOPPING = ComeBack("Signoff is stopping.", 1)


class Client(Protocol):
    """The connection that a poll came on."""

    def answer(self, poll: "Poll") -> socket.socket | None:
        """Serve the request. If it was parked, nothing is sent, and this returns the socket."""

    def turn_away(self, refusal: ComeBack) -> None: ...

    def drop(self) -> None: ...


@dataclass(frozen=True)
class Wait:
    thread_id: str
    position: object  # As it was before the route read the thread.
    caller: str


@dataclass(eq=False)
class Poll:
    room: "WaitingRoom"
    client: Client
    arrived_at: float = field(default_factory=time.monotonic)
    ends_at: float = math.inf  # Known once its route has read `wait`.
    queued_at: float = 0
    wait: Wait | None = None  # Set once it has a place.
    watched: socket.socket | None = None

    @property
    def is_over(self) -> bool:
        return time.monotonic() >= self.ends_at


class WaitingRoom:
    def __init__(self, positions: Callable[[Collection[str]], Mapping[str, object]]) -> None:
        self.positions = positions
        self._changed = threading.Condition()
        self._present = 0  # Queued, being served or parked.
        self._held: Counter[str] = Counter()
        self._parked: dict[str, dict[Poll, Wait]] = {}  # By thread.
        self._urgent: deque[Poll] = deque()  # Those that may have news.
        self._reads: deque[Poll] = deque()  # Those that will not wait.
        self._queued: deque[Poll] = deque()
        self._is_closing = False
        self._in_use = threading.Event()
        # Apart, so that waits end on time while the database hangs.
        self._watcher = self._task("watch for long polls", WATCH_SECONDS, self.watch_once)
        self._tidier = self._task("timer of long polls", _TIDY_SECONDS, self._tidy_once)

    def _task(self, name: str, seconds: float, one_pass: Callable[[], None]) -> PeriodicTask:
        """It sleeps for as long as the room is empty."""

        def once_in_use() -> None:
            self._in_use.wait()
            one_pass()

        return PeriodicTask(name, seconds, once_in_use)

    @property
    def sockets_wanted(self) -> int:
        return MAX_PARKED + MAX_PARKED // _PARKED_PER_QUEUED

    @property
    def parked(self) -> int:
        with self._changed:
            return sum(map(len, self._parked.values()))

    def open(self, sockets: int) -> None:
        """Start, and never keep more than that many sockets."""
        self._sockets = sockets
        self._places = sockets - sockets // (_PARKED_PER_QUEUED + 1)
        self._selector = selectors.DefaultSelector()
        self._watcher.start()
        self._tidier.start()
        for _ in range(SERVED_AT_ONCE):
            threading.Thread(target=self._serve, name="long polls", daemon=True).start()

    def close(self) -> None:
        """Answer those that there is time for, and tell the rest to come back."""
        with self._changed:
            self._is_closing = True
            self._in_use.set()
        self._watcher.stop(timeout=0)
        self._tidier.stop()
        with self._changed:
            for poll, _ in self._waits():
                self._requeue(poll, self._queued)
            self._changed.notify_all()
            self._selector.close()
        self._wait_until_empty(STOP_SECONDS)
        self._turn_away_queued(0, _STOPPING, self._urgent, self._reads, self._queued)
        self._wait_until_empty(STOP_SECONDS)

    def admit(self, client: Client, *, may_wait: bool) -> ComeBack | None:
        """Queue a new poll, or return why not. It never blocks."""
        with self._changed:
            if self._is_closing:
                return _STOPPING
            if self._present >= self._sockets:
                return _FULL
            self._present += 1
            self._in_use.set()
            self._requeue(Poll(self, client), self._queued if may_wait else self._reads)
        return None

    def set_end(self, poll: Poll, seconds: float) -> None:
        """In a crowd it is early at random, or those that came together would end together."""
        if poll.ends_at == math.inf:
            share = random.uniform(2 / 3, 1) if self._present > _CROWD else 1
            poll.ends_at = poll.arrived_at + share * seconds

    def reserve(self, poll: Poll, wait: Wait) -> bool:
        """Have the poll that is being served parked, if its caller can have a place."""
        with self._changed:
            free = self._places - self._held.total()
            if self._is_closing or self._held[wait.caller] >= _HELD_PER_FREE * free:
                return False
            self._held[wait.caller] += 1
            poll.wait = wait
        return True

    def wake(self, thread_id: str) -> None:
        """This process has moved the thread, so its polls need not wait for the watcher."""
        with self._changed:
            for poll in list(self._parked.get(thread_id, ())):
                self._requeue(poll, self._urgent)

    def watch_once(self) -> None:
        with self._changed:
            waits = self._waits()
        if not waits:
            return
        now = self.positions({wait.thread_id for _, wait in waits})
        with self._changed:
            for poll, wait in waits:
                if poll.wait is wait and now.get(wait.thread_id) != wait.position:
                    self._requeue(poll, self._urgent)

    def _serve(self) -> None:
        while poll := self._next():
            connection = None
            try:
                connection = poll.client.answer(poll)
            except Exception:
                log.exception("A long poll could not be answered")
                poll.client.drop()
            with self._changed:
                if connection and poll.wait:
                    self._park(poll, poll.wait, connection)
                else:
                    self._leave(poll)

    def _next(self) -> Poll | None:
        with self._changed:
            while not (queue := self._urgent or self._reads or self._queued):
                if self._is_closing and not self._present:
                    return None
                self._changed.wait()
            return queue.popleft()

    def _park(self, poll: Poll, wait: Wait, connection: socket.socket) -> None:
        if self._is_closing:
            self._requeue(poll, self._queued)
            return
        self._parked.setdefault(wait.thread_id, {})[poll] = wait
        self._selector.register(connection, selectors.EVENT_READ, poll)
        poll.watched = connection

    def _tidy_once(self) -> None:
        with self._changed:
            now = time.monotonic()
            for key, _ in self._selector.select(0) if self._parked else ():
                self._hear_from(key.data)
            for poll, _ in self._waits():
                if now >= poll.ends_at:
                    self._requeue(poll, self._queued)
        self._turn_away_queued(QUEUE_SECONDS, BUSY, self._urgent, self._queued)
        self._turn_away_queued(READ_QUEUE_SECONDS, BUSY, self._reads)

    def _hear_from(self, poll: Poll) -> None:
        """The client has hung up, or has sent another request, which must wait its turn."""
        assert poll.watched
        try:
            is_there = bool(poll.watched.recv(1, socket.MSG_PEEK))
        except OSError as error:
            is_there = isinstance(error, BlockingIOError)
        self._stop_listening(poll)
        if not is_there:
            self._leave(poll)
            poll.client.drop()

    def _turn_away_queued(self, seconds: float, refusal: ComeBack, *queues: deque[Poll]) -> None:
        late, cutoff = [], time.monotonic() - seconds
        with self._changed:
            for queue in queues:
                while queue and queue[0].queued_at <= cutoff:
                    late.append(queue.popleft())
        for poll in late:
            poll.client.turn_away(refusal)
            with self._changed:
                self._leave(poll)

    def _wait_until_empty(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._present, seconds)

    def _waits(self) -> list[tuple[Poll, Wait]]:
        return [each for polls in self._parked.values() for each in polls.items()]

    def _requeue(self, poll: Poll, queue: deque[Poll]) -> None:
        self._vacate(poll)
        poll.queued_at = time.monotonic()
        queue.append(poll)
        self._changed.notify_all()

    def _leave(self, poll: Poll) -> None:
        self._vacate(poll)
        self._present -= 1
        if self._is_closing:
            self._changed.notify_all()
        elif not self._present:
            self._in_use.clear()

    def _vacate(self, poll: Poll) -> None:
        self._stop_listening(poll)
        if (wait := poll.wait) is None:
            return
        poll.wait = None
        self._held[wait.caller] -= 1
        if not self._held[wait.caller]:
            del self._held[wait.caller]
        polls = self._parked.get(wait.thread_id, {})
        if polls.pop(poll, None) and not polls:
            del self._parked[wait.thread_id]

    def _stop_listening(self, poll: Poll) -> None:
        if poll.watched:
            self._selector.unregister(poll.watched)
            poll.watched = None
