"""The routes under /v1/mcp/, for `signoff mcp`."""

from typing import Annotated, Any

from flask import Blueprint, request
from flask.typing import ResponseReturnValue
from pydantic import StringConstraints

from signoff.agents.journal.entries import ClientCall
from signoff.bot.app.actor import Deployment
from signoff.bot.app.callers import mcp
from signoff.bot.http.api.auth import caller
from signoff.bot.http.api.bodies import Body, Claim, User
from signoff.bot.http.api.long_poll import once_settled

_Name = Annotated[str, StringConstraints(min_length=1, max_length=200)]


class _Listing(Body):
    agent: _Name
    requester: User | None = None


class _NewCall(_Listing):
    tool: _Name
    arguments: dict[str, Any] = {}
    client: _Name
    session: _Name
    folder: Annotated[str, StringConstraints(max_length=4096)] = ""
    user: Annotated[str, StringConstraints(max_length=200)] = ""


def mcp_routes(deployment: Deployment) -> Blueprint:
    routes = Blueprint("mcp", __name__, url_prefix="/mcp")

    @routes.post("/tools")
    def list_tools() -> ResponseReturnValue:
        body = _Listing.read(request.get_data())
        return mcp.list_tools(deployment, caller(), body.agent, body.requester)

    @routes.post("/calls")
    def call_tool() -> ResponseReturnValue:
        body = _NewCall.read(request.get_data())
        call = ClientCall(
            way="mcp", client=body.client, session=body.session, folder=body.folder, user=body.user
        )
        asked = body.agent, body.requester, call, body.tool, body.arguments
        return mcp.call_tool(deployment, caller(), *asked), 201

    @routes.get("/calls/<id>")
    def read_call(id: str) -> ResponseReturnValue:
        return once_settled(mcp.read_call(deployment, caller(), id))

    @routes.post("/calls/<id>/collect")
    def collect(id: str) -> ResponseReturnValue:
        return mcp.collect(deployment, caller(), id, Claim.read(request.get_data()).claim)

    return routes
