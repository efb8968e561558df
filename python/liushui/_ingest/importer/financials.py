"""Financial statements. A figure is known from its announcement, never from its period's end."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from liushui._base.errors import Error
from liushui._datadir import files
from liushui._ingest.importer.dated import table_name
from liushui._ingest.importer.frames import Columns, Days, TablePart
from liushui._tabular.cells import column_name
from liushui._tabular.numbers import Floats

_KEYS = ["symbol", "date"]
_NOT_FIGURES = {
    *("symbol", "exchange", "name", "date", "time", "announced", "republished", "period_end"),
    *("end", "report_type", "update_flag", "comp_type", "end_type", "if_adjusted"),
}
# tushare's consolidated statements: before a correction, as they stand, and restated a year on.
_CONSOLIDATED = {"5": 0, "1": 1, "4": 2}


def read_financials(columns: Columns) -> list[TablePart]:
    if "announced" not in columns and "republished" not in columns:
        raise Error(
            "It has report periods but no announcement dates, and a backtest would see figures "
            "months before they were known. Add them, or name them: --column 'NAME=ann_date'."
        )
    days = np.fmax(columns.days("announced"), columns.days("republished"))
    periods = _periods(columns)
    if 2 * (days == periods).sum() > len(days):
        raise Error("Its announcement dates are the periods' last days. Give the real ones.")
    figures = _figures(columns)
    rows = pd.DataFrame({"symbol": columns.symbols(), "date": days, "_period": periods, **figures})
    kinds = columns.texts("report_type").map(_CONSOLIDATED).astype(float)
    rows["_version"] = 3 * np.nan_to_num(columns.numbers("update_flag")) + kinds.fillna(0)
    rows = rows[kinds.notna() | bool(kinds.isna().all())]
    undated = int(rows["date"].isna().sum())
    warning = f"{undated:,} of its rows have no announcement date, and were left out."
    how = "financials, each known from its announcement"
    name = f"{next(iter(figures))}_period"
    return [
        TablePart("financials", rows.dropna(subset="date"), how, name, warning if undated else "")
    ]


def as_known(rows: pd.DataFrame, datadir: Path, period_table: str) -> dict[str, pd.DataFrame]:
    """Gives each figure's latest value on each day, and `period_table` that value's period.

    A restatement of the latest period counts from its own announcement. One of an earlier period
    does not displace a later report, whichever of the two is imported first.
    """
    rows = _one_report_a_day(rows)
    rows[period_table] = rows["_period"].dt.strftime("%Y%m%d").astype(float)
    names = [name for name in rows.columns if name not in (*_KEYS, "_period", "_version")]
    stored = _stored(datadir, period_table, rows["symbol"]).rename(columns={"value": period_table})
    both = pd.concat([stored.assign(_is_new=False), rows.assign(_is_new=True)], ignore_index=True)
    order = both[period_table].fillna(0)
    both = both.assign(_order=order).sort_values([*_KEYS, "_order", "_is_new"], ignore_index=True)
    is_latest = both["_order"] == both.groupby("symbol")["_order"].cummax()
    ruling = both.loc[both.index.to_series().where(is_latest).ffill().astype(int)]
    is_days_last = ~both.duplicated(_KEYS, keep="last")
    is_written = is_days_last & ruling["_is_new"].to_numpy() & (is_latest | ~both["_is_new"])
    values = ruling[is_written.to_numpy()]
    return {
        name: both.loc[is_written, _KEYS].assign(value=values[name].to_numpy()) for name in names
    }


def _periods(columns: Columns) -> Days:
    quarters = columns.texts("period_end").str.upper().str.fullmatch(r"\d{4}Q[1-4]")
    if quarters.notna().all() and quarters.all():
        ends = pd.PeriodIndex(columns.texts("period_end").str.upper(), freq="Q").end_time
        return ends.normalize().to_numpy("datetime64[ns]")
    periods = columns.days("period_end", "end")
    if "period_end" in columns or "end" in columns:
        columns.refuse(np.isnat(periods), "has no report period")
    return periods


def _figures(columns: Columns) -> dict[str, Floats]:
    sheet, figures = columns.sheet, {}
    known = {
        column_name(sheet.names[p]): p for m, p in sheet.places.items() if m not in _NOT_FIGURES
    }
    for heading, place in sorted((known | sheet.others()).items(), key=lambda pair: pair[1]):
        if heading in _NOT_FIGURES or re.search("date$|日期?$", heading):
            continue
        if (numbers := columns.numbers_unless_text(place)) is not None:
            prefix = f"{sheet.options.table}_" if sheet.options.table else ""
            figures[table_name(prefix + heading)] = numbers
    if not figures:
        raise Error("It has announcement dates, but no column of numbers.")
    return figures


def _one_report_a_day(rows: pd.DataFrame) -> pd.DataFrame:
    """Of two versions under one date, only the first can have been known that day."""
    report = [*_KEYS, "_period"]
    rows = rows.drop_duplicates().sort_values([*report, "_version"])
    clashes = rows[rows.duplicated([*report, "_version"])]
    if len(clashes):
        symbol, day = clashes.iloc[0][_KEYS]
        raise Error(
            f"{symbol} has two different reports of one period on {day:%Y-%m-%d}. Keep one."
        )
    return rows.drop_duplicates(report).copy()


def _stored(datadir: Path, name: str, symbols: "pd.Series[str]") -> pd.DataFrame:
    path = datadir / "tables" / f"{name}.parquet"
    if not path.exists():
        return pd.DataFrame(
            {"symbol": symbols[:0], "date": pd.DatetimeIndex([]).as_unit("ns"), "value": 0.0}
        )
    rows: pd.DataFrame = files.read_file(path).to_pandas()
    return rows[rows["symbol"].isin(symbols)]
