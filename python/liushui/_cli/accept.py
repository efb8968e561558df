"""The `--accept` option, which lets a command go on past doubts."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from liushui._cli.shared import split_list

if TYPE_CHECKING:
    from liushui import Data

_AnyData = TypeVar("_AnyData", bound="Data")

Accept = Annotated[
    list[str] | None,
    typer.Option(
        "--accept",
        metavar="CODE[,CODE]",
        help="Go on past these doubts about the data, such as bars_end, with a warning.",
    ),
]


def accepting(data: _AnyData, codes: Iterable[str] | None) -> _AnyData:
    """Makes `data` itself accept these doubts besides its own, and returns it."""
    from liushui._data.accept import accepted_codes
    from liushui._data.data import change_spec, spec_of

    added = split_list(" ".join(codes or ()))
    return change_spec(data, accept=accepted_codes([*spec_of(data).accept, *added]))


def accepted_by_new_data(codes: Iterable[str] | None) -> AbstractContextManager[None]:
    """A script makes its own `Data`, and may run it before the command sees it."""
    from liushui._data.accept import accepted_by_all_new_data

    return accepted_by_all_new_data(split_list(" ".join(codes or ())))
