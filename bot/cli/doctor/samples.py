"""One of each message and view, drawn by the real renderers from made-up threads.

A test fails if a renderer draws nothing here, so a new card or form needs a line too.
"""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from signoff.agents.approvals.batches import SMALLEST
from signoff.agents.approvals.grants import GrantLimits
from signoff.agents.journal.facts import DiffFact
from signoff.bot.app import away, decide, grants, home, lookup, reading, reports
from signoff.bot.app.inbox import read_inbox, review
from signoff.bot.cli.doctor.sample_threads import (
    APPROVER,
    COLLEAGUE,
    REQUESTER,
    SampleThreads,
    call,
)
from signoff.bot.scenarios.format import Calls, Say
from signoff.bot.slack.render import away as away_messages
from signoff.bot.slack.render import batches, callers, inbox, lookups, messages, notes, simpler
from signoff.bot.slack.render.blocks import Action, Block, Message
from signoff.bot.slack.render.cards import pages
from signoff.bot.slack.render.forms import allow, answers, ask_agent, edit, picks
from signoff.bot.slack.render.grants import grants_message
from signoff.bot.slack.render.inbox import controls
from signoff.bot.views.calls.batches import card_view
from signoff.bot.views.inbox import InboxQuery
from signoff.bot.views.material import MaterialView
from signoff.bot.views.notes import NoteList, NoteView
from signoff.bot.views.notices import Notice
from signoff.bot.views.threads import ThreadView
from signoff.store.threads.requests import Filters, WaitRef

_Samples = Iterator[tuple[str, Message | Block]]

_REFUND = call("refund", order="K80", amount=250)
_SHIP = call(
    "ship",
    note="A line of a long note.\n" * 200,
    weight=1.5,
    is_fragile=True,
    speed="fast",
    day="2030-01-31",
    tags=["gift", "insured"],
    to={"street": "1 Mill Lane", "city": "Leeds"},
    parcels=[{"teapots": 2}, {"cups": 12}],
)
_ANSWER = """# Done
**Bold**, *italic*, ~~struck~~, `code` and [a link](https://example.com).
> 1. One
>    - Two

---
```
code
```
| Order | Where |
|---|---|
| K80 | https://example.com/K80 |
"""


def samples() -> dict[str, Message | Block]:
    """Messages and views, by what a report calls them."""
    with TemporaryDirectory() as folder, closing(SampleThreads(Path(folder))) as threads:
        # In this order, since each leaves behind something for the next to list.
        kinds = (_approvals, _batches, _other_waits, _clients, _news, _standing, _lists, _notes)
        return {name: sample for kind in kinds for name, sample in kind(threads)}


def _card(threads: SampleThreads, ref: WaitRef) -> Message:
    return batches.any_card(card_view(threads.load(ref.thread_id), ref.wait_id))


def _approvals(threads: SampleThreads) -> _Samples:
    ref = threads.wait(call("find_order"), _SHIP)
    asked = threads.deployment, APPROVER, ref
    card, answer = reading.whole_card(*asked), decide.card_to_answer(*asked)
    yield "a thread's root", messages.root(card.thread)
    yield "a card with a diff and a table", (whole := _card(threads, ref))
    material = MaterialView(["Zoë"], ["orders.csv"], ["One file is too large."])
    yield "a card with material", batches.any_card(replace(card, material=material))
    yield "a smaller card", simpler.smaller_card(card, whole)
    yield "a bare card", simpler.bare_card(card, whole)
    yield "View all", pages.whole_view(card, 1)
    yield "What led here", pages.trail_view(reading.what_led_here(*asked), ref, 1)
    yield "Review", inbox.review_view(review(*asked), str(ref))
    for action in (Action.APPROVE, Action.REJECT, Action.RESPOND):
        yield f"the {action.title()} form", answers.words_form(action, answer, str(ref))
    yield "the Reassign form", answers.reassignment_form(answer, str(ref))
    yield "the Edit form", (form := edit.EditForm(decide.arguments_to_edit(*asked)).view(str(ref)))
    submitted = {**form, "state": {"values": {}}}
    yield "the Edit form with new facts", edit.with_new_facts(submitted, card.facts or {}, str(ref))
    decide.decide(*asked, "approve", "It is paid for.")
    yield "a card with a vote", _card(threads, ref)
    changes = {"weight": 2, "note": "A line of a long note."}
    decide.decide(threads.deployment, COLLEAGUE, ref, "approve", "It is heavier.", changes)
    yield "an edited card", _card(threads, ref)


def _batches(threads: SampleThreads) -> _Samples:
    calls = [call("refund", order=f"K{number}", amount=number) for number in range(SMALLEST)]
    ref = threads.wait(Calls(calls=calls))
    asked = threads.deployment, APPROVER, ref
    batch, answer = reading.whole_batch(*asked), decide.card_to_answer(*asked)
    yield "a batch's card", _card(threads, ref)
    yield "a batch's View all", batches.whole_batch(batch, 1)
    yield "the Pick some form", picks.pick_form(answer, str(ref), is_cut=True)
    yield "Edit one", picks.edit_one_view(answer, str(ref))
    decide.decide(*asked, "reject", "It was refunded before.", only=[batch.calls[0].wait.id])
    yield "a batch that is partly decided", _card(threads, ref)


