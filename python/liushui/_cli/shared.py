"""What several commands do alike: declare and read options, and give a table as JSON."""

import re
from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    import pandas as pd

Accept = Annotated[
    list[str] | None,
    typer.Option(
        "--accept",
        metavar="CODE[,CODE]",
        help="Go on past these doubts about the data, such as bars_end, with a warning.",
    ),
]


def option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


def split_list(*texts: str) -> list[str]:
    """The items between spaces and commas, English or Chinese."""
    return re.findall(r"[^\s,，]+", " ".join(texts))


def json_rows(table: "pd.DataFrame") -> list[Any]:
    """A dict for each row, with None for NaN, which JSON lacks."""
    return table.astype(object).where(table.notna(), None).to_dict("records")


def accepted_by_new_data(codes: Iterable[str] | None) -> AbstractContextManager[None]:
    """A script makes its own `Data`, and may run it before the command sees it."""
    from liushui._data.accept import accepted_by_all_new_data

    return accepted_by_all_new_data(split_list(*codes or ()))
