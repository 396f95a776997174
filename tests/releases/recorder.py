"""Plays the cases with today's code, in the working directory."""

import json
from contextlib import closing

from signoff import Model, Run
from signoff.store.database.cipher import Cipher
from signoff.store.derived import counters
from signoff.store.operations.seals import digests
from signoff.store.search import index
from tests.releases import company, integrations, records, run_cases, thread_cases
from tests.support.world import FRANKIE, MORGAN, World


def record(cases):
    """Returns the parts of each file, by its name."""
    return {
        "plain": threads(cases, "plain"),
        "encrypted": threads(cases, "encrypted", company.KEY),
        "continuations": continuations(cases),
    }


def threads(cases, name, *keys):
    with closing(World(f"sqlite:///{name}.db")) as world, integrations.agents(world.model) as more:
        world.database.cipher = Cipher(keys)
        world.deploy(*company.AGENTS, *more, script=company.script, **company.SETTINGS)
        named = []
        for case, play in thread_cases.CASES.items():
            if case in cases:
                play(world)
                named.append({"name": case, "thread_id": world.thread.row.id})
        counters.roll_up(world.database)
        index.catch_up(world.database)
        digest = digests.make(world.database)
        return {**records.snapshot(world), "case": named, "kept_digest": [digest]}


def continuations(cases):
    with closing(World("sqlite:///runs.db")) as world, integrations.agents(world.model) as more:
        world.model.script = company.script
        agents = {agent.name: agent for agent in [*company.AGENTS, *more]}
        options = {"model": Model(base_url=world.model.base_url), "approvers": [MORGAN, FRANKIE]}
        saved = []
        for case, (agent, request, play) in run_cases.CASES.items():
            if case in cases:
                play(run := Run(agents[agent], request, **options))
                saved.append({"name": case, "agent": agent, "run": json.loads(run.to_json())})
        return {"case": saved, "now": [world.now]}
