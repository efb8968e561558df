"""liushui (流水): a backtesting engine for Chinese A-shares."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from liushui._base.errors import DataError, Error, MemoryLimitError

if _TYPE_CHECKING:
    from liushui import factors, spark
    from liushui._backtest.backtest import Backtest
    from liushui._data.data import Data
    from liushui._data.table import Table
    from liushui._expr.expression import col
    from liushui._expr.indicators import indicator
    from liushui._ingest.check import check
    from liushui._ingest.importer import import_data
    from liushui._ingest.resample import resample
    from liushui._ingest.vendors import update
    from liushui._live.next_orders import next_orders
    from liushui._research.audit import audit
    from liushui._research.factors import analyze, forward_returns
    from liushui._research.lookahead import check_lookahead
    from liushui._results.result import load
    from liushui._sweep import sweep
    from liushui._sweep.walk_forward import walk_forward
    from liushui._trading.broker import Broker
    from liushui._trading.native_strategies import Rotation, Signals
    from liushui._trading.rules import Rules
    from liushui._trading.sizing import SizingAccessor
    from liushui._trading.slippage import ticks
    from liushui._trading.strategy import Strategy
    from liushui.qka._accessor import DataAccessor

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
    "Backtest": "_backtest.backtest",
    "Broker": "_trading.broker",
    "Data": "_data.data",
    "DataAccessor": "qka._accessor",
    "Rotation": "_trading.native_strategies",
    "Rules": "_trading.rules",
    "Signals": "_trading.native_strategies",
    "SizingAccessor": "_trading.sizing",
    "Strategy": "_trading.strategy",
    "Table": "_data.table",
    "analyze": "_research.factors",
    "audit": "_research.audit",
    "check": "_ingest.check",
    "check_lookahead": "_research.lookahead",
    "col": "_expr.expression",
    "forward_returns": "_research.factors",
    "import_data": "_ingest.importer",
    "indicator": "_expr.indicators",
    "load": "_results.result",
    "next_orders": "_live.next_orders",
    "resample": "_ingest.resample",
    "sweep": "_sweep",
    "ticks": "_trading.slippage",
    "update": "_ingest.vendors",
    "walk_forward": "_sweep.walk_forward",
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
