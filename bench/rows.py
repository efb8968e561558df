"""What every kind of row gives the report."""

from collections.abc import Callable, Sequence
from typing import Protocol

from bench.runner import Measurement

Cells = dict[str, str]  # by column heading


class Row(Protocol):
    @property
    def table(self) -> str:
        """The title of the table that it belongs in."""

    @property
    def met(self) -> bool: ...

    @property
    def measurements(self) -> Sequence[Measurement]: ...

    def cells(self) -> Cells: ...


Part = Callable[[int], Sequence[Row]]  # takes the number of rounds


def verdict(met: bool) -> str:
    return "met" if met else "**missed**"


def timing(measured: Measurement) -> str:
    seconds = f"{measured.seconds:.3g}" if measured.seconds < 100 else f"{measured.seconds:,.0f}"
    return f"{seconds} s {measured.job.label}"
