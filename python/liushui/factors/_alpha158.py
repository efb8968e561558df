"""Alpha158, the feature set that Microsoft's Qlib defines, under Qlib's names."""

from liushui.factors._operands import operand

_WINDOWS = (5, 10, 20, 30, 60)

# The 1e-12 is part of the definitions: it makes a bar or window without movement 0, not NaN.
_RANGE = "(high - low + 1e-12)"
_BAR_FEATURES = {
    "KMID": "(close - open) / open",
    "KLEN": "(high - low) / open",
    "KMID2": f"(close - open) / {_RANGE}",
    "KUP": "(high - max(open, close)) / open",
    "KUP2": f"(high - max(open, close)) / {_RANGE}",
    "KLOW": "(min(open, close) - low) / open",
    "KLOW2": f"(min(open, close) - low) / {_RANGE}",
    "KSFT": "(2 * close - high - low) / open",
    "KSFT2": f"(2 * close - high - low) / {_RANGE}",
    "OPEN0": "open / close",
    "HIGH0": "high / close",
    "LOW0": "low / close",
}


def alpha158(*, vwap: str = "vwap") -> dict[str, str]:
    """Qlib's 158 features, from `KMID` to `VSUMD60`, as a dict from name to expression.

    Args:
        vwap: An expression to use for the field `vwap`, which adjusted prices cannot give.
    """
    factors = {**_BAR_FEATURES, "VWAP0": f"{operand('vwap', vwap)} / close"}
    by_length = {n: _window_features(n) for n in _WINDOWS}
    for family in by_length[_WINDOWS[0]]:
        factors |= {f"{family}{n}": by_length[n][family] for n in _WINDOWS}
    return factors


def _window_features(n: int) -> dict[str, str]:
    highest, lowest = f"ts_max(high, {n})", f"ts_min(low, {n})"
    rises = f"ts_mean(close > delay(close, 1), {n})"
    falls = f"ts_mean(close < delay(close, 1), {n})"
    weighted_move = "abs(close / delay(close, 1) - 1) * volume"
    return {
        "ROC": f"delay(close, {n}) / close",
        "MA": f"ts_mean(close, {n}) / close",
        "STD": f"ts_std(close, {n}) / close",
        "BETA": f"ts_slope(close, {n}) / close",
        "RSQR": f"ts_r2(close, {n})",
        "RESI": f"ts_residual(close, {n}) / close",
        "MAX": f"{highest} / close",
        "MIN": f"{lowest} / close",
        "QTLU": f"ts_quantile(close, {n}, 0.8) / close",
        "QTLD": f"ts_quantile(close, {n}, 0.2) / close",
        "RANK": f"ts_rank(close, {n})",
        "RSV": f"(close - {lowest}) / ({highest} - {lowest} + 1e-12)",
        # Qlib numbers a window's bars from 1, the oldest, to n.
        "IMAX": f"({n} - ts_argmax(high, {n})) / {n}",
        "IMIN": f"({n} - ts_argmin(low, {n})) / {n}",
        "IMXD": f"(ts_argmin(low, {n}) - ts_argmax(high, {n})) / {n}",
        "CORR": f"ts_corr(close, log(volume + 1), {n})",
        "CORD": f"ts_corr(close / delay(close, 1), log(volume / delay(volume, 1) + 1), {n})",
        "CNTP": rises,
        "CNTN": falls,
        "CNTD": f"{rises} - {falls}",
        **_shares_of_movement("SUM", "close", n),
        "VMA": f"ts_mean(volume, {n}) / (volume + 1e-12)",
        "VSTD": f"ts_std(volume, {n}) / (volume + 1e-12)",
        "WVMA": f"ts_std({weighted_move}, {n}) / (ts_mean({weighted_move}, {n}) + 1e-12)",
        **_shares_of_movement("VSUM", "volume", n),
    }


def _shares_of_movement(prefix: str, field: str, n: int) -> dict[str, str]:
    up = f"ts_sum(max(delta({field}, 1), 0), {n})"
    down = f"ts_sum(max(-delta({field}, 1), 0), {n})"
    either = f"(ts_sum(abs(delta({field}, 1)), {n}) + 1e-12)"
    return {
        f"{prefix}P": f"{up} / {either}",
        f"{prefix}N": f"{down} / {either}",
        f"{prefix}D": f"({up} - {down}) / {either}",
    }
