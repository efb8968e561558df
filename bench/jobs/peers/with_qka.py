"""The QKA scripts, run by QKA."""

import importlib
import sys
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import pandas as pd

from bench.jobs import qka_scripts
from bench.jobs.meter import Meter
from bench.jobs.protocol import Request, Sample, versions

VERSIONS = versions("qka", "pandas", "dask")


def idle(request: Request) -> Sample:
    bt, seconds = _timed(qka_scripts.idle, request)
    return Sample(seconds, bt.strategy.closes_seen, "closes", VERSIONS, bt.strategy.broker.cash)


def cross(request: Request) -> Sample:
    bt, seconds = _timed(qka_scripts.cross, request)
    return Sample(seconds, len(bt.trade_history), "fills", VERSIONS, bt.strategy.broker.cash)


def _timed(script: Callable[..., Any], request: Request) -> tuple[Any, float]:
    qka = _import_offline()
    data_options = {"symbols": [path.stem for path in request.files], **request.data_options}
    with Meter() as meter:
        bt = script(qka, data_options, {})
    return bt, meter.seconds


def _import_offline() -> Any:
    """QKA asks baostock for bars newer than a file's last; this baostock never has any."""

    def succeed(*args: object, **kwargs: object) -> SimpleNamespace:
        return SimpleNamespace(error_code="0", error_msg="", get_data=pd.DataFrame)

    stub: Any = SimpleNamespace(login=succeed, logout=succeed, query_history_k_data_plus=succeed)
    sys.modules["baostock"] = stub
    return importlib.import_module("qka")
