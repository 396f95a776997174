"""The card of a wait, open or decided."""

from signoff.agents.approvals.decisions import ONLY_APPROVER_REMEDY
from signoff.agents.journal.entries import Verdict, WaitKind
from signoff.bot.slack.render import blocks as b
from signoff.bot.slack.render.blocks import Action, Block, Excerpt, Message
from signoff.bot.slack.render.call_blocks import Rendered, call_blocks, edits
from signoff.bot.views.cards import CardView, DecisionView
from signoff.bot.views.text import CUT, one_line, units, visible
from signoff.bot.views.threads import WaitView

_MOST_CHANGES = 5
_CHANGE_CHARS = 100
_MOST_CHOICE_BUTTONS = 10
_BUTTON_CHARS = 75

_HEADLINES: dict[WaitKind, str] = {
    "approval": "✋ *Approval needed*",
    "unknown_outcome": "❓ *Unknown outcome*",
    "suspension": "⏸️ *Suspended*",
    "question": "💬 *Question*",
}
_ICONS: dict[Verdict, str] = {
    "approve": "✅",
    "reject": "⛔",
    "respond": "💬",
    "retry": "🔁",
    "done": "✅",
    "failed": "⛔",
    "resume": "▶️",
    "answer": "💬",
    "expired": "⌛",
    "withdrawn": "🚫",
}
_BUTTONS: dict[WaitKind, list[tuple[str, Action, str | None]]] = {
    "approval": [
        ("Approve", Action.APPROVE, "primary"),
        ("Allow…", Action.ALLOW, None),
        ("Edit", Action.EDIT, None),
        ("Reject", Action.REJECT, "danger"),
        ("Respond", Action.RESPOND, None),
    ],
    "unknown_outcome": [
        ("Retry", Action.RETRY, "danger"),
        ("Mark done", Action.MARK_DONE, None),
        ("Mark failed", Action.MARK_FAILED, None),
    ],
    "suspension": [("Resume", Action.RESUME, "primary")],
    "question": [("Answer", Action.ANSWER, "primary")],
}


def card_message(card: CardView) -> Message:
    wait, decision, ref = card.wait, card.decision, str(card.thread.ref(card.wait))
    gate = " (gate {} of {})".format(*card.gate) if card.gate[1] > 1 else ""
    subject, parts = f"`{wait.subject}`{gate}", [call_blocks(card), _why(card)]
    if decision:
        text = headline = f"{_ICONS[decision.verdict]} *{decision.verb.capitalize()}*: {subject}"
        parts.append(_decision(card, decision))
        buttons = []
    else:
        headline = f"{_HEADLINES[wait.kind]}: {subject}"
        text = f"{headline} {b.mentions(wait.deciders)}".strip()
        parts.append(Rendered(_prompt(card)))
        buttons = _buttons(card, ref)
    if any(part.is_cut for part in parts):
        buttons.append(b.button("View all", Action.VIEW, f"{ref}#1"))
    body = [block for part in parts for block in part.blocks]
    return Message(text, [b.section(headline), *body, *b.actions(buttons)])


def choice_labels(card: CardView) -> list[str]:
    return [one_line(each, _BUTTON_CHARS) for each in card.choices]


def _buttons(card: CardView, ref: str) -> list[Block]:
    if 0 < len(card.choices) <= _MOST_CHOICE_BUTTONS:
        labels = enumerate(choice_labels(card))
        return [b.button(label, f"{Action.CHOOSE}:{index}", ref) for index, label in labels]
    offered = {Action.EDIT: card.can_edit, Action.ALLOW: card.offers_grant}
    return [
        b.button(label, action, ref, style)
        for label, action, style in _BUTTONS[card.wait.kind]
        if offered.get(action, True)
    ]


def _why(card: CardView) -> Rendered:
    if not card.why:
        return Rendered([])
    why = Excerpt.of(visible(card.why), 2500 if card.wait.kind == "question" else 600)
    is_cut = bool(why.left_out) or any(units(each) > _BUTTON_CHARS for each in card.choices)
    return Rendered([b.rich(*why.as_quote())], is_cut)


def _prompt(card: CardView) -> list[Block]:
    wait, requester, who = card.wait, card.thread.requester, b.mentions(card.wait.deciders)
    match wait.kind:
        case "question":
            return [b.section(f"{who}, the agent waits for your answer.")]
        case "suspension":
            return [b.section(f"{who} or an admin can resume it.")]
        case "unknown_outcome":
            advice = (
                "Check whether it happened. *Mark done* if it did, *Mark failed* if it didn't. "
                "*Retry* runs it again, so it could happen twice, and it needs the call's approval."
            )
            return [b.section(f"{advice}\n{who or 'An admin'} can decide.")]
    lines = [f"{who} can decide."] if who else []
    if card.quorum > 1:
        so_far = f": {b.mentions(card.voters, 'and')}" if card.voters else ""
        lines.append(f"*{len(card.voters)} of {card.quorum} approvals*{so_far}")
    if card.is_unmeetable:
        lines.append(f"⚠️ {unmeetable(wait, requester)}")
    notes = [
        ("Self-approval is allowed", requester not in wait.barred),
        ("Edited, so earlier approvals no longer count", wait.revision > 1),
        ("Escalated", card.escalated),
        ("Reassigned by an admin", card.reassigned),
    ]
    small = [note for note, applies in notes if applies]
    if wait.expires_at:
        small.append(f"Expires {b.when(wait.expires_at)}")
    footer = [b.context("  ·  ".join(small))] if small else []
    return [b.section("\n".join(lines) or " "), *footer]


def unmeetable(wait: WaitView, requester: str) -> str:
    """Why too few people can approve, and what to do about it."""
    if wait.approvers == (requester,) and wait.quorum == 1:
        problem = "is the only approver, and can't decide on their own request."
        return f"{b.mention(requester)} {problem} {ONLY_APPROVER_REMEDY}"
    return (
        f"This approval can't be met: it needs {wait.quorum}, and only "
        f"{wait.quorum - wait.short_by} of its approvers may decide it. "
        "Have an admin reassign it. For later requests, add approvers to its policy."
    )


def _decision(card: CardView, decision: DecisionView) -> Rendered:
    changed = edits(card, _CHANGE_CHARS)
    by = f" by {b.mentions(decision.by, 'and')}" if decision.by else ""
    summary = f"{decision.verb.capitalize()}{by}, {b.when(decision.at)}"
    if decision.verdict == "withdrawn":
        return Rendered([b.section(f"{summary}: {decision.reason}.")])
    if decision.verdict == "expired":
        return Rendered([b.section(f"{summary}: it wasn't approved in time, so it won't run.")])
    reason = Excerpt.of(visible(decision.reason), 800)
    details = reason.as_quote() if decision.reason else []
    details += [_change(*each) for each in changed[:_MOST_CHANGES]]
    more = len(changed[_MOST_CHANGES:])
    details += b.cut_note(more, "changes")
    if decision.failure is not None:
        problem = one_line(decision.failure, 400)
        details += [b.line(b.span("⚠️ The call did not succeed:")), b.quoted(problem or " ")]
    is_cut = bool(more or reason.left_out) or any(old.endswith(CUT) for _, old, _ in changed)
    return Rendered([b.section(summary), *([b.rich(*details)] if details else [])], is_cut)


def _change(name: str, old: str, new: str) -> Block:
    values = b.span(old, "code", "strike"), b.span(" → "), b.span(new, "code")
    return b.line(b.span(name, "bold"), b.span("  "), *values)
