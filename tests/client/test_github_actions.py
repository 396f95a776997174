"""The workflow in docs/client.md."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tests.client.kit import example, is_withdrawn, meanwhile, next_card
from tests.support.processes import SIGNOFF
from tests.support.world import MORGAN

WORKFLOW = example("yaml")
*_, ASK, DEPLOY = YAML(typ="safe").load(WORKFLOW)["jobs"]["deploy"]["steps"]
MESSAGE = '--Fix "it"; $(touch ran) `touch ran`\n\n<!channel> 😀'


def needs(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")


def start(step, attempt=1):
    """As a runner does: the script is a file for bash, and expressions are put into `env`."""
    expressions = {
        "${{ vars.SIGNOFF_URL }}": os.environ["SIGNOFF_URL"],
        "${{ secrets.SIGNOFF_TOKEN }}": os.environ["SIGNOFF_TOKEN"],
        "${{ github.event.head_commit.message }}": MESSAGE,
        "${{ strategy.job-index }}": "0",
    }
    environment = {
        **{name: os.environ[name] for name in ("PYTHONPATH",) if name in os.environ},
        "PATH": f"{SIGNOFF.parent}{os.pathsep}{os.environ['PATH']}",
        "GITHUB_SERVER_URL": "https://github.example.com",
        "GITHUB_REPOSITORY": "acme/shop",
        "GITHUB_RUN_ID": "4812",
        "GITHUB_RUN_ATTEMPT": str(attempt),
        "GITHUB_JOB": "deploy",
        "GITHUB_SHA": "0123e45",
        "RUNNER_TEMP": str(Path.cwd()),
        **{name: expressions[value] for name, value in step.get("env", {}).items()},
    }
    Path("step.sh").write_text(step["run"])
    return subprocess.Popen(["bash", "-e", "step.sh"], env=environment)


def test_actionlint_accepts_it_and_would_refuse_event_data_in_a_script():
    needs("actionlint", "shellcheck")

    def lint(text):
        return subprocess.run(["actionlint", "-"], input=text, capture_output=True, text=True)

    done = lint(WORKFLOW)
    assert (done.returncode, done.stdout) == (0, "")
    unsafe = WORKFLOW.replace("$MESSAGE", "${{ github.event.head_commit.message }}")
    assert "untrusted" in lint(unsafe).stdout


def test_it_deploys_what_was_approved_and_a_commits_message_stays_text(office):
    needs("jq")
    with meanwhile(office, lambda world: world.edit(MORGAN, replicas="5")) as shown:
        assert start(ASK).wait(60) == 0
    assert "$(touch ran)" in shown.result()
    assert not Path("ran").exists()

    Path("deploy").write_text('#!/bin/sh\necho "$@" > deployed\n')
    Path("deploy").chmod(0o755)
    assert start(DEPLOY).wait(60) == 0
    assert Path("deployed").read_text() == "0123e45 5\n"


def test_a_cancelled_job_withdraws_its_card_and_a_rerun_asks_again(office):
    step = start(ASK)
    next_card(office)
    step.send_signal(signal.SIGINT)
    assert step.wait(60) == 130
    assert is_withdrawn(office)

    with meanwhile(office, lambda world: world.reject(MORGAN)):
        assert start(ASK, attempt=2).wait(60) == 10
