"""The Redis of `signoff run` and the demo, which lives in their own process."""

from typing import Any

from fakeredis import FakeRedis


class InProcessRedis(FakeRedis):
    def blmove(self, first_list: str, second_list: str, timeout: int, *ends: Any) -> Any:
        """Pops instead, since fakeredis's own doesn't block and so has idle workers spin.

        RQ's second list is for finding a job after a crash, which this Redis doesn't survive.
        """
        taken: Any = self.blpop([first_list], timeout)
        return taken and taken[1]
