"""A thread with a long past, which then waits for the approval of a refund."""

from itertools import count

from sqlalchemy import delete

from signoff.agents.journal import entries as e
from signoff.agents.journal.messages import function_call
from signoff.store.database.tables import Outbox
from signoff.store.threads import journals
from tests.faults.kit import REFUND
from tests.support.world import MORGAN, RILEY


def _call(number, *between):
    call = f"c{number}"
    items = [{"role": "assistant", "tool_calls": [function_call(call, "refund", '{"amount": 1}')]}]
    yield e.Replied(items=items, calls=(call,))
    yield from between
    yield e.Attempted(call=call)
    yield e.Returned(call=call, content="TELLTALE")


def _approval(number):
    about = {"call": f"c{number}", "tool": "refund", "arguments": {"amount": 1}, "gate": 0}
    terms = e.WaitTerms(id=f"w{number}", kind="approval", path=("billing",), **about)
    decision = e.Decided(wait=terms.id, verdict="approve", gate=0, by=MORGAN)
    return _call(number, e.Paused(wait=terms), decision)


def _follow_up(number):
    yield e.Replied(items=[{"role": "assistant", "content": "Anything else?"}])
    yield e.Wrote(text=f"TELLTALE {number}", by=RILEY)
    yield e.Attached(message={"channel": "C0GENERAL", "ts": f"1700000000.{number:06}"}, place=1)
    yield e.Gathered()
    yield e.Heard()


PASTS = {"calls": _call, "approvals": _approval, "follow-ups": _follow_up}


def _script(turn):
    return "Paid." if turn.results and "TELLTALE" not in turn.results[-1].content else [REFUND]


def long_thread(world, bank, length=200, pasts=tuple(PASTS), approval=True):
    """Returns its id. It has about that many entries."""
    world.deploy(bank.agent(approval=approval), script=_script).slack.command(RILEY, "Go")
    world.drain()
    thread_id = world.thread.row.id
    for number in count(step=100):
        with journals.editing(world.database, thread_id) as (_, thread):
            journal = thread.journal
            for each in range(number, number + 100):
                is_last = len(journal.entries) >= length
                for entry in (_follow_up if is_last else PASTS[pasts[each % len(pasts)]])(each):
                    journal.record(entry)
                if is_last:
                    break
        if is_last:
            break
    with world.database.transaction() as connection:
        connection.execute(
            delete(Outbox).where(Outbox.kind != "root", Outbox.thread_id == thread_id)
        )
    world.settle()
    return thread_id
