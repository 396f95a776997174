"""The people in Slack. They know what Slack shows them, and can check the outside world."""

import re
import threading
import time
from collections import defaultdict
from dataclasses import dataclass
from random import Random
from secrets import token_hex

from tests.chaos.cluster import Member
from tests.chaos.judge import Decision
from tests.deployment.rig import in_time
from tests.support.world import ADMIN, OUTSIDER, SAM

APPROVERS = [f"U0APPROVER{number}" for number in range(8)]
# Some requesters are approvers too, though not of their own requests.
REQUESTERS = [*APPROVERS[:2], *(f"U0REQUESTER{number}" for number in range(40))]
# A button's refusal is sent after its acknowledgement, so a kill this soon may have taken it.
# Forms and commands are answered in the acknowledgement, and get no such benefit of the doubt.
REPLY_SECONDS = 2


@dataclass
class Click:
    decision: Decision
    web: Member | None
    at: float
    inbox: str  # Only the reply to this click is addressed to it.


class People:
    def __init__(self, cluster, seed, stopping):
        self._cluster, self._slack = cluster, cluster.slack
        self._seed, self._stopping = seed, stopping
        self._screens = defaultdict(threading.Lock)  # A person has one form open at a time.
        self._clicks = []
        self.by_card = defaultdict(list)
        self.retried_threads = 0
        for person in {*APPROVERS, *REQUESTERS}:
            self._slack.add_user(person, person)

    def ask(self, request):
        """Slack replays a command whose fate is unknown. One that was refused is typed afresh."""
        trigger, in_doubt = token_hex(8), False
        while not self._stopping.is_set():
            text = f"desk {request.text}"
            ack = self._slack.command(request.requester, text, request.channel, trigger)
            if in_time(ack) and "Got it" in ack.text:
                request.acknowledged = True
                return
            in_doubt = in_doubt or "nothing was recorded" not in ack.text.lower()
            trigger = trigger if in_doubt else token_hex(8)
            self._stopping.wait(1)

    def retry_thread(self, thread_id):
        if "goes on" in self._slack.command(ADMIN, f"retry {thread_id}").text:
            self.retried_threads += 1

    def visit(self, card, message, request, visit):
        """Answer one copy of a card: alone, twice over, against a rival, or after an intruder."""
        revision = card.id.rpartition("/")[2]  # Or whoever edits a card would edit the next too.
        random = Random(f"{self._seed} {card.ref} {revision} {message.buttons[0]} {visit}")
        first, rival = random.sample([each for each in APPROVERS if each != request.requester], 2)
        self._stopping.wait(random.uniform(0, 0.5))
        if card.expired_by and random.random() < 0.4:  # Too late, and racing the sweep.
            self._stopping.wait(card.expired_by - time.monotonic())
        manner = random.choices(["alone", "twice", "race", "intruder"], [6, 1, 2, 1])[0]
        button = self._choose(card, message, random)
        if manner == "intruder":
            intruder = random.choice([SAM, OUTSIDER, request.requester])
            # For an ungated call's unknown outcome, the requester may well be entitled.
            if card.call.quorum or intruder not in APPROVERS:
                runs_it = "Approve" if "Approve" in message.buttons else "Retry"
                self._decide(card, message, intruder, runs_it, entitled=False)
        second = {"twice": (first, button), "race": (rival, self._choose(card, message, random))}
        other = None
        if manner in second:
            other = threading.Thread(target=self._decide, args=(card, message, *second[manner]))
            other.start()
        self._decide(card, message, first, button)
        if other:
            other.join()

    def _choose(self, card, message, random):
        if "Approve" in message.buttons:
            edits = 2 * ("Edit" in message.buttons)
            approvals = 6 * card.call.quorum  # So that most quorums are met.
            return random.choices(["Approve", "Edit", "Reject"], [approvals, edits, 2])[0]
        if random.random() < 0.4:
            return "Retry"
        happened = any(effect["ref"] == card.ref for effect in self._cluster.effects())
        return "Mark done" if happened else "Mark failed"

    def _decide(self, card, message, person, button, entitled=True):
        amount = int(re.search(r"amount\s+(\d+)", message.text)[1])
        decision = Decision(card.id, card.ref, person, button, amount, entitled)
        decision.late = bool(card.expired_by) and time.monotonic() >= card.expired_by
        decision.on_retry = card.on_retry
        if button in ("Edit", "Reject"):
            if not self._fill_in_form(decision, message):
                return
        else:
            self._click(decision, message)
        self.by_card[card.id].append(decision)

    def _click(self, decision, message):
        ack = self._slack.click(decision.by, message, decision.button)
        if not in_time(ack):
            decision.outcome = "unsure"
        last = self._cluster.last
        self._clicks.append(Click(decision, last.web, time.monotonic(), last.inbox))

    def _fill_in_form(self, decision, message):
        """Says whether the form opened."""
        person, slack = decision.by, self._slack
        with self._screens[person]:
            slack.close(person)
            slack.click(person, message, decision.button)
            for _ in range(30):
                form = slack.modal(person)
                # A form that was asked for earlier may open late.
                field = "amount" if decision.button == "Edit" else "Reason"
                if form and decision.card in form.view["private_metadata"] and field in form.fields:
                    break
                time.sleep(0.05)
            else:
                return False
            if decision.button == "Edit":
                decision.amount += 1000 * (1 + APPROVERS.index(person))
            ack = slack.submit(person, {field: str(decision.amount)}, form)
        decision.outcome = outcome_of(ack.text) if in_time(ack) else "unsure"
        return True

    def read_replies(self):
        """Bring each click's outcome up to date with what its person has been told since."""
        told = {
            each.only_for: each.text for each in self._slack.messages_where(lambda m: m.only_for)
        }
        for click in list(self._clicks):
            killed_at = click.web and click.web.killed_at
            if click.inbox in told:
                click.decision.outcome = outcome_of(told[click.inbox])
            elif killed_at and killed_at < click.at + REPLY_SECONDS:
                click.decision.outcome = "unsure"

    def are_waiting_on(self, card):
        """Nobody clicks once enough was acknowledged, so a lost click is not papered over."""
        taken = [d for d in self.by_card[card.id] if d.may_count and d.outcome == "acknowledged"]
        is_closed = any(each.button != "Approve" for each in taken)
        return is_closed or len({each.by for each in taken}) >= card.votes_needed

    @property
    def decisions(self):
        return [decision for each in list(self.by_card.values()) for decision in each]


def outcome_of(reply):
    if not reply:
        return "acknowledged"
    unclear = "may not have been recorded" in reply or "Something went wrong" in reply
    return "unsure" if unclear else "refused"
