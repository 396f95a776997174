"""A real `web` is killed while its callers wait."""

import json
import sys

from tests.deployment.conftest import deploy, migrated, services  # noqa: F401
from tests.support.processes import Process
from tests.support.servers import eventually
from tests.support.world import MORGAN

PROGRAM = """
import asyncio, inspect
from signoff.client import gate

@gate(timeout=120)
{} pay(to: str):
    print("Paid", to)

if inspect.iscoroutine(result := pay({!r})):
    asyncio.run(result)
"""


def test_each_kind_of_caller_outlasts_a_killed_web_and_acts_once(deploy, migrated):  # noqa: F811
    site = deploy(**migrated)
    token = site.run("tokens", "create", "ci", "--can", "approvals", "--channel", "C0GENERAL")
    web, _ = site.start("web", "worker")
    given = {"environment": {"SIGNOFF_URL": site.url, "SIGNOFF_TOKEN": token}}
    python = {"program": sys.executable, **given}
    callers = {
        "Kim": site.enter_context(Process("-c", PROGRAM.format("def", "Kim"), **python)),
        "Joy": site.enter_context(Process("-c", PROGRAM.format("async def", "Joy"), **python)),
        "Lee": site.enter_context(Process("ask", "pay", "to=Lee", **given)),
    }
    cards = [site.card(about=name) for name in callers]

    web.kill()
    site.start("web")
    assert [each.child.poll() for each in callers.values()] == [None] * 3
    assert len(site.cards("Approve")) == 3
    for card in cards:
        site.click(MORGAN, card, "Approve")

    eventually(lambda: all(each.child.poll() is not None for each in callers.values()), 60)
    assert [each.child.returncode for each in callers.values()] == [0] * 3
    assert (callers["Kim"].output, callers["Joy"].output) == ("Paid Kim\n", "Paid Joy\n")
    assert json.loads(callers["Lee"].output.splitlines()[-1])["arguments"] == {"to": "Lee"}