def _other_waits(threads: SampleThreads) -> _Samples:
    yield "an unknown outcome's card", _card(threads, threads.wait(call("charge")))
    yield "a suspension's card", _card(threads, threads.wait(call("find_order"), agent="careful"))
    for kind, choices in (("an open question", []), ("a question with choices", ["Red", "Blue"])):
        ref = threads.wait(call("ask", choices=choices))
        answer = decide.card_to_answer(threads.deployment, REQUESTER, ref)
        yield f"the card of {kind}", _card(threads, ref)
        yield f"the form of {kind}", answers.words_form(Action.ANSWER, answer, str(ref))
    yield "the reply to words that are no choice", messages.kept(answer.calls)
    yield "the reply to a command's word in a conversation", messages.not_a_command()
    yield "the reply to another agent's name", messages.not_addressed("shop")


def _clients(threads: SampleThreads) -> _Samples:
    ref = threads.hook_call("shell", {"command": "make test &&\n  git push"}, {})
    admin = threads.deployment, APPROVER
    yield "a session's root", callers.session_root(ThreadView.of(threads.load(ref.thread_id)))
    yield "the card of a command", _card(threads, ref)
    yield "a command's View all", pages.whole_view(reading.whole_card(*admin, ref), 1)
    yield "a command's look-up", lookups.thread_message(lookup.look_up(*admin, ref.thread_id), 1)
    written = {"file_path": "/home/zoe/shop/.env", "content": "DEBUG=0\n"}
    change = DiffFact(before="DEBUG=1\n", after="DEBUG=0\n")
    ref = threads.hook_call("edit", written, {"Change to .env": change})
    yield "the card of a file's change", _card(threads, ref)
    yield "the reply to a mention in a session", callers.nobody_listens()


def _news(threads: SampleThreads) -> _Samples:
    done, failed = threads.run(Say(say=_ANSWER)), threads.run()
    (answer,) = messages.answer(ThreadView.of(done), Notice.of(done, done.row.length))
    yield "an answer", answer
    yield "an unformatted answer", simpler.unformatted(answer)
    failure = ThreadView.of(failed), Notice.of(failed, failed.row.length)
    yield "a notice", messages.notice(*failure, in_thread=True)
    yield "a report to the operators", messages.report("Workers are running again.")


def _standing(threads: SampleThreads) -> _Samples:
    """Grants and absences."""
    deployment, ref = threads.deployment, threads.wait(_REFUND)
    asked = deployment, APPROVER, ref
    yield "an approval's card", _card(threads, ref)
    yield "the Allow form", allow.allow_form(decide.grant_to_give(*asked), str(ref))
    today = away.today(deployment, COLLEAGUE)
    yield "the Away form", away_messages.away_form(today, "home")
    away.go_away(deployment, COLLEAGUE, APPROVER.id, today + timedelta(days=7))
    delegations = away.delegations(deployment, APPROVER)
    yield "/signoff away", away_messages.away_message(delegations)
    yield "a hand-over", away_messages.handed_over(COLLEAGUE.id, delegations.for_others[0].until)
    delegates = {COLLEAGUE.id: APPROVER.id}
    yield "a card with a delegate", away_messages.with_delegates(_card(threads, ref), delegates)
    decide.decide(*asked, "approve", grant=GrantLimits(timedelta(hours=1)))
    yield "a card with a grant", _card(threads, ref)
    yield "/signoff grants", grants_message(grants.list_grants(deployment, APPROVER))
    used = threads.run(_REFUND, Say(say="Done."))
    kinds = [entry.kind for entry in used.journal.entries]
    use = ThreadView.of(used), Notice.of(used, kinds.index("decided") + 1)
    yield "the notice of a grant's use", messages.notice(*use, in_thread=True)


def _lists(threads: SampleThreads) -> _Samples:
    admin, query = (threads.deployment, APPROVER), InboxQuery()
    # Enough that the inbox has rows and filters, in place of whole cards.
    *_, ref = [threads.wait(call("refund", order=f"L{n}", amount=5)) for n in range(4)]
    yield "/signoff help", lookups.help_message(threads.deployment.catalog.entry_agents)
    yield "/signoff inbox", inbox.inbox_message(read_inbox(*admin))
    yield "/signoff thread", lookups.thread_message(lookup.look_up(*admin, ref.thread_id), 1)
    yield "/signoff threads", lookups.list_message(lookup.list_threads(*admin, Filters()))
    yield "/signoff stats", lookups.stats_message(reports.stats(*admin, {}, 7), 7)
    message = {"passages": [{"text": "Order K80 was billed twice."}], "is_cut": True}
    yield "the form that sends a message to an agent", ask_agent.ask_form(["shop"], message)
    yield "the Requester form", controls.requester_form(query, "home")
    for whose, person in (("an approver's", APPROVER), ("a requester's", REQUESTER)):
        yield f"{whose} Home", inbox.home_view(home.read_home(threads.deployment, person, query))


def _notes(threads: SampleThreads) -> _Samples:
    kept = REQUESTER.id, (APPROVER.id,), threads.deployment.database.clock()
    note = NoteView("note", "thread", "shop", False, "Zoë prefers e-mail.", *kept, may_delete=True)
    yield "/signoff memory", notes.notes_message(NoteList([note], page=1, has_more=True))
    yield "the offer to delete a person's notes", notes.erase_offer(REQUESTER.id, 2)
    yield "the reply to deleting them", notes.erased(REQUESTER.id, 2)
