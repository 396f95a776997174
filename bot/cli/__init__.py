"""The `signoff` command, whose subcommands import only what they need, so as to start fast."""

import sys


def main() -> None:
    if sys.argv[1:2] == ["hook"] and not {"--install", "--user", "--help"} & set(sys.argv):
        # It runs before every tool call, and in a folder whose .env the agent can write.
        from signoff.client.hooks.run import run_hook

        sys.exit(run_hook(sys.argv[2:]))
    _run_command()


def _run_command() -> None:
    from dotenv import load_dotenv

    from signoff.agents.errors import SignoffError
    from signoff.bot.cli.commands import app
    from signoff.client.errors import ClientError

    try:
        load_dotenv(".env", encoding="utf-8-sig")  # Into the environment, since tools read it too.
    except ValueError:
        sys.exit("signoff: .env can't be read. Save it as UTF-8.")
    try:
        app(prog_name="signoff")
    except (SignoffError, ClientError) as error:
        sys.exit(f"signoff: {error}")
