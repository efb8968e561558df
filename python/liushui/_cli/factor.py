"""Factor analysis."""

import typer

app = typer.Typer()
