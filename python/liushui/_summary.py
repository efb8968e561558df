"""Prints a run's headline figures."""

import math

from rich.console import Console
from rich.table import Table
from rich.text import Text

from liushui._result import Outcome

_MONEY, _PERCENT, _CHANGE, _RATIO, _COUNT = "{:,.2f}", "{:.2f}%", "{:+.2f}%", "{:.2f}", "{:,.0f}"
_ROWS = {
    "initial_cash": ("Initial cash", _MONEY),
    "final_equity": ("Final equity", _MONEY),
    "total_return_pct": ("Total return", _CHANGE),
    "annual_return_pct": ("Annual return", _CHANGE),
    "annual_volatility_pct": ("Annual volatility", _PERCENT),
    "max_drawdown_pct": ("Max drawdown", _PERCENT),
    "sharpe_ratio": ("Sharpe ratio", _RATIO),
    "sortino_ratio": ("Sortino ratio", _RATIO),
    "calmar_ratio": ("Calmar ratio", _RATIO),
    "benchmark_return_pct": ("Benchmark return", _CHANGE),
    "excess_return_pct": ("Excess return", _CHANGE),
    "alpha_pct": ("Alpha", _CHANGE),
    "beta": ("Beta", _RATIO),
    "information_ratio": ("Information ratio", _RATIO),
    "total_trades": ("Fills", _COUNT),
    "win_rate_pct": ("Win rate", _PERCENT),
    "profit_loss_ratio": ("Profit / loss ratio", _RATIO),
    "annual_turnover": ("Annual turnover", _RATIO),
    "exposure_pct": ("Average exposure", _PERCENT),
    "total_commission": ("Commission", _MONEY),
    "total_stamp_duty": ("Stamp duty", _MONEY),
    "n_days": ("Sessions", _COUNT),
}


def print_summary(outcome: Outcome) -> None:
    manifest = outcome.manifest
    dates = outcome.table("results")["date"]
    console = Console(markup=False, emoji=False, highlight=False)
    name = manifest["parameters"]["strategy"]
    console.print(Text(f"{name}, {dates.iloc[0]:%Y-%m-%d} to {dates.iloc[-1]:%Y-%m-%d}", "bold"))
    table = Table(box=None, show_header=False)
    table.add_column()
    table.add_column(justify="right")
    for key, (label, form) in _ROWS.items():
        if (value := manifest["metrics"].get(key)) is not None:
            table.add_row(label, "n/a" if math.isnan(value) else form.format(value))
    console.print(table)
    for warning in manifest["warnings"]:
        console.print(Text.assemble(("Warning: ", "yellow"), warning), soft_wrap=True)
