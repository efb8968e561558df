"""Plotly figures as plain dicts, all in one style."""

import itertools
from collections.abc import Iterable, Iterator
from html import escape
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from liushui._base import formats
from liushui._report.blocks import Figure
from liushui._report.language import Words

Trace = dict[str, Any]

BLUE, GREY, AMBER, INK = "#2458b3", "#8792a2", "#d98a0b", "#1c2433"
_SERIES = (BLUE, AMBER, "#7a5cc7", "#1d9bb8", GREY, "#c45f9a", "#7c6a4f", "#9cbcf0")
# The page's script swaps these two colours, and no others, when the reader asks.
RED, GREEN = "#d13b3b", "#16925f"

_GRID = "#eceff4"
_FONT = '"Segoe UI", Helvetica, Arial, "PingFang SC", "Microsoft YaHei", sans-serif'
_DAY = 86_400_000  # milliseconds
_DATE_TICKS = [
    {"dtickrange": [None, _DAY - 1], "value": "%m-%d %H:%M"},
    {"dtickrange": [_DAY, 27 * _DAY], "value": "%m-%d"},
    {"dtickrange": [27 * _DAY, "M11"], "value": "%Y-%m"},
    {"dtickrange": ["M12", None], "value": "%Y"},
]
_AXIS = {
    "gridcolor": _GRID,
    "zerolinecolor": "#cfd6e1",
    "automargin": True,
    "ticks": "",
    "ticklabelstandoff": 4,
}
_FEW_POINTS = 20


def palette() -> Iterator[str]:
    return itertools.cycle(_SERIES)


def gradient(count: int) -> list[str]:
    """`count` colours that run from amber through grey to blue."""
    stops = np.array([list(bytes.fromhex(color[1:])) for color in (AMBER, "#c3c9d4", BLUE)])
    channels = [np.interp(np.linspace(0, 2, count), range(3), channel) for channel in stops.T]
    return [f"#{bytes(map(int, color)).hex()}" for color in zip(*channels, strict=True)]


def up_and_down(words: Words) -> tuple[str, str]:
    return (RED, GREEN) if words.language == "zh" else (GREEN, RED)


def figure(traces: Iterable[Trace], **layout: Any) -> Figure:
    """A figure in the common style. Each keyword is merged into that part of the layout."""
    data = list(traces)
    merged: dict[str, Any] = {
        "font": {"family": _FONT, "size": 12, "color": "#566175"},
        "margin": {"l": 8, "r": 8, "t": 12, "b": 8},
        "paper_bgcolor": "#fff",
        "plot_bgcolor": "#fff",
        "hoverlabel": {"bgcolor": "#fff", "bordercolor": "#cfd6e1", "font": {"color": INK}},
        "showlegend": len(data) > 1,
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "traceorder": "normal"},
        "xaxis": _AXIS | {"showgrid": False},
        "yaxis": _AXIS,
    }
    for name, part in layout.items():
        merged[name] = merged.get(name, _AXIS) | part if isinstance(part, dict) else part
    return {"data": data, "layout": merged}


def over_time(traces: Iterable[Trace], ticks: str, hover: str, **layout: Any) -> Figure:
    """A figure with a date axis. `ticks` and `hover` are d3 formats for the values."""
    traces = list(traces)
    dates = {"type": "date", "tickformatstops": _DATE_TICKS, "hoverformat": "%Y-%m-%d"}
    if len({date for trace in traces for date in trace["x"][:2]}) == 1:
        dates = {"type": "category"}  # a date axis would span a millisecond
    return figure(
        traces,
        xaxis=dates | layout.pop("xaxis", {}),
        yaxis={"tickformat": ticks, "hoverformat": hover} | layout.pop("yaxis", {}),
        hovermode="x unified",
        **layout,
    )


def net_values(traces: Iterable[Trace], **layout: Any) -> Figure:
    """A figure of what one yuan grows to."""
    return over_time(traces, ",.4~f", ",.4f", **layout)


def line(name: str, series: "pd.Series[float]", color: str = BLUE, **more: Any) -> Trace:
    return {
        "type": "scatter",
        "mode": "lines+markers" if len(series) <= _FEW_POINTS else "lines",
        "name": literal(name),
        "x": labels(series.index),
        "y": numbers(series),
        "line": {"color": color, "width": 1.6},
    } | more


