"""Plays the team's requests and answers through the use cases, and does the work that is due."""

import heapq
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from itertools import count
from random import Random
from typing import Protocol
from unittest.mock import patch

from signoff.agents.approvals.decisions import AlreadyDecided
from signoff.agents.approvals.grants import GrantLimits
from signoff.agents.definitions.api_approvals import schema_like
from signoff.agents.journal.entries import Asked, ClientCall
from signoff.agents.journal.kinds.conversation import Hooked
from signoff.agents.journal.tree import Wait
from signoff.bot.app import control, start
from signoff.bot.app.actor import Actor, Deployment
from signoff.bot.app.callers import hooks, programs, tokens
from signoff.bot.app.decide import decide
from signoff.bot.sandbox.history import habits, requests
from signoff.bot.sandbox.history.requests import Request
from signoff.bot.sandbox.model import ModelServer, providers
from signoff.bot.sandbox.model.script import demo_script
from signoff.bot.sandbox.model.turns import Reply, Turn
from signoff.bot.sandbox.slack import Workspace
from signoff.jobs.process.runtime import Runtime
from signoff.store import tokens as stored_tokens
from signoff.store.derived import counters
from signoff.store.search import index
from signoff.store.threads import journals, lanes, leases, lookup
from signoff.store.threads.requests import Origin, WaitRef
from signoff.store.tokens import Rights

DAYS = 30
_CHANNEL = "C0GENERAL"
_OPERATOR = Actor("demo", "operator")
_KEPT_IN_SLACK = timedelta(days=1)
_MARGIN = timedelta(minutes=2)  # So that work which has begun ends before the present.


class MovableClock(Protocol):
    now: datetime


@dataclass
class VirtualClock:
    now: datetime

    def read(self) -> datetime:
        self.now += timedelta(milliseconds=7)
        return self.now


@dataclass
class _Story:
    """One request's thread. It has chance of its own, so others' timing can't change it."""

    request: Request
    random: Random
    thread_id: str = ""
    program: Actor | None = None
    has_stumbled: bool = False
    seen: set[object] = field(default_factory=set)


