"""The card of a batch: what its calls share, a table of what they don't, and how each stands."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

from signoff.agents.schemas.masking import MASK
from signoff.bot.slack.render import blocks as b
from signoff.bot.slack.render import cards
from signoff.bot.slack.render.batch_columns import ENDS, columns_of
from signoff.bot.slack.render.blocks import Action, Block, Message
from signoff.bot.slack.render.cards import Rendered, joined, pages, votes
from signoff.bot.slack.render.cards.call import call_parts
from signoff.bot.slack.render.cards.rendered import quotation, rich
from signoff.bot.views.calls.batches import BatchView
from signoff.bot.views.calls.cards import CardView
from signoff.bot.views.calls.columns import ranges, shared_by

_ROOM = 10_500  # Slack refuses a message somewhere past 11,000 characters.
_MOST_BLOCKS = 48
_SCALES = (1, 0.7, 0.4, 0.2, 0.1)
_TABLE_BUDGET = 8000
_MOST_GROUPS = 8


def any_card(card: CardView | BatchView) -> Message:
    return batch_message(card) if isinstance(card, BatchView) else cards.card_message(card)


def batch_message(batch: BatchView) -> Message:
    first = cards.main_arguments(batch.calls[0])
    parts = [_headline(batch), first and f"starting with {first}", b.mentions(batch.deciders)]
    text = " ".join(filter(None, parts))
    return Message(text, batch_blocks(batch, allow_table=True))


def batch_blocks(batch: BatchView, *, allow_table: bool = False) -> list[Block]:
    body = _body(batch, allow_table)
    ref, buttons = str(batch.ref), _buttons(batch, body.is_cut)
    warning = [cards.cut_warning()] if buttons and body.is_cut else []
    if body.is_cut or body.has_more:
        buttons.append(b.button("View all", Action.VIEW_BATCH, f"{ref}#1"))
    if batch.open and (first := batch.open[0]).has_trail:
        buttons.append(b.button("What led here", Action.TRAIL, f"{first.thread.ref(first.wait)}#1"))
    return [b.section(_headline(batch)), *body.blocks, *warning, *b.actions(buttons)]


def is_cut(batch: BatchView) -> bool:
    return _body(batch, allow_table=True).is_cut


def _headline(batch: BatchView) -> str:
    calls, (number, _) = batch.calls, batch.calls[0].gate
    subject = f"{len(calls)} calls of `{calls[0].wait.subject}`"
    if len({call.gate for call in calls}) == 1 and (gates := calls[0].gate[1]) > 1:
        subject += f" (gate {number} of {gates})"
    if batch.open:
        left = f", {len(batch.open)} still open" if len(batch.open) < len(calls) else ""
        return f"✋ *Approval needed*: {subject}{left}"
    ends = Counter(ENDS[call.decision.verdict] for call in calls if call.decision)
    if len(ends) == 1:
        ((icon, word),) = ends
        return f"{icon} *{word}*: {subject}"
    counts = ", ".join(f"{count} {word.lower()}" for (_, word), count in ends.most_common())
    return f"☑️ *Decided*: {subject}, {counts}"


def _buttons(batch: BatchView, is_cut: bool) -> list[Block]:
    if not batch.open:
        return []
    ref = str(batch.ref)
    approving = [b.button("Approve all", Action.APPROVE, ref, "primary")]
    if batch.offers_grant:
        approving.append(b.button("Allow…", Action.ALLOW, ref))
    buttons = [cards.confirmed_if_cut(each, is_cut) for each in approving]
    buttons.append(b.button("Pick some", Action.PICK, ref))
    if any(call.can_edit for call in batch.open):
        buttons.append(b.button("Edit one", Action.EDIT_ONE, ref))
    return [*buttons, b.button("Reject all", Action.REJECT, ref, "danger")]


def _body(batch: BatchView, allow_table: bool) -> Rendered:
    """Its parts shrink together until it fits."""
    calls = batch.calls
    columns, has_more = columns_of(calls)
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    for scale in _SCALES:
        shared = _above_the_table(shared_by(calls), scale / 2)
        standing = joined(_standing(batch, scale / 2))
        room = min(_TABLE_BUDGET, _ROOM - 500 - shared.size - standing.size)
        table = cards.table(list(columns), rows, max(room, 1000), as_text=not allow_table)
        body = joined([shared, table, Rendered(_table_notes(calls, has_more), has_more), standing])
        if body.size <= _ROOM and len(body.blocks) <= _MOST_BLOCKS - 3 and room > _ROOM // 2:
            break
    return body


def _above_the_table(shared: CardView, scale: float) -> Rendered:
    parts = [call_parts(shared, scale, allow_table=False)]
    if shared.arguments or shared.facts or shared.defaults:
        parts.append(
            Rendered([b.context("Those values are the same for every call. These differ:")])
        )
    if shared.why:  # Such as that a fork repeats them.
        parts.insert(0, quotation(shared.why, max(int(1200 * scale), 300)))
    return joined(parts)


def _table_notes(calls: list[CardView], has_more: bool) -> list[Block]:
    notes = []
    if has_more:
        notes.append("Cut: what can't be shown in a cell, such as a diff.")
    if any(call.repeats_secret for call in calls):
        warning = "⚠️ *An ordinary argument repeats a secret,*"
        notes.append(f"{warning} so {MASK} hides what you would approve.")
    elif any(call.masked for call in calls):
        notes.append(f"{MASK} stands for a secret value.")
    return [b.context(" ".join(notes))] if notes else []


def _standing(batch: BatchView, scale: float) -> Iterator[Rendered]:
    """The earlier gates' votes, the decisions, and who can decide the rest."""

    def decided(call: CardView) -> Rendered:
        assert call.decision
        return votes.decision_parts(call, call.decision, scale)

    def undecided(call: CardView) -> Rendered:
        return joined([Rendered(cards.prompt(call)), votes.votes_so_far(call, scale)])

    calls, most = batch.calls, max(int(2 * _MOST_GROUPS * scale), 1)
    yield from _grouped(calls, len(calls), lambda call: cards.earlier_votes(call, scale), most)
    yield from _grouped([call for call in calls if call.decision], len(calls), decided, most)
    yield from _grouped(batch.open, len(calls), undecided, most)
    yield from [votes.grant_notes(call, scale) for call in calls if call.grants][:most]


