"""A caller of /v1/. Every reply, and every request that succeeds, must fit the OpenAPI document."""

from functools import cache

import requests
from openapi_core import OpenAPI
from openapi_core.contrib.requests import RequestsOpenAPIRequest, RequestsOpenAPIResponse

from signoff.bot.http.api.routes import openapi_document
from signoff.store import tokens

TOKEN = "token-for-the-tests"


@cache
def contract():
    return OpenAPI.from_dict(openapi_document())


def call(world, method, path, body=None, *, key=None, token=TOKEN, headers=(), **more):
    given = {"Authorization": token and f"Bearer {token}", "Idempotency-Key": key, **dict(headers)}
    reply = requests.request(
        method, f"{world.url}/v1{path}", json=body, headers=given, timeout=10, **more
    )
    request = RequestsOpenAPIRequest(reply.request)
    contract().validate_response(request, RequestsOpenAPIResponse(reply))
    if reply.ok and "data" not in more:
        contract().validate_request(request)
    world.settle()
    return reply


def signal(world, name, data=None, *, key="first", to=None, **body):
    path = f"/threads/{to or world.thread.row.id}/signals/{name}"
    return call(world, "POST", path, {"data": data or {}, **body}, key=key)


def new_token(world, *can, name="laptop", **limits):
    """A token's secret. The limits are lists, such as channels=["C0OPS"]."""
    return tokens.create(world.database, name, tokens.Rights(can=can, **limits), "cli:root")
