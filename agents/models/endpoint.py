"""Where a model's requests go, and the credentials that go with them."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from signoff.agents.errors import ModelError
from signoff.agents.limits import storable

if TYPE_CHECKING:
    from signoff.agents.models.connection import Connection

_OPENAI = "https://api.openai.com/v1"
# Azure's portal shows the address of an operation, and people paste it whole.
_OPERATION = re.compile(r"(/chat/completions|/responses)?/*$")
_SHORTEST_SECRET = 8


@dataclass(frozen=True)
class Endpoint:
    url: str | None = field(repr=False)  # None is OpenAI.
    key: str | None = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)
    takes_environment: bool  # Whether OPENAI_ORG_ID and its like are meant for this server.

    def connect(self, timeout: float, max_retries: int) -> "Connection":
        from openai import Omit, Timeout  # Slow to import, and most commands never need it.

        from signoff.agents.models.connection import Connection

        if not all(re.fullmatch(r"[ -~]*", it) for it in (self.key or "", *self.headers.values())):
            raise ModelError("The model's key or a header holds a line break or a curly quote.")
        address = _split(self.url)
        query = dict(parse_qsl(address.query, keep_blank_values=True))
        headers: dict[str, Any] = {}
        key = self.key or "none"  # Local servers want none, but the client wants one.
        if not self.takes_environment:
            ambient = os.getenv("OPENAI_CUSTOM_HEADERS", "").splitlines()
            names = [line.partition(":")[0].strip() for line in ambient]
            headers = dict.fromkeys([*names, "OpenAI-Organization", "OpenAI-Project"], Omit())
            headers = {name: it for name, it in headers.items() if name.lower() != "authorization"}
            headers["Authorization"] = f"Bearer {key}"
        is_azure = "api-version" in query or (address.hostname or "").endswith(".azure.com")
        if is_azure and self.key and not self.key.startswith("eyJ"):  # Not an Entra ID token.
            headers["api-key"] = self.key
        given = {name.lower() for name in self.headers}
        headers = {name: it for name, it in headers.items() if name.lower() not in given}
        return Connection(
            api_key=key,
            base_url=address._replace(query="", fragment="").geturl(),
            default_query=query,  # The client would put the path after a query in the address.
            default_headers={**headers, **self.headers},
            timeout=Timeout(timeout, connect=5),
            max_retries=max_retries,
        )

    def without_secrets(self, text: str) -> str:
        """Text that is safe to show, since servers repeat the credentials that they refuse."""
        address = _split(self.url)
        in_query = [value for name, value in parse_qsl(address.query) if name != "api-version"]
        in_headers = [value.removeprefix("Bearer ") for value in self.headers.values()]
        secrets = [self.key or "", unquote(address.password or ""), *in_query, *in_headers]
        for secret in sorted(secrets, key=len, reverse=True):
            if len(secret) >= _SHORTEST_SECRET:
                text = text.replace(secret, "[the key]")
        return str(storable(text))


def is_default_server(url: str | None) -> bool:
    """Whether the OPENAI_ variables describe this server. One host may serve several, by path."""
    this, default = _split(url), _split(os.getenv("OPENAI_BASE_URL"))
    return _place(this) == _place(default)


def default_api(url: str | None) -> str:
    is_responses = not url or urlsplit(url).path.rstrip("/").endswith("/responses")
    return "responses" if is_responses else "chat"


def _split(url: str | None) -> SplitResult:
    address = urlsplit((url or "").strip() or _OPENAI)
    return address._replace(path=_OPERATION.sub("", address.path, count=1))


def _place(address: SplitResult) -> tuple[str, str, str]:
    usual_port = ":443" if address.scheme == "https" else ":80"
    return address.scheme, address.netloc.lower().removesuffix(usual_port), address.path
