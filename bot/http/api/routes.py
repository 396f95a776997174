"""The routes under /v1/. None of them can decide."""

import json
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any

from flask import Blueprint, abort, g, request
from flask.typing import ResponseReturnValue
from ruamel.yaml import YAML
from werkzeug.exceptions import HTTPException

from signoff.agents.definitions.api_approvals import API, schema_like
from signoff.agents.errors import NeedsNewerVersion, OverLimit, SignoffError, Unavailable
from signoff.agents.journal.entries import Asked
from signoff.agents.journal.journal import new_id
from signoff.agents.workflows.transitions import UnknownSignal
from signoff.bot.app.actor import Actor, Deployment
from signoff.bot.app.callers import programs, rights
from signoff.bot.config.settings import Settings
from signoff.bot.http.api import bodies
from signoff.bot.http.api.auth import CHALLENGE, SEND_TOKEN, authenticate, caller, is_signed
from signoff.bot.http.api.hooks import hooks_routes
from signoff.bot.http.api.long_poll import once_settled
from signoff.bot.http.api.mcp import mcp_routes
from signoff.store import tokens
from signoff.store.threads.requests import KeyReused, NoSuchThread, Origin, Spent, Unauthenticated

_LONGEST_KEY = 255
_SIGNAL_CODES = {"accepted": 202, "duplicate": 200, "refused": 409}
_ERROR_CODES: list[tuple[Any, int]] = [
    ((NoSuchThread, UnknownSignal), 404),
    (Unauthenticated, 401),
    (rights.Forbidden, 403),
    ((KeyReused, Spent), 409),
    (OverLimit, 429),
    ((Unavailable, NeedsNewerVersion), 503),
    (SignoffError, 422),
]


@cache
def openapi_document() -> dict[str, Any]:
    document, *parts = (
        YAML(typ="safe").load((files(__package__) / f"openapi{part}.yaml").read_bytes())
        for part in ("", "_hooks", "_mcp")
    )
    for part in parts:
        document["paths"] |= part["paths"]
        document["components"]["schemas"] |= part["schemas"]
    return dict(document)


class Api:
    def __init__(self, deployment: Deployment, settings: Settings) -> None:
        self._deployment = deployment
        self._settings = settings

    def routes(self) -> Blueprint:
        routes = Blueprint("api", __name__, url_prefix="/v1")
        routes.before_request(self._authenticate)
        routes.get("/openapi.json")(openapi_document)
        routes.post("/approvals")(self.ask_for_approval)
        routes.get("/approvals/<id>")(self.read_approval)
        routes.post("/approvals/<id>/cancel")(self.cancel_approval)
        routes.post("/threads")(self.start_thread)
        routes.get("/threads")(self.list_threads)
        routes.get("/threads/<id>")(self.read_thread)
        routes.post("/threads/<path:address>/signals/<name>")(self.send_signal)
        routes.register_blueprint(hooks_routes(self._deployment))
        routes.register_blueprint(mcp_routes(self._deployment))
        routes.register_error_handler(SignoffError, _explain)
        routes.app_errorhandler(HTTPException)(_explain)  # A wrong path reaches no blueprint.
        return routes

    def _authenticate(self) -> None:
        deployment, settings = self._deployment, self._settings
        g.caller = authenticate(deployment, settings)
        g.has_token = g.caller is not None
        if g.has_token:
            return
        if not (settings.signoff_api_token or tokens.any_made(deployment.database)):
            abort(404, "The API is off. Run `signoff tokens create`, or set SIGNOFF_API_TOKEN.")
        if request.endpoint == "api.send_signal":
            if not is_signed(settings):
                raise Unauthenticated(f"{SEND_TOKEN} Or sign it.")
            g.caller = Actor(API, "program")
        elif request.endpoint != "api.openapi_document":
            raise Unauthenticated(SEND_TOKEN)

    def ask_for_approval(self) -> ResponseReturnValue:
        rights.require(caller(), "approvals")  # First, so that a bad body hides no 403.
        body = bodies.NewApproval.read(request.get_data())
        schema = schema_like(body.arguments) if body.json_schema is None else body.json_schema
        calls_back = self._settings.signoff_callback_url is not None
        asked = Asked(
            action=body.action,
            parameters=schema,
            policy=body.policy,
            calls_back=calls_back,
            facts=body.stored_facts(),
        )
        actor, origin = rights.acting_for(caller(), body.requester), _origin("approval", body)
        text = (body.description or "").strip() or body.action
        id = programs.ask_for_approval(self._deployment, actor, asked, body.arguments, text, origin)
        return programs.read_approval(self._deployment, actor, id), 201

    def read_approval(self, id: str) -> ResponseReturnValue:
        return once_settled(programs.read_approval(self._deployment, caller(), id))

    def cancel_approval(self, id: str) -> ResponseReturnValue:
        reason = bodies.Cancellation.read(request.get_data()).reason.strip()
        return programs.cancel_approval(self._deployment, caller(), id, reason)

    def start_thread(self) -> ResponseReturnValue:
        rights.require(caller(), "threads")
        body = bodies.NewThread.read(request.get_data())
        actor, origin = rights.acting_for(caller(), body.requester), _origin("thread", body)
        id = programs.start_thread(self._deployment, actor, body.agent, body.request, origin)
        return self.read_thread(id), 201

    def list_threads(self) -> dict[str, Any]:
        rights.require(caller(), "threads")
        query = bodies.ThreadQuery.read(request.args.to_dict(flat=False))
        wanted = query.filters, query.after, query.limit
        return programs.list_threads(self._deployment, caller(), *wanted)

    def read_thread(self, id: str) -> dict[str, Any]:
        return programs.read_thread(self._deployment, caller(), id)

    def send_signal(self, address: str, name: str) -> ResponseReturnValue:
        rights.require(caller(), "signals")
        body = bodies.Signal.read(request.get_data())
        # A signature covers its own id and no other header, so only that id can stop a replay.
        uses_own = g.has_token and "Idempotency-Key" in request.headers
        key = _key("Idempotency-Key" if uses_own else "webhook-id")
        sent = address, name, body.data, key, body.timestamp
        receipt = programs.send_signal(self._deployment, caller(), *sent)
        why = {"error": receipt.why} if receipt.why else {}
        reply = {"thread": receipt.thread_id, "status": receipt.status, **why}
        return reply, _SIGNAL_CODES[receipt.status]


def _key(header: str) -> str:
    if not 0 < len(key := request.headers.get(header, "")) <= _LONGEST_KEY:
        abort(400, f"Send an Idempotency-Key of 1 to {_LONGEST_KEY} characters.")
    return key


def _origin(kind: str, body: bodies.NewApproval | bodies.NewThread) -> Origin:
    key = _key("Idempotency-Key") if "Idempotency-Key" in request.headers else new_id(16)
    content = json.dumps(body.model_dump(exclude_defaults=True), sort_keys=True).encode()
    return Origin(f"{kind}:{key}", body.channel, via_api=True, digest=sha256(content).hexdigest())


def _explain(error: Exception) -> ResponseReturnValue:
    if isinstance(error, HTTPException):
        return {"error": error.description}, error.code or 500
    code = next(code for kind, code in _ERROR_CODES if isinstance(error, kind))
    return {"error": str(error)}, code, CHALLENGE if code == 401 else {}
