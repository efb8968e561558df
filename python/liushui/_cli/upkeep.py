"""Keeping a datadir current and sound."""

import typer

app = typer.Typer()
