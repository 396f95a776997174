"""Takes up a recorded case. `@stored(...)` and `@exported(...)` run a test on each record of it."""

import json
from datetime import datetime
from functools import cache

import pytest

from signoff import Model, Run
from signoff.agents.examples import effects
from signoff.store.database import schema
from signoff.store.database.cipher import Cipher
from signoff.store.threads import journals
from tests.releases import company, records
from tests.support.world import FRANKIE, MORGAN

PLAIN, ENCRYPTED, CONTINUATIONS = (
    sorted(records.FOLDER.glob(f"*/{name}.jsonl"))
    for name in ("plain", "encrypted", "continuations")
)
read = cache(records.read)


def label(file):
    return f"{file.parent.name}-{file.stem}"


def stored(*names, release=None):
    """For the `thread` fixture. One database for each kind of file is enough, and twice as fast."""
    cases = [
        pytest.param(database, (file, name), id=f"{name}-{label(file)}-{database}")
        for name in names
        for database, files in [("sqlite", PLAIN), ("postgresql", ENCRYPTED)]
        for file in _holding(name, [it for it in files if release in (None, it.parent.name)])
    ]
    return pytest.mark.parametrize(("database_url", "thread"), cases, indirect=True)


def exported(*names):
    """For the `run` fixture."""
    cases = [
        pytest.param((file, name), id=f"{name}-{file.parent.name}")
        for name in names
        for file in _holding(name, CONTINUATIONS)
    ]
    return pytest.mark.parametrize("run", cases, indirect=True)


def _holding(name, files):
    found = [file for file in files if name in records.cases(read(file))]
    assert found, f"No record has the case {name}"
    return found


def take_up(world, file, more_agents):
    """Upgrade from a recorded database. Nothing has run yet."""
    records.restore(world, read(file))
    schema.migrate(world.database)
    world.database.cipher = Cipher([company.KEY] if file in ENCRYPTED else [])
    world.deploy(*company.AGENTS, *more_agents, script=company.script, **company.SETTINGS)


def load_run(model_server, file, name, more_agents):
    saved = records.cases(read(file))[name]
    (agent,) = [each for each in [*company.AGENTS, *more_agents] if each.name == saved["agent"]]
    model = Model(base_url=model_server.base_url)
    run = Run.from_json(json.dumps(saved["run"]), agent, model=model, approvers=[MORGAN, FRANKIE])
    set_clock(run, datetime.fromisoformat(read(file)["now"][0]))  # Before anything expires.
    return run


def set_clock(run, time):
    run._journal.clock = lambda: time


def runs_of(tool, **arguments):
    """What a tool has done since the record was taken up."""
    wanted = {"tool": tool, **arguments}
    return [each for each in effects.recorded() if wanted.items() <= each.items()]


class RecordedThread:
    """One thread among the many of a record."""

    def __init__(self, world, name, thread_id):
        self.world, self.name, self.id = world, name, thread_id

    def load(self):
        return journals.load(self.world.database, self.id)

    @property
    def status(self):
        return self.load().row.status

    @property
    def answer(self):
        assert self.status == "done"
        return self.load().state.info.answer

    @property
    def root(self):
        return self.world.slack.timeline[self.load().row.root]

    @property
    def cards(self):
        """Those that can still be answered, in any channel."""
        return [card for card in self.world.cards(None) if self.id in json.dumps(card.blocks)]

    @property
    def payments(self):
        return len(runs_of("pay", invoice=self.name))

    def click(self, user, label):
        self.world.click(user, label, self.cards[0])
