"""`signoff mcp`."""

import typer

app = typer.Typer()
