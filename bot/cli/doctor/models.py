"""The checks of the models."""

from collections.abc import Iterator

from signoff import tool
from signoff.agents.definitions.catalog import Catalog
from signoff.agents.definitions.engine import Prompt, Provider
from signoff.agents.errors import ModelError, ModelUnavailable
from signoff.agents.journal.messages import user_message
from signoff.agents.journal.tree import Frame
from signoff.agents.models.model import Model
from signoff.bot.config.settings import Settings
from signoff.bot.config.store_settings import SettingError


def check_models(settings: Settings, catalog: Catalog | None) -> Iterator[str]:
    """Asks each model that is in use. One that fails doesn't keep the rest from being asked."""
    agents = list(catalog.agents.values()) if catalog else []
    problems = []
    if catalog and not catalog.needs_model:
        yield "No agent uses the default model."
    else:
        try:
            settings.require_model()
            default = settings.model(timeout=60)
            in_use = {agent.model_name or default.name for agent in agents if not agent.provider}
            for name in sorted(in_use or {default.name}):
                yield _ask(default, name, "OPENAI_BASE_URL")
        except (ModelError, SettingError) as error:
            problems.append(str(error))
    own = {agent.model: agent for agent in agents if isinstance(agent.model, Provider)}
    for model, agent in own.items():
        try:
            yield f"For {agent.name}, {_ask(model, model.name, 'its base_url')}"
        except ModelError as error:
            problems.append(f"For {agent.name}: {error}")
    if problems:
        raise SettingError(" ".join(problems))


def _ask(model: Provider, name: str, address: str) -> str:
    @tool
    def ping() -> None:
        """Do nothing."""

    try:
        # With a tool, because some models refuse tools on one of the APIs.
        model.reply(Prompt(Frame("doctor", [user_message("Say OK.")]), "", [ping], name))
    except ModelUnavailable as error:
        raise ModelError(f"{error} Check {address}, or try again later.") from None
    return (
        f"{name} answers over the {model.api} API." if isinstance(model, Model) else "it answers."
    )
