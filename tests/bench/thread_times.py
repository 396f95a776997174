"""A process's CPU by thread name. Only the process knows the names, so it is asked by a signal."""

import json
import os
import re
import signal
import threading
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path


def offer():
    signal.signal(signal.SIGUSR1, _write)


def _write(*_):
    seconds = Counter()
    for thread in threading.enumerate():
        with suppress(OSError, TypeError):  # It has just ended, or not yet begun.
            # By the kernel's id, since pthread_getcpuclockid may crash on a thread that has ended.
            used = time.clock_gettime(~thread.native_id << 3 | 6)
            seconds[re.sub(r"[-_]\d+", "", thread.name)] += used
    seconds["(short-lived, such as tools)"] = time.process_time() - seconds.total()
    draft = Path(f"{os.getpid()}.draft")
    draft.write_text(json.dumps(seconds))
    draft.rename(draft.with_suffix(".times"))


def read(pid, folder):
    """`folder` is the one that the process runs in."""
    file = folder / f"{pid}.times"
    for _ in range(50):
        os.kill(pid, signal.SIGUSR1)  # Again, in case it didn't wake the main thread.
        time.sleep(0.1)
        if file.exists():
            seconds = Counter(json.loads(file.read_text()))
            file.unlink()
            return seconds
    raise TimeoutError(f"Process {pid} didn't report its threads.")
