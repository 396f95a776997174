"""Taking a matched call to people: join its card, wait, and collect the outcome."""

import json
import os
import time

from signoff.client.connection import Connection
from signoff.client.errors import ClientError, RequestRefused, Unreachable
from signoff.client.hooks.calls import Call
from signoff.client.hooks.clients import Json, Verdict
from signoff.client.hooks.credentials import credentials_in
from signoff.client.hooks.deadlines import Overdue, patience_until, within
from signoff.client.hooks.diffs.facts import facts_for, size_of

_LARGEST_BODY = 200_000  # Characters, which is the server's limit.
_PAUSE = 0.25  # Seconds between requests that were answered at once.
_LONGEST_QUOTE = 4_000  # Characters. The clients cut what a hook tells the model at 10,000.
_ASK_AGAIN = "Make exactly the same call again to go on waiting for the same card."


def decide(connection: Connection, call: Call, deadline: float) -> Verdict | None:
    """People's verdict, or None if the server's rules don't match. `deadline` is monotonic."""
    while True:
        body = _with_facts(call)
        approval = connection.send("POST", "/hooks/calls", body, patience=patience_until(deadline))
        if approval["status"] == "unmatched":
            return None
        try:
            approval = _wait(connection, approval, deadline)
            if approval["status"] == "pending":
                return _pending(approval)
            outcome = _collect(connection, approval)
        except Unreachable as error:
            raise Unreachable(f"{error} A card is open{_link(approval)}. {_ASK_AGAIN}") from None
        if outcome is None:
            problem = "Its outcome was used by another call, or is too old."
        elif outcome["status"] == "approved" and _with_facts(call) != body:
            problem = "A file changed while people decided, so they approved another change."
        else:
            return _verdict(call, outcome)
        if time.monotonic() + _PAUSE >= deadline:
            raise ClientError(f"{problem} Make the call again to ask again.")
        time.sleep(_PAUSE)


def _with_facts(call: Call) -> Json:
    body = call.body | {"facts": facts_for(call, _LARGEST_BODY - size_of(call.body))}
    if secrets := credentials_in(body, os.environ):
        body["secrets"] = secrets
    if (size := size_of(body)) > _LARGEST_BODY:
        raise ClientError(
            f"It needs approval, and has {size:,} characters where a card can take "
            f"{_LARGEST_BODY:,}. Make it in smaller steps."
        )
    return body


def _wait(connection: Connection, approval: Json, deadline: float) -> Json:
    """The approval once it is settled, or as it is at the deadline."""

    def poll() -> Json:
        seen = approval
        while seen["status"] == "pending" and (asked := time.monotonic()) < deadline:
            seen = connection.send("GET", f"/hooks/calls/{approval['id']}", wait=deadline - asked)
            if seen["status"] == "pending":
                time.sleep(max(asked + _PAUSE - time.monotonic(), 0))
        return seen

    try:
        return within(deadline - time.monotonic() + 2, poll)
    except Overdue:
        raise Unreachable(f"Signoff at {connection.url} can't be reached.") from None


def _collect(connection: Connection, approval: Json) -> Json | None:
    """The outcome, which nobody else then gets. None if it is spent or stale."""
    claim = {"claim": os.urandom(16).hex()}
    try:
        return dict(connection.send("POST", f"/hooks/calls/{approval['id']}/collect", claim))
    except RequestRefused as refusal:
        if refusal.status == 409:
            return None
        raise


def _link(approval: Json) -> str:
    return f" at {approval['link']}" if approval.get("link") else " in Slack"


def _pending(approval: Json) -> Verdict:
    said = f"Signoff: this call has not run. Its approval is still pending{_link(approval)}"
    return Verdict(False, f"{said} ({approval['id']}). {_ASK_AGAIN}")


def _verdict(call: Call, outcome: Json) -> Verdict:
    if outcome["status"] == "approved":
        return _approved(call, outcome["arguments"])
    said = {
        "rejected": "An approver rejected it. Don't try to do the same in another way.",
        "responded": "An approver answered instead of approving it.",
        "expired": "Its approval expired before anyone decided.",
        "cancelled": "Its approval was cancelled.",
    }.get(outcome["status"], "It wasn't approved.")
    reason = f" The reason given: {outcome['reason']}" if outcome.get("reason") else ""
    return Verdict(False, f"Signoff: this call has not run. {said}{reason}")


def _approved(call: Call, approved: Json) -> Verdict:
    asked = call.body["arguments"]
    edits = {key: value for key, value in approved.items() if _differs(value, asked, key)}
    if asked.keys() - approved.keys() or edits.keys() - set(call.body["editable"]):
        raise ClientError(
            "It was approved with an edit that can't be passed to this client. "
            f"The approved arguments were: {_quoted(approved)}"
        )
    if not edits:
        return Verdict(True, "Approved in Signoff.")
    said = f"Signoff: an approver edited this call, and it runs with {_quoted(edits)} instead."
    return Verdict(True, said, call.tool_input | edits)


def _differs(value: object, asked: Json, key: str) -> bool:
    """Compared as JSON, since Python takes 1 and true for equal."""
    return key not in asked or _canonical(value) != _canonical(asked[key])


def _canonical(value: object) -> str:
    return json.dumps(value, sort_keys=True)


def _quoted(arguments: Json) -> str:
    text = json.dumps(arguments, ensure_ascii=False)
    if len(text) <= _LONGEST_QUOTE:
        return text
    return f"{text[:_LONGEST_QUOTE]}… ({len(text) - _LONGEST_QUOTE:,} more characters)"
