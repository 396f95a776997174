"""Plain help, since loading rich takes as long as all the rest of `--help`."""

from typing import Any

import typer
from typer.core import TyperGroup


class _WholeSummaries(TyperGroup):
    """Wraps each command's summary, where the plain help would cut it short."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for command in self.commands.values():
            command.short_help = (command.help or "").partition("\n\n")[0]
        super().format_commands(ctx, formatter)


def command_group(summary: str) -> typer.Typer:
    return typer.Typer(
        cls=_WholeSummaries,
        help=summary,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
