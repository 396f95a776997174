"""Stands in for the services that send signals. It posts them to the real API."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from secrets import token_hex
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import ProxyHandler, Request, build_opener

from signoff.agents.definitions.catalog import Catalog
from signoff.agents.definitions.steps import Signal
from signoff.store.database.database import Database, StoreUnavailable
from signoff.store.threads import journals, lookup


@dataclass
class Sender:
    database: Database
    catalog: Catalog
    url: str
    token: str
    _listed: list[dict[str, Any]] = field(default_factory=list, init=False)

    def possible(self) -> list[dict[str, Any]]:
        """Lists unfinished threads' signals, due or not, so people can try early and late ones."""
        with suppress(StoreUnavailable):  # The page asks again in a moment.
            self._listed = self._read()
        return self._listed

    def _read(self) -> list[dict[str, Any]]:
        found = []
        for thread_id in lookup.unfinished(self.database):
            owner = self.catalog.agents.get(
                journals.load(self.database, thread_id).state.root.agent
            )
            steps = owner.steps if owner else ()  # An API approval has no agent.
            for signal in (signal for step in steps for signal in step.signals):
                found.append({"thread": thread_id, "name": signal.name, "data": _example(signal)})
        return found

    def send(self, thread_id: str, name: str, data: str) -> str:
        request = Request(
            f"{self.url}/v1/threads/{quote(thread_id, '')}/signals/{quote(name, '')}",
            f'{{"data": {data.strip() or "{}"}}}'.encode(errors="replace"),
            {"Authorization": f"Bearer {self.token}", "Idempotency-Key": token_hex(8)},
        )
        try:
            reply = build_opener(ProxyHandler({})).open(request, timeout=10)
        except HTTPError as refusal:
            reply = refusal
        with reply:
            body = json.load(reply)
        return f"Signoff answered {reply.status}: {body.get('error') or body['status']}"


def _example(signal: Signal) -> dict[str, Any]:
    fields = signal.payload.model_fields if signal.payload else {}
    return {name: each.examples[0] if each.examples else "" for name, each in fields.items()}
