"""A trial of a policy that adds up one order's refunds, in stores with few and many calls."""

import inspect
import json
import time
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from statistics import median

from cryptography.fernet import Fernet

from signoff import Approval, ToolContext
from tests.bench import company, workload
from tests.bench.measures import in_turn
from tests.bench.workload import require

_PER_ORDER, _AMOUNT = 4, 42
# The first release can't filter.
_CAN_FILTER = "where" in inspect.signature(ToolContext.earlier_calls).parameters
_totals = []


def _is_over_the_limit(args, ctx):
    only = {"where": {"order_id": args.order_id}} if _CAN_FILTER else {}
    calls = [each.arguments for each in ctx.earlier_calls("issue_refund", **only)]
    _totals.append(sum(each["amount"] for each in calls if each["order_id"] == args.order_id))
    return _totals[-1] > 1_000_000


def trial(contender, database_url, model_url, sizes, encrypted, rounds, samples):
    """For each database in `sizes`, every round's median milliseconds for a whole job."""
    keys = [Fernet.generate_key().decode()] * encrypted
    ledgers = [_Ledger(contender.Store, url, keys, model_url, size) for url, size in sizes.items()]
    medians = defaultdict(list)
    for _ in range(rounds):
        taken = defaultdict(list)
        for index in range(samples):
            for ledger in in_turn(ledgers, index):
                taken[ledger].append(ledger.refund())
        for ledger in ledgers:
            medians[ledger].append(median(taken[ledger]))
    for ledger in ledgers:
        ledger.store.close()
    return list(medians.values())


class _Ledger:
    def __init__(self, store_class, url, keys, model_url, size):
        self.store = store_class(url, company.agent(Approval(when=_is_over_the_limit)), keys)
        self._advance, self._refunded = self.store.advancer(model_url), 0
        self.refund()  # To warm up, and for a row to copy.
        self._add_calls(size)
        self._refunded += _PER_ORDER * _AMOUNT
        self.store.sql.execute("ANALYZE")
        self.store.settle()
        require("arguments" not in self.store.backlogs(), "Not every call was indexed.")
        self.store.sql.execute("VACUUM ANALYZE")

    def refund(self):
        """Milliseconds for the job: a model call, the policy, the attempt, and a model call."""
        thread_id, refunds = self.store.start(workload.request(steps=0)), len(workload.refunds)
        _totals.clear()
        start = time.perf_counter()
        self._advance(thread_id)
        taken = time.perf_counter() - start
        require(set(_totals) == {self._refunded}, f"The totals were {_totals}.")
        require(len(workload.refunds) == refunds + 1, "The refund didn't run exactly once.")
        self._refunded += _AMOUNT
        return taken * 1000

    def _add_calls(self, count):
        """As the first release would write them. Each order's are spread over the whole past."""
        sql, names, now = self.store.sql, "thread_id, tool, requester, outcome", datetime.now(UTC)
        real = sql.execute(f"SELECT {names} FROM call").fetchone()
        with sql.cursor().copy(f"COPY call ({names}, id, at, arguments) FROM STDIN") as copy:
            for number in range(count):
                arguments = {"order_id": f"A{number % (count // _PER_ORDER)}", "amount": _AMOUNT}
                at, sealed = now - timedelta(minutes=number), self.store.seal(json.dumps(arguments))
                copy.write_row([*real, f"earlier{number}", at, sealed])
