"""Agents of a real size, and MCP servers for them."""

from datetime import timedelta

from signoff import Agent, Approval, Grants, Handoff, Signal, Step, tool
from tests.agents.mcp import toy
from tests.agents.mcp.kit import write
from tests.support.world import FRANKIE, MORGAN, SAM

HOUR = timedelta(hours=1)
ODD = "<script>alert(1)</script> \u202eשלום 🙂\r\n" + "long " * 40_000
NAMES = [f"{verb}_{thing}_{n}" for verb in ("get", "set") for thing in "ab" for n in range(25)]
FILE = """
[policies.payments]
approvers = ["S0FINANCE"]
quorum = 2
when.amount = { above = 100, below = 1e6 }
when.to.not_one_of = ["us", "`them`"]

[policies.deploys]
remind_after = "2d"

[mcp.toy]
url = "URL"
trust_hints = true
tools.pay = { approval = "payments", risk = "high" }

[agents.desk]
instructions = "desk"
description = "Looks after the account."
mcp = ["toy"]
tools = ["ask_requester", "recall_notes", "keep_agent_note"]

[[hooks]]
tool = "shell"
matches.command = "terraform plan*"
approval = false

[[hooks]]
tool = "shell"
matches.command = ["terraform *", "kubectl delete*"]
approval = "deploys"
"""


def deploy_file(world, server, text=FILE, **settings):
    return world.deploy(SIGNOFF_AGENTS=write(text.replace("URL", server.url)), **settings)


def hundred_tools():
    return [toy.listed(name, {"readOnlyHint": name.startswith("get")}) for name in NAMES]


def named(name, description="Does its work.", **options):
    def act(amount: int = 0, note: str = "") -> str:
        return "Done."

    return tool(name=name, description=description, **options)(act)


def is_large(arguments):
    return arguments.amount > 100


def on_call(arguments):
    return [MORGAN]


def front_desk():
    """Every kind of gate, and other agents behind gated and ungated ways."""
    strict = Approval(
        approvers=["S0FINANCE", SAM],
        quorum=2,
        exclude=[FRANKIE],
        editable=["amount"],
        require_reason=True,
        allow_delegation=True,
        channel="C0OPS",
        remind_after=HOUR,
        escalate_after=4 * HOUR,
        escalate_to=["S0SECURITY"],
        expires_after=48 * HOUR,
        check=is_large,
    )
    legal = Agent("legal", "legal", [named("sue")], entry=False)
    clerk = Agent("clerk", "clerk", [named("file_away")], handoffs=[legal])
    fraud = Agent("fraud", "fraud", [named("freeze", risk="critical")], private=True)
    tools = [
        named("look_up", ODD),
        named("refund", approval=Approval(when=is_large)),
        named("restart", approval=Approval(grants=Grants(HOUR, same=["note"]), allow_self=True)),
        named("wire", approval=[strict, Approval(approvers=on_call, when=is_large)], risk="high"),
        clerk.as_tool(),
    ]
    handoffs = [Handoff(fraud, approval=True)]
    desk = Agent("desk", "desk", tools, description=ODD, handoffs=handoffs, requesters=[SAM])
    fraud.handoffs.append(desk)
    return desk


def long_workflow(count=20):
    """Each step leads on by a tool, a signal or a plain move, and every fifth leads back too."""
    steps = []
    for n in range(count - 1):
        to, back = f"step_{n + 1}", [f"step_{n - 3}"] if n % 5 == 4 else []
        if n % 3 == 0:
            finish = named(f"finish_{n}", moves_to=to, approval=n % 2 == 1)
            steps.append(Step(f"step_{n}", tools=[finish], next=[to, *back]))
        elif n % 3 == 1:
            signals = [Signal(f"done_{n}", to), Signal("progress")]
            steps.append(Step(f"step_{n}", signals=signals, next=back))
        else:
            steps.append(Step(f"step_{n}", next=[to, *back]))
    return Agent("pipeline", "pipeline", [named("n" * 64)], steps=[*steps, Step(to)])
