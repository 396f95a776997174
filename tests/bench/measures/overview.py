"""The console's overview over HTTP, in two stores that differ only in their number of threads.

The engine makes a thread for each tool and ending, and SQL copies those. Each copy is counted by
the real code, on a day, with an approver and after a wait of its own.
"""

import random
import time
from collections import Counter, defaultdict
from contextlib import ExitStack, closing
from datetime import timedelta
from statistics import median

from signoff import Agent, Approval, tool
from signoff.store.derived import counters
from signoff.store.derived.measures import counts_of
from signoff.testing import Call
from tests.bench import clones
from tests.bench.internals import Store
from tests.bench.measures import in_turn
from tests.bench.report import compare
from tests.bench.workload import require
from tests.support.console import Visitor
from tests.support.world import ADMIN, MORGAN, World

_FEW, _DAYS = 1000, 90
_PEOPLE = [f"U0DECIDER{number:02}" for number in range(30)]
_ENDINGS = {"approved": 75, "edited": 7, "rejected": 13, "waiting": 5}  # In percent.
_PAGES = ("days=30", "days=7&by=policy", "days=90&by=approver")


def measure(lab, options):
    many, samples = (5000, 3) if options.quick else (100_000, 9)
    with ExitStack() as stack:
        visitors, urls = {}, {}
        for size in (many, _FEW):
            world = stack.enter_context(closing(World(stack.enter_context(lab.database()))))
            fill(world, size)
            visitors[size] = Visitor(world, ADMIN)
            urls[size] = f"{world.url}/console/overview"
            while "Not counted yet" in (page := visitors[size].get("/overview", days=_DAYS)).text:
                pass
            started = page.texts("#volume .legend li")
            require(started == [f"Threads {size:,}"], f"It shows {started}.")
        for query in _PAGES:
            medians = defaultdict(list)
            for _ in range(options.rounds):
                taken = defaultdict(list)
                for index in range(samples):
                    for size in in_turn(visitors, index):
                        taken[size].append(_milliseconds(visitors[size], f"{urls[size]}?{query}"))
                for size, times in taken.items():
                    medians[size].append(median(times))
            title = f"Overview, {many:,} threads against {_FEW:,}: {query}, p50"
            yield compare(title, medians[many], medians[_FEW], "ms", 2)


def _milliseconds(visitor, url):
    """Without the visitor's parsing, which would be the same in both and so flatter the ratio."""
    start = time.perf_counter()
    reply = visitor.session.get(url)
    require(reply.ok and "Time to decide" in reply.text, f"The overview gave {reply.status_code}.")
    return (time.perf_counter() - start) * 1000


def fill(world, size, tools=12):
    """Gives a new world on PostgreSQL that many threads. The first tools are the busiest."""
    originals, dice = _originals(world, tools), random.Random(0)
    counters.roll_up(world.database)
    weights = [_ENDINGS[ending] / (number + 1) for number, ending in originals]
    copies = Counter(dice.choices(list(originals), weights, k=size - len(originals)))
    daily, first = defaultdict(Counter), 1
    with closing(Store(world.database_url)) as store:
        for (number, ending), count in copies.items():
            journal = originals[number, ending]
            clones.copy_rows(store, journal.thread_id, count, first)
            first += count
            for _ in range(count):
                _decide_otherwise(journal, number, dice)
                daily[dice.randrange(_DAYS)].update(counts_of(journal, 0))
        for back, counts in daily.items():
            with world.database.transaction() as connection:
                counters.add(connection, journal.thread_id, world.now - timedelta(back), counts)
            counters.roll_up(world.database)
        store.sql.execute("VACUUM ANALYZE")


def _approvers(number):
    return [_PEOPLE[(5 * number + each) % len(_PEOPLE)] for each in range(5)]


def _decide_otherwise(journal, number, dice):
    """Changes who decided and when, in memory. The median wait is seven minutes."""
    for wait in journal.state.waits.values():
        if decision := wait.resolution:
            decision.by = dice.choice(_approvers(number))
            decision.at = wait.opened_at + timedelta(seconds=dice.lognormvariate(6, 2))


def _originals(world, tools):
    def act(amount: int) -> str:
        return "Done."

    def script(turn):
        return "Done." if turn.results else [Call(turn.request, {"amount": 1})]

    for person in _PEOPLE:
        world.slack.add_user(person, person.title())
    gates = [Approval(approvers=[MORGAN, *_approvers(number)]) for number in range(tools)]
    gated = [tool(act, name=f"tool_{n}", approval=gate) for n, gate in enumerate(gates)]
    settings = {"SIGNOFF_MODEL": "big", "SIGNOFF_PRICES": "big=2,10"}
    world.deploy(Agent("clerk", "clerk", gated), script=script, **settings)
    world.now -= timedelta(days=2)
    originals = {}
    for ending in _ENDINGS:
        for number in range(tools):
            world.wait(minutes=10)
            world.ask(f"tool_{number}")
            card = world.cards()[-1]
            if ending == "approved":
                world.click(MORGAN, "Approve", card)
            elif ending == "edited":
                world.edit(MORGAN, card, amount="2")
            elif ending == "rejected":
                world.reject(MORGAN, f"Reason {number}", card)
            originals[number, ending] = world.thread.journal
    world.wait(days=1)
    return originals
