"""The checks of the Slack app."""

from collections.abc import Iterator

from signoff.agents.definitions.catalog import Catalog
from signoff.bot.cli.doctor.blocks import check_blocks
from signoff.bot.cli.doctor.findings import Caution
from signoff.bot.cli.doctor.samples import samples
from signoff.bot.config.settings import Settings
from signoff.bot.config.store_settings import SettingError
from signoff.bot.slack.client import NETWORK_ERRORS, Slack, explain
from signoff.bot.slack.directory import SlackDirectory
from signoff.bot.slack.manifest import OPTIONAL_SCOPES, REQUIRED_SCOPES


def check_slack(settings: Settings, catalog: Catalog | None) -> Iterator[str]:
    settings.require_slack(receiving=True)
    slack = Slack(settings)
    identity = slack.check_token()
    yield f"The bot token works, in workspace {identity.team_id}."
    if missing := [scope for scope in REQUIRED_SCOPES if scope not in identity.scopes]:
        raise SettingError(
            f"The bot lacks the scopes {', '.join(missing)}. "
            "Update the app from signoff manifest, and reinstall it."
        )
    for scope, without in OPTIONAL_SCOPES.items():
        if scope not in identity.scopes:
            yield Caution(f"Without the scope {scope}, {without}.")
    if catalog:
        yield from map(Caution, _unknown_people(catalog, SlackDirectory(slack)))
    if token := settings.slack_app_token:
        try:
            slack.client.apps_connections_open(app_token=token.get_secret_value())
        except NETWORK_ERRORS as error:
            raise explain(error, "SLACK_APP_TOKEN", "Basic Information") from None
        yield "The app token works, so Slack is reached over Socket Mode."
    yield from check_blocks(slack, samples())


def _unknown_people(catalog: Catalog, directory: SlackDirectory) -> Iterator[str]:
    for name in catalog.named():
        if directory.is_group(name) and not directory.members(name):
            yield f"The group {name} is empty, or doesn't exist in this workspace."
        # A bot's own id can be listed only in `requesters`. Its user's id is "nobody".
        if not directory.is_group(name) and directory.kind_of(name) == "nobody":
            yield f"{name} is not an active person of this workspace, so their word won't count."
