"""The SDK's client, with a shorter path for the calls that every thread makes.

The SDK builds an opener and a connection for each call, which costs three times the CPU.
"""

import json
from typing import Any
from urllib.parse import urlencode
from urllib.request import getproxies

from slack_sdk import WebClient
from slack_sdk.web import SlackResponse

from signoff.bot.slack.kept_alive import KeptAlive

# Whoever makes these tries again after a failure. A form or a private reply has only one try, so
# it doesn't risk a connection that Slack is just closing.
_EVERYDAY = {
    "assistant.threads.setStatus",
    "chat.postMessage",
    "chat.update",
    "conversations.members",
    "users.info",
}


class KeptAliveClient(WebClient):
    """Its copies share its connections."""

    def __init__(self, token: str, **options: Any) -> None:
        super().__init__(token, **options)
        scheme = self.base_url.partition(":")[0]
        proxy = self.proxy or getproxies().get(scheme)
        needs_urllib = proxy and scheme != "https"
        self._kept = None if needs_urllib else KeptAlive(self.base_url, self.ssl, proxy)

    def api_call(self, api_method: str, **call: Any) -> SlackResponse:
        if not (self._kept and api_method in _EVERYDAY):
            return super().api_call(api_method, **call)
        params = {name: it for name, it in call.get("params", {}).items() if it is not None}
        if payload := call.get("json"):
            kind, body = "application/json;charset=utf-8", json.dumps(payload)
        else:
            kind, body = "application/x-www-form-urlencoded", urlencode(params)
        headers = {**self.headers, "Authorization": f"Bearer {self.token}", "Content-Type": kind}
        response, content = self._kept.post(api_method, body.encode(), headers, self.timeout)
        reply = SlackResponse(
            client=self,
            http_verb="POST",
            api_url=self.base_url + api_method,
            # With these the SDK asks for further pages.
            req_args={"headers": headers, "params": params, "json": payload, "data": None},
            data=_parsed(content),
            headers=dict(response.getheaders()),
            status_code=response.status,
        )
        reply.validate()  # type: ignore[no-untyped-call]
        return reply


def _parsed(content: bytes) -> Any:
    try:
        return json.loads(content)
    except ValueError:  # A proxy's page.
        words = " ".join(content[:200].decode(errors="replace").split())
        return {"ok": False, "error": f"Received a response in a non-JSON format: {words}"}
