"""Reviewing what agents, policies and hooks may do, which is for admins and auditors."""

from signoff.agents.errors import Refused
from signoff.bot.app.actor import Actor, Deployment
from signoff.bot.views.oversight.agents.gates import HookView, PolicyView, hooks_of, policies_of
from signoff.bot.views.oversight.agents.profile import AgentProfile, profiles_of
from signoff.bot.views.oversight.graph import Graph, graph_of


class NoSuchAgent(Refused):
    pass


def list_agents(deployment: Deployment, actor: Actor) -> list[AgentProfile]:
    """Those that people can start come first."""
    _require_reviewer(deployment, actor)
    catalog = deployment.catalog
    profiles = profiles_of(list(catalog.agents.values()), catalog)
    return sorted(profiles, key=lambda each: (not each.is_entry, each.name.lower()))


def review_agent(deployment: Deployment, actor: Actor, name: str) -> tuple[AgentProfile, Graph]:
    _require_reviewer(deployment, actor)
    catalog = deployment.catalog
    by_name = {each.name.lower(): each for each in catalog.agents.values()}
    if (agent := by_name.get(name.lower())) is None:
        raise NoSuchAgent("This deployment has no agent of that name.")
    return profiles_of([agent], catalog)[0], graph_of(agent, catalog)


def list_policies(deployment: Deployment, actor: Actor) -> list[PolicyView]:
    _require_reviewer(deployment, actor)
    return policies_of(deployment.catalog)


def list_hooks(deployment: Deployment, actor: Actor) -> list[HookView]:
    _require_reviewer(deployment, actor)
    return hooks_of(deployment.catalog)


def _require_reviewer(deployment: Deployment, actor: Actor) -> None:
    if not deployment.sees_all(actor):
        raise Refused("Only admins and auditors can see how the agents are set up.")
