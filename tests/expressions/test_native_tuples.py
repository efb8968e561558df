"""QKA's common tuples run in the engine, and give what `ta` gives."""

import numpy as np
import pytest

import liushui as ls
from liushui._expr.indicators import split
from sample_bars import stored, walks

TUPLES = {
    "sma": ("sma", 5),
    "volume_sma": ("sma", "volume", 10),
    "ema": ("ema", "close", 12),
    "wma": ("wma", 7),
    "rsi": ("rsi",),
    "atr": ("atr", 14),
    "macd": ("macd", 12, 26, 9),
    "bands": ("bbands", "close", 20, 2.5),
    "long_sma": ("ta.trend.sma_indicator", "open", 20),
    "long_rsi": ("ta.momentum.rsi", "close", 6),
    "long_atr": ("ta.volatility.average_true_range", "high", "low", "close", 5),
}
PASSES_THROUGH = {"roc": ("ta.momentum.roc", "close", 3)}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("adjust", ["bfq", "hfq"])
def test_they_match_ta_on_real_bars_with_suspensions_and_ex_dates(market, adjust):
    options = {"datadir": market / "datadir", "source": "baostock", "adjust": adjust}
    symbols = ls.Data(**options).symbols[::25]
    names, functions = split(TUPLES)
    assert not functions
    # A Python indicator may read those before it, which therefore go through `ta` as well.
    assert not split(TUPLES | PASSES_THROUGH)[0]
    ours, theirs = (
        ls.Data(symbols, indicators=indicators, **options).batches(names.keys()).read_pandas()
        for indicators in (TUPLES, TUPLES | PASSES_THROUGH)
    )
    for name in names:
        assert ours[name].notna().mean() > 0.9
        # pandas' running variance is good to about 1e-8 of the price; the rest to rounding.
        tolerance = 1e-7 if name.startswith("bands") else 1e-9
        np.testing.assert_allclose(ours[name], theirs[name], tolerance, 1e-10, err_msg=name)


def test_a_run_with_common_tuples_has_no_python_stage(tmp_path):
    def stages(indicators):
        bt = ls.Backtest(stored(tmp_path, walks(), indicators=indicators), ls.Rotation("rsi", 1))
        return [stage["name"] for stage in bt.run().stats["stages"]]

    assert "indicators" not in stages(TUPLES)
    assert "indicators" in stages(PASSES_THROUGH | TUPLES)
