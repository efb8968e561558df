"""What a run held, traded, and failed to trade."""

import numpy as np
import pandas as pd

from liushui._base.formats import COUNT, MONEY, PRICE, PROFIT, RETURN, SHARE, TEXT
from liushui._report import charts, run_figures
from liushui._report.blocks import Block, Chart, Column, Figure, Message, Section, Table
from liushui._report.language import Words
from liushui._report.parts import columns_of
from liushui._results.candles import most_traded
from liushui._results.record import RunRecord

MOST_FILLS = 10_000
_MOST_CANDLES = 2500
_BEST_AND_WORST = 8
_CANDLES_IN_VIEW, _FEWEST_SLOTS = 120, 10
_SYMBOLS = {"symbol": TEXT, "profit": PROFIT, "fills": COUNT, "traded": MONEY, "fees": MONEY}
_HOLDINGS = {
    "symbol": TEXT,
    "shares": COUNT,
    "avg_price": PRICE,
    "price": PRICE,
    "value": MONEY,
    "weight": SHARE,
    "gain": RETURN,
}
_FILLS = {
    "date": TEXT,
    "symbol": TEXT,
    "side": TEXT,
    "shares": COUNT,
    "price": PRICE,
    **dict.fromkeys(("amount", "commission", "stamp_duty", "transfer_fee"), MONEY),
}
_MARKS = {"buy": ("triangle-up", charts.BLUE), "sell": ("triangle-down", charts.AMBER)}


def holdings(record: RunRecord, curve: pd.DataFrame, words: Words) -> Section:
    blocks: list[Block] = [Message("", words("run.nothing_held"))]
    if not record.table("fills").empty:
        count = charts.area(words("run.holding_count"), curve["holdings"])
        count["line"]["shape"] = "hv"
        whole = {"dtick": 1} if curve["holdings"].max() < 6 else {}
        figure = charts.over_time([count], ",d", ",d", yaxis=whole)
        blocks = [
            *_profits(run_figures.symbols(record), words),
            Chart(words("run.holding_count"), figure, 170),
            _last_holdings(run_figures.last_holdings(record), words),
        ]
    return Section("holdings", words("run.holdings"), blocks)


def trades(record: RunRecord, all_fills: str, words: Words) -> Section:
    """`all_fills` names the file that has every fill, in case there are too many to list."""
    fills = record.table("fills")
    blocks: list[Block] = [Message("", words("run.no_trades"))]
    if not fills.empty:
        shown = fills.tail(MOST_FILLS)
        shown = shown.assign(side=shown["side"].map({s: words(f"run.{s}") for s in _MARKS}))
        table = Table(words("run.fill_list"), columns_of(shown, _FILLS, "run", words), True)
        if len(shown) < len(fills):
            left_out = len(fills) - len(shown)
            table.note = words(
                "run.fills_cut", shown=len(shown), count=len(fills), rest=left_out, file=all_fills
            )
        blocks = [_candles(record, words), table]
    return Section("trades", words("run.trades"), blocks)


def orders(record: RunRecord, words: Words) -> Section:
    placed, unfilled = len(record.table("orders")), run_figures.unfilled(record)
    text = words("run.all_filled", count=placed) if placed else words("run.no_orders")
    blocks: list[Block] = [Message("", text)]
    if not unfilled.empty:
        names = [words.label("reasons", reason) for reason in unfilled.index]
        causes = [words.label("reasons", f"{reason} why") for reason in unfilled.index]
        columns = [
            Column(words("run.reason"), names),
            *columns_of(unfilled, {"orders": COUNT, "partly": COUNT}, "run", words),
            Column(words("run.cause"), causes),
        ]
        note = words("run.unfilled_note", unfilled=unfilled["orders"].sum(), count=placed)
        figure = charts.ranking(unfilled["orders"].set_axis(names), charts.BLUE, ",d")
        height = 30 + 32 * max(len(names), 3)
        blocks = [
            Chart(words("run.by_reason"), figure, height, span=2),
            Table(words("run.unfilled"), columns, note=note, span=4),
        ]
    return Section("orders", words("run.refusals"), blocks)


