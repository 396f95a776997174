"""What erasing leaves of an entry. It must keep the facts that `store/seals/links.py` covers."""

from signoff.agents.journal import entries as e
from signoff.agents.journal.messages import calls_in

# What is kept, by name, so that a field added later is erased unless someone decides otherwise.
_KEPT = {
    *("kind", "at", "by", "agent", "scopes", "frame", "calls", "tokens", "cut", "goes_on"),
    *("model", "engine", "via_api", "token"),
    *("call", "attempt", "idempotent", "crashed", "outcome", "until"),
    *("wait", "verdict", "gate", "via", "quorum", "to"),
    *("id", "waits", "on_behalf_of", "grant", "uses", "voters"),
    *("step", "fresh", "actor", "name", "happened_at", "history", "source", "checkpoint"),
    "replaced",
}
_KEPT_TERMS = {
    *("id", "kind", "path", "call", "tool", "revision"),
    *("gate", "step", "approvers", "quorum", "voters", "escalate_to"),
}


def emptied(entry: e.Entry) -> e.Entry:
    fields = {name: value for name, value in entry if name in _KEPT}
    fields |= {name: "" for name, value in entry if name not in _KEPT and isinstance(value, str)}
    match entry:
        case e.Requested(client_call=e.ClientCall(way=way, client=client)):
            fields["client_call"] = {"way": way, "client": client}
        case e.Replied():
            calls = [
                {"id": call_id, "function": {"name": slot.function["name"][:64], "arguments": "{}"}}
                for call_id, slot in zip(entry.calls, calls_in(entry.items), strict=True)
            ]
            fields["items"] = [{"role": "assistant", "content": "(erased)", "tool_calls": calls}]
        case e.Gathered() if entry.quotes or entry.files or entry.left_out:
            fields["quotes"] = [{"author": "(erased)", "text": ""}]  # That there was something.
        case e.Paused():
            fields["wait"] = entry.wait.model_dump(include=_KEPT_TERMS)
        case e.Signalled(refused=str(refused)):
            fields["refused"] = refused  # Our own words.
        case e.Decided(arguments=dict()):
            fields["arguments"] = {}  # That it was an edit is part of what was decided.
    return type(entry).model_validate(fields)
