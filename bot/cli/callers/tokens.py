"""`signoff tokens create`, `list` and `revoke`."""

from collections.abc import Callable
from datetime import datetime
from typing import Annotated, get_args

import typer

from signoff.agents.errors import Refused
from signoff.bot.cli.help import command_group
from signoff.bot.cli.terminal import as_operator, reporting_skipped

app = command_group("Give each calling program a token of its own.")
Several = list[str] | None


@app.command()
def create(
    name: Annotated[str, typer.Argument(help="What cards and the audit call it.")],
    can: Annotated[
        list[str], typer.Option(help="approvals, threads, signals, hooks, mcp or metrics.")
    ],
    policy: Annotated[Several, typer.Option(help="Only this named policy.")] = None,
    agent: Annotated[Several, typer.Option(help="Only this agent.")] = None,
    channel: Annotated[Several, typer.Option(help="Only this channel, by id.")] = None,
    requester: Annotated[Several, typer.Option(help="Only for this user, by id.")] = None,
    expires: Annotated[str | None, typer.Option(help="Such as 12h or 90d.")] = None,
) -> None:
    """Print a new token, which can't be shown again. Repeat an option for several values."""
    from signoff.bot.app.callers import tokens
    from signoff.bot.config.agents_file.durations import parse_duration
    from signoff.bot.config.ids import as_channel_id, as_user_id
    from signoff.store.tokens import Rights

    rights = Rights.model_validate(
        {
            "can": _values("--can", can, _as_right),
            "policies": _values("--policy", policy),
            "agents": _values("--agent", agent),
            "channels": _values("--channel", channel, as_channel_id),
            "requesters": _values("--requester", requester, as_user_id),
        }
    )
    if {"hooks", "mcp"} & set(rights.can) and len(rights.requesters) > 1:
        raise Refused("Hooks and MCP clients act for one person. Make a token for each person.")
    try:
        lifetime = None if expires is None else parse_duration(expires)
    except ValueError:
        raise Refused("--expires takes a duration of up to ten years, like 12h or 90d.") from None
    typer.echo(tokens.create(*as_operator(), name, rights, lifetime))


@app.command("list")
def list_tokens() -> None:
    """Show each token's rights, and when it was last used."""
    from signoff.bot.app.callers import tokens

    rows: list[tuple[str, ...]] = [
        (it.name, it.standing, _when(it.last_used_at), _when(it.expires_at), str(it.rights))
        for it in tokens.list_tokens(*as_operator())
    ]
    if not rows:
        typer.echo("There are no tokens. Make one with: signoff tokens create NAME --can approvals")
        return
    rows.insert(0, ("NAME", "STATUS", "LAST USED", "EXPIRES", "RIGHTS"))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        typer.echo("  ".join(map(str.ljust, row, widths)).rstrip())


@app.command()
def revoke(
    name: str, reason: Annotated[str, typer.Option(help="Why, for the record.")] = ""
) -> None:
    """End a token now, and withdraw the approvals and calls that it waits for."""
    from signoff.bot.app.callers import tokens

    with reporting_skipped("The token is revoked, but their cards stay open.") as skipped:
        withdrawn, going_on = tokens.revoke(*as_operator(), name, reason, skipped)
        typer.echo(f"Revoked {name}, and withdrew {len(withdrawn):,} open request(s).")
        if going_on:
            typer.echo(f"The agents that it started go on, in: {', '.join(going_on)}")


def _values(option: str, given: Several, clean: Callable[[str], str] = str) -> tuple[str, ...]:
    values = [each.strip() for text in given or () for each in text.split(",") if each.strip()]
    if not all(text.strip(", ") for text in given or ()):
        # As from a script's unset variable. It must not mean no limit.
        raise Refused(f"{option} is empty. Give it a value.")
    try:
        return tuple(dict.fromkeys(map(clean, values)))
    except ValueError as error:
        raise Refused(f"{option}: {error}.") from None


def _as_right(text: str) -> str:
    from signoff.store.tokens import Right

    if text.lower() not in get_args(Right):
        raise ValueError(f"{text!r} is not a right. They are {', '.join(get_args(Right))}")
    return text.lower()


def _when(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%d %H:%M} UTC" if moment else "never"
