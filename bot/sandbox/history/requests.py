"""What the team asks for, when, and what is to come of it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from itertools import count, cycle, product
from random import Random
from typing import Any, Literal

from signoff.agents.examples.fleet import SERVICES

Fate = Literal[
    "approve", "edit", "reject", "respond", "grant", "cancel", "expire", "wait", "fail", "retry",
    "outage", "late",
]  # fmt: skip

COLLEAGUES = {"U0PRIYA": "Priya", "U0TOMAS": "Tomás", "U0MEI": "Mei", "U0JORDAN": "Jordan"}
CODER = "U0TOMAS"  # Whose coding agent has the hook.
OFFICE_HOURS = range(9, 18)
_SUPPORT = ("U0RILEY", "U0RILEY", "U0PRIYA", "U0SAM")
_ENGINEERS = ("U0TOMAS", "U0MEI", "U0RILEY")
_PEOPLE_TEAM = ("U0JORDAN", "U0JORDAN", "U0SAM")
_FIRST_NAMES = ("Amara", "Ben", "Chloé", "Diego", "Elif", "Farid", "Greta", "Hiro", "Imani")
_LAST_NAMES = ("Novak", "Osei", "Quinn", "Rossi", "Tanaka", "Usman", "Vega", "Walsh")
_COMPLAINTS = (
    *("it arrived broken", "a part was missing", "it came two weeks late"),
    *("the customer was charged twice", "the colour was wrong", "the box was soaked"),
)
_SYMPTOMS = ("it is slow", "it is leaking memory", "its queue is stuck", "it drops connections")
_NOTES = ("Faster checkout", "Fixes rounding in invoices", "New search filters", "Security fixes")
_ROUTES = ("checkout", "search", "cart", "payments", "orders", "login", "reviews")


@dataclass(frozen=True)
class Request:
    """`agent` is "api" for an API approval and "hook" for a coding agent's call."""

    at: datetime
    requester: str
    agent: str
    text: str
    fate: Fate = "approve"
    arguments: dict[str, Any] = field(default_factory=dict)


Draft = Callable[[datetime], Request]


def plan(start: datetime, end: datetime, seed: int) -> list[Request]:
    """The requests between two times, in order. A week or more has each kind and each outcome."""
    random = Random(seed)
    ask = _Requests(random)
    usual: dict[Draft, tuple[int, dict[Fate, int]]] = {
        ask.small_refund: (14, {"approve": 20, "outage": 1, "retry": 1}),
        ask.refund: (22, {"approve": 14, "edit": 4, "reject": 3, "cancel": 1, "respond": 1}),
        ask.case: (11, {"approve": 10, "reject": 1, "edit": 1, "outage": 1}),
        ask.restart: (17, {"approve": 1}),
        ask.setting: (5, {"approve": 4, "reject": 1}),
        ask.access: (10, {"approve": 4, "edit": 2, "reject": 1, "wait": 4}),
        ask.staging: (4, {"approve": 8, "fail": 1}),
        ask.release: (5, {"approve": 6, "reject": 1, "expire": 1}),
        ask.hire: (2, {"approve": 2, "late": 1}),
        ask.deploy: (6, {"approve": 6, "edit": 1, "reject": 1}),
        ask.push: (4, {"approve": 5, "reject": 1}),
    }
    once: list[tuple[Draft, Fate]] = [
        *((ask.release, "expire"), (ask.hire, "approve"), (ask.access, "edit")),
        *((ask.patch, "approve"), (ask.fraud, "approve"), (ask.setting, "approve")),
        *((ask.refund, "reject"), (ask.refund, "cancel"), (ask.case, "fail")),
        *((ask.small_refund, "retry"), (ask.small_refund, "outage"), (ask.release, "approve")),
        *((ask.deploy, "approve"), (ask.push, "approve"), (ask.wrong_order, "approve")),
        *((ask.k4471, "edit"), (ask.restart, "grant")),
    ]
    times = list(_busy_times(random, start, end - timedelta(hours=4)))
    requests = []
    for at in times:
        (draft,) = random.choices([*usual], [weight for weight, _ in usual.values()])
        fates = usual[draft][1]
        requests.append(replace(draft(at), fate=random.choices([*fates], [*fates.values()])[0]))
    early = [at for at in times if at < end - timedelta(days=5)] or [start]
    for draft, fate in once:
        at = random.choice(early) + timedelta(minutes=random.uniform(1, 30))
        requests.append(replace(draft(at), fate=fate))
    granted = requests[-1]
    requests.append(replace(granted, at=granted.at + timedelta(minutes=25), fate="approve"))
    last = (ask.hire, ask.access, ask.release, ask.deploy, ask.setting, ask.patch, ask.refund)
    for place, draft in enumerate(last):
        at = end - timedelta(minutes=25 * (len(last) - place) - random.uniform(0, 15))
        requests.append(replace(draft(at), fate="wait", requester="U0RILEY"))
    return sorted(requests, key=lambda request: request.at)


