"""What is asked for, and the model that carries it out."""

import re
from dataclasses import dataclass, field
from itertools import chain, count

from signoff.bot.sandbox.model import server
from tests.chaos.company import FREE_UP_TO, OFFER_SECONDS, WIRE_QUORUM

REF = re.compile(r"\bR\d+[a-z]\b")
CALL = r"(pay|sync|wire|offer|top_up) (\w+) (\d+)"
# Turns are separated by "then", and calls of one turn by "and". Brackets hold a sub-agent's work.
SHAPES = [
    "pay {n}a {large}",
    "pay {n}a {small} then pay {n}b {large}",
    "pay {n}a {large} and pay {n}b {large} and pay {n}c {small}",
    "[pay {n}a {small} and pay {n}b {large}] then pay {n}c {small}",
    "[pay {n}a {large}] and sync {n}b {large}",
    "sync {n}a {large}",
    "wire {n}a {large}",
    "offer {n}a {large} then pay {n}b {small}",
    "[wire {n}a {large} and offer {n}b {large}]",
    " and ".join(f"pay {{n}}{letter} {{large}}" for letter in "abcde"),  # A batch.
]
RUSH_EVERY = 40


@dataclass(frozen=True)
class Call:
    tool: str
    ref: str  # No other call has it.
    amount: int

    @property
    def idempotent(self):
        return self.tool == "sync"

    @property
    def quorum(self):
        """How many entitled people must approve it."""
        if self.tool == "wire":
            return WIRE_QUORUM
        return int(self.tool != "pay" or self.amount > FREE_UP_TO)

    @property
    def expires_after(self):
        return OFFER_SECONDS if self.tool == "offer" else None


@dataclass
class Request:
    name: str
    requester: str
    channel: str
    text: str
    acknowledged: bool = False
    answered: bool = False  # In Slack, where the root also says that it is done.
    sent_at: float = 0  # When it was first tried.
    uses: int | None = None  # Of the grant that people give on its card.
    rush: list["Request"] = field(default_factory=list, repr=False)  # Sent once it is answered.
    revokes: bool = False  # The grant is revoked in the middle of that rush.

    @property
    def calls(self):
        found = re.findall(CALL, self.text)
        return [Call(tool, ref, int(amount)) for tool, ref, amount in found]


def requests(total, requesters, channels, random):
    """The shapes come in shuffled rounds, so that a short run has each of them too."""
    shapes = chain.from_iterable(random.sample(SHAPES, len(SHAPES)) for _ in count())
    made = []

    def add(shape, requester, large):
        name, small = f"R{len(made)}", random.randint(1, FREE_UP_TO)
        text = shape.format(n=name, small=small, large=large)
        made.append(Request(name, requester, channels[len(made) % len(channels)], text))
        return made[-1]

    while len(made) < total:
        requester, large = random.choice(requesters), random.randint(FREE_UP_TO + 1, 998)
        rush, place = divmod(len(made), RUSH_EVERY)
        if place != 2 or total - len(made) < 9:
            add(next(shapes), requester, large)
            continue
        one, two = "top_up {n}a {large}", "top_up {n}a {large} and top_up {n}b {large}"
        lead, other = add(one, requester, large), next(it for it in requesters if it != requester)
        lead.uses, lead.revokes = (10, True) if rush % 2 else (random.choice([2, 3, 5]), False)
        # The grant doesn't cover the first two. The rest race for its uses.
        lead.rush = [add(one, other, large), add(one, requester, large + 1)]
        lead.rush += [add(shape, requester, large) for shape in (one, one, two) * 2]
    return made


def script(turn):
    """Asks for each call exactly once, so any repeat is Signoff's."""
    answered = 0
    for step in turn.request.split(" then "):
        calls = [
            server.Call(tool, {"ref": ref, "amount": int(amount)})
            if tool
            else server.Call("ledger", {"prompt": prompt})
            for prompt, tool, ref, amount in re.findall(rf"\[(.+?)\]|{CALL}", step)
        ]
        if len(turn.results) == answered:
            return calls
        answered += len(calls)
    return "\n".join(result.content for result in turn.results)
