"""Compact tables for notebooks. They bring no script or style sheet, and all text is escaped."""

import datetime as dt
import numbers
from collections.abc import Mapping
from html import escape

import numpy as np
import pandas as pd

_MOST_ROWS, _MOST_COLUMNS = 24, 14
_CAPTION = "caption-side:top;text-align:left;font-weight:600;white-space:nowrap"


def compact_table(title: str, frame: pd.DataFrame) -> str:
    """The frame's first rows and columns, and its index unless that only counts the rows."""
    shown = frame.iloc[:_MOST_ROWS, :_MOST_COLUMNS]
    if not isinstance(frame.index, pd.RangeIndex) or frame.index.name is not None:
        names = ["" if name is None else name for name in frame.index.names]
        shown = shown.reset_index(names=names, allow_duplicates=True)
    head = "".join(f"<th>{escape(_text(name))}</th>" for name in shown.columns)
    rows = "".join(
        "<tr>" + "".join(f"<td>{escape(_text(cell))}</td>" for cell in row) + "</tr>"
        for row in shown.itertuples(index=False, name=None)
    )
    table = _table(title, f"<thead><tr>{head}</tr></thead><tbody>{rows}</tbody>")
    if len(frame) > _MOST_ROWS or frame.shape[1] > _MOST_COLUMNS:
        table += f"<small>Part of {len(frame):,} rows × {frame.shape[1]:,} columns</small>"
    return table


def facts_table(title: str, facts: Mapping[str, object]) -> str:
    """A row for each label and its value."""
    rows = "".join(
        f'<tr><th style="text-align:left">{escape(label)}</th><td>{escape(_text(value))}</td></tr>'
        for label, value in facts.items()
    )
    return _table(title, f"<tbody>{rows}</tbody>")


def _table(title: str, content: str) -> str:
    # The classes stop Jupyter from reading a pair of dollar signs as mathematics.
    return (
        '<table class="tex2jax_ignore mathjax_ignore">'
        f'<caption style="{_CAPTION}">{escape(title)}</caption>{content}</table>'
    )


def _text(value: object) -> str:
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, float | np.floating):
        if np.isnan(value):
            return "n/a"
        return f"{value:,.2f}" if abs(float(value)) >= 100 else f"{value:.4g}"
    if isinstance(value, dt.datetime):
        return f"{value:%Y-%m-%d %H:%M}".removesuffix(" 00:00")
    if isinstance(value, numbers.Integral) and abs(int(value)) >= 10_000:
        return f"{value:,}"
    return str(value)
