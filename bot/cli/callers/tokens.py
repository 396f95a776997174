"""`signoff tokens`."""

import typer

app = typer.Typer()
