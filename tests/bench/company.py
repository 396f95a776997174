"""The workload as Signoff's agent. Real processes load this file, and log their refunds."""

import os
import sys
from pathlib import Path

from signoff import Agent, ToolContext, tool

sys.path.append(str(Path(__file__).parents[2]))  # `tests` isn't installed.

from tests.bench import thread_times, workload

_LOG = os.getenv("BENCH_REFUNDS")


def issue_refund(order_id: str, amount: int, ctx: ToolContext) -> str:
    """Refund an order."""
    result = workload.issue_refund(order_id, amount)
    if _LOG:
        with Path(_LOG).open("a") as log:
            log.write(f"{ctx.thread_id} {os.getpid()} {workload.refunds[-1]}\n")
    return result


def agent(approval):
    return Agent(
        name="refunds",
        instructions=workload.INSTRUCTIONS,
        tools=[tool(workload.find_order), tool(issue_refund, approval=approval)],
        max_turns=workload.MOST_TURNS,
    )


refunds = agent(approval=True)

if _LOG:
    thread_times.offer()