def _busy_times(random: Random, start: datetime, end: datetime) -> Iterator[datetime]:
    midnight = start.astimezone().replace(hour=0, minute=0, second=0, microsecond=0)
    for day in (midnight + timedelta(days=n) for n in range((end - start).days + 2)):
        for _ in range(random.randint(5, 8) if day.weekday() < 5 else random.randint(0, 2)):
            at = day + timedelta(hours=random.uniform(OFFICE_HOURS.start, OFFICE_HOURS.stop))
            if start <= at < end:
                yield at.astimezone(start.tzinfo)


class _Requests:
    """Words each kind of request, with an order, a name or a version that is new."""

    def __init__(self, random: Random) -> None:
        self._random, self._pick = random, random.choice
        orders = [f"K{number}" for number in range(4400, 4700) if number != 4471]
        names = [" ".join(name) for name in product(_FIRST_NAMES, _LAST_NAMES)]
        self._orders = cycle(random.sample(orders, len(orders)))
        self._names = cycle(random.sample(names, len(names)))
        self._versions, self._patches = count(4), count(15)

    def small_refund(self, at: datetime) -> Request:
        return self._refund(at, self._random.randint(8, 95), next(self._orders))

    def refund(self, at: datetime) -> Request:
        return self._refund(at, self._random.randrange(110, 260, 5), next(self._orders))

    def k4471(self, at: datetime) -> Request:
        return Request(at, "U0RILEY", "refunds", "Refund $240 on order K4471, it arrived broken")

    def wrong_order(self, at: datetime) -> Request:
        return self._refund(at, 60, "K9902")

    def _refund(self, at: datetime, amount: int, order: str) -> Request:
        text = f"Refund ${amount} on order {order}, {self._pick(_COMPLAINTS)}"
        return Request(at, self._pick(_SUPPORT), "refunds", text)

    def case(self, at: datetime) -> Request:
        wish = self._pick(("return order {} for a refund", "exchange order {}", "refund order {}"))
        text = f"A customer wants to {wish.format(next(self._orders))}"
        return Request(at, self._pick(_SUPPORT), "support", text)

    def fraud(self, at: datetime) -> Request:
        text = f"A customer says that order {next(self._orders)} was placed with a stolen card"
        return Request(at, self._pick(_SUPPORT), "support", text)

    def restart(self, at: datetime) -> Request:
        text = f"Restart {self._pick([*SERVICES])}, {self._pick(_SYMPTOMS)}"
        return Request(at, self._pick(_ENGINEERS), "operations", text)

    def setting(self, at: datetime) -> Request:
        text = f"Set the {self._pick(_ROUTES)} timeout to {self._random.randrange(3100, 9000, 200)}"
        return Request(at, self._pick(_ENGINEERS), "operations", f"{text} ms")

    def patch(self, at: datetime) -> Request:
        # Not every host, so that the demo's own suggestion still finds some to patch.
        text = f"Patch the gateway hosts to OpenSSL 3.0.{next(self._patches)}"
        return Request(at, self._pick(_ENGINEERS), "operations", text)

    def access(self, at: datetime) -> Request:
        role, system = self._pick(("read", "write", "admin")), self._pick(("GitHub", "AWS"))
        text = f"Onboard {next(self._names)} with {role} access to {system}"
        return Request(at, self._pick(_PEOPLE_TEAM), "hr", text)

    def hire(self, at: datetime) -> Request:
        text = f"Hire {next(self._names)}, who wants a {self._pick(('Linux', 'Mac'))} laptop"
        return Request(at, self._pick(_PEOPLE_TEAM), "onboarding", text)

    def staging(self, at: datetime) -> Request:
        return self._release(at, self._pick((" to staging", "")))  # Then the agent asks where.

    def release(self, at: datetime) -> Request:
        return self._release(at, f' to production with the notes "{self._pick(_NOTES)}"')

    def _release(self, at: datetime, where: str) -> Request:
        text = f"Release {self._pick([*SERVICES])} 1.{next(self._versions)}.0{where}"
        return Request(at, self._pick(_ENGINEERS), "releases", text)

    def deploy(self, at: datetime) -> Request:
        service, replicas = self._pick([*SERVICES]), self._random.randint(4, 12)
        arguments = {"service": service, "replicas": replicas}
        text = f"Scale {service} to {replicas} replicas"
        return Request(at, self._pick(_ENGINEERS), "api", text, arguments=arguments)

    def push(self, at: datetime) -> Request:
        command = f"git push origin fix/{self._pick(_ROUTES)}-{self._random.randint(100, 999)}"
        return Request(at, CODER, "hook", command, arguments={"command": command})
