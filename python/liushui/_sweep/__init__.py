"""`sweep`: one backtest for each set of parameters."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from liushui._base.errors import Error
from liushui._data.data import Data
from liushui._fs.mirror import is_url
from liushui._sweep.execution.executors import AnyExecutor
from liushui._sweep.grid import Grid, parameter_sets
from liushui._sweep.result import DEFAULT_SCORE, Sweep
from liushui._sweep.resume.log import Out
from liushui._sweep.sweeper import Sweeper
from liushui._trading.rules import Rules

__all__ = ["Sweep", "sweep"]


def sweep(
    data: Data,
    make: Callable[..., Any],
    grid: Grid,
    *,
    rules: Rules | None = None,
    executor: AnyExecutor = None,
    out: str | os.PathLike[str] | None = None,
    samples: int | None = None,
    seed: int = 0,
    files: Iterable[str | os.PathLike[str]] | None = None,
    symbols: Iterable[str] | None = None,
    **run_options: Any,
) -> Sweep:
    """Backtest `make(**parameters)` for each set of parameters in `grid`.

    `grid` maps names to lists of values, or lists dicts. `samples` draws that many of its sets at
    random. With `out`, a folder or its URL, each trial is kept as it ends and a rerun does only the
    rest. `executor` is a SparkSession or a `concurrent.futures.Executor`. `run_options` are those
    of `Backtest.run`; `memory_limit` and `threads` cover the whole sweep, or one task of a cluster.

    `files` lists what trials read through a library that cannot be watched, or must be sent on
    Spark. `symbols` lists those that Spark must be sent for an `of` that a trial writes as it runs.
    """
    return run_sweep(
        data,
        make,
        grid,
        DEFAULT_SCORE,
        rules=rules,
        executor=executor,
        out=out,
        samples=samples,
        seed=seed,
        files=files,
        symbols=symbols,
        **run_options,
    )


def run_sweep(
    data: Data,
    make: Callable[..., Any],
    grid: Grid,
    by: str,
    /,
    rules: Rules | None = None,
    executor: AnyExecutor = None,
    out: object = None,
    samples: int | None = None,
    seed: int = 0,
    files: object = None,
    symbols: object = None,
    **run_options: Any,
) -> Sweep:
    """Refuses an unknown `by` before any trial runs."""
    sets, folder = parameter_sets(grid, samples, seed), out_folder(out)
    with Sweeper(
        data,
        make,
        sets,
        rules=rules,
        executor=executor,
        resumable=folder is not None,
        files=files,
        symbols=symbols,
        run_options=run_options,
    ) as sweeper:
        sweeper.check_score(by)
        return sweeper.run(folder)


def out_folder(out: object) -> Out | None:
    if out is None:
        return None
    if is_url(out):
        return out.rstrip("/")
    if not isinstance(out, str | os.PathLike) or not os.fspath(out):
        raise Error(f"out is {out!r}, but must be the path or URL of a folder.")
    return Path(out).expanduser().absolute()
