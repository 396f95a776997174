"""The routes under /v1/hooks/, for the pre-tool hooks of coding agents."""

from flask import Blueprint

from signoff.bot.app.actor import Deployment


def hooks_routes(deployment: Deployment) -> Blueprint:
    return Blueprint("hooks", __name__, url_prefix="/hooks")
