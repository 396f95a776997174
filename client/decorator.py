"""`@gate`: a function runs only once it is approved, and with the approved arguments."""

import inspect
from collections.abc import Callable, Collection, Mapping
from functools import partial, wraps
from typing import Any, TypeAlias, TypedDict, TypeVar, Unpack, overload

from signoff.client.approvals import Timeout
from signoff.client.arguments import schema_of
from signoff.client.async_client import AsyncClient
from signoff.client.errors import ClientError, NotApproved
from signoff.client.outcome import Outcome
from signoff.client.signatures import Signature
from signoff.client.sync_client import Client

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")
PerCall: TypeAlias = T | Callable[[dict[str, Any]], T | None] | None


class GateOptions(TypedDict, total=False):
    policy: str | None
    action: str | None
    channel: PerCall[str]
    requester: PerCall[str]
    description: PerCall[str]
    facts: PerCall[Mapping[str, Any]]
    hidden: Collection[str]
    secret: Collection[str]
    timeout: Timeout
    url: str | None
    token: str | None


@overload
def gate(function: F, /, **options: Unpack[GateOptions]) -> F: ...
@overload
def gate(**options: Unpack[GateOptions]) -> Callable[[F], F]: ...
def gate(function: Any = None, /, **options: Unpack[GateOptions]) -> Any:
    """Asks before each call, and raises `NotApproved` unless people approve it.

    The function keeps its signature and docstring, so put a framework's decorator above this one.

    Args:
        policy: A named policy. By default, the token's only one, or else SIGNOFF_APPROVERS.
        action: What the card calls it. By default, the function's name.
        channel: Like the next three, a value or a function of the call's arguments by name.
        requester: A Slack user's id, who then can't approve it.
        description: By default, the first paragraph of the docstring.
        facts: Text, diffs and tables, as in the HTTP API.
        hidden: Arguments to keep off the card and pass on as they are, such as a context.
        secret: Arguments to mask. A `SecretStr` is masked anyway.
        timeout: Seconds until the card is withdrawn and `TimedOut` is raised.
        url: By default, SIGNOFF_URL as it is at each call.
        token: By default, SIGNOFF_TOKEN.
    """
    if function is None:
        return partial(gate, **options)
    if isinstance(function, staticmethod | classmethod):
        return type(function)(gate(function.__func__, **options))
    gated, url, token = _Gate(function, options), options.get("url"), options.get("token")

    @wraps(function)
    def plain(*args: Any, **kwargs: Any) -> Any:
        request, run = gated.prepare(args, kwargs)
        return run(Client(url, token).ask_and_wait(**request))

    @wraps(function)
    async def awaitable(*args: Any, **kwargs: Any) -> Any:
        request, run = gated.prepare(args, kwargs)
        return await run(await AsyncClient(url, token).ask_and_wait(**request))

    is_async = any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))
    return awaitable if is_async else plain


class _Gate:
    def __init__(self, function: Callable[..., Any], options: GateOptions) -> None:
        if unknown := options.keys() - GateOptions.__optional_keys__:
            raise TypeError(f"gate has no option {min(unknown)}.")
        if not callable(function):
            raise TypeError('gate takes a function, and options by name: @gate(policy="deploy").')
        named = function.func if isinstance(function, partial) else function
        action = options.get("action") or getattr(named, "__name__", type(named).__name__)
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError(f"{action} is a generator. Gate the function that has the effect.")
        self._hidden = _names(options.get("hidden", ()))
        self._secret = _names(options.get("secret", ()))
        self._function, self._signature = function, Signature(function, self._hidden)
        for name in (*self._hidden, *self._secret):
            if not self._signature.takes(name):
                raise TypeError(f"{action} has no argument named {name}.")
        summary = " ".join((inspect.getdoc(named) or "").split("\n\n")[0].split())
        self._fixed = {
            "action": action,
            "policy": options.get("policy"),
            "timeout": options.get("timeout"),
        }
        self._per_call = {
            "channel": options.get("channel"),
            "requester": options.get("requester"),
            "description": options.get("description") or summary or None,
            "facts": options.get("facts"),
        }

    def prepare(
        self, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[dict[str, Any], Callable[[Outcome], Any]]:
        """What to ask, and the function that acts on the answer."""
        bound = self._signature.bind(args, kwargs)
        shown, left_off = self._signature.split(bound)
        given = {**bound.kwargs, **bound.arguments}
        request: dict[str, Any] = {
            name: option(given) if callable(option) else option
            for name, option in self._per_call.items()
        }
        if left_off:
            request["facts"] = {**(request["facts"] or {}), "Not shown": ", ".join(left_off)}
        secret = self._secret
        if self._signature.keywords in secret:
            secret = [*secret, *bound.arguments[self._signature.keywords]]
        request["arguments"] = {each.name: each.json for each in shown}
        request["schema"] = schema_of(shown, secret)

        def run(outcome: Outcome) -> Any:
            if not outcome.approved:
                raise NotApproved(str(outcome), outcome)
            if outcome.arguments.keys() != request["arguments"].keys():
                raise ClientError(f"The approval of {outcome.action} names other arguments.")
            approved = {each.name: each.approved(outcome.arguments[each.name]) for each in shown}
            positional, named = self._signature.call(bound, approved, len(args))
            return self._function(*positional, **named)

        return request | self._fixed, run


def _names(given: Collection[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)
