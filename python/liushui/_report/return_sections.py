"""A run's returns, risk and costs."""

import math
from typing import Any

import pandas as pd

from liushui._base.formats import COUNT, METRICS, MONEY, PERCENT, RETURN, SHARE, TEXT
from liushui._report import charts, run_figures
from liushui._report.blocks import Block, Chart, Column, Facts, Figure, Message, Section, Table
from liushui._report.language import Words
from liushui._report.parts import columns_of, metric_facts
from liushui._results.record import RunRecord
from liushui._results.result import SavedRun

_WORST_DRAWDOWNS = 5
_COST_POINTS = 1000
_KEYS = list(METRICS)
_RETURN_KEYS = _KEYS[_KEYS.index("total_return_pct") : _KEYS.index("total_trades")]
_TRADING_KEYS = [key for key in _KEYS if key not in _RETURN_KEYS]
_YEARLY = {
    **dict.fromkeys(("return", "benchmark", "excess"), RETURN),
    **dict.fromkeys(("drawdown", "exposure"), SHARE),
    "fills": COUNT,
    "costs": MONEY,
}


def equity_figure(curve: pd.DataFrame, words: Words, log: bool = False) -> Figure:
    """The net value, over a strip of excess return if there is a benchmark."""
    traces = [charts.line(words("run.strategy"), curve["equity"])]
    scale = {"type": "log" if log else "linear"}
    if "benchmark" not in curve:
        return charts.net_values(traces, yaxis=scale)
    traces += [
        charts.line(words("run.benchmark"), curve["benchmark"], charts.GREY),
        charts.area(words("run.excess"), curve["excess"], charts.AMBER, yaxis="y2"),
    ]
    return charts.net_values(
        traces,
        xaxis={"anchor": "y2"},
        yaxis=scale | {"domain": [0.28, 1]},
        yaxis2={"domain": [0, 0.22], "tickformat": ",.2~%", "hoverformat": "+,.2%", "nticks": 4},
        hoversubplots="axis",
    )


def performance(record: RunRecord, curve: pd.DataFrame, words: Words) -> Section:
    facts = metric_facts(record.manifest["metrics"], _RETURN_KEYS, words)
    views = {
        words("run.linear"): equity_figure(curve, words),
        words("run.log"): equity_figure(curve, words, log=True),
    }
    height, note = (380, "run.excess_note") if "benchmark" in curve else (280, "run.no_benchmark")
    worst = SavedRun(record).drawdowns.head(_WORST_DRAWDOWNS)
    blocks = [
        Chart(words("run.equity"), [*views.items()], height, note=words(note), span=4),
        Facts(words("run.return_and_risk"), facts, span=2),
        _drawdown_chart(curve["drawdown"], worst, words),
        _drawdown_table(worst, pd.DatetimeIndex(curve.index), words),
    ]
    return Section("performance", words("run.performance"), blocks)


def calendar(record: RunRecord, curve: pd.DataFrame, costs: pd.DataFrame, words: Words) -> Section:
    monthly = SavedRun(record).monthly_returns * 100
    months = pd.PeriodIndex(monthly.index)
    grid = monthly.set_axis([months.year, months.month]).unstack().reindex(columns=range(1, 13))
    grid.columns = pd.Index(words("run.months").split())
    heat_map = charts.heat_map(grid, "z.1f", words)
    heat_map["layout"]["xaxis"] |= {"side": "top", "tickangle": 0}
    years = run_figures.years(curve, costs)
    if "benchmark" in years:
        years["excess"] = years["return"] - years["benchmark"]
    columns = [Column(words("run.year"), years.index), *columns_of(years, _YEARLY, "run", words)]
    blocks = [
        Chart(words("run.monthly"), heat_map, 26 + 34 * len(grid)),
        Table(words("run.yearly"), columns, note=words("run.yearly_note")),
    ]
    return Section("calendar", words("run.calendar"), blocks)


