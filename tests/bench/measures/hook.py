"""The hook's installed command line, for a call that no rule matches, against a bare Python."""

import json
import os
import subprocess
import sys
import time
from statistics import median

from tests.bench.deployment import deploy
from tests.bench.measures import in_turn
from tests.bench.report import compare
from tests.bench.slack import CHANNELS
from tests.bench.workload import require
from tests.support.processes import signoff

_BARE = [sys.executable, "-c", "import json, urllib.request"]
_GATED = ["git push", "terraform apply", "kubectl delete", "npm publish", "rm -rf"]
_RULE = '[[hooks]]\ntool = "shell"\nmatches.command = "{}*"\napproval = true\n'
_COMMAND = "cd app && git status --short | head -20; pytest -q 'tests/a b' 2>&1"


def measure(lab, options):
    (rules := lab.folder / "hooks.toml").write_text("".join(map(_RULE.format, _GATED)))
    with deploy(lab, "web", SIGNOFF_AGENTS=str(rules)) as deployment:
        folder, settings = deployment.folder, deployment._environment
        rights = ("--can", "hooks", "--channel", CHANNELS[0])
        token = signoff("tokens", "create", "bench", *rights, environment=settings, cwd=folder)
        signoff("hook", "claude", "--install", cwd=folder, check=True)
        (group,) = json.loads((folder / ".claude/settings.json").read_text())["hooks"]["PreToolUse"]
        hook = ["/bin/sh", "-c", group["hooks"][0]["command"]]
        environment = os.environ | {
            "SIGNOFF_URL": f"http://127.0.0.1:{settings['PORT']}",
            "SIGNOFF_TOKEN": token.stdout.strip(),
            "XDG_CACHE_HOME": str(folder),
        }
        environment.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package is compiled.
        call = {"cwd": str(folder), "tool_name": "Bash", "tool_input": {"command": _COMMAND}}
        given = {"input": json.dumps(call), "env": environment, "cwd": folder}
        _milliseconds(hook, given)  # To warm up.
        ours, bare = [], []
        for _ in range(options.rounds):
            taken = {"hook": [], "bare": []}
            for turn in range(10 if options.quick else 40):
                for name, command in in_turn({"hook": hook, "bare": _BARE}.items(), turn):
                    taken[name].append(_milliseconds(command, given))
            ours.append(median(taken["hook"]))
            bare.append(median(taken["bare"]))
    title = "The hook for an unmatched call, against `import json, urllib.request`"
    yield compare(title, ours, bare, "ms", 3)


def _milliseconds(command, given):
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, **given)
    taken = (time.perf_counter() - start) * 1000
    require(not (done.returncode or done.stdout), f"The hook had an opinion: {done.stderr}")
    return taken
