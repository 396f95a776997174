"""The names that a list of threads can usefully be filtered by."""

from typing import NamedTuple

from signoff.bot.app.actor import Actor, Deployment


class FilterChoices(NamedTuple):
    agents: list[str]
    steps: list[str]
    tools: list[str]


def filter_choices(deployment: Deployment, actor: Actor) -> FilterChoices:
    """Only suggestions, since old threads have others. Members get what Slack's help tells them."""
    catalog = deployment.catalog
    if not deployment.sees_all(actor):
        return FilterChoices(sorted(agent.name for agent in catalog.entry_agents), [], [])
    steps = {step.name for agent in catalog.agents.values() for step in agent.steps}
    tools = {tool.name for _, tool in catalog.tools()}
    return FilterChoices(sorted(catalog.agents), sorted(steps), sorted(tools))
