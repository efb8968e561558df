"""Prints results on a terminal."""

from collections.abc import Iterable

from rich.console import Console
from rich.text import Text


def plain_console() -> Console:
    """A console that takes users' text for text, and never for markup."""
    return Console(markup=False, emoji=False, highlight=False)


def print_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        plain_console().print(Text.assemble(("Warning: ", "yellow"), warning), soft_wrap=True)
