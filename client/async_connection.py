"""`Connection` for asyncio, where a request that waits holds no thread."""

import asyncio
import ssl
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import httpx2

from signoff.client.endpoint import Endpoint
from signoff.client.exchange import PATIENCE, Exchange, Outage


class AsyncConnection:
    """It keeps no socket between requests, so it needs no closing and suits any event loop."""

    def __init__(self, url: str | None = None, token: str | None = None) -> None:
        self._endpoint = Endpoint(url, token)
        self.url = self._endpoint.url

    async def send(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        key: str | None = None,
        wait: float = 0,
        patience: float = PATIENCE,
    ) -> Any:
        """The reply's JSON. The request must be safe to repeat. `wait` makes it a long poll."""
        exchange = Exchange(self._endpoint, path, body, key, wait, patience)
        while True:
            http = httpx2.AsyncClient(**self._options)
            try:
                async with asyncio.timeout(exchange.seconds), http:
                    reply = await http.request(
                        method, exchange.url, content=exchange.data, headers=exchange.headers
                    )
                retry_after = reply.headers.get("Retry-After")
                answer = exchange.read(reply.status_code, retry_after, reply.content)
                await asyncio.sleep(exchange.rest)
                return answer
            except (Outage, OSError, httpx2.HTTPError) as error:
                pause = exchange.pause_after(error)
            await asyncio.sleep(pause)

    @cached_property
    def _options(self) -> dict[str, Any]:
        """The certificates and the proxy that `Connection` would use."""
        parts = urlsplit(self.url)
        proxy = None if proxy_bypass(parts.netloc) else getproxies().get(parts.scheme)
        if proxy and "://" not in proxy:
            proxy = f"http://{proxy}"
        is_tls = parts.scheme == "https"  # Loading the certificates takes a while.
        verify = ssl.create_default_context() if is_tls else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        return {"verify": verify, "proxy": proxy, "trust_env": False, "timeout": None}
