"""Who can decide a card, and who did, with their reasons."""

from collections.abc import Sequence

from signoff.agents.approvals.entitlements import ONLY_APPROVER_REMEDY
from signoff.bot.slack.render import blocks as b
from signoff.bot.slack.render.blocks import Block
from signoff.bot.slack.render.cards.call import as_values
from signoff.bot.slack.render.cards.diffs import diff
from signoff.bot.slack.render.cards.rendered import NOTHING, Rendered, joined, note, quotation, rich
from signoff.bot.slack.render.cards.values import CHARS_PER_ROW, value_rows
from signoff.bot.views.calls.cards import CardView, DecisionView, GrantNote, VoteView
from signoff.bot.views.calls.edits import ABSENT, Edit
from signoff.bot.views.calls.values import label_of
from signoff.bot.views.text import CUT, one_line, show_inline
from signoff.bot.views.threads import WaitView

NOT_SENT = "(not sent)"
_REASONS_BUDGET = 800
_EDITS_BUDGET = 2000
_GRANTS_BUDGET = 600
_CHANGE_CHARS = 200
_MOST_CHANGES = 8
_MOST_VOTERS = 20


def prompt(card: CardView) -> list[Block]:
    """Who can decide an open card, with the votes so far and its deadline."""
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
        so_far = f": {voter_names(card.votes)}" if card.votes else ""
        lines.append(f"*{len(card.voters)} of {card.quorum} approvals*{so_far}")
    if card.is_unmeetable:
        lines.append(f"⚠️ {unmeetable(wait, requester)}")
    notes = [
        ("Self-approval is allowed", requester not in wait.barred),
        ("Edited, so earlier approvals no longer count", wait.revision > 1),
        ("Asked again, since the approvers have changed", card.is_asked_again),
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


def voter_names(votes: Sequence[VoteView]) -> str:
    """Voters as mrkdwn, such as "X for Y and Z's grant `id`"."""
    named = list(dict.fromkeys(map(_voter_name, votes)))
    if len(named) > _MOST_VOTERS:
        named[_MOST_VOTERS:] = [f"{len(named) - _MOST_VOTERS} more"]
    return " and ".join(filter(None, [", ".join(named[:-1]), *named[-1:]]))


def _voter_name(vote: VoteView) -> str:
    name = b.mention(vote.by)
    if vote.grant:
        name += f"'s grant `{vote.grant}`"
    return f"{name} for {b.mention(vote.on_behalf_of)}" if vote.on_behalf_of else name


def reasons(votes: Sequence[VoteView], budget: int, *, named: bool = True) -> Rendered:
    given = [vote for vote in votes if vote.reason]
    shown, parts = given[: max(budget // CHARS_PER_ROW, 1)], []
    for vote in shown:
        who = rich(b.line(b.person(vote.by), b.span(":"))) if named else NOTHING
        parts += [who, quotation(vote.reason, budget // len(shown))]
    more = len(given) - len(shown)
    return joined([*parts, rich(*b.cut_note(more, "reasons"), is_cut=bool(more))])


def votes_so_far(card: CardView, scale: float) -> Rendered:
    return reasons(card.votes, int(_REASONS_BUDGET * scale))


def earlier_votes(card: CardView, scale: float = 1) -> Rendered:
    """Who approved at the call's other gates, and why. `scale` is its share of the usual room."""
    budget, parts = int(_REASONS_BUDGET * scale), []
    shown = list(card.earlier_votes.items())[-max(budget // CHARS_PER_ROW, 1) :]
    for number, votes in shown:
        summary = b.section(f"✅ Gate {number}: approved by {voter_names(votes)}")
        parts += [Rendered([summary]), reasons(votes, budget // len(shown), named=len(votes) > 1)]
    more = len(card.earlier_votes) - len(shown)
    return joined([rich(*b.cut_note(more, "gates"), is_cut=bool(more)), *parts])


def decision_parts(card: CardView, decision: DecisionView, scale: float) -> Rendered:
    by = f" by {voter_names(decision.votes)}" if decision.votes else ""
    summary = f"{decision.verb.capitalize()}{by}, {b.when(decision.at)}"
    if decision.verdict == "withdrawn":
        return Rendered([b.section(f"{summary}: {decision.reason}.")])
    if decision.verdict == "expired":
        return Rendered([b.section(f"{summary}: it wasn't approved in time, so it won't run.")])
    votes = decision.votes or [VoteView("", decision.reason)]
    parts = [
        Rendered([b.section(summary)]),
        reasons(votes, int(_REASONS_BUDGET * scale), named=len(votes) > 1),
        _edits(card, int(_EDITS_BUDGET * scale)),
    ]
    if decision.failure is not None:
        problem = one_line(decision.failure, 400)
        parts.append(rich(b.line(b.span("⚠️ The call did not succeed:")), b.quoted(problem or " ")))
    return joined(parts)


def edit_label(edit: Edit) -> str:
    return label_of(str(edit.path[0]), *edit.path[1:])


def _edits(card: CardView, budget: int) -> Rendered:
    shown = card.edits[: max(min(_MOST_CHANGES, budget // _CHANGE_CHARS), 1)]
    parts = [
        diff(edit_label(edit), edit.diff, budget // len(shown))
        if edit.diff
        else _change(card, edit)
        for edit in shown
    ]
    more = len(card.edits) - len(shown)
    heading = Rendered([b.context("*The edit*")] if any(edit.diff for edit in shown) else [])
    return joined([heading, *parts, rich(*b.cut_note(more, "changes"), is_cut=bool(more))])


def _before_and_after(card: CardView, edit: Edit, limit: int) -> tuple[str, ...]:
    is_decimal = len(edit.path) == 1 and edit.path[0] in card.decimals
    return tuple(
        NOT_SENT if value is ABSENT else show_inline(value, limit, is_decimal=is_decimal)
        for value in (edit.before, edit.after)
    )


def _change(card: CardView, edit: Edit) -> Rendered:
    old, new = _before_and_after(card, edit, _CHANGE_CHARS)
    values = b.span(old, "code", "strike"), b.span(" → "), b.span(new, "code")
    line = b.line(b.span(edit_label(edit), "bold"), b.span("  "), *values)
    hidden = note(["A secret was changed."] if edit.is_hidden else [])
    return rich(line, *hidden, is_cut=old.endswith(CUT) or new.endswith(CUT))


def grant_notes(card: CardView, scale: float) -> Rendered:
    """What the grants that were given on this card allow."""
    budget = int(_GRANTS_BUDGET * scale)
    shown = card.grants[: max(budget // CHARS_PER_ROW, 1)]
    parts = [_grant_note(card, grant, budget // len(shown)) for grant in shown]
    more = len(card.grants) - len(shown)
    return joined([*parts, rich(*b.cut_note(more, "grants"), is_cut=bool(more))])


def grant_limit(grant: GrantNote) -> str:
    if grant.uses is None:
        return "any number of uses"
    return "1 use" if grant.uses == 1 else f"{grant.uses:,} uses"


def _grant_note(card: CardView, grant: GrantNote, budget: int) -> Rendered:
    revoked = ", since revoked" if grant.is_revoked else ""
    text = (
        f"🔓 {b.mention(grant.by)} allowed later calls of `{card.wait.subject}` for "
        f"{b.mention(card.thread.requester)} until {b.when(grant.until)}, for {grant_limit(grant)} "
        f"(grant `{grant.id}`{revoked}), with {'these values:' if grant.same else 'any arguments.'}"
    )
    same = value_rows(as_values(card, grant.same), budget, "values")
    return joined([Rendered([b.section(text)]), same])
