"""liushui (流水): a backtesting engine for Chinese A-shares."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from liushui._errors import Error

if _TYPE_CHECKING:
    from liushui._accessor import DataAccessor
    from liushui._backtest import Backtest
    from liushui._broker import Broker
    from liushui._builtin import Rotation, Signals
    from liushui._data import Data
    from liushui._indicators import indicator
    from liushui._rules import Rules
    from liushui._saved import load
    from liushui._sizing import SizingAccessor
    from liushui._strategy import Strategy

__version__ = "0.1.0"
__all__ = [
    "Backtest",
    "Broker",
    "Data",
    "DataAccessor",
    "Error",
    "Rotation",
    "Rules",
    "Signals",
    "SizingAccessor",
    "Strategy",
    "indicator",
    "load",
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
    "indicator": "_indicators",
    "load": "_saved",
}

if not _TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'liushui' has no attribute {name!r}")
        globals()[name] = getattr(_import_module(f"liushui.{_MODULES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
