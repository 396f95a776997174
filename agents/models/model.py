"""`Model`: the client for an OpenAI-compatible API."""

import os
import re
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic_core import to_json

from signoff.agents.definitions.engine import Prompt, Provider, Reply
from signoff.agents.errors import DefinitionError, ModelError, ModelUnavailable, RequestRefused
from signoff.agents.journal.messages import Message, calls_in, is_ours
from signoff.agents.models.api_formats import parse_reply
from signoff.agents.models.endpoint import Endpoint, default_api, is_default_server
from signoff.agents.models.provider_errors import FailedReply, Fault, Remedies, retry_after
from signoff.agents.models.quirks import Quirk
from signoff.agents.models.request import write_request

if TYPE_CHECKING:
    from openai import OpenAI

    from signoff.agents.models.connection import Connection

Api = Literal["responses", "chat"]
DEFAULT_MODEL = "gpt-6.2-sol"
DEFAULT_TIMEOUT = 300
_OUTPUT_CAPS = ("max_output_tokens", "max_completion_tokens", "max_tokens")
_RUN_RETRIES = 2
_VARIABLES = ("OPENAI_API_KEY", "OPENAI_BASE_URL", "SIGNOFF_MODEL", "SIGNOFF_MODEL_API")
_ABOUT_REPLIES = re.compile(
    r"encrypted|reasoning(?!_effort)|signature|call.?id|tool_use|tool_calls|\bitem\b|\.id\b"
    r"|extra.{0,20}(input|field)|(unknown|unrecognized) (parameter|name|field)|is unsupported",
    re.IGNORECASE,
)


