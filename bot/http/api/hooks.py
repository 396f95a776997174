"""The routes under /v1/hooks/, for the pre-tool hooks of coding agents."""

from typing import Annotated, Any, Literal, Self

from flask import Blueprint, request
from flask.typing import ResponseReturnValue
from pydantic import Field, model_validator

from signoff.agents.journal.entries import ClientCall
from signoff.agents.journal.kinds.conversation import Hooked
from signoff.bot.app.actor import Deployment
from signoff.bot.app.callers import hooks
from signoff.bot.http.api import bodies
from signoff.bot.http.api.auth import caller
from signoff.bot.http.api.long_poll import once_settled

_CLIENTS = {"claude": "Claude Code", "codex": "Codex", "gemini": "Gemini CLI"}
Name = Annotated[str, Field(min_length=1, max_length=200)]
Path = Annotated[str, Field(max_length=4096)]


class NewHookCall(bodies.BodyWithFacts):
    client: Literal["claude", "codex", "gemini"]
    session: str = Field("", max_length=200)
    folder: Path = ""
    user: str = Field("", max_length=200)
    tool: Name
    client_tool: Name
    arguments: dict[str, Any] = {}
    paths: list[Path] = []
    editable: list[str] = []
    secrets: tuple[Annotated[str, Field(min_length=8)], ...] = ()

    @model_validator(mode="after")
    def _has_a_command(self) -> Self:
        if self.tool == "shell" and not isinstance(self.arguments.get("command"), str):
            raise ValueError("A shell call needs arguments.command, as one string")
        return self

    def as_call(self) -> hooks.HookCall:
        where = self.model_dump(include={"session", "folder", "user"})
        what = self.model_dump(include={"tool", "client_tool", "folder", "paths", "editable"})
        client = ClientCall(way="hook", client=_CLIENTS[self.client], **where)
        facts = self.stored_facts(self.secrets)
        return hooks.HookCall(client, Hooked(**what), self.arguments, facts, self.secrets)


def hooks_routes(deployment: Deployment) -> Blueprint:
    routes = Blueprint("hooks", __name__, url_prefix="/hooks")

    @routes.get("/rules")
    def read_rules() -> ResponseReturnValue:
        return {"rules": hooks.read_rules(deployment, caller())}

    @routes.post("/calls")
    def ask() -> ResponseReturnValue:
        approval = hooks.ask(deployment, caller(), NewHookCall.read(request.get_data()).as_call())
        return (approval, 201) if approval else {"status": "unmatched"}

    @routes.get("/calls/<id>")
    def read(id: str) -> ResponseReturnValue:
        return once_settled(hooks.read(deployment, caller(), id))

    @routes.post("/calls/<id>/collect")
    def collect(id: str) -> ResponseReturnValue:
        claim = bodies.Claim.read(request.get_data()).claim
        return hooks.collect(deployment, caller(), id, claim)

    return routes
