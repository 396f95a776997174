"""`signoff hook --install`, and the command's help. `main` runs the hook itself, without typer."""

from typing import Annotated, Literal

import typer

from signoff.client.hooks.clients import CLIENTS, DEFAULT_TIMEOUT, LONGEST_TIMEOUT

app = typer.Typer()


@app.command()
def hook(
    client: Annotated[Literal["claude", "codex", "gemini"], typer.Argument()],
    install: Annotated[
        bool, typer.Option("--install", help="Add the hook to this project's settings.")
    ] = False,
    user: Annotated[
        bool, typer.Option("--user", help="With --install: to your own, for every project.")
    ] = False,
    timeout: Annotated[
        int, typer.Option(min=1, max=LONGEST_TIMEOUT, help="Seconds to wait for a decision.")
    ] = DEFAULT_TIMEOUT,
) -> None:
    """Be a coding agent's pre-tool hook, which holds the calls that need approval."""
    from signoff.client.hooks.install import settings as installing

    if not install:
        raise typer.BadParameter("It goes with --install.", param_hint="--user")
    for line in installing.install(CLIENTS[client], timeout, for_user=user):
        typer.echo(line)
