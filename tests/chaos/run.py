"""One run: requests and faults in step with each other, then quiet until all is finished."""

import re
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from random import Random

from signoff.bot.sandbox.slack.markup import buttons
from tests.chaos import workload
from tests.chaos.cluster import Cluster
from tests.chaos.faults import Saboteur
from tests.chaos.judge import Evidence, judge, lost_decisions, misused_grants
from tests.chaos.people import APPROVERS, ASKING_DELEGATE, REQUESTERS, People

IN_FLIGHT = 30
CHANNELS = [f"C0TEAM{number}" for number in range(50)]
LOOK_AGAIN_SECONDS = 2
STALL_SECONDS = 120  # Twice the longest that a message waits between tries.


@dataclass(frozen=True)
class Card:
    id: str
    call: workload.Call
    votes_needed: int = 1
    on_retry: bool = False
    expired_by: float | None = None  # Its time began before anyone saw it, so it is up by then.
    is_batch: bool = False  # Then `call` is its first.

    @classmethod
    def first_seen(cls, card_id, call, message):
        if "Approve" not in message.buttons:
            return cls(card_id, call, is_batch="Approve all" in message.buttons)
        on_retry = "Edit" not in message.buttons
        has_a_vote = on_retry or not re.search(rf"amount\s+{call.amount}\b", message.text)
        expired_by = call.expires_after and time.monotonic() + call.expires_after
        return cls(card_id, call, max(call.quorum - has_a_vote, 1), on_retry, expired_by)

    @property
    def ref(self):
        return self.call.ref


def _ref_on(card_message):
    return re.search(r"(?:\bref\s+|\| )(R\d+[a-z])\b", card_message.text)[1]


