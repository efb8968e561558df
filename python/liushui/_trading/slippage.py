"""Slippage as `Rules` takes it: a share of the price, a number of ticks, or either by kind."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from liushui._base.arguments import real_number
from liushui._base.errors import Error, choose
from liushui._base.native import core

KINDS = tuple(core.Asset.__members__)


@dataclass(frozen=True, repr=False)
class Ticks:
    """A slippage in price steps, as `ticks` makes it."""

    ticks: float

    def __repr__(self) -> str:
        return f"ticks({self.ticks:g})"


Slip: TypeAlias = float | Ticks
Slippage: TypeAlias = Slip | Mapping[str, Slip]


def ticks(count: float) -> Ticks:
    """A slippage in price steps, for `Rules`.

    Args:
        count: How many. A step is 0.01 yuan for a stock, and 0.001 for a fund.
    """
    return Ticks(real_number("The number of ticks", count))


def read_slippage(slippage: Any) -> Slippage:
    """`{"ticks": n}` is how a run file and a saved run write `ticks(n)`."""
    if isinstance(slippage, Mapping) and set(slippage) != {"ticks"}:
        return {
            choose("A kind in slippage", kind, KINDS): _read_slip(f"slippage of {kind}", slip)
            for kind, slip in slippage.items()
        }
    return _read_slip("slippage", slippage)


def _read_slip(name: str, slip: Any) -> Slip:
    if isinstance(slip, Mapping):
        if set(slip) != {"ticks"}:
            raise Error(f"{name} is {slip!r}, but must be a share of the price or ls.ticks(n).")
        return ticks(slip["ticks"])
    return slip if isinstance(slip, Ticks) else real_number(name, slip)


def set_slippage(rules: core.Rules, slippage: Slippage) -> None:
    if isinstance(slippage, Ticks):
        slippage = dict.fromkeys(KINDS, slippage)
    if not isinstance(slippage, Mapping):
        rules.slippage = slippage
        return
    for kind, slip in slippage.items():
        size = slip.ticks if isinstance(slip, Ticks) else slip
        rules.set_slippage(core.Asset[kind], core.Slippage(size, isinstance(slip, Ticks)))


def scaled_slippage(rules: core.Rules, factor: float) -> dict[str, Slip]:
    """Each kind is named, since a number alone would leave bond and money funds at one tick."""
    slips = {kind: rules.slippage_of(core.Asset[kind]) for kind in KINDS}
    return {
        kind: Ticks(slip.size * factor) if slip.is_in_ticks else slip.size * factor
        for kind, slip in slips.items()
    }