def _grouped(
    calls: list[CardView], of: int, draw: Callable[[CardView], Rendered], most: int
) -> Iterator[Rendered]:
    """What `draw` makes of the calls, once for all those of which it makes the same."""
    groups: dict[str, list[tuple[int, Rendered]]] = defaultdict(list)
    for call in calls:
        if (drawn := draw(call)).blocks:
            groups[repr(drawn)].append((call.wait.number, drawn))
    for group in list(groups.values())[:most]:
        if len(group) < of:
            which = ranges([number for number, _ in group])
            yield Rendered([b.context(f"*Call{'s' if len(group) > 1 else ''} {which}*")])
        yield group[0][1]
    more = sum(map(len, list(groups.values())[most:]))
    yield rich(*b.cut_note(more, "calls' votes"), is_cut=bool(more))


def whole_batch(batch: BatchView, page: int) -> Block:
    def every_call() -> Iterator[Block]:
        for call in batch.calls:
            yield {"type": "header", "text": b.plain(f"Call {call.wait.number}")}
            if call is not batch.calls[0]:  # They have one request, and one reason.
                call = replace(
                    call, thread=replace(call.thread, request=""), follow_up=None, reason=""
                )
            yield from (block for part in pages.whole_call(call) for block in pages.boxes(part))

    return pages.paged_modal("Every call", every_call(), Action.VIEW_BATCH, str(batch.ref), page)
