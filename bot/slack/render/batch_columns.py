"""The columns of a batch's table."""

from signoff.agents.journal.entries import Verdict
from signoff.bot.views.calls.cards import CardView
from signoff.bot.views.calls.columns import Columns, differing_columns, unique_label

ENDS: dict[Verdict, tuple[str, str]] = {
    "approve": ("✅", "Approved"),
    "reject": ("⛔", "Rejected"),
    "respond": ("💬", "Responded"),
    "expired": ("⌛", "Expired"),
    "withdrawn": ("🚫", "Withdrawn"),
}


def columns_of(calls: list[CardView]) -> tuple[Columns, bool]:
    differing, has_more = differing_columns(calls)
    # These come first, since a table that is too wide loses its last columns.
    columns: Columns = {"#": [str(call.wait.number) for call in calls]}
    if any(call.decision or call.votes for call in calls):
        columns["Status"] = list(map(_status, calls))
    if len({call.gate for call in calls}) > 1:
        columns["Gate"] = ["{} of {}".format(*call.gate) for call in calls]
    for label, cells in differing.items():
        columns[unique_label(label, columns)] = cells
    return columns, has_more


def _status(call: CardView) -> str:
    if (decision := call.decision) is None:
        return f"Open, {len(call.voters)} of {call.quorum}" if call.quorum > 1 else "Open"
    if decision.failure is not None:
        return "⚠️ Failed"
    return "✏️ Edited" if call.edited else " ".join(ENDS[decision.verdict])
