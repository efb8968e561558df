"""The `--accept` option, which lets a command go on past doubts."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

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
    if added := _checked(codes):
        data._accept = tuple(sorted({*data._accept, *added}))
    return data


@contextmanager
def accepted_by_new_data(codes: Iterable[str] | None) -> Iterator[None]:
    """For scripts, which make their own `Data` and may run it before the command sees it.

    Each `Data` that is made meanwhile keeps the codes, so they reach other processes with it.
    """
    from liushui._data import files

    added, own = _checked(codes), files.accepted_doubts
    files.accepted_doubts = lambda accept: own([*own(accept), *added])
    try:
        yield
    finally:
        files.accepted_doubts = own


def _checked(codes: Iterable[str] | None) -> tuple[str, ...]:
    from liushui._data.files import accepted_doubts

    texts = [codes] if isinstance(codes, str) else codes or ()
    return accepted_doubts([code for text in texts for code in re.findall(r"[^\s,，]+", text)])