class Month:
    """Call `plan`, then `play` with each request, and then `finish`. Or call `fill`.

    The runtime must not be started, and its database must read `clock`, which starts in the past.
    """

    def __init__(
        self,
        deployment: Deployment,
        runtime: Runtime,
        slack: Workspace,
        model: ModelServer,
        clock: MovableClock,
        seed: int = 4471,
    ) -> None:
        self._deployment, self._database, self._runtime = deployment, deployment.database, runtime
        self._slack, self._model, self._clock, self._seed = slack, model, clock, seed
        self._agenda: list[tuple[datetime, int, _Story, Callable[[], object]]] = []
        self._order, self._numbers = count(), count()
        self._stories: dict[str, _Story] = {}
        self._tokens: dict[str, stored_tokens.Token | None] = {}

    def fill(self, end: datetime) -> None:
        for request in self.plan(end):
            self.play(request)
        self.finish(end)

    def plan(self, end: datetime) -> list[Request]:
        for user, name in requests.COLLEAGUES.items():
            self._slack.add_user(user, name, "requester")
        for way, name, rights in (
            ("api", "autoscaler", Rights(can=("approvals",))),
            ("hook", "tomas-laptop", Rights(can=("hooks",), requesters=(requests.CODER,))),
        ):
            rights = rights.model_copy(update={"channels": (_CHANNEL,)})
            secret = tokens.create(self._deployment, _OPERATOR, name, rights, None)
            self._tokens[way] = stored_tokens.find(self._database, secret)
        return requests.plan(self._clock.now, end, self._seed)

    def play(self, request: Request) -> None:
        """Moves on to a request's time, and makes it."""
        story = _Story(request, Random(f"{self._seed}:{next(self._numbers)}"))
        self._at(request.at, story, partial(self._ask, story))
        self._run_until(request.at)

    def finish(self, end: datetime) -> None:
        self._run_until(end - _MARGIN)
        self._clock.now = max(self._clock.now, end - _MARGIN)
        counters.roll_up(self._database)
        self._runtime.summarize()
        index.catch_up(self._database)
        self._trim_slack(end - _KEPT_IN_SLACK)

    def _at(self, at: datetime, story: _Story, action: Callable[[], object]) -> None:
        heapq.heappush(self._agenda, (at, next(self._order), story, action))

    def _run_until(self, end: datetime) -> None:
        with patch.object(self._slack, "next_ts", self._next_ts):
            while self._agenda and self._agenda[0][0] <= end:
                at, _, story, action = heapq.heappop(self._agenda)
                self._clock.now = max(self._clock.now, at)
                with suppress(AlreadyDecided):  # It expired before they came to it.
                    action()
                for thread_id in dict.fromkeys([story.thread_id, *self._settle()]):
                    if thread_id in self._stories:
                        self._follow(self._stories[thread_id])

    def _next_ts(self) -> str:
        return f"{self._database.clock().timestamp():.6f}"

    def _settle(self) -> list[str]:
        """Sends and runs all that is due, and returns the threads that ran."""
        advanced: list[str] = []
        while True:
            for target in lanes.due_targets(self._database):
                self._runtime.drain.drain_lane(target)
            if not (due := leases.due(self._database, 100)):
                return advanced
            for thread_id in due:
                with patch.object(self._model, "script", partial(self._reply, thread_id)):
                    self._runtime.advancer.advance(thread_id)
            advanced += due

    def _reply(self, thread_id: str, turn: Turn) -> Reply:
        story = self._stories[thread_id]
        self._clock.now += timedelta(seconds=story.random.uniform(0.7, 3.5))
        fate = story.request.fate
        if fate in ("fail", "retry", "outage") and not story.has_stumbled:
            story.has_stumbled = True
            if fate == "outage":
                return providers.error("openai", "The server is overloaded.", 503)
            return providers.error("openai", "The request was blocked by a content filter.")
        return demo_script(turn)

    def _ask(self, story: _Story) -> None:
        request, deployment = story.request, self._deployment
        origin, arguments = Origin(f"history:{next(self._order)}", _CHANNEL), request.arguments
        program = Actor(request.requester, "program", self._tokens.get(request.agent))
        if request.agent == "api":
            asked = Asked(action="scale", parameters=schema_like(arguments))
            story.thread_id = programs.ask_for_approval(
                deployment, program, asked, arguments, request.text, origin
            )
        elif request.agent == "hook":
            folder, session = "/home/tomas/shop", f"{request.at:%Y%m%d}"
            client = ClientCall(way="hook", client="Claude Code", session=session, folder=folder)
            hooked = Hooked(tool="shell", client_tool="Bash", folder=folder, editable=("command",))
            call = hooks.HookCall(client, hooked, arguments, {}, ())
            if not (approval := hooks.ask(deployment, program, call)):
                return  # SIGNOFF_HOOKS names rules that let it pass.
            story.thread_id, story.program = approval["id"], program
        else:
            person = Actor(request.requester)
            started = start.start(deployment, person, request.agent, request.text, origin)
            story.thread_id = started.thread_id
        self._stories[story.thread_id] = story

    def _follow(self, story: _Story) -> None:
        """Puts on the agenda whatever the thread now waits for."""
        thread, now = journals.load(self._database, story.thread_id), self._clock.now
        due, ending = thread.row.due_at, thread.state.info.ending

        def is_new(key: object) -> bool:
            was_seen = key in story.seen
            story.seen.add(key)
            return not was_seen

        if due and is_new(due):
            self._at(due, story, lambda: None)
        if ending == "failed" and story.request.fate == "retry" and is_new(ending):
            retry = partial(control.retry, self._deployment, self._admin(), story.thread_id)
            self._at(now + timedelta(minutes=20), story, partial(retry, "The filter was wrong"))
        if story.program and not thread.state.open_waits and is_new("collect"):
            hooks.collect(self._deployment, story.program, story.thread_id, "history")
        for wait in thread.state.open_waits:
            if wait.terms.kind == "signal":
                self._plan_signal(story, wait, is_new(wait.terms.signals))
            elif is_new((wait.card, len(wait.voters))) and self._is_answered(story, wait):
                at = habits.answered_at(story.random, wait.terms, now)
                self._at(at, story, partial(self._answer, story, wait))

    def _plan_signal(self, story: _Story, wait: Wait, is_new: bool) -> None:
        if not is_new or story.request.fate == "wait":
            return
        (name,) = wait.terms.signals
        data = {"tracking_number": f"1Z-{story.random.randint(10_000, 99_999)}"}
        if name == "documents_signed":
            data = {"signed_by": story.request.text.removeprefix("Hire ").partition(",")[0]}
        hours = story.random.uniform(8, 22) + (72 if story.request.fate == "late" else 0)
        send = partial(programs.send_signal, self._deployment, Actor("api", "program"))
        at = self._clock.now + timedelta(hours=hours)
        self._at(at, story, partial(send, story.thread_id, name, data, "history", None))

    def _is_answered(self, story: _Story, wait: Wait) -> bool:
        fate = story.request.fate
        return fate != "wait" and not (fate == "expire" and wait.terms.expires_at)

    def _answer(self, story: _Story, wait: Wait) -> None:
        terms, thread_id, fate = wait.terms, story.thread_id, story.request.fate
        requester, ref = Actor(story.request.requester), WaitRef.of(thread_id, wait)
        if wait.batch:
            ref = WaitRef.of_batch(thread_id, wait.batch)
        if terms.kind == "question":
            decide(self._deployment, requester, ref, "answer", "staging")
            return
        if fate == "cancel":
            control.cancel(self._deployment, requester, thread_id, "The customer is keeping it")
            return
        if not (people := self._approvers(wait, requester.id)):
            return
        answer = partial(decide, self._deployment, Actor(story.random.choice(people)), ref)
        if fate == "reject":
            answer("reject", habits.rejection(story.random, terms))
        elif fate == "respond":
            answer("respond", "Offer them store credit first.")
        elif fate == "edit":
            changes, reason = habits.edit(terms)
            answer("approve", reason, changes)
        else:
            answer("approve", grant=GrantLimits(timedelta(hours=1)) if fate == "grant" else None)

    def _approvers(self, wait: Wait, requester: str) -> list[str]:
        groups = self._slack.groups
        named = (groups[it].members if it in groups else (it,) for it in wait.terms.approvers)
        left_out = {requester, *wait.terms.barred, *wait.have_voted}
        return [person for people in named for person in people if person not in left_out]

    def _admin(self) -> Actor:
        admins = [each for each in self._deployment.catalog.admins if each in self._slack.users]
        return Actor(admins[0]) if admins else _OPERATOR

    def _trim_slack(self, since: datetime) -> None:
        """Drops the messages of old finished threads, since the page draws a channel whole."""
        rows = lookup.rows_of(self._database, list(self._stories))
        over = [row for row in rows if row.status in ("done", "cancelled")]
        gone = {row.id for row in over if row.updated_at < since}
        kept = {row.root for row in rows if row.id not in gone}
        roots = {row.root for row in rows} - kept
        with self._slack.lock:
            for ts, message in list(self._slack.timeline.items()):
                if (message.thread_ts or ts) in roots:
                    del self._slack.timeline[ts]
            self._slack.calls.clear()
