"""Commands that look inside the engine."""

import typer

app = typer.Typer()
