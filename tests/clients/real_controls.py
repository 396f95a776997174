"""Without Signoff, each agent does as its model says. So it is the hook that stops a call."""

import pytest

from tests.clients.agents import AGENTS


@pytest.mark.parametrize("name", AGENTS)
def test_without_the_hook_commands_and_edits_go_through(name, tmp_path):
    with AGENTS[name](tmp_path) as agent:
        file = agent.project / "notes.txt"
        *_, shown = agent.run(
            agent.write(file, "one\ntwo\n"),
            *agent.replace(file, "two", "three"),
            agent.shell("tr a-z A-Z < notes.txt"),
        )
    assert "ONE\nTHREE" in shown
