"""Hides the bars after a moment from every action, for the leak check and for training."""

from contextlib import AbstractContextManager

from liushui import _handover, _scope
from liushui._clock import DAY

_handover.inherit_from_parent()


def last_second() -> int | None:
    """None unless the data is cut off."""
    return _scope.current().last_second


def end_of_day(second: int) -> int:
    return (second // DAY + 1) * DAY - 1


def cut_off(last: int | None) -> AbstractContextManager[None]:
    """It also binds the threads, pools and processes to which work is handed meanwhile."""
    if last is not None:
        _handover.follow_handovers()
    return _scope.nested(last)
