"""Prints a factor analysis."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd
from rich.console import Console
from rich.table import Table
from rich.text import Text

from liushui._research.factors.result import HEADLINE, FactorStudy

_CORRELATION, _RATIO, _RETURN, _SHARE = "{:+.3f}", "{:+.2f}", "{:+.2%}", "{:.0%}"
_COLUMNS = {
    "dates": ("Dates", "{:,.0f}"),
    "ic": ("IC", _CORRELATION),
    "rank_ic": ("Rank IC", _CORRELATION),
    "rank_ic_ir": ("IR", _RATIO),
    "rank_ic_t": ("t", "{:+.1f}"),
    "long_short": ("Long-short", _RETURN),
    "top_turnover": ("Turnover", _SHARE),
    "coverage": ("Cover", _SHARE),
}


def print_study(study: FactorStudy) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    console.print(Text(study._title(), "bold"))
    if len(study.factors) > 1:
        console.print(_table(study.table[HEADLINE], ["Factor", "Bars"], _COLUMNS))
    else:
        _print_one_factor(console, study)
    console.print("Returns are for one holding period, before costs. IR and t are the rank IC's.")
    for warning in study.warnings:
        console.print(Text.assemble(("Warning: ", "yellow"), warning), soft_wrap=True)


def _print_one_factor(console: Console, study: FactorStudy) -> None:
    (name,) = study.factors
    console.print(name, soft_wrap=True)
    figures = study.table[HEADLINE].droplevel("factor").assign(decay=study.decay.iloc[0])
    console.print(_table(figures, ["Bars"], _COLUMNS | {"decay": ("Last-bar IC", _CORRELATION)}))

    console.print(Text("Return above the average, by quantile (1 holds the lowest values)", "bold"))
    by_horizon = {horizon: (f"{horizon}-bar", _RETURN) for horizon in study.horizons}
    console.print(_table(study.by_quantile.droplevel("factor").T, ["Quantile"], by_horizon))

    console.print(Text("Rank IC by year", "bold"))
    by_horizon = {horizon: (f"{horizon}-bar", _CORRELATION) for horizon in study.horizons}
    by_year = study.by_year["rank_ic"].droplevel("factor").unstack("horizon")
    console.print(_table(by_year, ["Year"], by_horizon))


def _table(frame: pd.DataFrame, keys: list[str], columns: Mapping[Any, tuple[str, str]]) -> Table:
    table = Table(box=None, padding=(0, 0, 0, 2))
    for key in keys:
        is_name = key == "Factor"
        table.add_column(
            key, justify="left" if is_name else "right", overflow="fold", no_wrap=not is_name
        )
    for column in frame.columns:
        table.add_column(columns[column][0], justify="right", no_wrap=True)
    previous: tuple[Any, ...] = ()
    for index, row in frame.iterrows():
        labels = index if isinstance(index, tuple) else (index,)
        shown = ["", *labels[1:]] if labels[:1] == previous[:1] else labels
        cells = ["n/a" if math.isnan(x) else columns[name][1].format(x) for name, x in row.items()]
        table.add_row(*(Text(str(label)) for label in shown), *cells)
        previous = labels
    return table