class Model(Provider):
    """A model behind an OpenAI-compatible API.

    At the default server, what is left out comes from the environment. Another server is sent
    only what is given here.

    Args:
        name: The model, unless an agent names its own (`SIGNOFF_MODEL`).
        api: "responses" or "chat" (`SIGNOFF_MODEL_API`). By default chat with a base URL.
        base_url: `OPENAI_BASE_URL`. It may have a query, such as `?api-version=`.
        api_key: `OPENAI_API_KEY`.
        headers: More headers for each request.
        options: More fields for each request, such as `reasoning_effort`.
        context_budget: Tokens of input, past which a history is compacted.
        timeout: Seconds to wait for a reply.
        max_retries: Retries inside one call. By default none, but two as the model of a `Run`.
    """

    _endpoint: Endpoint | None = None  # A subclass with its own `reply` may never set it.

    def __init__(
        self,
        name: str | None = None,
        *,
        api: Api | None = None,
        base_url: str | None = None,
        api_key: str | None = None,
        headers: Mapping[str, str] | None = None,
        options: Mapping[str, Any] | None = None,
        context_budget: int | None = None,
        timeout: float = DEFAULT_TIMEOUT,
        max_retries: int | None = None,
    ) -> None:
        if context_budget is not None and (type(context_budget) is not int or context_budget < 1):
            raise DefinitionError(f"context_budget= takes a number of tokens: {context_budget!r}.")
        self.name = name or os.getenv("SIGNOFF_MODEL") or DEFAULT_MODEL
        self.base_url = base_url or os.getenv("OPENAI_BASE_URL") or None
        self.context_budget = context_budget
        self._given_api, self._given_key = api, (api_key or "").strip()
        self._headers = {key: value.strip() for key, value in (headers or {}).items()}
        self._options = dict(options or {})
        self._timeout = timeout
        self._max_retries = max_retries
        self._quirks: frozenset[Quirk] = frozenset()
        # Hashes of the last reply that another provider wrote, in each thread that changed to this.
        self._foreign_replies: deque[int] = deque(maxlen=1000)
        # Read once, since a program may set the variables anew for each model that it makes.
        self._shared = {name: os.getenv(name, "").strip() for name in _VARIABLES}
        self._is_at_default = is_default_server(self.base_url)
        self._configure(takes_key=self._is_at_default, takes_api=self._is_at_default)

    def _configure(self, *, takes_key: bool, takes_api: bool) -> None:
        """Fills in what was left out, from as much of the environment as is meant for it."""
        shared_api = self._shared["SIGNOFF_MODEL_API"].lower() if takes_api else None
        self.api = self._given_api or shared_api or default_api(self.base_url)
        if self.api not in ("responses", "chat"):
            raise ModelError(f"The model API must be responses or chat, not {self.api!r}.")
        shared_key = self._shared["OPENAI_API_KEY"] if takes_key else ""
        key = self._given_key or shared_key
        self._endpoint = Endpoint(self.base_url, key, self._headers, takes_key)
        self.remedies = Remedies(
            "Check the api_key of its Model.",
            "Check the name, base_url and api of its Model.",
            'Give its Model api="responses".',
        )
        if takes_key and key == shared_key:
            self.remedies = replace(self.remedies, key="Check OPENAI_API_KEY.")
        if self._is_at_default and self.name == (self._shared["SIGNOFF_MODEL"] or DEFAULT_MODEL):
            address = "Check SIGNOFF_MODEL, OPENAI_BASE_URL and SIGNOFF_MODEL_API."
            self.remedies = Remedies(self.remedies.key, address, "Set SIGNOFF_MODEL_API=responses.")

    @cached_property
    def as_default(self) -> Self:
        """This model as a `Run`'s only one, for which the environment's settings are meant.

        Its key is still withheld if OPENAI_BASE_URL shows that to be another server's.
        """
        if not self._endpoint:
            return self
        # A subclass's state, or a patched `reply`, must stay on the object that its owner has.
        model = copy(self) if type(self) is Model and "reply" not in vars(self) else self
        ours = vars(model).pop("_connection", None)
        if ours and vars(model).get("client") is ours.client:  # Not one that the program put there.
            del vars(model)["client"]
        is_its_key = self._is_at_default or not self._shared["OPENAI_BASE_URL"]
        model._configure(takes_key=is_its_key, takes_api=True)
        if model._max_retries is None:
            model._max_retries = _RUN_RETRIES
        return model

    @cached_property
    def client(self) -> "OpenAI":
        return self._connection.client

    @cached_property
    def _connection(self) -> "Connection":
        assert self._endpoint
        if not self._endpoint.key and not self.base_url:
            raise ModelError("No model is configured. Set OPENAI_API_KEY.")
        return self._endpoint.connect(self._timeout, self._max_retries or 0)

    def warm_up(self) -> None:
        """Import and make the client now, which takes about a second. Nothing is sent."""
        if self._endpoint:
            with suppress(Exception):  # The first turn meets it again, and reports it.
                _ = self._connection

    def reply(self, prompt: Prompt) -> Reply:
        """Asks the model. A refused request is sent again if another form may get through."""
        messages = prompt.frame.messages
        quirks, foreign = self._quirks, self._known_foreign(messages)
        replies = [at for at, each in enumerate(messages) if not is_ours(each)]
        end = replies[-1] + 1 if replies else 0
        while True:
            try:
                reply = self._ask(prompt, quirks, foreign)
            except RequestRefused as refusal:
                if more := Quirk.called_for(str(refusal)) - quirks:
                    quirks |= more
                elif foreign < end and _ABOUT_REPLIES.search(str(refusal)):
                    foreign = end  # The journal doesn't say which provider wrote a reply.
                else:
                    raise
            else:
                self._quirks |= quirks
                if end and foreign == end:
                    self._foreign_replies.append(hash(to_json(messages[end - 1])))
                return reply

    def _known_foreign(self, messages: Sequence[Message]) -> int:
        if not (known := set(self._foreign_replies.copy())):
            return 0
        places = (at for at, each in enumerate(messages, 1) if hash(to_json(each)) in known)
        return max(places, default=0)

    def _ask(self, prompt: Prompt, quirks: frozenset[Quirk], foreign: int) -> Reply:
        options = options_for(self, prompt)
        path, body, tools = write_request(self.api, prompt, options, quirks, foreign)
        reply = self._read(self._post(path, body))
        for slot in calls_in(reply.items):
            tools.restore_names(slot.function)
        reply.model = options["model"]
        # Some servers label a truncated turn as a finished one.
        caps = filter(None, map(options.get, _OUTPUT_CAPS))
        reply.cut |= any(reply.tokens[1] >= cap for cap in caps)
        return reply

    def _post(self, path: str, body: Mapping[str, Any]) -> str:
        """Post plain JSON and return text, so provider fields survive and nothing is reparsed."""
        from openai import APIConnectionError, APIStatusError

        try:
            # A program that has had the client may have changed or replaced it.
            if "client" in vars(self) or type(self).client is not Model.client:
                return self.client.post(path, content=to_json(body), cast_to=str)
            return self._connection.post(path, to_json(body))
        except APIConnectionError as error:
            raise ModelUnavailable(f"The model can't be reached. {error.message}") from None
        except APIStatusError as error:
            fault = Fault.read(error.status_code, error.body, retry_after(error))
            raise self._explain(f"answered {fault.status}", fault) from None

    def _read(self, text: str) -> Reply:
        try:
            return parse_reply(self.api, text)
        except FailedReply as failure:
            raise self._explain("reported an error", failure.fault) from None
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            # Proxies answer 200 with an error page, and the client doesn't check.
            message = f"The model's server sent something unreadable: {self._show(text, 200)}"
            raise ModelUnavailable(message) from None

    def _explain(self, what: str, fault: Fault) -> ModelError | ModelUnavailable:
        shown = f"The model's server {what}: {self._show(fault.message, 500)}"
        return fault.as_error(shown, self.remedies)

    def _show(self, text: str, longest: int) -> str:
        assert self._endpoint
        line = " ".join(self._endpoint.without_secrets(text).split())
        return line if len(line) <= longest else f"{line[:longest]}…"


def options_for(model: Model, prompt: Prompt) -> dict[str, Any]:
    """A request's fields beside its conversation and tools. The agent's own come last."""
    return {**model._options, **prompt.model_options, "model": prompt.model or model.name}
