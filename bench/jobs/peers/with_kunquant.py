"""KunQuant's own Alpha101, with the bars already in memory and the compiling left out."""

import sys
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from KunQuant.Driver import KunCompilerConfig
from KunQuant.jit import cfake
from KunQuant.Op import Builder, Input, Output
from KunQuant.predefined import Alpha101
from KunQuant.runner import KunRunner
from KunQuant.Stage import Function

from bench.jobs.meter import Meter
from bench.jobs.protocol import Request, Sample, versions

FIELDS = ["open", "high", "low", "close", "volume", "amount"]


def alpha101(request: Request) -> Sample:
    """Input and output are in KunQuant's blocked layout, for the processor's widest vectors."""
    lanes = 8 if "avx512dq" in Path("/proc/cpuinfo").read_text() else 4
    module = _library(lanes).getModule("alpha101")
    bars = pd.concat({path.stem: pd.read_parquet(path) for path in request.files}, axis=1)
    inputs = {field: _in_blocks(bars.xs(field, axis=1, level=1), lanes) for field in FIELDS}
    executor = KunRunner.createMultiThreadExecutor(2)
    with Meter() as meter:
        factors = KunRunner.runGraph(executor, module, inputs, 0, len(bars))
    count = sum(values.size for values in factors.values())
    return Sample(meter.seconds, count, "values", versions("KunQuant"))


def _in_blocks(frame: Any, lanes: int) -> Any:
    return np.ascontiguousarray(frame.to_numpy().reshape(len(frame), -1, lanes).swapaxes(0, 1))


@cache
def _library(lanes: int) -> Any:
    """The factors are compiled once, and kept in KunQuant's environment."""
    folder = Path(sys.prefix, f"alpha101-{lanes}-lanes")
    if compiled := next(folder.glob("alpha101/alpha101.so"), None):
        return KunRunner.Library.load(str(compiled))
    builder = Builder()
    with builder:
        bars = Alpha101.AllData(**{field: Input(field) for field in FIELDS})
        for alpha in Alpha101.all_alpha:
            Output(alpha(bars), alpha.__name__)
    config = KunCompilerConfig(dtype="double", blocking_len=lanes, allow_unaligned=False)
    modules = [("alpha101", Function(builder.ops), config)]
    folder.mkdir(exist_ok=True)
    return cfake.compileit(
        modules, "alpha101", cfake.CppCompilerConfig(), tempdir=str(folder), keep_files=True
    )
