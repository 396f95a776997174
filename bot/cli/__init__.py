"""The `signoff` command, whose subcommands import only what they need, so as to start fast."""

import sys


def main() -> None:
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
