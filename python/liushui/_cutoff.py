"""Hides the bars after a moment from every action, for the leak check and for training."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from liushui._clock import DAY

_last_second: ContextVar[int | None] = ContextVar("last_second", default=None)


def last_second() -> int | None:
    """None unless the data is cut off."""
    return _last_second.get()


def end_of_day(second: int) -> int:
    return (second // DAY + 1) * DAY - 1


@contextmanager
def cut_off(last: int | None) -> Iterator[None]:
    token = _last_second.set(last)
    try:
        yield
    finally:
        _last_second.reset(token)
