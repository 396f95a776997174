"""`signoff mcp`."""

from typing import Annotated

import typer

from signoff.client.errors import ClientError

app = typer.Typer()


@app.command("mcp")
def serve_tools(
    agent: Annotated[str, typer.Argument(help="The agent whose tools to offer.")],
    requester: Annotated[
        str | None, typer.Option(help="The Slack user id to act for, if the token names none.")
    ] = None,
    hold: Annotated[
        float, typer.Option(min=0, help="Seconds to hold a call before saying that it is pending.")
    ] = 45,
) -> None:
    """Offer an agent's tools to an MCP client, over stdio. Needs SIGNOFF_URL and SIGNOFF_TOKEN."""
    try:
        import anyio

        from signoff.client.mcp.server import ToolServer
    except ImportError as error:
        from signoff.agents.errors import MissingExtra

        missing = MissingExtra("mcp", f"{error.name or 'mcp'} is missing or too old")
        raise ClientError(str(missing)) from None
    from signoff.client.async_connection import AsyncConnection

    anyio.run(ToolServer(AsyncConnection(), agent, requester, hold).serve)
