"""An openai client, and a short way to send it the same request again with another body.

The client works out the address and the headers anew for each request, which is half of its cost.
This module is slow to import, so `Endpoint` imports it when it first connects.
"""

import json
from contextlib import suppress
from ssl import SSLError
from types import FunctionType, MethodType
from typing import Any

import httpx2
import openai
from openai import APIConnectionError, APIStatusError, APITimeoutError, DefaultHttpxClient


class _Http(DefaultHttpxClient):
    """Notes what the openai client writes, before tracing or the like has added to it."""

    written: tuple[httpx2.URL, httpx2.Headers, dict[str, Any]] | None = None

    def build_request(self, *arguments: Any, **options: Any) -> httpx2.Request:
        request = super().build_request(*arguments, **options)
        given = httpx2.Headers(options.get("headers"))
        varying = [name.encode() for name in ("content-length", "cookie") if name not in given]
        headers = [each for each in request.headers.raw if each[0].lower() not in varying]
        self.written = request.url, httpx2.Headers(headers), dict(request.extensions)
        return request

    def __del__(self) -> None:
        with suppress(Exception):  # The interpreter may be ending.
            self.close()


class Connection:
    def __init__(self, **options: Any) -> None:
        self._http = _Http()
        self.client = openai.OpenAI(http_client=self._http, **options)  # A test may patch it.

    def post(self, path: str, content: bytes) -> str:
        """Sends, returns and raises what `client.post` would, if nobody has changed the client."""
        written = self._http.written
        if not (written and written[0].path.endswith(path)) or self._needs_the_client():
            return self.client.post(path, content=content, cast_to=str)
        url, headers, extensions = written
        cookies = self._http.cookies  # A load balancer may have set one.
        request = httpx2.Request(
            "POST", url, headers=headers, cookies=cookies, content=content, extensions=extensions
        )
        try:
            response = self._http.send(request)
        except httpx2.TimeoutException as error:
            raise APITimeoutError(request) from error
        except (httpx2.RequestError, SSLError) as error:
            raise APIConnectionError(request=request) from error
        if not response.is_success:
            raise APIStatusError("It failed.", response=response, body=_error_in(response.text))
        return response.text

    def _needs_the_client(self) -> bool:
        client = self.client
        return bool(client.max_retries) or not all(map(_is_stock, (client.post, client.request)))


def _is_stock(method: object) -> bool:
    """Whether no tracer or mock has taken its place. A wrapper copies names, but not globals."""
    function = method.__func__ if type(method) is MethodType else None
    return type(function) is FunctionType and function.__globals__.get("__package__") == "openai"


def _error_in(text: str) -> object:
    try:
        body = json.loads(text)
    except (ValueError, RecursionError):
        return text.strip()
    return body.get("error", body) if isinstance(body, dict) else body
