"""Prints a sweep's best trials."""

import math
from typing import Any

import pandas as pd
from rich.console import Console
from rich.text import Text

from liushui._base.terminal import plain_console, print_warnings


def print_sweep(
    title: str, rows: pd.DataFrame, overfitting: dict[str, Any], warnings: list[str]
) -> None:
    console = print_rows(title, rows)
    for line in _verdict(overfitting) if overfitting else []:
        console.print(line, soft_wrap=True)
    print_warnings(warnings)


def print_rows(title: str, rows: pd.DataFrame) -> Console:
    """Prints rows at their full width, since fitting the terminal would cut numbers short."""
    console = plain_console()
    console.print(Text(title, "bold"))
    if len(rows):
        figures = [str(name) for name in rows if str(name).endswith(("_pct", "_ratio", "_score"))]
        text = rows.rename_axis(index=None, columns=str(rows.index.name)).to_string(
            formatters=dict.fromkeys(figures, "{:.2f}".format)
        )
        console.print(text, soft_wrap=True)
    return console


def _verdict(found: dict[str, Any]) -> list[str]:
    def figure(name: str) -> str:
        return "n/a" if math.isnan(found[name]) else f"{found[name]:.2f}"

    return [
        f"Trial {found['trial']} has a plain Sharpe ratio of {figure('sharpe')}. By luck alone, "
        f"the best of {found['trials']:,} would have {figure('luck_sharpe')}.",
        f"Deflated Sharpe ratio: {figure('deflated_sharpe')} "
        f"({'significant' if found['significant'] else 'not significant'} at 0.95)",
        f"Probability of overfitting: {figure('overfitting_probability')} "
        "(0.5 is choosing at random)",
    ]
