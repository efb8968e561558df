"""`Strategy`: the base of strategies written in Python."""

import threading
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any, Generic, TypeVar

import pandas as pd
from numpy.typing import NDArray

from liushui._base.arguments import real_number, to_index, whole_number
from liushui._base.errors import Error, choose
from liushui._base.native import core
from liushui._trading.broker import Broker
from liushui._trading.driver import Order, Run
from liushui._trading.sizing import SizingAccessor

_T = TypeVar("_T")

# Subclasses may assign any name, so the base keeps its state under one that they will not choose,
# and its methods never call each other.
_RUN = "_liushui_run"
_HOOKS = ("on_start", "on_session_start", "on_bar", "on_order", "on_finish")
_ATTACHING = threading.Lock()


class _Assignable(Generic[_T]):
    """A property that an instance may replace by assigning to it."""

    def __init__(self, getter: Callable[[Any], _T]) -> None:
        self._getter = getter
        self.__doc__ = getter.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> _T:
        return self if instance is None else self._getter(instance)  # type: ignore[return-value]


class Strategy:
    """Subclass it and write `on_bar`. Calling `super().__init__()` is optional."""

    indicators: Any = None
    """More indicators, in the form that `Data` takes."""

    def __init__(self, cash: float | None = None) -> None:
        """`cash` is used if `run` is given none."""
        if cash is not None:
            self.broker = Broker(cash)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != _RUN}

    def on_start(self) -> None:
        """Called once, before the first session."""

    def on_session_start(self, date: pd.Timestamp) -> None:
        """Called before each session opens. Prices and holdings are those of the last close."""

    def on_bar(self, date: pd.Timestamp) -> None:
        """Called once for each timestamp, after that bar has closed."""
        raise NotImplementedError

    def on_order(self, order: Order) -> None:
        """Called after an order has filled in part or whole, or has ended."""

    def on_finish(self) -> None:
        """Called once, after the last bar."""

    @cached_property
    def broker(self) -> Broker:
        return Broker()

    @cached_property
    def sizing(self) -> SizingAccessor:
        return SizingAccessor(_CashOf(self))

    @_Assignable
    def symbols(self) -> NDArray[Any]:
        """The symbols, in the order of `values` and `window`."""
        return run_of(self).symbol_array

    def get(self, name: str) -> "pd.Series[Any]":
        """A field or indicator on this bar, by symbol. NaN, or False, where the bar is absent."""
        run = run_of(self)
        return pd.Series(run.values(name), run.index(), copy=False)

    def history(self, name: str, window: int = 20) -> pd.DataFrame:
        """The last `window` timestamps, this one included, restated to today's share basis."""
        run = run_of(self)
        values = run.window(name, window)
        return pd.DataFrame(
            values, to_index(run.handle.times(len(values))), run.index(), copy=False
        )

    def values(self, name: str) -> NDArray[Any]:
        """`get` as a read-only array."""
        return _read_only(run_of(self).values(name))

    def window(self, name: str, n: int) -> NDArray[Any]:
        """`history` as a read-only array."""
        return _read_only(run_of(self).window(name, n))

    def is_first(self, span: str) -> bool:
        """Whether this is the first bar of its "session", "week" or "month"."""
        return run_of(self).handle.is_first(to_span("span", span))

    def is_last(self, span: str) -> bool:
        """Whether this is the last bar of its "session", "week" or "month"."""
        return run_of(self).handle.is_last(to_span("span", span))

    def order(
        self,
        symbol: str,
        shares: int,
        limit: float | None = None,
        stop: float | None = None,
        until: str = "session",
    ) -> Order:
        """Order on this close, to fill from the next bar. Negative `shares` sell.

        It lives for the next bar's session, or with `until="filled"` until it fills.
        """
        run = run_of(self)
        placed = run.handle.order(
            run.symbols.lane(symbol),
            whole_number(f"The number of shares of {symbol}", shares),
            None if limit is None else real_number("limit", limit),
            None if stop is None else real_number("stop", stop),
            choose("until", until, ["session", "filled"]) == "filled",
        )
        return Order(placed, run)

    def target(
        self, weights: "Mapping[str, float] | pd.Series[float]", keep: Iterable[str] | None = ()
    ) -> None:
        """Move the whole portfolio to these shares of equity, leaving `keep` alone."""
        run = run_of(self)
        if not hasattr(weights, "items"):
            raise Error(f"target takes a dict or Series of weights by symbol, not {weights!r}.")
        pairs = list(weights.items())
        keep = () if keep is None else keep
        run.handle.target(
            [run.symbols.lane(symbol) for symbol, _ in pairs],
            [_weight(symbol, weight) for symbol, weight in pairs],
            [run.symbols.lane(symbol) for symbol in ([keep] if isinstance(keep, str) else keep)],
        )

    def order_target(self, symbol: str, weight: float) -> Order | None:
        """Move one holding to a share of equity. None if that takes no order."""
        run = run_of(self)
        placed = run.handle.order_target(run.symbols.lane(symbol), _weight(symbol, weight))
        return None if placed is None else Order(placed, run)


class _CashOf:
    """Follows the strategy's broker, even when a script replaces it."""

    def __init__(self, strategy: Strategy) -> None:
        self._strategy = strategy

    @property
    def cash(self) -> float:
        run = vars(self._strategy).get(_RUN)
        return float(self._strategy.broker.cash if run is None else run.account.cash)


def run_of(strategy: Strategy) -> Run:
    run: Run | None = vars(strategy).get(_RUN)
    if run is None:
        raise Error("Bars and orders exist only during a run. Use them from on_start on.")
    return run


def attach(strategy: Strategy, run: Run) -> None:
    with _ATTACHING:
        # A walk-forward may give one object several terms of the same account.
        if not has_run(strategy) or run_of(strategy).account is not run.account:
            refuse_if_running(strategy)
        vars(strategy)[_RUN] = run
    if isinstance(strategy.broker, Broker):
        strategy.broker._attach(run)


def has_run(strategy: object) -> bool:
    return _RUN in vars(strategy)


def refuse_if_running(strategy: object) -> None:
    run = vars(strategy).get(_RUN)
    if run is not None and run.is_going:
        raise Error("This strategy object is already in a run. Give each run its own.")


def hooks_of(strategy: Strategy) -> dict[str, Callable[..., Any]]:
    """The methods that the strategy has written."""
    methods = {name: getattr(strategy, name) for name in _HOOKS}
    hooks = {
        name: method
        for name, method in methods.items()
        if getattr(method, "__func__", None) is not getattr(Strategy, name)
    }
    if "on_bar" not in hooks:
        raise Error(f"{type(strategy).__name__} has no on_bar(self, date) method.")
    return hooks


def to_span(option: str, span: object) -> core.Span:
    return core.Span[choose(option, span, core.Span.__members__)]


def _weight(symbol: object, weight: object) -> float:
    return weight if isinstance(weight, float) else real_number(f"The weight of {symbol}", weight)


def _read_only(values: NDArray[Any]) -> NDArray[Any]:
    values.flags.writeable = False
    return values
