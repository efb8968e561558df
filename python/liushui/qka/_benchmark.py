"""QKA's reading of a benchmark, and its metrics against one."""

from typing import Any

import pandas as pd

from liushui._base.arguments import to_index
from liushui._base.native import core
from liushui._data.benchmark import read_benchmark
from liushui._data.spec import DataSpec
from liushui._datadir import layout
from liushui._scope import scope
from liushui.qka._analysis import Analysis


def read_closes(benchmark: Any, data: DataSpec) -> "pd.Series[float]":
    """The closes stored beside the bars or under `index`, as in QKA; else those that we find."""
    if isinstance(benchmark, str) and data.frame_files is None:
        for name in (data.adjust or "bfq", "index"):
            folder = core.Folder(data.datadir / data.chosen_source() / data.period / name)
            if benchmark in folder and _is_meant(benchmark, folder):
                return _stored_closes(benchmark, folder.file_of(benchmark), data)
    return read_benchmark(benchmark, data)


def compare(
    totals: "pd.Series[float]", closes: "pd.Series[float]", risk_free: float
) -> dict[str, float]:
    """Each side's returns are taken on its own dates, and then paired by date."""
    closes = closes[(closes.index >= totals.index[0]) & (closes.index <= totals.index[-1])]
    pairs = pd.concat([totals.pct_change(), closes.pct_change()], axis=1, join="inner").dropna()
    if pairs.empty:
        return {}
    strategy, market = pairs.to_numpy().T
    alpha, beta = Analysis().alpha_beta(strategy, market, risk_free)
    return {
        "benchmark_return_pct": float((1 + market).prod() - 1) * 100,
        "alpha_pct": alpha * 100,
        "beta": beta,
        "benchmark_n_days": len(market),
        "information_ratio": Analysis().information_ratio(strategy, market),
    }


def _is_meant(benchmark: str, folder: core.Folder) -> bool:
    """QKA opens the file of just that name, so 000001 never gives it 000001.SZ."""
    return not core.may_be_index_or_stock(benchmark) or folder.stem_of(benchmark) == benchmark


def _stored_closes(symbol: str, file: str, data: DataSpec) -> "pd.Series[float]":
    scope.note_files(lambda: [file])
    dataset = core.Dataset()
    dataset.as_stored, dataset.prices = True, core.Prices.ADJUSTED
    dataset.bar_minutes = layout.BAR_MINUTES[data.period]
    dataset.add_symbol(core.canonical_symbol(symbol), file, None, None, None, "")
    stored = core.SymbolFrame(dataset, 0, core.Rulebook())
    fields = [core.standard_field(name) for name in stored.names]
    closes = stored.values().reshape(len(fields), -1)[fields.index("close")]
    return pd.Series(closes, to_index(stored.times()))
