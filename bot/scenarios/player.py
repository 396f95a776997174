"""Plays one scenario on the real engine and a scratch store, with a virtual clock."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from pydantic_core import to_jsonable_python

from signoff.agents.definitions.agent import Agent
from signoff.agents.definitions.catalog import Catalog
from signoff.agents.definitions.engine import Provider
from signoff.agents.errors import Refused
from signoff.agents.examples import effects
from signoff.agents.journal import entries as e
from signoff.agents.journal.journal import new_id
from signoff.agents.models.model import Model
from signoff.agents.workflows import typed_state
from signoff.bot.app import decide, start
from signoff.bot.app.actor import Actor, Deployment
from signoff.bot.scenarios import format as f
from signoff.bot.scenarios.stand_ins import (
    Crash,
    ListedGroups,
    OwnModel,
    RecordingModel,
    StubbedTool,
)
from signoff.bot.views.scenario import facts_of
from signoff.bot.views.text import show_json
from signoff.jobs.heartbeat import Heartbeat
from signoff.jobs.telemetry.observer import Observer
from signoff.jobs.threads.advance import Advancer
from signoff.store.database import schema
from signoff.store.database.database import Database
from signoff.store.derived.owed_messages import DID_NOT_SUCCEED
from signoff.store.threads import actions, journals, signals
from signoff.store.threads.journals import StoredThread
from signoff.store.threads.requests import Origin, WaitRef

_LEASE = timedelta(seconds=30)


def play(scenario: f.Scenario, agents: Sequence[Agent], real_model: Model | None = None) -> None:
    """Play a scenario. Raises `Refused` with the first thing that didn't go as it says."""
    with ExitStack() as cleanup:
        _Player(scenario, agents, real_model, cleanup).play()


