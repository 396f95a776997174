"""The commands that the demo prints for scripts and coding agents, run as they are printed."""

import json
import re
import subprocess
from pathlib import Path

import pytest
import requests

from tests.client.mcp.kit import Session
from tests.support.processes import Process
from tests.support.servers import eventually


@pytest.fixture
def printed():
    with Process("demo", environment={"PORT": "0"}) as demo:
        text = demo.wait_for("Ctrl-C").output.partition("as Riley:\n")[2].partition("\n\n")[0]
        yield [line.strip() for line in text.splitlines()]


def sh(script, **options):
    return subprocess.run(["sh", "-c", script], capture_output=True, text=True, **options)


def test_the_demos_token_and_commands_work_in_a_folder_with_a_hostile_dotenv(printed):
    export, ask, install, add_server = printed
    url, token = re.fullmatch(r"export SIGNOFF_URL=(\S+) SIGNOFF_TOKEN=(\S+)", export).groups()
    Path(".env").write_bytes(b"\xff\xfe")  # A command that read it would stop.

    asked = sh(f"{export}; {ask} --timeout 1")
    approval = json.loads(asked.stdout)
    assert (asked.returncode, approval["requester"]) == (14, "U0RILEY")

    assert sh(f"{export}; {install.replace('--install', '--install --timeout 1')}").returncode == 0
    (group,) = json.loads(Path(".claude/settings.json").read_text())["hooks"]["PreToolUse"]
    call = {"tool_name": "Bash", "tool_input": {"command": "cd app && git push"}}
    event = json.dumps({"session_id": "one", "cwd": str(Path.cwd()), **call})
    hook = f"{export}; export XDG_CACHE_HOME=$PWD/cache; {group['hooks'][0]['command']}"
    held = sh(hook, input=event)
    assert (held.returncode, "still pending" in held.stderr) == (2, True)
    thread = f"{url}/v1/threads/{re.search(r't-[a-z0-9]{10}', held.stderr)[0]}"
    headers = {"Authorization": f"Bearer {token}"}
    assert eventually(lambda: requests.get(thread, headers=headers, timeout=30).json()["link"])

    session = Session(url, token, add_server.split()[-1])
    try:
        assert "issue_refund" in session.tools()
    finally:
        session.close()
