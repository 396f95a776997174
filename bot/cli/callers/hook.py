"""`signoff hook`."""

import typer

app = typer.Typer()
