"""The stand-in for Slack, made to last: nothing reads every message, and little of each is kept."""

from collections import defaultdict, deque
from dataclasses import replace
from itertools import takewhile

from signoff.bot.sandbox.slack import Workspace

_TICKET_SECONDS = 300  # Far longer than any fault holds up a reply.


def is_open(message):
    """Whether it is a card that can be answered."""
    return not {"Approve", "Approve all", "Retry"}.isdisjoint(message.buttons)


class Slack(Workspace):
    def __init__(self):
        super().__init__()
        self.calls = deque(maxlen=0)
        self._changed = {}  # An ordered set, of ts.
        self._replies = defaultdict(list)

    def _keep(self, message, **changes):
        is_new = message.ts not in self.timeline
        message = super()._keep(message, **changes)
        if is_new and message.thread_ts and not message.only_for:
            self._replies[message.thread_ts].append(message.ts)
        self._changed[message.ts] = None
        return message

    def replies(self, root):
        with self.lock:
            return [self.timeline[ts] for ts in self._replies[root.ts] if ts in self.timeline]

    def news(self):
        """What was posted or edited since the last call. Of these, only the words are then kept."""
        with self.lock:
            messages = [self.timeline[ts] for ts in self._changed if ts in self.timeline]
            self._changed = {}
            for message in messages:
                if message.only_for:
                    del self.timeline[message.ts]
                elif not is_open(message):
                    self.timeline[message.ts] = replace(message, blocks=[], shown=[])
            self._expire(self.triggers)
            for ticket in self._expire(self.response_urls):  # With its inbox, if it has one.
                for ts in (ticket.user, *self._replies.pop(ticket.user, ())):
                    self.timeline.pop(ts, None)
            return messages

    def _expire(self, tickets):
        since = self.clock() - _TICKET_SECONDS
        keys = list(tickets)  # People add to it without the lock.
        old = list(takewhile(lambda key: tickets[key].issued < since, keys))
        return [tickets.pop(key) for key in old]

    def new_inbox(self, click):
        """One person makes many clicks at once, so each click's reply gets an address of its own.

        It is a reply's thread if that comes beside the card, and its reader if it comes by URL.
        """
        inbox = key = click["response_url"].rpartition("/")[2]
        if "thread_ts" in (place := click["container"]):
            inbox = place["thread_ts"] = self.post(place["channel_id"], {"text": key}).ts
            # Slack shows an ephemeral reply only in a thread that has another.
            self.post(place["channel_id"], {"text": key}, inbox)
        self.response_urls[key].user = inbox
        return inbox
