"""Hides the bars after a moment from every action, for the leak check and for training."""

from contextlib import AbstractContextManager

from liushui._base.clock import DAY
from liushui._scope import handover, scope

handover.inherit_from_parent()


def last_second() -> int | None:
    """The last second whose bars may be seen, or None if the data is not cut off."""
    return scope.current().last_second


def end_of_day(second: int) -> int:
    return (second // DAY + 1) * DAY - 1


def cut_off(last: int | None) -> AbstractContextManager[None]:
    """Hides later bars, also from the threads and processes to which work is handed meanwhile."""
    if last is not None:
        handover.follow_handovers()
    return scope.nested(last)
