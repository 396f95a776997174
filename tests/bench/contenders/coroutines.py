"""Tools for the async peers, which would pay for a hop to a thread to call a plain function."""

from functools import wraps

from tests.bench import workload


def _as_coroutine(function):
    @wraps(function)
    async def call(*arguments, **named):
        return function(*arguments, **named)

    return call


find_order = _as_coroutine(workload.find_order)
issue_refund = _as_coroutine(workload.issue_refund)
