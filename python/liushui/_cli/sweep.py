"""Parameter sweeps."""

import typer

app = typer.Typer()
