"""A command starts quickly if it imports little. docs/performance.md has the timings."""

import sys

from signoff.bot.cli.commands import app
from tests.support.processes import signoff

_LIST_IMPORTS = """
import atexit, sys
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
from signoff.bot.cli import main
main()
"""


def run(*arguments, **environment):
    """What a command prints, and the modules that it has loaded by its end."""
    ran = signoff("-c", _LIST_IMPORTS, *arguments, program=sys.executable, environment=environment)
    assert ran.returncode == 0, ran.stderr
    return ran.stdout, set(ran.stderr.split())


def test_help_loads_no_large_library_and_cuts_no_summary_short():
    out, modules = run("--help")

    assert not modules & {"pydantic", "rich", "sqlalchemy", "signoff.agents.journal"}
    for command in app.registered_commands:
        assert command.callback.__doc__ in " ".join(out.split())


def test_listing_threads_loads_nothing_that_serves_or_migrates(lite):
    out, modules = run("threads", "list", DATABASE_URL=lite.database_url, REDIS_URL="redis://x")

    assert out == "No threads match.\n"
    assert not modules & {"alembic", "flask", "openai", "redis", "rich", "rq", "slack_sdk"}
    assert not modules & {"ruamel.yaml", "signoff.agents.models"}