def activity(record: RunRecord, curve: pd.DataFrame, costs: pd.DataFrame, words: Words) -> Section:
    metrics = record.manifest["metrics"]
    facts = metric_facts(metrics, _TRADING_KEYS, words)
    blocks: list[Block] = [Facts(words("run.trading"), facts)]
    if metrics["total_trades"]:
        exposure = [charts.area(words("run.exposure_chart"), curve["exposure"])]
        blocks = [
            Chart(words("run.cost_chart"), _cost_figure(costs, words), 340, span=4),
            Facts(words("run.trading"), facts, span=2),
            Chart(
                words("run.exposure_chart"), charts.over_time(exposure, ".2~%", ".2%"), 220, span=3
            ),
            _turnover_chart(costs["traded"], curve["equity"] * metrics["initial_cash"], words),
        ]
    return Section("activity", words("run.activity"), blocks)


def _turnover_chart(traded: "pd.Series[float]", equity: "pd.Series[float]", words: Words) -> Chart:
    """A month's turnover is half of the yuan bought and sold, over its mean equity."""
    turnover = traded.resample("MS").sum() / 2 / equity.resample("MS").mean()
    months = turnover.set_axis(pd.DatetimeIndex(turnover.index).strftime("%Y-%m"))
    figure = charts.by_category([charts.bars(words("run.turnover"), months)], ",.2~%", ",.1%")
    figure["layout"]["xaxis"] |= {"nticks": 4, "tickangle": 0}
    return Chart(words("run.turnover"), figure, 220, note=words("run.turnover_note"), span=3)


def _cost_figure(costs: pd.DataFrame, words: Words) -> Figure:
    # Sums only rise, so a sample that keeps the last loses nothing that could be seen.
    sums = costs.cumsum()[:: -math.ceil(len(costs) / _COST_POINTS)][::-1]
    traces = [
        charts.line(words(f"run.{kind}"), sums[kind], color, stackgroup="costs")
        for kind, color in zip(run_figures.COSTS, charts.palette(), strict=False)
        if costs[kind].any() or kind == "commission"
    ]
    return charts.over_time(traces, ",~f", ",.2f", showlegend=True)


def _drawdown_chart(drawdown: "pd.Series[float]", worst: pd.DataFrame, words: Words) -> Chart:
    """The drawdown over time, with a grey band behind each of the worst ones."""
    title, days = words("run.drawdown_chart"), drawdown.index
    starts, ends = worst["peak"].fillna(days[0]), worst["recovery"].fillna(days[-1])
    band = {"type": "rect", "yref": "paper", "y0": 0, "y1": 1, "layer": "below"}
    style = {"fillcolor": "#f1f3f7", "line": {"width": 1, "color": "#fff"}}
    bands = [
        band | style | {"x0": start, "x1": end}
        for start, end in zip(charts.labels(starts), charts.labels(ends), strict=True)
        if len(days) > 1
    ]
    trace = charts.area(title, drawdown, charts.up_and_down(words)[1])
    flat = {} if drawdown.min() < 0 else {"range": [-0.1, 0.005]}
    figure = charts.over_time([trace], ".2~%", ".2%", yaxis=flat, shapes=bands)
    return Chart(title, figure, 220, span=3)


def _drawdown_table(worst: pd.DataFrame, days: pd.DatetimeIndex, words: Words) -> Block:
    title = words("run.worst_drawdowns")
    if worst.empty:
        return Message(title, words("run.no_drawdown"), span=3)
    peaks, recoveries = (worst[name].dt.normalize() for name in ("peak", "recovery"))
    first = days.searchsorted(peaks.fillna(days[0] - pd.Timedelta(days=1)), side="right")
    end = days.searchsorted(recoveries.fillna(days[-1] + pd.Timedelta(days=1)))
    shown = worst.assign(
        peak=_dates_or(worst["peak"], words("run.the_start")),
        recovery=_dates_or(worst["recovery"], words("run.not_yet")),
        below=(end - first).clip(min=0),
    )
    forms = {"depth_pct": PERCENT, "peak": TEXT, "trough": TEXT, "recovery": TEXT, "below": COUNT}
    return Table(title, columns_of(shown, forms, "run", words), span=3)


def _dates_or(dates: "pd.Series[pd.Timestamp]", missing: str) -> "pd.Series[Any]":
    """The dates, with `missing` for NaT. `fillna` would do, but pandas 2 warns of it."""
    return pd.Series([missing if pd.isna(day) else day for day in dates], dates.index, object)
