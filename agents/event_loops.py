"""Lasting event loops, since async clients break when they are moved from one to another."""

import asyncio
import os
import threading
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")

_THREADS = 256  # Plain tools run on these, and the default few would make them queue.
_starting = threading.Lock()


def on_loop(work: Coroutine[Any, Any, T], name: str = "frameworks") -> T:
    """Wait for it from any other thread. Each name has a loop, which sleeps when it has no work."""
    with _starting:
        loop = _loop(name, os.getpid())
    return asyncio.run_coroutine_threadsafe(work, loop).result()


@cache
def _loop(name: str, process: int) -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    loop.set_default_executor(ThreadPoolExecutor(_THREADS))

    def serve() -> None:
        while True:
            with suppress(SystemExit, KeyboardInterrupt):  # A tool's: its own caller gets it.
                loop.run_forever()

    threading.Thread(target=serve, name=f"signoff-{name}", daemon=True).start()
    return loop