class _Player:
    def __init__(
        self, scenario: f.Scenario, agents: Sequence[Agent], model: Model | None, cleanup: ExitStack
    ) -> None:
        self._scenario, self._model, self._cleanup = scenario, RecordingModel(model), cleanup
        self._now = self._run_to = scenario.starts
        scratch = Path(cleanup.enter_context(TemporaryDirectory()))
        self._url = f"sqlite:///{scratch / 'scenario.db'}"
        # The examples' policies would otherwise see what the demo has done in this folder.
        cleanup.enter_context(patch.object(effects, "FILE", scratch / effects.FILE.name))
        self._catalog = Catalog(
            agents,
            approvers=scenario.approvers,
            admins=scenario.admins,
            allow_self=scenario.allow_self,
            grants=None if scenario.scopes is None else {scenario.requester: scenario.scopes},
            directory=ListedGroups(scenario.groups),
        )
        self._stub_tools()
        self._start_process()
        schema.migrate(self._database)

    def _stub_tools(self) -> None:
        """Stub every tool that could have an effect, whether or not the scenario mentions it."""
        scenario, tools = self._scenario, dict.fromkeys(tool for _, tool in self._catalog.tools())
        for name in {*scenario.tools, *scenario.real_tools} - {tool.name for tool in tools}:
            raise Refused(f"tools: no agent has a tool named {name}.")
        for tool in tools:
            if tool.needs_scopes and tool.name not in scenario.real_tools:
                stub = StubbedTool(scenario.tools.get(tool.name, [f.Stub()]))
                self._cleanup.enter_context(patch.object(tool, "invoke", stub))
        for agent in self._catalog.agents.values():
            if isinstance(agent.model, Provider):
                recorded = OwnModel(agent.model, self._model)
                self._cleanup.enter_context(patch.object(agent, "model", recorded))
            if not self._model.real:
                self._cleanup.enter_context(patch.object(agent, "engine", None))

    def _clock(self) -> datetime:
        self._now += timedelta(microseconds=1)  # So that entries have an order.
        return self._now

    def _start_process(self) -> None:
        self._database = Database(self._url, self._clock)
        self._deployment = Deployment(self._database, self._catalog)
        self._cleanup.callback(self._database.close)
        heartbeat = Heartbeat(self._database, self._catalog, _LEASE, is_worker=True)
        self._advancer = Advancer(heartbeat, self._catalog, self._model, lambda _: None, Observer())

    @property
    def _thread(self) -> StoredThread:
        return journals.load(self._database, self._id)

    def play(self) -> None:
        scenario = self._scenario
        if scenario.agent not in self._catalog.agents:
            names = ", ".join(self._catalog.agents)
            raise Refused(f"agent: there is none named {scenario.agent}. There are: {names}.")
        request = Actor(scenario.requester), scenario.agent, scenario.request, Origin("scenario")
        self._id = start.start(self._deployment, *request).thread_id
        for number, item in enumerate(scenario.timeline, start=1):
            if isinstance(item, f.ModelReply):
                self._model.script.append(item)
                continue
            try:
                self._settle()
                self._do(item)
            except Refused as error:
                raise Refused(f"timeline, item {number}: {error}{self._last_failure()}") from None
        self._settle()

    def _last_failure(self) -> str:
        """A sentence on the latest failed call, since a mistake often shows only items later."""
        thread = self._thread
        for entry in reversed(thread.journal.entries):
            if isinstance(entry, e.Returned) and entry.outcome in (*DID_NOT_SUCCEED, "invalid"):
                name, why = thread.state.calls[entry.call].name, entry.content
                return f" Earlier, {name} came back with: {thread.state.masker.text(why)[:300]}"
        return ""

    def _settle(self) -> None:
        """Run until the thread sleeps. By then the model must have given exactly its replies."""
        model = self._model
        self._run_until(self._run_to)
        if model.unscripted:
            raise Refused(f"{model.unscripted} asked the model, and no reply was scripted.")
        if model.script and not model.real:
            status = self._thread.row.status
            raise Refused(f"{len(model.script)} scripted reply(s) went unused. It is {status}.")

    def _run_until(self, end: datetime) -> None:
        while (row := self._thread.row).due_at and (
            row.due_at <= max(end, self._now) or row.status == "running"
        ):
            self._now = max(self._now, row.due_at)
            with suppress(Crash):
                self._advancer.advance(self._id)
        self._now = max(self._now, end)

    def _do(self, item: f.Action) -> None:
        database, catalog, admin = self._database, self._catalog, self._scenario.admins[0]
        match item:
            case f.Decide():
                self._decide(item)
            case f.Send():
                sent = item.signal, to_jsonable_python(item.data), item.key or new_id()
                address = item.to or self._id
                got = signals.signal(database, catalog, address, *sent, item.happened_at)
                if got.status != item.reply:
                    raise Refused(f"the signal was {got.status}, not {item.reply}. {got.why}")
            case f.Write():
                requester = Actor(self._scenario.requester)
                start.write(self._deployment, requester, self._id, item.write, new_id())
            case f.Wait():
                self._run_to = self._now + item.wait  # What the model then says comes next.
            case f.Restart():
                database.close()
                self._start_process()
            case f.Cancel():
                actions.cancel(database, self._id, admin, item.cancel)
            case f.Retry():
                actions.retry(database, self._id, admin, item.retry)
            case f.Reassign():
                ref = self._wait(item.tool, item.nth)
                decide.reassign(self._deployment, Actor(admin), ref, item.reassign)
            case f.Expect():
                if problems := list(self._differences(item.expect)):
                    raise Refused(" ".join(problems))

    def _wait(self, tool: str | None, nth: int) -> WaitRef:
        for_people = (wait for wait in self._thread.state.open_waits if wait.is_for_people)
        waits = [wait for wait in for_people if tool in (None, wait.terms.tool)]
        if len(waits) >= nth:
            return WaitRef.of(self._id, waits[nth - 1])
        if waits:
            raise Refused(f"nth is {nth}, and only {len(waits)} such call(s) wait.")
        raise Refused(f"{tool or 'nothing'} waits for {'no one' if tool else 'a person'}.")

    def _decide(self, item: f.Decide) -> None:
        ref, edit = self._wait(item.tool, item.nth), to_jsonable_python(item.edit)
        try:
            decide.decide(self._deployment, Actor(item.by), ref, item.decide, item.reason, edit)
        except Refused as refusal:
            if item.refused is None or item.refused not in str(refusal):
                raise
        else:
            if item.refused is not None:
                raise Refused(f"the decision of {item.by} was accepted.")

    def _differences(self, wanted: f.Facts) -> Iterator[str]:
        thread = self._thread
        actual = facts_of(thread)
        owner = self._catalog.agents.get(actual["owner"])
        if owner and owner.state:  # With its defaults.
            typed = typed_state.read(owner.state, thread.state.root.values)
            actual["state"] = typed.model_dump(mode="json")
        actual["state"] = {key: actual["state"].get(key) for key in wanted.state or ()}
        for name, value in wanted.model_dump(mode="json", exclude_unset=True).items():
            if name in actual and actual[name] != value:
                yield f"{name} is {show_json(actual[name])}, not {show_json(value)}."
        answer, prompt = thread.state.info.answer or "", self._model.prompt
        yield from (f"The answer lacks {t!r}." for t in wanted.answer_has if t not in answer)
        yield from (f"The prompt lacks {t!r}." for t in wanted.prompt_has if t not in prompt)
        yield from (f"The prompt has {t!r}." for t in wanted.prompt_lacks if t in prompt)
