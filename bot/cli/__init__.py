"""The `signoff` command, whose subcommands import only what they need, so as to start fast."""

import atexit
import gc
import sys

# These run none of a user's tools, whose open files only a last collection might flush.
_ONLY_THE_STORE = ("audit", "erase", "migrate", "rekey", "stats", "threads", "tokens")
_OBJECTS_OF_IMPORTS = 500_000


def main() -> None:
    command = sys.argv[1] if sys.argv[1:] else ""
    if command == "hook" and not {"--install", "--user", "--help"} & set(sys.argv):
        from signoff.client.hooks.run import run_hook  # Before every tool call, so without typer.

        sys.exit(run_hook(sys.argv[2:]))
    if command in ("ask", "hook", "mcp"):
        _run_client_command()
    else:
        _run_server_command(command)


def _run_client_command() -> None:
    """These read no .env. An agent or a pull request could write one that diverts the token."""
    from signoff.bot.cli.callers.client_commands import app
    from signoff.client.errors import ClientError

    try:
        app(prog_name="signoff")
    except ClientError as error:
        sys.exit(f"signoff: {error}")


def _run_server_command(command: str) -> None:
    if command in _ONLY_THE_STORE:
        # Imports make objects that all stay, so looking for garbage among them is wasted.
        gc.set_threshold(_OBJECTS_OF_IMPORTS)
        atexit.register(gc.freeze)
    from dotenv import load_dotenv

    from signoff.agents.errors import SignoffError
    from signoff.bot.cli.commands import app

    try:
        load_dotenv(".env", encoding="utf-8-sig")  # Into the environment, since tools read it too.
    except ValueError:
        sys.exit("signoff: .env can't be read. Save it as UTF-8.")
    try:
        app(prog_name="signoff")
    except SignoffError as error:
        sys.exit(f"signoff: {error}")
