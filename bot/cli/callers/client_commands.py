"""The commands that run on a caller's machine, with none of the server."""

from signoff.bot.cli.callers import ask, hook, mcp_server
from signoff.bot.cli.help import command_group

app = command_group("Ask a deployment for approvals.")
for each in (ask, hook, mcp_server):
    app.add_typer(each.app)
