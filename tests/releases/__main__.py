"""Records threads paused at every kind of wait."""

import os
import sys
import tempfile

from agents import Model, Run
from store import tallies
from store.cipher import Cipher
from tests.releases import company, records
from tests.support.api import call, signal
from tests.support.world import FRANKIE, MORGAN, World

os.chdir(tempfile.mkdtemp())
world = World("sqlite:///record.db")
world.deploy(*company.AGENTS, script=company.script, **company.SETTINGS)
world.ask("clerk A finished request")
world.click("U0RILEY", "Red")
tallies.settle(world.database)
world.ask("clerk A question")
world.ask("bank An unknown outcome")
world.ask("desk A handoff, then a signal that is early")
signal(world, "weighed", {"weight": 3})
body = {"action": "deploy", "arguments": {"replicas": 3}, "channel": "C0FINANCE"}
call(world, "POST", "/approvals", body, key="build-1")
world.database.cipher = Cipher([company.KEY])
world.ask("hr A nested call with a secret, edited, and one vote short", channel="C0LEGAL")
world.edit(MORGAN, world.cards("C0LEGAL")[0], days="7")

model = Model(base_url=world.model.base_url)
run = Run(company.AGENTS[0], "Go", model=model, approvers=[MORGAN, FRANKIE]).advance()
records.save(world, sys.argv[1], run.approve(run.pending[0].id, by=MORGAN).to_json())
world.close()
