"""What is asked for, and the model that carries it out."""

import re
from dataclasses import dataclass, field
from functools import cached_property, partial

from signoff.bot.sandbox.model import server
from tests.chaos.company import FREE_UP_TO, OFFER_SECONDS, WIRE_QUORUM

REF = re.compile(r"\bR\d+[a-z]\d*\b")
_CALL = r"([a-z_]+) (R\w+) (\d+)(?: (O\d+))?"
# Turns are separated by "then", and calls of one turn by "and". Brackets hold a sub-agent's work.
_BATCH = " and ".join(f"pay {{n}}{letter} {{large}}" for letter in "abcde")
_SHAPES = [
    "pay {n}a {large}",
    "pay {n}a {small} then pay {n}b {large}",
    "pay {n}a {large} and pay {n}b {large} and pay {n}c {small}",
    "[pay {n}a {small} and pay {n}b {large}] then pay {n}c {small}",
    "[pay {n}a {large}] and sync {n}b {large}",
    "sync {n}a {large}",
    "wire {n}a {large}",
    "offer {n}a {large} then pay {n}b {small}",
    "[wire {n}a {large} and offer {n}b {large}]",
    _BATCH,
]
# Each tally stands for that many calls, and each call makes two entries at least.
_LONG = (
    "tally {n}a 40 then pay {n}b {large} then tally {n}c 40 then wire {n}d {large} "
    "then tally {n}e 40 then sync {n}f {large} then tally {n}g 30"
)
# Whose tokens the clients hold, by the channel that their cards go to.
LAPTOPS = {"hook": ["C0HOOKS0", "C0HOOKS1"], "mcp": ["C0EDITORS"]}
LAPTOP_OWNER = "U0APPROVER1"
FEWEST = 45  # The requests of the first round, which has every kind.


@dataclass(frozen=True)
class Call:
    tool: str
    ref: str  # No other call has it.
    amount: int
    order: str = ""  # A refund's.

    @property
    def arguments(self):
        more = {"order": self.order} if self.order else {}
        return {"ref": self.ref, "amount": self.amount, **more}

    @property
    def idempotent(self):
        return self.tool == "sync"

    @property
    def quorum(self):
        """How many entitled people must approve it, whatever else has run."""
        if self.tool == "wire":
            return WIRE_QUORUM
        if self.tool in ("refund", "tally"):
            return 0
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
    way: str = "slack"  # Or "hook" or "mcp".
    # People take a batch "stepwise", or come "late". A client asks "once", as "twins", "again"
    # after the outcome, or is "killed" while it waits. A grant is "revoked", or has "expired".
    manner: str = ""
    is_welcome: bool = False  # Nobody rejects it or gives it up, since the mix needs it to run.
    uses: int | None = None  # Of the grant that people give on its card.
    rush: list["Request"] = field(default_factory=list, repr=False)  # Sent once it is answered.
    stragglers: list["Request"] = field(default_factory=list, repr=False)  # Once its grant ends.

    sent_at: float = 0  # When it was first tried.
    acknowledged: bool = False
    has_card: bool = False
    is_held: bool = False  # People leave its card alone, so that its client has to wait.
    answered: bool = False  # In Slack, where the root also says that it is done, or to its client.

    @cached_property
    def calls(self):
        return [call for found in re.findall(_CALL, self.text) for call in _calls(*found)]


def _calls(tool, ref, amount, order):
    if tool == "tally":
        return [Call(tool, f"{ref}{number}", 1) for number in range(int(amount))]
    return [Call(tool, ref, int(amount), order)]


