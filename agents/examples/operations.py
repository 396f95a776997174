"""An operations agent: a config change shows as a diff, patches as a batch, restarts by grant."""

import tomllib
from dataclasses import asdict
from datetime import timedelta
from typing import Annotated, Any, Literal

from pydantic import Field

from signoff import Agent, Approval, Diff, Grants, Table, ToolContext, tool
from signoff.agents.examples import effects, fleet

Service = Literal["accounts", "billing", "catalog", "checkout", "gateway", "search"]
LONGEST_TIMEOUT_MS = 30_000


@tool(scopes=["config"], idempotent=True)
def read_config() -> str:
    """Read the gateway's config file. The first line gives its revision, and isn't part of it."""
    revisions = fleet.config_revisions()
    return f"Revision {len(revisions)} of {fleet.CONFIG}:\n{revisions[-1]}"


def the_change(args: Any) -> dict[str, Diff]:
    return {fleet.CONFIG: Diff(fleet.config_revisions()[-1], args.content)}


def is_safe_to_load(args: Any) -> str | None:
    # Otherwise it would undo a change that the card's diff didn't show.
    if args.replaces_revision != len(fleet.config_revisions()):
        return f"{fleet.CONFIG} has changed since revision {args.replaces_revision} was read."
    try:
        routes = tomllib.loads(args.content).get("routes", {})
    except tomllib.TOMLDecodeError as error:
        return f"That isn't valid TOML: {error}."
    for name, route in routes.items():
        timeout = route.get("timeout_ms")
        if not isinstance(timeout, int) or not 0 < timeout <= LONGEST_TIMEOUT_MS:
            return f"The {name} route needs a timeout_ms from 1 to {LONGEST_TIMEOUT_MS}."
    return None if routes else "The gateway needs at least one route."


@tool(
    scopes=["config"],
    risk="high",
    approval=Approval(preview=the_change, check=is_safe_to_load, editable=["content"]),
)
def write_config(ctx: ToolContext, content: str, replaces_revision: int) -> str:
    """Replace the gateway's config file.

    Args:
        content: The whole file.
        replaces_revision: The revision that was read.
    """
    revision = replaces_revision + 1
    effects.record("write_config", revision=revision, approvers=ctx.approvers, content=content)
    return f"Wrote revision {revision} of {fleet.CONFIG}, and the gateway reloaded it."


@tool(scopes=["hosts"], idempotent=True)
def list_hosts(service: Service | None = None) -> list[dict[str, Any]]:
    """List the hosts of one service, or all of them."""
    return [asdict(host) for host in fleet.hosts().values() if service in (None, host.service)]


def about_the_host(args: Any) -> dict[str, Any]:
    host = fleet.host(args.host)
    return {"Installed": host.openssl, "Zone": host.zone}


# A batch needs no setting: five or more calls in one turn share a card.
@tool(
    scopes=["hosts"], risk="medium", approval=Approval(preview=about_the_host, editable=["openssl"])
)
def patch_host(
    ctx: ToolContext, host: str, openssl: Annotated[str, Field(pattern=r"^\d+\.\d+\.\d+$")]
) -> str:
    """Patch one host.

    Args:
        openssl: The version of OpenSSL to install.
    """
    effects.record("patch_host", host=host, openssl=openssl, approvers=ctx.approvers)
    return f"Installed OpenSSL {openssl} on {host}."


def what_it_interrupts(args: Any) -> dict[str, Table]:
    hosts = [host for host in fleet.hosts().values() if host.service == args.service]
    rows = [(host.name, host.zone, host.connections) for host in hosts]
    return {"Hosts that restart": Table(rows, columns=["Host", "Zone", "Connections"])}


@tool(
    scopes=["services"],
    risk="medium",
    approval=Approval(
        preview=what_it_interrupts,
        grants=Grants(longest=timedelta(hours=1), same=["service"]),
        allow_delegation=True,
    ),
)
def restart_service(
    ctx: ToolContext, service: Service, drain_seconds: Annotated[int, Field(ge=0, le=300)] = 30
) -> str:
    """Restart a service, one host at a time.

    Args:
        drain_seconds: How long each host has to finish its requests.
    """
    effects.record(
        "restart_service", name=service, drain_seconds=drain_seconds, approvers=ctx.approvers
    )
    return f"Restarted {service} on {fleet.SERVICES[service]} hosts."


operations = Agent(
    name="operations",
    description="Changes the gateway's config, patches hosts and restarts services.",
    instructions="You run the shop's servers. Look before you change anything, and say why "
    "beside each call. Change only the lines that you must, and patch all hosts in one turn.",
    tools=[read_config, write_config, list_hosts, patch_host, restart_service],
)
