"""What every kind of row gives the report."""

from collections.abc import Callable, Sequence
from typing import Protocol

from bench.harness.runner import Measurement

Cells = dict[str, str]  # a row's text, by column heading


class Row(Protocol):
    @property
    def table(self) -> str:
        """The title of the table that the row belongs in."""

    @property
    def met(self) -> bool:
        """Whether the row meets its target. A row with no target does."""

    @property
    def measurements(self) -> Sequence[Measurement]: ...

    def cells(self) -> Cells: ...


Part = Callable[[int], Sequence[Row]]  # a part takes the number of rounds to run


def verdict(met: bool) -> str:
    return "met" if met else "**missed**"


def timing(measured: Measurement) -> str:
    seconds = f"{measured.seconds:.3g}" if measured.seconds < 100 else f"{measured.seconds:,.0f}"
    return f"{seconds} s {measured.job.label}"
