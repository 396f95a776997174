"""`signoff demo`: the real app, against stand-ins for Slack and, if need be, the model."""

import logging
import shlex
import shutil
import sys
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from secrets import token_hex
from typing import get_args

import typer
from pydantic import HttpUrl, SecretStr

from signoff.agents.loop.client_tools import client_tools
from signoff.bot.app.actor import Actor
from signoff.bot.app.callers import tokens
from signoff.bot.cli.demo.app import DemoApp, populate
from signoff.bot.cli.demo_history import make_history, with_example_price
from signoff.bot.cli.processes import stop_on_signal
from signoff.bot.config.loading import build_catalog
from signoff.bot.config.logs import configure_logging
from signoff.bot.config.settings import Settings
from signoff.bot.config.store_settings import SettingError
from signoff.bot.console.app import mount
from signoff.bot.sandbox.model.script import demo_script
from signoff.bot.sandbox.model.server import ModelServer
from signoff.bot.sandbox.slack import Workspace
from signoff.bot.service import Service, listening
from signoff.store.tokens import Right, Rights

DATABASE = Path("signoff-demo.db")
_SCRIPTED = "Scripted model, not a real one. Set OPENAI_API_KEY for a real model."


def run_demo(*, with_history: bool = False) -> None:
    settings = Settings.read()
    if with_history and settings.signoff_agents:
        raise SettingError(
            "--history works only with the example agents, because it would run your agents' "
            "real tools hundreds of times. Unset SIGNOFF_AGENTS, or leave out --history."
        )
    stop = stop_on_signal()
    configure_logging(settings, logging.WARNING, "text")
    logging.getLogger("signoff.slack").addFilter(_is_news)
    with ExitStack() as running:
        with listening(settings):
            workspace = Workspace(settings.host, settings.port)
        mount(workspace.app, lambda: app.service.console)  # Only the page's port may be reachable.
        running.enter_context(workspace)
        workspace.banner = f"Model: {settings.signoff_model}"
        if not settings.has_model:
            scripted = running.enter_context(ModelServer(demo_script))
            settings = settings.model_copy(update={"openai_base_url": HttpUrl(scripted.base_url)})
            workspace.banner = _SCRIPTED
        host, settings = settings.host, demo_settings(workspace, settings)
        catalog = build_catalog(settings)
        populate(workspace, catalog, uses_examples=not settings.signoff_agents)

        for file in Path().glob(f"{DATABASE}*"):  # The stand-in starts empty, so the store must.
            file.unlink()
        if with_history:
            if not make_history(workspace, settings, stop):
                return
            settings = with_example_price(settings, is_scripted=workspace.banner == _SCRIPTED)
        app = DemoApp(workspace, settings, catalog, host)
        service = running.enter_context(app).service
        token = settings.secret("signoff_api_token", "")
        typer.echo(
            f"Open {workspace.url}\n{workspace.banner}\n"
            f"The API is at {service.url}/v1/, with the bearer token {token}\n"
            f"In another terminal: DATABASE_URL={settings.database} signoff threads list\n"
            f"\n{_ways_in(service)}\n\n"
            "Ctrl-C stops the demo."
        )
        stop.wait()


def _is_news(record: logging.LogRecord) -> bool:
    """What operators are told is logged as a warning, but the demo's own token is no cause."""
    return not record.getMessage().startswith("demo made the token demo ")


def _ways_in(service: Service) -> str:
    """A token for Riley, and commands that use it."""
    catalog = service.deployment.catalog
    rights = Rights(can=get_args(Right), channels=("C0GENERAL",), requesters=("U0RILEY",))
    token = tokens.create(service.deployment, Actor("demo", "operator"), "demo", rights, None)
    # Under `make demo`, the command isn't on the PATH.
    signoff = "signoff" if shutil.which("signoff") else f"{shlex.quote(sys.executable)} -m signoff"
    commands = [
        f"export SIGNOFF_URL={service.url} SIGNOFF_TOKEN={token}",
        f"{signoff} ask deploy service=web replicas:=3",
    ]
    if catalog.hooks:
        commands.append(f"{signoff} hook claude --install    # or codex, or gemini")
    if offered := [it.name for it in catalog.entry_agents if client_tools(it)]:
        agent = "refunds" if "refunds" in offered else offered[0]
        needs = "" if find_spec("mcp") else "    # needs the mcp extra"
        commands.append(f"claude mcp add {agent} -- {signoff} mcp {agent}{needs}")
    return "\n  ".join(["To ask from a script or a coding agent, as Riley:", *commands])


def demo_settings(workspace: Workspace, settings: Settings) -> Settings:
    """The settings with the demo's own Slack, database and queue, not the environment's."""
    own = {
        "slack_api_url": HttpUrl(workspace.api_url),
        "slack_bot_token": SecretStr(workspace.bot_token),
        "slack_signing_secret": SecretStr(workspace.signing_secret),
        "slack_app_token": None,
        "database_url": SecretStr(f"sqlite:///{DATABASE}"),
        "redis_url": None,
        "host": "127.0.0.1",
        "port": 0,
        "signoff_approvers": settings.signoff_approvers or ("U0MORGAN", "U0FINANCE"),
        "signoff_admins": settings.signoff_admins or ("U0ADMIN",),
        "signoff_auditors": settings.signoff_auditors or ("U0AUDITOR",),
        "signoff_url": workspace.url,
        "signoff_ops_channel": "C0OPS",
        "signoff_api_token": SecretStr(token_hex(12)),
        "signoff_callback_url": None,
        "signoff_command": "/signoff",
    }
    return settings.model_copy(update=own)
