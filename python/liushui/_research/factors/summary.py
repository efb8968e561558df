"""Prints a factor analysis."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd
from rich.table import Table
from rich.text import Text

from liushui._base.terminal import plain_console

HEADLINE = ["ic", "rank_ic", "rank_ic_ir", "rank_ic_t", "long_short", "top_turnover", "coverage"]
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


def print_study(
    title: str,
    table: pd.DataFrame,
    by_quantile: pd.DataFrame,
    decay: pd.DataFrame,
    by_year: pd.DataFrame,
) -> None:
    console = plain_console()
    console.print(Text(title, "bold"))
    if len(decay) > 1:
        console.print(_table(table[HEADLINE], ["Factor", "Bars"], _COLUMNS))
    else:
        console.print(decay.index[0], soft_wrap=True)
        figures = table[HEADLINE].droplevel("factor").assign(decay=decay.iloc[0])
        columns = _COLUMNS | {"decay": ("Last-bar IC", _CORRELATION)}
        console.print(_table(figures, ["Bars"], columns))

        heading = "Return above the average, by quantile (1 holds the lowest values)"
        console.print(Text(heading, "bold"))
        by_horizon = {horizon: (f"{horizon}-bar", _RETURN) for horizon in decay.columns}
        console.print(_table(by_quantile.droplevel("factor").T, ["Quantile"], by_horizon))

        console.print(Text("Rank IC by year", "bold"))
        by_horizon = {horizon: (f"{horizon}-bar", _CORRELATION) for horizon in decay.columns}
        years = by_year["rank_ic"].droplevel("factor").unstack("horizon")
        console.print(_table(years, ["Year"], by_horizon))
    console.print("Returns are for one holding period, before costs. IR and t are the rank IC's.")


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
