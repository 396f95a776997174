"""`signoff replay`."""

import typer

app = typer.Typer()
