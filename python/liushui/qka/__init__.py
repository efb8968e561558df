"""The same engine with QKA's defaults: `import liushui.qka as qka` gives QKA's numbers."""

from typing import NoReturn as _NoReturn

from liushui._base.errors import Error as _Error
from liushui._base.native import core as _core
from liushui.qka._accessor import DataAccessor
from liushui.qka._analysis import AlphaBeta, Analysis
from liushui.qka._backtest import Backtest
from liushui.qka._broker import Broker
from liushui.qka._data import Data
from liushui.qka._sizing import SizingAccessor
from liushui.qka._strategy import Strategy

__version__ = _core.version()
__all__ = [
    "AlphaBeta",
    "Analysis",
    "Backtest",
    "Broker",
    "Data",
    "DataAccessor",
    "SizingAccessor",
    "Strategy",
]

_NO_DOWNLOADS = "It reads stored files and sets up no vendor: remove the call."
_UNSUPPORTED = {
    "Simulate": "Make the bars yourself and pass them to Data.from_frame.",
    "Segment": "It is the result of Analysis.zigzag, which is not supported either.",
    "set_tdx_root": _NO_DOWNLOADS,
    "get_tdx_root_info": _NO_DOWNLOADS,
    "set_tickflow_api_key": _NO_DOWNLOADS,
    "utils": "Use Python's logging module.",
    "core": "Import its classes from liushui.qka itself.",
}


def __getattr__(name: str) -> _NoReturn:
    if name in _UNSUPPORTED:
        raise _Error(f"liushui.qka does not support {name}. {_UNSUPPORTED[name]}")
    raise AttributeError(f"module 'liushui.qka' has no attribute {name!r}")
