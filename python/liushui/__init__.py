"""liushui (流水): a backtesting engine for Chinese A-shares."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from liushui._errors import DataError, Error, MemoryLimitError

if _TYPE_CHECKING:
    from liushui import factors, spark
    from liushui._accessor import DataAccessor
    from liushui._analysis import analyze, forward_returns
    from liushui._audit import audit
    from liushui._backtest import Backtest
    from liushui._broker import Broker
    from liushui._builtin import Rotation, Signals
    from liushui._check import check
    from liushui._data import Data
    from liushui._dated_table import Table
    from liushui._expression import col
    from liushui._import import import_data
    from liushui._indicators import indicator
    from liushui._lookahead import check_lookahead
    from liushui._next_orders import next_orders
    from liushui._resample import resample
    from liushui._rules import Rules
    from liushui._saved import load
    from liushui._sizing import SizingAccessor
    from liushui._slippage import ticks
    from liushui._strategy import Strategy
    from liushui._sweep import sweep
    from liushui._update import update
    from liushui._walk_forward import walk_forward

__version__ = "0.2.0"
__all__ = [
    "Backtest",
    "Broker",
    "Data",
    "DataAccessor",
    "DataError",
    "Error",
    "MemoryLimitError",
    "Rotation",
    "Rules",
    "Signals",
    "SizingAccessor",
    "Strategy",
    "Table",
    "analyze",
    "audit",
    "check",
    "check_lookahead",
    "col",
    "factors",
    "forward_returns",
    "import_data",
    "indicator",
    "load",
    "next_orders",
    "resample",
    "spark",
    "sweep",
    "ticks",
    "update",
    "walk_forward",
]

# Imported on first use, so that the command line starts without pandas.
_MODULES = {
    "Backtest": "_backtest",
    "Broker": "_broker",
    "Data": "_data",
    "DataAccessor": "_accessor",
    "Rotation": "_builtin",
    "Rules": "_rules",
    "Signals": "_builtin",
    "SizingAccessor": "_sizing",
    "Strategy": "_strategy",
    "Table": "_dated_table",
    "analyze": "_analysis",
    "audit": "_audit",
    "check": "_check",
    "check_lookahead": "_lookahead",
    "col": "_expression",
    "forward_returns": "_analysis",
    "import_data": "_import",
    "indicator": "_indicators",
    "load": "_saved",
    "next_orders": "_next_orders",
    "resample": "_resample",
    "sweep": "_sweep",
    "ticks": "_slippage",
    "update": "_update",
    "walk_forward": "_walk_forward",
}

if not _TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in ("factors", "spark"):
            return _import_module(f"liushui.{name}")
        if name not in _MODULES:
            raise AttributeError(f"module 'liushui' has no attribute {name!r}")
        globals()[name] = getattr(_import_module(f"liushui.{_MODULES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
