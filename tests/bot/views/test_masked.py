"""No view holds a secret, so no renderer can show one."""

from pydantic import SecretStr

from signoff import Agent, Approval
from signoff.bot.app import decide, exports, inbox, lookup, reading
from signoff.bot.app.actor import Actor
from signoff.bot.views.notices import Notice
from signoff.store.threads.requests import Filters, WaitRef
from signoff.testing import Call
from tests.bot.slack.offers import gated
from tests.support.scripts import plays
from tests.support.world import ADMIN, MORGAN

MASK = "••••••"


def test_no_field_of_any_view_holds_a_secret(lite):
    policy = Approval(preview=lambda args: {"Key TELLTALE": args.key.get_secret_value()})
    act = gated([], {"key": SecretStr, "note": str}, policy)
    call = Call("act", {"key": "TELLTALE", "note": "Use TELLTALE"})
    lite.deploy(Agent("clerk", "clerk", [act]), script=plays(call)).ask("Log in with TELLTALE")
    deployment, thread_id = lite.service.deployment, lite.thread.row.id
    ref = WaitRef.of(thread_id, *lite.thread.state.open_waits)

    views = [
        decide.card_to_answer(deployment, Actor(MORGAN), ref),
        decide.arguments_to_edit(deployment, Actor(MORGAN), ref),
        inbox.read_inbox(deployment, Actor(MORGAN)).waiting,
        inbox.review(deployment, Actor(MORGAN), ref),
    ]
    lite.reject(MORGAN, "TELLTALE is too weak")
    views += [
        reading.whole_card(deployment, Actor(MORGAN), ref),
        lookup.look_up(deployment, Actor(ADMIN), thread_id),
        lookup.look_up(deployment, Actor(ADMIN), thread_id, at=1),
        lookup.list_threads(deployment, Actor(ADMIN), Filters()),
        exports.export_scenario(deployment, Actor(ADMIN), thread_id),
        Notice.of(lite.thread, lite.thread.row.length),
    ]

    assert [each for each in map(repr, views) if "TELLTALE" in each or MASK not in each] == []