def lines(named: Iterable[tuple[Any, "pd.Series[float]"]]) -> list[Trace]:
    """A line for each name and series, each in the palette's next colour."""
    return [line(*each, color) for each, color in zip(named, palette(), strict=False)]


def area(name: str, series: "pd.Series[float]", color: str = BLUE, **more: Any) -> Trace:
    shade = {"fill": "tozeroy", "fillcolor": f"{color}26", "line": {"color": color, "width": 1}}
    return line(name, series, color, **(shade | more))


def bars(name: str, series: "pd.Series[float]", color: str | list[str] = BLUE) -> Trace:
    return {
        "type": "bar",
        "name": literal(name),
        "x": labels(series.index),
        "y": numbers(series),
        "marker": {"color": color},
    }


def by_category(traces: Iterable[Trace], ticks: str, hover: str, title: str = "") -> Figure:
    return figure(
        traces,
        xaxis={"type": "category", "title": {"text": literal(title), "font": {"size": 12}}},
        yaxis={"tickformat": ticks, "hoverformat": hover},
        bargap=0.35,
    )


def ranking(series: "pd.Series[float]", color: str | list[str], form: str) -> Figure:
    """Horizontal bars, the first at the top."""
    trace = bars("", series, color)
    trace |= {"orientation": "h", "x": trace["y"], "y": trace["x"]}
    trace["hovertemplate"] = f"%{{y}}: %{{x:{form}}}<extra></extra>"
    # A few bars should not grow to fill the chart.
    names = {"type": "category", "range": [max(len(series), 3) - 0.5, -0.5], "dtick": 1}
    return figure([trace], xaxis={"showgrid": True}, yaxis=names | {"showgrid": False}, bargap=0.35)


def by_sign(values: Iterable[float], words: Words) -> list[str]:
    up, down = up_and_down(words)
    return [up if value >= 0 else down for value in values]


def heat_map(frame: pd.DataFrame, form: str, words: Words) -> Figure:
    """A heat map that is white at zero. The names of the frame's axes become their titles."""
    up, down = up_and_down(words)
    values = frame.to_numpy(np.float64)
    # The scale runs past the largest value, so that dark text can be read on every cell.
    bound = 1.35 * float(np.abs(values[np.isfinite(values)]).max(initial=1e-9))
    trace = {
        "type": "heatmap",
        "x": labels(frame.columns),
        "y": labels(frame.index),
        "z": [numbers(row) for row in values],
        "text": [[format(v, form) if np.isfinite(v) else "" for v in row] for row in values],
        "texttemplate": "%{text}",
        # Plotly fits the text to the cells only if there are several rows.
        "textfont": {"color": INK, "size": "auto" if len(frame) > 1 else 10},
        "hovertemplate": "%{y} · %{x}: %{text}<extra></extra>",
        "hoverongaps": False,
        "colorscale": [[0, down], [0.5, "#f7f8fa"], [1, up]],
        "zmin": -bound,
        "zmax": bound,
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
    }
    x, y = _heat_map_axis(frame.columns.name), _heat_map_axis(frame.index.name)
    margin = dict.fromkeys("lrtb", 0)
    return figure(
        [trace], xaxis=x, yaxis=y | {"autorange": "reversed"}, margin=margin, minreducedheight=16
    )


def _heat_map_axis(name: object) -> dict[str, Any]:
    axis = {"type": "category", "showgrid": False, "fixedrange": True, "tickfont": {"size": 11}}
    title = {"text": literal(name), "standoff": 10, "font": {"size": 12}}
    return axis | {"title": title} if name else axis


def literal(text: object) -> str:
    """Escapes a label, since Plotly reads labels as a subset of HTML."""
    return escape(str(text), quote=False)


def labels(values: Iterable[Any]) -> list[str]:
    if isinstance(values, pd.DatetimeIndex) and values.is_normalized:
        return list(values.strftime("%Y-%m-%d"))  # the common case, so it is vectorised
    return [literal(formats.write(value)) for value in values]


def numbers(values: ArrayLike) -> list[float | None]:
    """The values to eight decimals, with None for NaN and infinity, which JSON lacks."""
    rounded = np.asarray(values, np.float64).round(8)
    return [value if np.isfinite(value) else None for value in rounded.tolist()]
