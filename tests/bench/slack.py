"""The Slack stand-in, with a requester and an approver who needn't poll it.

It lives in the benchmarks' own process, whose CPU no measure counts.
"""

import itertools
import json
import threading
import time
from collections import defaultdict

from signoff.bot.app.references import THREAD_ID
from signoff.bot.sandbox.slack import Workspace
from tests.bench import workload
from tests.bench.workload import APPROVER, REQUESTER, require
from tests.deployment.rig import in_time

CHANNELS = [f"C0BENCH{number:03}" for number in range(200)]  # Each takes one post a second.
PATIENCE = 180
_APPROVE = {"Approve", "Approve all"}


class Slack(Workspace):
    def __init__(self):
        super().__init__()
        for channel in CHANNELS:
            self.add_channel(channel, channel.lower())
        self._channels = itertools.cycle(CHANNELS)
        self._newcomers = itertools.count()
        self._cards = defaultdict(list)  # By thread id.
        self._answers = defaultdict(list)  # By the ts of their root.
        self._posted = threading.Condition(self.lock)

    def post(self, *arguments, **options):
        with self._posted:
            message = super().post(*arguments, **options)
            if _APPROVE & set(message.buttons) and not message.only_for:
                self._cards[THREAD_ID.search(json.dumps(_values(message)))[0]].append(message)
                self._posted.notify_all()
            elif message.thread_ts and workload.ANSWER in message.text:
                self._answers[message.thread_ts].append(message)
                self._posted.notify_all()
        return message

    def newcomer(self):
        """A new person, and a new channel for them to ask in."""
        number = next(self._newcomers)
        person, channel = f"U0NEW{number:05}", f"C0NEW{number:05}"
        self.add_user(person, person.title())
        self.add_channel(channel, channel.lower())
        return person, channel

    def ask(self, asker=None, **options):
        """Make a request, by default Riley's in the next channel, and return its thread's id."""
        person, channel = asker or (REQUESTER, next(self._channels))
        ack = self.command(person, workload.request(**options), channel)
        require(in_time(ack) and "Got it" in ack.text, f"A request wasn't taken: {ack}")
        return THREAD_ID.search(ack.text)[0]

    def card(self, thread_id, nth=0):
        return self._await(self._cards, thread_id, nth, f"{thread_id} posted no card.")

    def approve(self, thread_id, nth=0):
        card = self.card(thread_id, nth)
        (label,) = _APPROVE & set(card.buttons)
        ack = self.click(APPROVER, card, label)
        require(in_time(ack), f"A click wasn't taken: {ack}")
        return ack

    def answer(self, thread_id, nth=0):
        root = self.card(thread_id).thread_ts
        return self._await(self._answers, root, nth, f"{thread_id} posted no answer.")

    def forget(self, seconds):
        """Drop all that is older than this, so that a long run doesn't slow the stand-in."""
        oldest = time.time() - seconds
        with self.lock:
            self.calls.clear()
            _drop(self.timeline, lambda message: float(message.ts) < oldest)
            for posted in (self._cards, self._answers):
                _drop(posted, lambda messages: messages and float(messages[-1].ts) < oldest)
            for tickets in (self.triggers, self.response_urls):
                _drop(tickets, lambda ticket: ticket.issued < self.clock() - seconds)
            _drop(self.statuses, lambda status: status[1] < self.clock() - seconds)

    def _await(self, messages, key, nth, complaint):
        with self._posted:
            require(self._posted.wait_for(lambda: messages[key][nth:], PATIENCE), complaint)
            return messages[key][nth]


def _drop(items, is_old):
    for key, value in list(items.items()):
        if is_old(value):
            del items[key]


def _values(card):
    return [each.get("value") for block in card.blocks for each in block.get("elements", [])]
