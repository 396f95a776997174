"""The use cases themselves check who is acting, so a new caller can't forget to."""

import pytest

from signoff import Refused
from signoff.bot.app import (
    away,
    control,
    decide,
    exports,
    grants,
    inbox,
    lookup,
    reading,
    reports,
    start,
)
from signoff.bot.app.actor import Actor
from signoff.bot.app.callers import hooks, programs, tokens
from signoff.bot.views.audit import Selection
from signoff.store.threads.requests import Filters, Origin, WaitRef
from signoff.store.tokens import Rights
from tests.bot.slack.offers import offer
from tests.support.world import ADMIN, MORGAN, RILEY, SAM

ACTORS = {
    "requester": Actor(RILEY),
    "approver": Actor(MORGAN),
    "stranger": Actor(SAM),
    "admin": Actor(ADMIN),
    "operator": Actor("cli:root", "operator"),
    # A program may name anyone, and gains nothing by it.
    **{f"program as {each}": Actor(each, "program") for each in (RILEY, MORGAN, ADMIN)},
}
ADMINS = {"admin", "operator"}
OWNERS = {"requester", *ADMINS}
PEOPLE = {name for name, actor in ACTORS.items() if actor.kind == "person"}
PROGRAMS = {name for name, actor in ACTORS.items() if actor.kind == "program"}
REF, ID = object(), object()
USE_CASES = [
    (decide.decide, [REF, "approve"], {"approver"}),
    (decide.card_to_answer, [REF], {"approver"}),
    (decide.arguments_to_edit, [REF], {"approver"}),
    (decide.card_to_reassign, [REF], {"admin"}),
    (decide.reassign, [REF, [SAM]], {"admin"}),
    (reading.whole_card, [REF], PEOPLE),
    (reading.whole_batch, [REF], PEOPLE),
    (grants.list_grants, [], PEOPLE | ADMINS),
    (away.delegations, [], PEOPLE),
    (start.write, [ID, "And hurry", "key"], {"requester"}),
    (start.fork, [ID, None, "Again", Origin("key", "C0GENERAL")], OWNERS),
    (control.cancel, [ID], OWNERS),
    (lookup.look_up, [ID], OWNERS),
    (exports.export_thread, [ID, None], OWNERS),
    (lookup.list_threads, [Filters(requester=RILEY)], OWNERS),
    (inbox.read_inbox, [], PEOPLE),
    (inbox.review, [REF], PEOPLE),
    (reports.stats, [{}, 30], ADMINS),
    (reports.audit_records, [Selection(), {}], {"operator"}),
    (programs.read_thread, [ID], PROGRAMS),
    (hooks.read_rules, [], PROGRAMS),
    (tokens.list_tokens, [], {"operator"}),
    (tokens.create, ["ci", Rights(can=["hooks"]), None], {"operator"}),
]


@pytest.mark.parametrize(
    ("use_case", "arguments", "allowed"), USE_CASES, ids=[each[0].__name__ for each in USE_CASES]
)
def test_only_those_with_the_right_get_through(lite, use_case, arguments, allowed):
    offer(lite)
    deployment, thread = lite.service.deployment, lite.thread
    ref = WaitRef.of(thread.row.id, *thread.state.open_waits)
    given = [ref if each is REF else thread.row.id if each is ID else each for each in arguments]

    for name in ACTORS.keys() - allowed:
        with pytest.raises(Refused):
            use_case(deployment, ACTORS[name], *given)
    assert lite.thread.journal.entries == thread.journal.entries

    for name in allowed:
        use_case(deployment, ACTORS[name], *given)
        if use_case is control.cancel:  # The next one needs a thread to cancel.
            lite.ask()
            given = [lite.thread.row.id]
