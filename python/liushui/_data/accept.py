"""The doubts that a `Data` accepts."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from liushui._base.arguments import listed
from liushui._base.errors import Error
from liushui._base.native import core

_accepted_by_all: list[str] = []


def accepted_codes(accept: Iterable[str] | None) -> tuple[str, ...]:
    """The codes for a new `Data`, checked and sorted."""
    if accept is not None and not isinstance(accept, Iterable):
        raise Error(f'accept is {accept!r}, but must name doubts, as in ["bars_end"].')
    codes = {*map(str, listed(() if accept is None else accept)), *_accepted_by_all}
    core.check_accepted(codes)
    return tuple(sorted(codes))


@contextmanager
def accepted_by_all_new_data(codes: Iterable[str]) -> Iterator[None]:
    """Each `Data` that is made meanwhile keeps the codes, so they go with it to other processes."""
    before, _accepted_by_all[:] = _accepted_by_all[:], accepted_codes(codes)
    try:
        yield
    finally:
        _accepted_by_all[:] = before