def _profits(symbols: pd.DataFrame, words: Words) -> list[Block]:
    ends = symbols["profit"]
    if len(ends) > 2 * _BEST_AND_WORST:
        ends = pd.concat([ends.head(_BEST_AND_WORST), ends.tail(_BEST_AND_WORST)])
    figure = charts.ranking(ends, charts.by_sign(ends, words), "+,.2f")
    columns = columns_of(symbols.rename_axis("symbol").reset_index(), _SYMBOLS, "run", words)
    return [
        Chart(words("run.best_and_worst"), figure, 50 + 33 * max(len(ends), 3), span=2),
        Table(words("run.by_symbol"), columns, True, note=words("run.profit_note"), span=4),
    ]


def _last_holdings(held: pd.DataFrame, words: Words) -> Block:
    title = words("run.last_holdings")
    if held.empty:
        return Message(title, words("run.all_cash"))
    gains = (held["price"] / held["avg_price"] - 1).where(held["avg_price"] > 0)
    return Table(title, columns_of(held.assign(gain=gains), _HOLDINGS, "run", words))


def _candles(record: RunRecord, words: Words) -> Block:
    fills, candles = record.table("fills"), record.candles()
    views = {
        str(symbol): _candle_figure(bars, fills[fills["symbol"] == symbol], words)
        for symbol, bars in candles.groupby("symbol", sort=False)
    }
    missing = [symbol for symbol in most_traded(fills) if symbol not in views]
    absent = words("run.no_candles", symbols=", ".join(missing)) if missing else ""
    if not views:
        return Message(words("run.candles"), absent)
    title = words("run.candles") + (f" · {next(iter(views))}" if len(views) == 1 else "")
    is_cut = candles["symbol"].value_counts().max() > _MOST_CANDLES
    cut = words("run.candles_cut", count=_MOST_CANDLES) if is_cut else ""
    note = " ".join(filter(None, [words("run.candle_note"), cut, absent]))
    return Chart(title, [*views.items()], 420, note=note)


def _candle_figure(bars: pd.DataFrame, fills: pd.DataFrame, words: Words) -> Figure:
    # A page has room for only so many candles, so those up to the last fill are kept.
    wanted = int((bars["date"] <= fills["date"].max()).sum()) + _CANDLES_IN_VIEW
    bars = bars.head(max(wanted, _MOST_CANDLES)).tail(_MOST_CANDLES)
    fills = fills[fills["date"] >= bars["date"].iloc[0]]
    dates = pd.DatetimeIndex(bars["date"])
    places = (dates.searchsorted(fills["date"], side="right") - 1).clip(min=0)
    up, down = (
        {"line": {"color": c, "width": 1}, "fillcolor": c} for c in charts.up_and_down(words)
    )
    candles = {
        "type": "candlestick",
        "name": "",
        "x": charts.labels(dates),
        **{name: charts.numbers(bars[name]) for name in ("open", "high", "low", "close")},
        "increasing": up,
        "decreasing": down,
        "showlegend": False,
    }
    marks = [_marks(side, fills.assign(bar=dates[places]), words) for side in _MARKS]
    # The view opens on the stretch with the most fills.
    counts = pd.Series(np.bincount(places, minlength=len(dates)))
    last = int(counts.rolling(_CANDLES_IN_VIEW - 20, min_periods=1).sum().to_numpy().argmax())
    end = min(max(last + 10, _CANDLES_IN_VIEW), len(dates))
    xaxis = {
        "type": "category",  # leaves no gaps for holidays
        "range": [max(end - _CANDLES_IN_VIEW, 0) - 0.5, max(end, _FEWEST_SLOTS) - 0.5],
        "nticks": 4,
        "tickangle": 0,
        "rangeslider": {"visible": True, "thickness": 0.1, "yaxis": {"rangemode": "auto"}},
    }
    return charts.figure([candles, *marks], xaxis=xaxis)


def _marks(side: str, fills: pd.DataFrame, words: Words) -> charts.Trace:
    """A mark for each candle that has fills on that side, at their mean price."""
    fills = fills[fills["side"] == side].assign(paid=lambda rows: rows["price"] * rows["shares"])
    sums = fills.groupby("bar")[["paid", "shares"]].sum()
    shape, color = _MARKS[side]
    return charts.line(
        words(f"run.{side}"),
        sums["paid"] / sums["shares"],
        mode="markers",
        marker={"symbol": shape, "color": color, "size": 11, "line": {"color": "#fff", "width": 1}},
        customdata=charts.numbers(sums["shares"]),
        hovertemplate="%{x}<br>%{customdata:,} × %{y:,.3f}",
    )
