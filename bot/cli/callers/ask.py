"""`signoff ask`."""

import typer

app = typer.Typer()
