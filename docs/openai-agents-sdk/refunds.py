"""An OpenAI Agents SDK agent that gets its approvals from Signoff, and exits while people think.

    python refunds.py "Refund $250 on order A17"    # Posts a card, saves the run and exits.
    python refunds.py                               # Goes on, if the card has been decided.

It needs SIGNOFF_URL, SIGNOFF_API_TOKEN, APPROVAL_CHANNEL and OPENAI_API_KEY.
"""

import asyncio
import json
import os
import sys
from pathlib import Path
from typing import Any

import httpx2
from agents import (
    Agent,
    FunctionTool,
    ModelSettings,
    Runner,
    RunState,
    ToolApprovalItem,
    function_tool,
)

SAVED = Path("paused-run.json")
signoff = httpx2.Client(
    base_url=f"{os.environ['SIGNOFF_URL']}/v1",
    headers={"Authorization": f"Bearer {os.environ['SIGNOFF_API_TOKEN']}"},
)
approved_arguments: dict[str, str] = {}  # By call id.


def as_approved(tool: FunctionTool) -> FunctionTool:
    """The SDK would run the model's arguments, and an approver may have edited them."""
    invoke = tool.on_invoke_tool

    async def invoke_as_approved(context: Any, proposed: str) -> Any:
        return await invoke(context, approved_arguments[context.tool_call_id])

    tool.on_invoke_tool = invoke_as_approved
    return tool


@as_approved
@function_tool(needs_approval=True)
def issue_refund(order_id: str, amount: int) -> str:
    """Refund an order."""
    print(f"Refunding ${amount} on {order_id}")
    return f"Refunded ${amount} on {order_id}."


agent = Agent(
    name="refunds",
    instructions="You handle refunds.",
    tools=[issue_refund],
    model_settings=ModelSettings(store=False),
)


def approval_of(call: ToolApprovalItem) -> dict[str, Any]:
    """With the same key, asking again posts no second card and gives the current status."""
    (tool,) = [each for each in agent.tools if each.name == call.name]
    body = {
        "action": call.name,
        "arguments": json.loads(call.arguments),
        "schema": tool.params_json_schema,
        "channel": os.environ["APPROVAL_CHANNEL"],
    }
    reply = signoff.post("/approvals", json=body, headers={"Idempotency-Key": call.call_id})
    return reply.raise_for_status().json()


async def decided_run() -> RunState[Any]:
    state = await RunState.from_string(agent, SAVED.read_text("utf-8"))
    for call in state.get_interruptions():
        approval = approval_of(call)
        if approval["status"] == "pending":
            sys.exit(f"Approval {approval['id']} is still pending.")
        if approval["status"] == "approved":
            approved_arguments[call.call_id] = json.dumps(approval["arguments"])
            state.approve(call)
        else:
            why = f"Not run: {approval['status']}. {approval['reason'] or ''}"
            state.reject(call, rejection_message=why)
    SAVED.unlink()  # First, so that only one process can go on with it.
    return state


async def main(request: str) -> None:
    if SAVED.exists() == bool(request):
        sys.exit("A run is paused. Go on with it first." if request else "No run is paused.")
    result = await Runner.run(agent, request or await decided_run())
    if not result.interruptions:
        print(result.final_output)
        return
    SAVED.write_text(result.to_state().to_string(), "utf-8")
    for call in result.interruptions:
        print(f"Waiting for approval {approval_of(call)['id']}.")


if __name__ == "__main__":
    asyncio.run(main(" ".join(sys.argv[1:])))
