"""The routes under /v1/mcp/, for `signoff mcp`."""

from flask import Blueprint

from signoff.bot.app.actor import Deployment


def mcp_routes(deployment: Deployment) -> Blueprint:
    return Blueprint("mcp", __name__, url_prefix="/mcp")