class Run:
    def __init__(self, cluster, threads, faults, seed):
        self._cluster, self._faults = cluster, faults
        self._stopping = threading.Event()
        requesters = [*REQUESTERS, *[ASKING_DELEGATE] * 10]
        self._requests = workload.requests(threads, requesters, CHANNELS, Random(seed))
        rushing = {each.name for lead in self._requests for each in lead.rush}
        self._paced = [each for each in self._requests if each.name not in rushing]
        self._grant_uses = defaultdict(set)
        self._calls = {call.ref: (each, call) for each in self._requests for call in each.calls}
        self._people = People(cluster, seed, self._stopping)
        self._saboteur = Saboteur(cluster, faults, Random(seed))
        self._pool = ThreadPoolExecutor(4 * IN_FLIGHT)
        self._tasks = {}  # The latest for each subject.
        self._quiet_until = defaultdict(float)
        self._visits = Counter()
        self._cards = {}  # By the ts of each copy.
        self._expired = set()
        self._sent = 0
        self._digests = []
        for channel in CHANNELS:
            cluster.slack.add_channel(channel, channel.lower())

    def play(self, say):
        """Ends when all is done, nothing has moved for too long, or the time is up."""
        deadline = time.monotonic() + 240 + 2 * len(self._requests) + 10 * self._faults
        progress, moved_at, said_at = None, 0, time.monotonic()
        self._people.hand_over()
        try:
            while (now := time.monotonic()) < deadline and not self._finished():
                self._cluster.supervise()
                self._people.read_replies()
                self._read_slack()
                self._send_and_strike()
                if progress != (progress := (self._answered, self._saboteur.dealt.total())):
                    moved_at = now
                if now - moved_at > STALL_SECONDS:
                    break
                if now - said_at > 15:
                    said_at = now
                    say("{} threads answered, {} faults".format(*progress))
                time.sleep(0.2)
        finally:
            self._stopping.set()
            self._pool.shutdown(cancel_futures=True)
        self._people.read_replies()

    @property
    def _answered(self):
        return sum(request.answered for request in self._requests)

    def _finished(self):
        return (
            self._answered == len(self._requests)
            and self._saboteur.dealt.total() == self._faults
            and all(task.done() for task in self._tasks.values())
            and not any(member.frozen for member in self._cluster.members)
            # Cards and replies may be on their way.
            and not any(any(check(self.evidence())) for check in (lost_decisions, misused_grants))
        )

    def _send_and_strike(self):
        """Neither gets ahead of the other, so that every fault meets threads in flight."""
        total, dealt = len(self._paced), self._saboteur.dealt.total()
        answered = sum(request.answered for request in self._paced)
        allowed = min(total * (dealt + 1) // (self._faults + 1), answered + IN_FLIGHT)
        for request in self._paced[self._sent : allowed]:
            self._begin(request.name, self._people.ask, request)
            self._sent += 1
        for lead in self._paced:
            if lead.rush and lead.answered and not self._visits["rush", lead.name]:
                self._begin(("rush", lead.name), self._people.rush, lead)
        if dealt < self._faults and self._sent >= total * (dealt + 1) // (self._faults + 1):
            self._begin("fault", self._strike, dealt, rest=0.5)

    def _strike(self, number):
        if self._saboteur.dealt.total() == number:  # The last one may have ended meanwhile.
            self._saboteur.strike()
            if number == self._faults // 2:  # With threads in flight, and failovers to come.
                self._digests.append(self._cluster.digest())

    def _begin(self, subject, work, *arguments, rest=LOOK_AGAIN_SECONDS):
        """Do it in the background, unless the same subject is in hand or was a moment ago."""
        if task := self._tasks.get(subject):
            if not task.done() or time.monotonic() < self._quiet_until[subject]:
                return
            task.result()

        def then_rest():
            work(*arguments)
            self._quiet_until[subject] = time.monotonic() + rest

        self._visits[subject] += 1
        self._tasks[subject] = self._pool.submit(then_rest)

    def _read_slack(self):
        messages = self._cluster.slack.messages()
        with_answer = {each.thread_ts for each in messages if "answered" in each.fallback}
        for message in messages:
            if {"Approve", "Approve all", "Retry"} & set(message.buttons):
                self._see_card(message)
            elif used := re.search(r"The grant `(g-\w+)` of", message.fallback):
                self._grant_uses[used[1]] |= set(workload.REF.findall(message.text))
            elif "*Expired*" in message.fallback:
                self._expired.add(_ref_on(message))
            elif root := re.search(r"asked `desk`: (done|failed) \((t-\w+)\)", message.fallback):
                if root[1] == "failed":
                    self._begin(root[2], self._people.retry_thread, root[2])
                elif message.ts in with_answer:
                    request, _ = self._calls[workload.REF.search(message.text)[0]]
                    request.answered = True

    def _see_card(self, message):
        """Every copy is clicked once, and again until enough answers have been taken."""
        request, call = self._calls[_ref_on(message)]
        _, button = next(iter(buttons(message.blocks)))
        card = self._cards.setdefault(message.ts, Card.first_seen(button["value"], call, message))
        visit = self._visits[message.ts]
        if not visit or not self._people.are_waiting_on(card, message):
            self._begin(message.ts, self._people.visit, card, message, request, visit)

    def evidence(self):
        cards = defaultdict(str)
        for ts, card in self._cards.items():
            cards[card.id] += self._cluster.slack.timeline[ts].text
        decisions, effects = self._people.decisions, self._cluster.effects()
        return Evidence(self._requests, decisions, effects, cards, self._expired, self._grant_uses)

    def report(self):
        for task in self._tasks.values():
            if not task.cancelled():
                task.result()
        cluster, evidence = self._cluster, self.evidence()
        acknowledged = [each for each in evidence.decisions if each.outcome == "acknowledged"]
        figures = {
            "threads": sum(request.acknowledged for request in self._requests),
            "faults": self._saboteur.dealt,
            "effects": Counter(effect["tool"] for effect in evidence.effects),
            "cards that expired": len(evidence.expired),
            "clicks and forms, call by call": Counter(each.outcome for each in evidence.decisions),
            "of those, without the right": sum(not each.entitled for each in evidence.decisions),
            "of those, too late": sum(each.late for each in evidence.decisions),
            "acknowledged decisions": Counter(each.button for each in acknowledged),
            "of those, on batches": sum(bool(each.together) for each in acknowledged),
            "of those, by delegates": sum(bool(each.on_behalf_of) for each in acknowledged),
            "of those, with a grant": sum(bool(each.uses) for each in acknowledged),
            "calls that grants approved": sum(map(len, evidence.grant_uses.values())),
            "grants used up": sum(
                len(refs) == gift.uses
                for grant, refs in evidence.grant_uses.items()
                if (gift := evidence.gift_of(grant))
            ),
            "grants revoked": self._people.revoked_grants,
            "failed threads that an admin retried": self._people.retried_threads,
        }
        others = {
            "processes that died by themselves": cluster.crashes,
            "payloads that Slack or the model refused": cluster.slack.refusals
            + cluster.model.refusals,
            "records that don't verify": cluster.unverified(self._digests),
        }
        return figures, judge(evidence) | others


def run_chaos(folder, threads, faults, seed, say=print):
    """Returns what happened, and each check's violations. The logs are left in the folder."""
    with Cluster(folder, SIGNOFF_APPROVERS=",".join(APPROVERS)) as cluster:
        cluster.boot()
        run = Run(cluster, threads, faults, seed)
        try:
            run.play(say)
        finally:
            for number, process in enumerate(cluster.processes):
                (folder / f"{number}-{process.child.args[1]}.log").write_text(process.output)
        return run.report()