class _Dealer:
    """Each method adds one request, and any that follow from it."""

    def __init__(self, requesters, channels, random):
        self._requesters, self._channels, self._random = requesters, channels, random
        self.made = []

    def add(self, shape, requester=None, channel=None, large=None, **more):
        number, random = len(self.made), self._random
        large = large or random.randint(FREE_UP_TO + 1, 998)
        text = shape.format(n=f"R{number}", small=random.randint(1, FREE_UP_TO), large=large)
        requester = requester or random.choice(self._requesters)
        channel = channel or self._channels[number % len(self._channels)]
        self.made.append(Request(f"R{number}", requester, channel, text, **more))
        return self.made[-1]

    def client(self, way, manner):
        tool = "deploy" if way == "hook" else self._random.choice(["pay", "pay", "sync", "wire"])
        how = {"way": way, "manner": manner, "is_welcome": manner == "again", "is_held": True}
        self.add(f"{tool} {{n}}a {{large}}", LAPTOP_OWNER, self._random.choice(LAPTOPS[way]), **how)

    def grant(self, manner):
        tool = "boost" if manner == "expired" else "top_up"
        one, two = (
            f"{tool} {{n}}a {{large}}",
            f"{tool} {{n}}a {{large}} and {tool} {{n}}b {{large}}",
        )
        large = self._random.randint(FREE_UP_TO + 1, 998)
        uses = 10 if manner else self._random.choice([2, 3, 5])
        lead = self.add(one, large=large, manner=manner, uses=uses)
        same = partial(self.add, requester=lead.requester, large=large)
        if manner:
            lead.rush = [same(each) for each in ([one] if manner == "expired" else [one, one, two])]
            lead.stragglers = [same(two)]
            return
        # The grant doesn't cover the first two. The rest race for its uses.
        other = next(each for each in self._requesters if each != lead.requester)
        lead.rush = [same(one, requester=other), same(one, large=large + 1)]
        lead.rush += [same(shape) for shape in (one, one, two) * 2]

    def total(self):
        """Refunds of one order, which race for what is left under its cap."""
        order = f"O{len(self.made)}"

        def refunds(letters):
            amount = self._random.randint(20, 35)
            return " and ".join(f"refund {{n}}{each} {amount} {order}" for each in letters)

        lead = self.add(refunds("a"), is_welcome=True)
        lead.rush = [self.add(refunds(letters)) for letters in ("a", "a", "a", "a", "ab")]


def requests(total, requesters, channels, random):
    """They come in rounds. The first has each kind once, so a short run has them all."""
    dealer = _Dealer(requesters, channels, random)
    plain = [partial(dealer.add, shape) for shape in _SHAPES]
    clients = [
        partial(dealer.client, way, manner)
        for way in LAPTOPS
        for manner in ("once", "twins", "again", "killed")
    ]
    # The slowest come first, so that a short run doesn't end with a wait for them.
    kinds = every_kind = [
        partial(dealer.add, _LONG, is_welcome=True),
        *(partial(dealer.grant, manner) for manner in ("expired", "revoked", "")),
        dealer.total,
        partial(dealer.add, _BATCH, manner="stepwise"),
        *clients,
        partial(dealer.add, "offer {n}a {large}", manner="late"),
        partial(dealer.add, "wire {n}a {large}", is_welcome=True),
        *reversed(plain),
    ]
    usual = every_kind + plain * 6 + clients[:-1] * 2  # `signoff mcp` is slow to restart.
    while len(dealer.made) < total:
        for add in kinds:
            before = len(dealer.made)
            add()
            if len(dealer.made) > total:
                del dealer.made[before:]
        kinds = random.sample(usual, len(usual))
    return dealer.made


def script(turn):
    """Asks for each call exactly once, so any repeat is Signoff's."""
    answered = 0
    for step in turn.request.split(" then "):
        calls = []
        for prompt, *call in re.findall(rf"\[(.+?)\]|{_CALL}", step):
            if prompt:
                calls.append(server.Call("ledger", {"prompt": prompt}))
            else:
                calls += [server.Call(each.tool, each.arguments) for each in _calls(*call)]
        if len(turn.results) == answered:
            return calls
        answered += len(calls)
    return "\n".join(result.content for result in turn.results)
