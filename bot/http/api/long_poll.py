"""`?wait=SECONDS`: a reply that is put off while a thread has no outcome."""

from typing import Any

from flask.typing import ResponseReturnValue


def once_settled(view: dict[str, Any]) -> ResponseReturnValue:
    """The reply for a view with a thread's `id` and a `status`, which may be "pending"."""
    return view
