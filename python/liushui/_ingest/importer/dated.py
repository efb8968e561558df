"""Index members, industries and other values that hold from a date."""

import re

import numpy as np
import pandas as pd

from liushui._base.errors import Error
from liushui._base.native import core
from liushui._datadir.columns import STANDARD
from liushui._ingest.importer.frames import Columns, Days, TablePart
from liushui._ingest.importer.sheets import Sheet
from liushui._tabular.cells import column_name

_INDICES = {
    "000016": "sse50",
    "000300": "csi300",
    "399300": "csi300",
    "000905": "csi500",
    "000906": "csi800",
    "000852": "csi1000",
}
_KEYS = ("symbol", "exchange", "name", "date", "time", "start", "end", "out_date", "index")
_ONE_DAY = np.timedelta64(1, "D")
_LONGEST_CLOSURE = np.timedelta64(14, "D")


def read_members(columns: Columns) -> list[TablePart]:
    rows = pd.DataFrame(
        {"symbol": columns.symbols(), "date": columns.days("start", "date", "time")}
    )
    columns.refuse(rows["date"].isna(), "has no date")
    is_spans = "start" in columns
    if is_spans:
        if "end" not in columns and "out_date" not in columns:
            raise Error(
                "It says when members joined but not when any left, so it lists only today's, and "
                "a backtest on them would see the future. Give a list with past members too."
            )
        rows["out"] = _first_days_out(columns)
        columns.refuse(rows["out"] < rows["date"], "ends before it starts")
    rows["weight"] = columns.numbers("weight")
    indices = columns.texts("index").fillna("")
    if columns.sheet.options.table and indices.nunique() > 1:
        raise Error(
            "It holds several indices, which one --table cannot name. Leave the option out."
        )
    parts = []
    for index, listed in rows.groupby(indices):
        name = _members_name(columns.sheet, str(index))
        members = _snapshots(listed) if is_spans else listed[["symbol", "date"]].assign(value=1.0)
        how = f"members {'between two dates' if is_spans else 'on each date'}: use `{name} == 1`"
        parts.append(TablePart("snapshot", members, how, name))
        if "weight" in columns and not is_spans:
            weights = listed[["symbol", "date"]].assign(value=listed["weight"])
            parts.append(TablePart("snapshot", weights, "weights on each date", f"{name}_weight"))
    return parts


def read_industries(columns: Columns) -> list[TablePart]:
    if not any(name in columns for name in ("start", "date", "time")):
        raise Error(
            "Its industries have no dates, so they are today's, and a backtest on them would see "
            "the future. Add a `date` column with the day from which each holds."
        )
    stem = columns.sheet.options.table or "industry"
    return [
        TablePart(
            "forward", _held(columns, columns.spellings(level)), "industries from each date", name
        )
        for level in ("industry", "industry2", "industry3")
        if level in columns and (name := table_name(stem + level.removeprefix("industry")))
    ]


def read_name_changes(columns: Columns) -> list[TablePart]:
    is_st = columns.texts("name").fillna("").str.upper().str.contains("ST").astype(float)
    name = table_name(columns.sheet.options.table or "named_st")
    return [TablePart("forward", _held(columns, is_st), "1 while the name holds ST, else 0", name)]


def read_values(columns: Columns, fill: str) -> list[TablePart]:
    """Each column becomes a table of numbers or of text."""
    sheet, parts = columns.sheet, []
    places = {column_name(sheet.names[p]): p for m, p in sheet.places.items() if m not in _KEYS}
    places |= sheet.others()
    if not places:
        return read_members(columns)
    for heading, place in places.items():
        stem = sheet.options.table
        name = (stem if len(places) == 1 else f"{stem}_{heading}") if stem else heading
        numbers = columns.numbers_unless_text(place)
        values = columns.spellings(place) if numbers is None else pd.Series(numbers)
        name = table_name(sheet.path.stem if name == "value" else name)
        parts.append(TablePart(fill, _held(columns, values), f"values with fill={fill}", name))
    return parts


def table_name(text: str) -> str:
    """Turns text into a name that an expression can use."""
    name = re.sub(r"\W+", "_", text).strip("_")
    if core.standard_field(name) in STANDARD or not name or name[0].isdigit():
        raise Error(
            f"{text!r} cannot name a table. Pass --table with a name that no bar field has."
        )
    return name


def _members_name(sheet: Sheet, index: str) -> str:
    if sheet.options.table:
        return table_name(sheet.options.table)
    if code := re.search(r"\d{1,6}", index):
        return _INDICES.get(code[0].zfill(6), f"index_{code[0].zfill(6)}")
    if "typename" in {label.key for label in sheet.labels}:
        return "st_list"  # tushare's
    # Without the date that tells one snapshot's file from the next.
    stem = re.sub(r"[-_ ]?(19|20)\d\d[-_]?\d\d([-_]?\d\d)?", "", sheet.path.name.partition(".")[0])
    return table_name(stem.lower())


def _first_days_out(columns: Columns) -> Days:
    return columns.days("out_date") if "out_date" in columns else columns.days("end") + _ONE_DAY


def _held(columns: Columns, values: "pd.Series[float] | pd.Series[str]") -> pd.DataFrame:
    """A value that has an end is followed by a blank, unless another takes over by then."""
    days = columns.days("start", "date", "time")
    rows = pd.DataFrame({"symbol": columns.symbols(), "date": days, "value": values})
    columns.refuse(rows["date"].isna(), "has no date")
    if "start" not in columns:
        return rows
    rows = rows.assign(out=_first_days_out(columns)).sort_values(["symbol", "date"], kind="stable")
    following = rows.groupby("symbol")["date"].shift(-1)
    ended = rows[rows["out"].notna() & ~(following <= rows["out"])]
    blanks = ended.assign(date=ended["out"], value=ended["value"].where(ended["out"].isna()))
    return pd.concat([rows, blanks]).drop(columns="out")


def _snapshots(spans: pd.DataFrame) -> pd.DataFrame:
    """The members on each day that they change."""
    symbols, starts, outs = (spans[name].to_numpy() for name in ("symbol", "date", "out"))
    days = np.unique(np.concatenate([starts, outs[~np.isnat(outs)]]))
    frames = []
    for day, following in zip(days, [*days[1:], None], strict=True):
        members = np.unique(symbols[(starts <= day) & ~(outs <= day)])
        if len(members):
            frames.append(pd.DataFrame({"symbol": members, "date": day, "value": 1.0}))
        elif following is not None and following - day > _LONGEST_CLOSURE:
            # Shorter gaps are holidays, and where every span ends is only where the list stops.
            frames.append(pd.DataFrame({"symbol": symbols[:1], "date": day, "value": np.nan}))
    if not frames:
        raise Error("Every member leaves on the day it joins. Check the two date columns.")
    return pd.concat(frames)
