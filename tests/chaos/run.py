"""One run: requests and faults in step with each other, then quiet until all is finished."""

import json
import re
import resource
import threading
import time
import traceback
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from random import Random

from signoff.bot.sandbox.slack.markup import buttons
from tests.chaos import workload
from tests.chaos.clients import Clients
from tests.chaos.cluster import Cluster
from tests.chaos.evidence import Evidence
from tests.chaos.faults import Saboteur
from tests.chaos.judge import judge
from tests.chaos.mix import mix, never_happened
from tests.chaos.people import APPROVERS, ASKING_DELEGATE, REQUESTERS, People
from tests.chaos.slack import is_open

IN_FLIGHT = 40
CHANNELS = [f"C0TEAM{number}" for number in range(50)]
LOOK_AGAIN_SECONDS = 2
STALE_SECONDS = 15
STALL_SECONDS = 120  # Twice the longest that a message waits between tries.
MOST_ERRORS = 20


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
    return re.search(r"(?:\bref\s+|\| )(R\d+[a-z]\d*)\b", card_message.text)[1]


class Run:
    """A look costs what has changed and what is in flight, however long the run has been."""

    def __init__(self, cluster, threads, faults, seed, say):
        self._cluster, self._faults, self._say = cluster, faults, say
        self._stopping = threading.Event()
        requesters = [*REQUESTERS, *[ASKING_DELEGATE] * 10]
        self._requests = workload.requests(threads, requesters, CHANNELS, Random(seed))
        following = {each.name for lead in self._requests for each in lead.rush + lead.stragglers}
        self._paced = [each for each in self._requests if each.name not in following]
        self._calls = {call.ref: (each, call) for each in self._requests for call in each.calls}
        self._people = People(cluster, seed, self._stopping)
        self._clients = Clients(cluster, self._stopping)
        self._saboteur = Saboteur(cluster, faults, Random(seed))
        self._sent, self._answered, self._in_flight = 0, 0, []
        self._digests = []

        self._pool = ThreadPoolExecutor(6 * IN_FLIGHT)
        self._tasks = {}  # Those in hand, by subject.
        self._ended_at = defaultdict(float)
        self._visits = Counter()
        self._errors = []

        self._cards, self._open = {}, {}  # By the ts of each copy: its card, and its message.
        self._failed, self._done, self._with_answer = {}, {}, set()  # By the ts of each root.
        self._grant_uses, self._expired = defaultdict(set), set()
        for channel in CHANNELS:
            cluster.slack.add_channel(channel, channel.lower())

    def play(self):
        """Ends when all is done, nothing has moved for too long, or the time is up."""
        began = said_at = time.monotonic()
        deadline = began + 240 + 2 * len(self._requests) + 10 * self._faults
        progress, moved_at = None, 0
        try:
            self._people.hand_over()
            while (now := time.monotonic()) < deadline and not self._finished():
                self._cluster.supervise()
                self._reap()
                self._read_slack()
                self._act_in_slack()
                self._send_and_strike()
                if progress != (progress := (self._answered, self._saboteur.dealt.total())):
                    moved_at = now
                if now - moved_at > STALL_SECONDS or len(self._errors) > MOST_ERRORS:
                    break
                if now - said_at > 15:
                    said_at = now
                    self._say_progress(now - began)
                time.sleep(0.2)
        finally:
            self._stopping.set()
            self._clients.close()
            self._pool.shutdown(cancel_futures=True)
        self._reap()
        self._read_slack()

    def _say_progress(self, seconds):
        megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        line = (
            f"{seconds:5.0f} s: {self._answered} threads answered, "
            f"{self._saboteur.dealt.total()} faults, {len(self._open)} open cards, {megabytes} MB"
        )
        if sent := [each for each in self._in_flight if each.sent_at]:
            oldest = min(sent, key=lambda each: each.sent_at)
            line += f". {oldest.name} has taken {time.monotonic() - oldest.sent_at:.0f} s."
        self._say(line)

    def _finished(self):
        return (
            self._answered == len(self._requests)
            and self._saboteur.dealt.total() == self._faults
            and not (self._tasks or self._open)
            and not any(member.frozen for member in self._cluster.members)
            and not any(judge(self.evidence()).values())  # Notices and replies may be on their way.
        )

    def _send_and_strike(self):
        """Neither gets ahead of the other, so that every fault meets threads in flight."""
        for request in [each for each in self._in_flight if each.answered]:
            self._in_flight = [each for each in self._in_flight if each is not request]
            self._answered += 1
            if request.rush:
                self._in_flight += request.rush + request.stragglers
                self._begin(("rush", request.name), self._people.rush, request)
        dealt = self._saboteur.dealt.total()
        due = len(self._paced) * (dealt + 1) // (self._faults + 1)
        while self._sent < due and len(self._in_flight) < IN_FLIGHT:
            self._in_flight.append(request := self._paced[self._sent])
            self._sent += 1
            send = self._people.ask if request.way == "slack" else self._clients.carry_out
            self._begin(request.name, send, request)
        if dealt < self._faults and self._sent >= due:
            self._begin("fault", self._saboteur.strike, rest=0.5)
        # With threads in flight, and failovers to come.
        if dealt > self._faults // 2 and not self._visits["digest"]:
            self._begin("digest", lambda: self._digests.append(self._cluster.digest()))

    def _begin(self, subject, work, *arguments, rest=LOOK_AGAIN_SECONDS):
        """Do it in the background, unless the same subject is in hand or was a moment ago."""
        if subject not in self._tasks and time.monotonic() >= self._ended_at[subject] + rest:
            self._visits[subject] += 1
            self._tasks[subject] = self._pool.submit(work, *arguments)

    def _reap(self):
        """One error of the harness fails the run, but doesn't throw away the rest of it."""
        for subject in [subject for subject, task in self._tasks.items() if task.done()]:
            task, self._ended_at[subject] = self._tasks.pop(subject), time.monotonic()
            if not task.cancelled() and (error := task.exception()):
                self._errors.append("".join(traceback.format_exception(error)))
                self._say(self._errors[-1])

    def _read_slack(self):
        news = self._cluster.slack.news()
        self._people.read_replies([each for each in news if each.only_for])
        for message in (each for each in news if not each.only_for):
            self._open.pop(message.ts, None)
            self._failed.pop(message.ts, None)
            if is_open(message):
                self._see_card(message)
            elif used := re.search(r"The grant `(g-\w+)` of", message.fallback):
                self._grant_uses[used[1]] |= set(workload.REF.findall(message.text))
            elif "*Expired*" in message.fallback:
                self._expired.add(_ref_on(message))
            elif failed := re.search(r"asked `desk`: failed \((t-\w+)\)", message.fallback):
                self._failed[message.ts] = failed[1]
            elif "asked `desk`: done" in message.fallback:
                self._done[message.ts] = self._requests[int(re.search(r" R(\d+)", message.text)[1])]
            elif "answered" in message.fallback:
                self._with_answer.add(message.thread_ts)
            for root in {message.ts, message.thread_ts} & self._with_answer:
                if request := self._done.get(root):
                    request.answered = True

    def _see_card(self, message):
        request, call = self._calls[_ref_on(message)]
        _, button = next(iter(buttons(message.blocks)))
        self._cards.setdefault(message.ts, Card.first_seen(button["value"], call, message))
        self._open[message.ts], request.has_card = message, True

    def _act_in_slack(self):
        """Every copy is clicked once, and again until enough answers have been taken.

        Signoff learns of a copy whose post lost its reply only by a click, which may have failed.
        So one that stays open is clicked again. If that is taken too, the first answer was lost.
        """
        for ts, message in self._open.items():
            card, visit = self._cards[ts], self._visits[ts]
            request, _ = self._calls[card.ref]
            if not request.is_held:
                is_settled = visit and self._people.are_waiting_on(card, message)
                rest = STALE_SECONDS if is_settled else LOOK_AGAIN_SECONDS
                self._begin(ts, self._people.visit, card, message, request, visit, rest=rest)
        for thread_id in self._failed.values():
            self._begin(thread_id, self._people.retry_thread, thread_id)

    def evidence(self):
        cards = defaultdict(str)
        for ts, card in self._cards.items():
            cards[card.id] += f"{self._cluster.slack.timeline[ts].text}\n"
        seen = self._people.decisions, list(self._cluster.effects()), cards, self._expired
        return Evidence(self._requests, *seen, self._grant_uses, list(self._clients.told))

    def report(self):
        cluster, evidence = self._cluster, self.evidence()
        acknowledged = [each for each in evidence.decisions if each.outcome == "acknowledged"]
        figures = {
            "threads": Counter(each.way for each in self._requests if each.acknowledged),
            "faults": self._saboteur.dealt,
            "effects": Counter(effect["tool"] for effect in evidence.effects),
            "clicks and forms, call by call": Counter(each.outcome for each in evidence.decisions),
            "of those, without the right": sum(not each.entitled for each in evidence.decisions),
            "of those, too late": sum(each.late for each in evidence.decisions),
            "acknowledged decisions": Counter(each.button for each in acknowledged),
            "of those, on batches": sum(bool(each.together) for each in acknowledged),
            "of those, by delegates": sum(bool(each.on_behalf_of) for each in acknowledged),
            "of those, with a grant": sum(bool(each.uses) for each in acknowledged),
            "failed threads that an admin retried": self._people.retried_threads,
            "answers to clients": Counter(each.status for each in evidence.told),
            **mix(evidence),
        }
        self._say("Verifying the record.")
        undealt = self._faults - self._saboteur.dealt.total()
        others = {
            "kinds of work that never happened": never_happened(evidence),
            "errors of the harness": self._errors + [f"{undealt} faults left"] * bool(undealt),
            "processes that died by themselves": cluster.crashes,
            "payloads that Slack or the model refused": cluster.slack.refusals
            + cluster.model.refusals,
            "records that don't verify": cluster.unverified(self._digests),
        }
        return figures, judge(evidence) | others

    def save(self, violations):
        """Files of JSON lines, in which one search for a request's name finds its story."""
        slack, shown = self._cluster.slack, ("ts", "channel", "thread_ts", "edits", "text")
        files = {
            "violations": [{name: each} for name, found in violations.items() for each in found],
            "requests": [_without(each, "rush", "stragglers", "calls") for each in self._requests],
            "decisions": map(vars, self._people.decisions),
            "told": map(vars, self._clients.told),
            "faults": self._saboteur.log,
            "slack": [{name: getattr(it, name) for name in shown} for it in slack.messages()],
        }
        for name, rows in files.items():
            with (self._cluster.folder / f"{name}.jsonl").open("w") as file:
                file.writelines(json.dumps(row) + "\n" for row in rows)
        self._cluster.save()


def _without(value, *names):
    return {name: each for name, each in vars(value).items() if name not in names}


def run_chaos(folder, threads, faults, seed, say=print):
    """Returns what happened, and each check's violations. A failure leaves its evidence."""
    with Cluster(folder, SIGNOFF_APPROVERS=",".join(APPROVERS)) as cluster:
        cluster.boot()
        run = Run(cluster, threads, faults, seed, say)
        violations = {"interruptions": ["The run didn't reach its end."]}
        try:
            run.play()
            figures, violations = run.report()
        finally:
            if any(violations.values()):
                run.save(violations)
        return figures, violations
