"""The commands that run on a caller's machine, with none of the server."""

import typer

from signoff.bot.cli.callers import ask, hook, mcp_server

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
for each in (ask, hook, mcp_server):
    app.add_typer(each.app)
