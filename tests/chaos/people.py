"""The people in Slack. They know what Slack shows them, and can check the outside world."""

import re
import threading
import time
from collections import defaultdict, deque
from dataclasses import dataclass, replace
from functools import partial
from random import Random
from secrets import token_hex

from signoff.bot.sandbox.slack.markup import buttons
from signoff.bot.slack.render.blocks import Action
from tests.chaos.clients import command_for
from tests.chaos.cluster import Member
from tests.chaos.company import GRANT_SECONDS
from tests.chaos.evidence import Decision
from tests.deployment.rig import in_time
from tests.faults.kit import together
from tests.support.world import ADMIN, OUTSIDER, SAM

APPROVERS = [f"U0APPROVER{number}" for number in range(8)]
# Some requesters are approvers too, though not of their own requests.
REQUESTERS = [*APPROVERS[:2], *(f"U0REQUESTER{number}" for number in range(40))]
# By whom they stand in for. One of them also makes requests, and one's approver has come back.
DELEGATE, ASKING_DELEGATE, FORMER_DELEGATE = "U0DELEGATE", REQUESTERS[2], "U0FORMER"
AWAY = {DELEGATE: APPROVERS[7], ASKING_DELEGATE: APPROVERS[6], FORMER_DELEGATE: APPROVERS[5]}
FORMS = {  # The callback id of the form that each of these buttons opens.
    **dict.fromkeys(["Reject", "Reject all"], Action.REJECT),
    "Edit": Action.EDIT,
    "Allow…": Action.ALLOW,
    "Pick some": Action.PICK,
    "Edit one": "",
}
BATCH_LABELS = ("Approve all", "Pick some", "Edit one")
_ROW = re.compile(r"^(\d+) \| (?:Open \| )?(R\d+[a-z])\b", re.MULTILINE)
# A button's refusal is sent after its acknowledgement, so a kill this soon may have taken it.
# Forms and commands are answered in the acknowledgement, and get no such benefit of the doubt.
REPLY_SECONDS = 2


@dataclass
class Click:
    decisions: list[Decision]
    web: Member | None
    at: float
    inbox: str  # Only the reply to this click is addressed to it.


def has_taken_effect(card, request, effects):
    """A client's repeat is another call, in another thread, with the same reference."""
    thread = card.id.partition("/")[0]
    return any(
        each["ref"] == card.ref and (request.way == "slack" or each["thread"] == thread)
        for each in reversed(effects)
    )


