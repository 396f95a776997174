"""The modals behind a card: the whole call, and the calls that led to it."""

from collections.abc import Iterable, Iterator

from signoff.agents.journal.entries import Outcome
from signoff.bot.slack.render import blocks as b
from signoff.bot.slack.render.blocks import Action, Block
from signoff.bot.slack.render.cards.call import as_values, requests
from signoff.bot.slack.render.cards.rendered import note
from signoff.bot.slack.render.cards.values import Part, whole_parts
from signoff.bot.slack.render.cards.votes import NOT_SENT, edit_label, grant_limit
from signoff.bot.views.calls.cards import CardView, VoteView
from signoff.bot.views.calls.hook_calls import is_hook_call
from signoff.bot.views.calls.trail import EarlierStep
from signoff.bot.views.calls.values import Data, is_too_long_a_name, label_of, labelled
from signoff.bot.views.text import one_line, show_value, visible
from signoff.bot.views.timeline import show_path
from signoff.store.threads.requests import WaitRef

_PAGE_CHARS = 18_000  # At its worst in JSON, still under a view's 250 kB.
_PAGE_BLOCKS = 90
_BOX_CHARS = 3000
_RESULTS: dict[Outcome | None, str] = {None: "Result", "ok": "Result", "error": "Error"}


def whole_view(card: CardView, page: int) -> Block:
    """All that the card had to cut, in as many pages as it takes."""
    blocks = (block for part in whole_call(card) for block in boxes(part))
    return paged_modal("The whole call", blocks, Action.VIEW, str(card.thread.ref(card.wait)), page)


def trail_view(steps: list[EarlierStep], ref: WaitRef, page: int) -> Block:
    return paged_modal("What led here", _trail(steps), Action.TRAIL, str(ref), page)


def paged_modal(title: str, blocks: Iterable[Block], action: Action, ref: str, page: int) -> Block:
    """One page of these blocks, or the last. Those of later pages are never drawn."""
    shown: list[Block] = []
    number, used, has_more = 1, 0, False
    for block in blocks:
        size = b.text_size(block)
        if used + size > _PAGE_CHARS or len(shown) >= _PAGE_BLOCKS:
            if has_more := number >= page:
                break
            shown, number, used = [], number + 1, 0
        shown.append(block)
        used += size
    buttons = b.page_buttons(action, number, has_more, lambda other: f"{ref}#{other}")
    place = f"Page {number}, and there is more" if has_more else f"Page {number} of {number}"
    return b.modal(title, [*shown, *([b.context(place), *buttons] if buttons else [])])


def boxes(part: Part) -> Iterator[Block]:
    who = [b.span(" by "), b.person(part.by)] if part.by else []
    if not part.text and (part.notes or who):
        yield b.rich(b.line(b.span(part.label, "bold"), *who), *note(part.notes))
    for index, (label, piece) in enumerate(_labelled_pieces(part)):
        heading = b.span(label, "bold")
        yield b.rich(b.line(heading, *who), b.boxed(piece), *note([] if index else part.notes))


def _labelled_pieces(part: Part) -> Iterator[tuple[str, str]]:
    first, is_continued = part.first_line, False
    for piece in b.pieces(part.text, _BOX_CHARS, "\n"):
        label = part.label
        if first and piece != part.text:
            last = first + piece.count("\n", 0, -1)
            label += f", line {first}" if first == last else f", lines {first}–{last}"
            first += piece.count("\n")
        yield f"{label} (continued)" if is_continued else label, piece
        is_continued = not (first and piece.endswith("\n"))


def whole_call(card: CardView) -> Iterator[Part]:
    if card.wait.tool and card.wait.kind != "question":
        yield Part("The tool", visible(card.wait.tool))
    if client := card.thread.client:
        for label, text in client.details().items():
            yield Part(f"{label}, says the client", show_value(text))
    for verb, text in requests(card).items():
        yield Part(f"What the requester {verb}", visible(text))
    material = card.material
    for label, names in {
        "Other people whose words it drew on": material.authors,
        "Its files": material.files,
        "Left out of it": material.left_out,
    }.items():
        yield Part(label, "\n".join(map(one_line, names)))
    if not is_hook_call(card):
        yield Part("The agent", show_path(card.path))
    yield Part("The agent's reason, in the model's words", visible(card.reason))
    yield Part("The question" if card.wait.kind == "question" else "Why", visible(card.why))
    yield Part("The choices", "\n".join(map(one_line, card.choices)))
    edits = {edit_label(edit): edit.diff for edit in card.edits if edit.diff}
    yield from whole_parts(edits, "The edit: ")
    for name in filter(is_too_long_a_name, card.arguments):
        yield Part("An argument's whole name", show_value(name))
    yield from whole_parts(as_values(card, card.arguments))
    yield from whole_parts(as_values(card, card.defaults), "Left to the server: ")
    yield from whole_parts(labelled(card.facts or {}), "Fetched by code: ")
    callers = "The caller's, out of date: " if card.is_edited else "The caller's: "
    yield from whole_parts(labelled(card.caller_facts), callers)
    for name in card.edited:
        label = f"{label_of(name)}, before the edit"
        before = Data(card.proposed[name], name in card.decimals) if name in card.proposed else None
        yield from whole_parts({label: before or NOT_SENT})
    for number, votes in card.earlier_votes.items():
        yield from _votes(f"Approved at gate {number}", votes)
    yield from _votes("Approved at this gate", card.votes)
    if card.decision:
        yield Part("The words with the decision", visible(card.decision.reason))
    for grant in card.grants:
        terms = f"Until {grant.until:%Y-%m-%d %H:%M %Z}, for {grant_limit(grant)}"
        yield Part(f"Grant {grant.id}", terms)
        yield from whole_parts(as_values(card, grant.same), f"Grant {grant.id}: ")


def _votes(label: str, votes: list[VoteView]) -> Iterator[Part]:
    return (Part(label, visible(vote.reason), by=vote.by) for vote in votes)


def _trail(steps: list[EarlierStep]) -> Iterator[Block]:
    yield b.context("The agent's earlier calls, *newest first*. Their text isn't Signoff's own.")
    for number, step in reversed(list(enumerate(steps, start=1))):
        who = one_line(show_path(step.path), 200) or "Before the fork, the agent"
        tool = b.span(one_line(step.tool, 80) or " ", "code")
        yield {"type": "divider"}
        yield b.rich(b.line(b.span(f"{number}. {who} called ", "bold"), tool))
        for part in _step_parts(step):
            yield from boxes(part)


def _step_parts(step: EarlierStep) -> Iterator[Part]:
    yield Part("In the model's words", visible(step.said.strip()))
    arguments = (
        step.arguments if isinstance(step.arguments, dict) else {"As written": step.arguments}
    )
    yield from whole_parts(labelled({name: Data(value) for name, value in arguments.items()}))
    if step.result is None:
        yield Part("Result", "", ["It had none yet."])
    else:
        result = step.result if isinstance(step.result, str) else Data(step.result)
        yield from whole_parts({_RESULTS.get(step.outcome, "It didn't run"): result})
