"""What several commands do alike: declare an option, read a list, and give a table as JSON."""

import re
from typing import TYPE_CHECKING, Any

import typer

if TYPE_CHECKING:
    import pandas as pd


def option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


def split_list(text: str) -> list[str]:
    """The items between spaces and commas, English or Chinese."""
    return re.findall(r"[^\s,，]+", text)


def json_rows(table: "pd.DataFrame") -> list[Any]:
    """A dict for each row, with None for NaN, which JSON lacks."""
    return table.astype(object).where(table.notna(), None).to_dict("records")