class People:
    def __init__(self, cluster, seed, stopping):
        self._cluster, self._slack = cluster, cluster.slack
        self._seed, self._stopping = seed, stopping
        self._screens = defaultdict(threading.Lock)  # A person has one form open at a time.
        self._clicks, self._told = {}, {}  # By inbox.
        self._recent = deque()  # The clicks whose reply a kill could still take.
        self.by_card = defaultdict(list)
        self._gifts = defaultdict(list)  # By call: each try to give a grant, with its message.
        self.retried_threads = 0
        for person in {*APPROVERS, *REQUESTERS, *AWAY}:
            self._slack.add_user(person, person)

    def hand_over(self):
        for delegate, approver in AWAY.items():
            self._insist(approver, f"away @{delegate} for 2 days", "has your approvals")
        self._insist(AWAY[FORMER_DELEGATE], "away off", "Welcome back", "You aren't away")

    def _insist(self, person, command, *answers):
        """Says whether one of those answers came before the run ended."""
        while not self._stopping.is_set():
            ack = self._slack.command(person, command)
            if in_time(ack) and any(each in ack.text for each in answers):
                return True
            self._stopping.wait(1)
        return False

    def rush(self, lead):
        """Ask all at once for what a grant or a cap may cover, and again once the grant ends."""
        call = lead.calls[0]
        gifts = self._gifts.pop(call.ref, [])
        ended_by = time.monotonic() + GRANT_SECONDS.get(call.tool, 0)  # Its call has run.
        for gift, _ in gifts:
            gift.grant_ended_by = min(gift.grant_ended_by, ended_by)
        together(*[partial(self.ask, request) for request in lead.rush])
        if lead.manner == "revoked":
            self._revoke(gifts)
        elif lead.manner == "expired":
            ended_by = max((gift.grant_ended_by for gift, _ in gifts), default=0)
            self._stopping.wait(ended_by + 0.01 - time.monotonic())
        for request in lead.stragglers:
            self.ask(request)

    def _revoke(self, gifts):
        """Its giver reads the grant's id off the card, once that has been updated."""
        while gifts and not self._stopping.wait(0.1):
            shown = "\n".join(self._slack.latest(message).text for _, message in gifts)
            if named := re.search(r"@(\w+) allowed .*grant (g-\w+)", shown):
                if self._insist(
                    named[1], f"grants revoke {named[2]}", "is revoked", "already ended"
                ):
                    for gift, _ in gifts:
                        gift.grant_ended_by = min(gift.grant_ended_by, time.monotonic())
                return

    def ask(self, request):
        """Slack replays a command whose fate is unknown. One that was refused is typed afresh."""
        trigger, in_doubt = token_hex(8), False
        request.sent_at = time.monotonic()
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
        if card.is_batch and request.manner == "stepwise":
            self._take_a_step(card, message, first, rival, random)
            return
        if card.is_batch:
            people = random.choice([[first], [first, rival], [first, first], [SAM, first]])
            answer = partial(self._decide_batch, card, message)
            together(*[partial(answer, each, Random(random.random())) for each in people])
            return
        if request.uses and "Allow…" in message.buttons:
            self._decide(card, message, first, "Approve", uses=request.uses)
            return
        if "Approve" in message.buttons and request.manner != "late":
            self._as_delegates(card, message, request, random)
        if card.expired_by and (request.manner == "late" or random.random() < 0.4):
            # Too late, and racing the sweep.
            self._stopping.wait(card.expired_by - time.monotonic())
        manner = random.choices(["alone", "twice", "race", "intruder"], [6, 1, 2, 1])[0]
        button = self._choose(card, message, request, random)
        if manner == "intruder":
            intruder = random.choice([SAM, OUTSIDER, request.requester])
            # For an ungated call's unknown outcome, the requester may well be entitled.
            if card.call.quorum or "Approve" in message.buttons or intruder not in APPROVERS:
                runs_it = "Approve" if "Approve" in message.buttons else "Retry"
                self._decide(card, message, intruder, runs_it, entitled=False)
        second = {
            "twice": (first, button),
            "race": (rival, self._choose(card, message, request, random)),
        }
        other = None
        if manner in second:
            other = threading.Thread(target=self._decide, args=(card, message, *second[manner]))
            other.start()
        self._decide(card, message, first, button)
        if other:
            other.join()

    def _as_delegates(self, card, message, request, random):
        """One who has no right tries. Where the policy lets them, one races their own approver."""
        approve = partial(self._decide, card, message, button="Approve")
        if card.call.tool != "wire":
            if random.random() < 0.1:
                approve(DELEGATE, entitled=False)
            return
        approve(request.requester if request.requester in AWAY else FORMER_DELEGATE, entitled=False)
        delegate = random.choice([DELEGATE, ASKING_DELEGATE])
        if delegate != request.requester and random.random() < 0.7:
            as_delegate = partial(approve, delegate, on_behalf_of=AWAY[delegate])
            together(as_delegate, partial(approve, AWAY[delegate]))

    def _choose(self, card, message, request, random):
        if "Approve" in message.buttons:
            edits = 2 * ("Edit" in message.buttons)
            approvals = 6 * max(card.call.quorum, 1)  # So that most quorums are met.
            weights = [approvals, edits, 0 if request.is_welcome else 2]
            return random.choices(["Approve", "Edit", "Reject"], weights)[0]
        happened = has_taken_effect(card, request, self._cluster.effects())
        if random.random() < 0.4 or (request.is_welcome and not happened):
            return "Retry"
        return "Mark done" if happened else "Mark failed"

    def _decide(self, card, message, person, button, **more):
        amount = int(re.search(r"amount\s+(\d+)", message.text)[1])
        decision = Decision(card.id, card.ref, person, button, amount, **more)
        decision.late = bool(card.expired_by) and time.monotonic() >= card.expired_by
        decision.on_retry = card.on_retry
        values = {}
        if button == "Edit":
            values = _raise_amount(decision)
            if card.call.tool == "deploy":
                values = {"command": command_for(card.ref, decision.amount)}
        elif decision.uses:
            self._gifts[card.ref].append((decision, message))
            button, values = "Allow…", {"Later calls": f"{decision.uses} calls"}
        self._answer([decision], message, button, values)
        if decision.uses and decision.outcome == "acknowledged":
            decision.grant_ended_by = time.monotonic() + GRANT_SECONDS[card.call.tool]

    def _take_a_step(self, card, message, first, rival, random):
        """Edit one of five calls, pick some, and then race to approve the rest."""
        left = len(_ROW.findall(message.text))
        done = {each.label for each in self.by_card[card.id] if each.outcome == "acknowledged"}
        answer = partial(self._decide_batch, card, message, random=random)
        if left == 5 and "Edit one" not in done:
            answer(first, label="Edit one")
        elif left > 2 and "Pick some" not in done:
            answer(first, label="Pick some", most=2)
        else:
            together(*[partial(answer, each, label="Approve all") for each in (first, rival)])

    def _decide_batch(self, card, message, person, random, label=None, most=3):
        """Its calls have one amount, and need one approval each."""
        rows = dict(_ROW.findall(message.text))
        label = label or random.choice([*BATCH_LABELS, "Approve all", "Reject all"])
        label = label if person in APPROVERS else "Approve all"
        button = random.choice(["Approve", "Reject"]) if label == "Pick some" else label.split()[0]
        if label in ("Pick some", "Edit one"):
            most = min(len(rows), 1 if button == "Edit" else most)
            rows = dict(sorted(random.sample(list(rows.items()), most)))
        refs = tuple(rows.values())
        one = Decision(card.id, "", person, button, card.call.amount, person in APPROVERS)
        decisions = [replace(one, ref=ref, together=refs) for ref in refs]
        values = _raise_amount(decisions[0]) if button == "Edit" else {}
        self._answer(decisions, message, label, values, rows)

    def _answer(self, decisions, message, label, values, rows=()):
        person = decisions[0].by
        for decision in decisions:
            decision.label, decision.at = label, time.monotonic()
        if label in FORMS:
            with self._screens[person]:
                ack = self._fill_in_form(decisions[0], message, label, values, rows)
            if not ack:
                return
        else:
            ack, last = self._slack.click(person, message, label), self._cluster.last
        for decision in decisions:
            decision.outcome = outcome_of(ack.text) if in_time(ack) else "unsure"
        if label not in FORMS:
            self._recent.append(Click(decisions, last.web, time.monotonic(), last.inbox))
        self.by_card[decisions[0].card] += decisions

    def _fill_in_form(self, decision, message, label, values, rows):
        """Returns the acknowledgement, unless the form didn't open or no longer has those rows."""
        person, slack = decision.by, self._slack
        slack.close(person, everything=True)
        slack.click(person, message, label)
        form = self._form(person, decision.card, FORMS[label])
        if form and label in ("Pick some", "Edit one"):
            lines = _lines(form)
            picked = [line for line in lines if line.partition(".")[0] in rows]
            if len(picked) < len(rows):
                return None
            if label == "Pick some":
                values = {next(iter(form.fields)): picked, "Decision": f"{decision.button} them"}
            else:
                nth = lines.index(picked[0])
                slack.click(person, form, "Edit", nth)
                _, button = list(buttons(form.view["blocks"]))[nth]
                form = self._form(person, button["value"], FORMS["Edit"])
        return form and slack.submit(person, values, form)

    def _form(self, person, card_id, action):
        for _ in range(60):
            view = (form := self._slack.modal(person)) and form.view
            # A form that was asked for earlier may open late.
            if view and card_id in view["private_metadata"] and view.get("callback_id") == action:
                return form
            time.sleep(0.05)
        return None

    def read_replies(self, private):
        """Bring each click's outcome up to date with these messages, and with any kill."""
        for message in private:
            for inbox in (message.only_for, message.thread_ts):
                self._told[inbox] = outcome_of(message.text)
                if click := self._clicks.get(inbox):
                    self._judge_reply(click)
        for _ in range(len(self._recent)):
            click = self._recent.popleft()
            self._clicks[click.inbox] = click
            if time.monotonic() < click.at + REPLY_SECONDS:
                self._recent.append(click)
            self._judge_reply(click)

    def _judge_reply(self, click):
        killed_at = click.web and click.web.killed_at
        for decision in click.decisions:
            if click.inbox in self._told:
                decision.outcome = self._told[click.inbox]
            elif killed_at and killed_at < click.at + REPLY_SECONDS:
                decision.outcome = "unsure"

    def are_waiting_on(self, card, message):
        """Nobody clicks once enough was acknowledged, so a lost click is not papered over."""
        taken = [d for d in self.by_card[card.id] if d.may_count and d.outcome == "acknowledged"]
        if card.is_batch:
            return {ref for _, ref in _ROW.findall(message.text)} <= {each.ref for each in taken}
        is_closed = any(each.button != "Approve" for each in taken)
        return is_closed or len({each.voter for each in taken}) >= card.votes_needed

    @property
    def decisions(self):
        return [decision for each in list(self.by_card.values()) for decision in each]


def _raise_amount(decision):
    decision.amount += 1000 * (1 + APPROVERS.index(decision.by))
    return {"amount": str(decision.amount)}


def _lines(form):
    """The calls that Pick some or Edit one lists."""
    blocks = form.view["blocks"]
    listed = [it for it in blocks if "accessory" in it] or blocks[1]["element"]["options"]
    return [each["text"]["text"] for each in listed]


def outcome_of(reply):
    if not reply:
        return "acknowledged"
    unclear = "may not have been recorded" in reply or "Something went wrong" in reply
    return "unsure" if unclear else "refused"
