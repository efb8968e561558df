"""How each kind of figure is written, wherever a person reads it."""

import json
from collections.abc import Sequence
from typing import Any

import pandas as pd

from liushui._base.warnings import CASES_SHOWN

TEXT = "{}"
NUMBER = "{:,.12g}"
COUNT = "{:,.0f}"
MONEY, PROFIT = "{:z,.2f}", "{:+z,.2f}"
PRICE = "{:,.3f}"
RATIO, FINE = "{:z,.2f}", "{:z.4f}"
PERCENT, CHANGE = "{:z,.2f}%", "{:+z,.2f}%"
"""These two take a percentage."""
SHARE, RETURN = "{:z,.2%}", "{:+z,.2%}"
"""These two take a fraction."""

METRICS = {
    "initial_cash": MONEY,
    "final_equity": MONEY,
    "total_return_pct": CHANGE,
    "annual_return_pct": CHANGE,
    "annual_volatility_pct": PERCENT,
    "max_drawdown_pct": PERCENT,
    "longest_drawdown_days": COUNT,
    "sharpe_ratio": RATIO,
    "plain_sharpe_ratio": RATIO,
    "sortino_ratio": RATIO,
    "calmar_ratio": RATIO,
    "benchmark_return_pct": CHANGE,
    "excess_return_pct": CHANGE,
    "alpha_pct": CHANGE,
    "beta": RATIO,
    "tracking_error_pct": PERCENT,
    "information_ratio": RATIO,
    "total_trades": COUNT,
    "win_rate_pct": PERCENT,
    "profit_loss_ratio": RATIO,
    "annual_turnover": RATIO,
    "exposure_pct": PERCENT,
    "total_commission": MONEY,
    "total_stamp_duty": MONEY,
    "total_transfer_fee": MONEY,
    "total_slippage_cost": MONEY,
    "n_days": COUNT,
}

MISSING = "–"
_UNITS = ("B", "KB", "MB", "GB", "TB")


def write(value: Any, form: str = TEXT) -> str:
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    if value is None or pd.isna(value) is True:
        return MISSING
    if isinstance(value, pd.Timestamp):
        return value.isoformat(" ", "minutes").removesuffix(" 00:00")
    return form.format(value)


def size(count: float) -> str:
    """A size in the units of `memory_limit`, where a KB is 1,024 bytes."""
    power = min(max(int(count).bit_length() - 1, 0) // 10, len(_UNITS) - 1)
    return f"{count / 1024**power:,.{1 if power else 0}f} {_UNITS[power]}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_few(names: Sequence[str], separator: str = ", ", rest: str = "…") -> str:
    """The first five names and then `rest`, whose `{}` is the number of the others."""
    others = len(names) - CASES_SHOWN
    return separator.join([*names[:CASES_SHOWN], rest.format(others)] if others > 0 else names)
