"""The order list."""

import typer

app = typer.Typer()
