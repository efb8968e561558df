"""Tells the tables that are not bars apart by their columns, and writes them to the datadir."""

import functools
from collections.abc import Iterator

import pandas as pd

from liushui import _datadir
from liushui._base.errors import Error
from liushui._ingest.importer import actions, dated, financials, listings
from liushui._ingest.importer.frames import Columns, TablePart
from liushui._ingest.importer.options import NotDataError, Options
from liushui._ingest.importer.per_share import Evidence
from liushui._ingest.importer.report import ImportEntry, ImportLog
from liushui._ingest.importer.sheets import Sheet

_MEMBERS = {"symbol", "exchange", "name", "date", "time", "start", "end", "out_date"}
_LIST_EXTRAS = {"type", "type_name", "is_new"}


def read_reference(sheet: Sheet) -> list[TablePart]:
    def has(*meanings: str) -> bool:
        return any(meaning in sheet for meaning in meanings)

    meanings, others = set(sheet.places), set(sheet.others())
    is_dated = has("date", "time", "start")
    if sheet.options.fill and is_dated:
        return dated.read_values(Columns(sheet), sheet.options.fill)
    if has(*actions.MEANINGS) and (has("ex_date") or (has("time") and has("rights_price"))):
        return actions.read_actions(Columns(sheet))
    has_listings = has("list_date", "delist_date") or (has("start") and "type" in others)
    if has("symbol") and has_listings and not has("announced", "period_end", "index"):
        return listings.read_securities(Columns(sheet))
    if has("change_reason") and has("start"):
        return dated.read_name_changes(Columns(sheet))
    if has("announced", "republished", "period_end") or (has("end") and not has("start")):
        if has("ex_date", "progress"):
            raise Error("It has ex-dates but no amounts. Name them: --column 'NAME=cash_per_10'.")
        return financials.read_financials(Columns(sheet))
    if has("symbol") and has("industry", "industry2", "industry3"):
        return dated.read_industries(Columns(sheet))
    is_plain_list = meanings <= _MEMBERS and others <= _LIST_EXTRAS
    if has("symbol") and is_dated and (is_plain_list or has("index", "weight")):
        return dated.read_members(Columns(sheet))
    if has("is_open") or (is_dated and not others and meanings <= {"date", "time"}):
        return listings.read_calendar(Columns(sheet))
    failure = Error if is_dated or has("symbol", "close", "ex_date") else NotDataError
    raise failure(
        f"Its columns ({', '.join(sheet.names[:12])}) are not those of bars or of a known table. "
        "For bars, name the date and the close, as in --column 'NAME=close'. For values by symbol "
        "and date, pass --fill forward, snapshot or none."
    )


def write_parts(parts: list[tuple[str, TablePart]], options: Options, log: ImportLog) -> None:
    """Each table is rewritten once, however many files add to it."""
    groups: dict[tuple[object, ...], list[tuple[str, TablePart]]] = {}
    for file, part in _without_doubtful_actions(parts, options, log):
        log.warnings += [f"{file}: {part.warning}"] if part.warning else []
        # Lists of other shapes complement each other, which is for the store to merge.
        apart = file if part.kind == "calendar" else ""
        key = (part.kind, part.name, apart, *part.rows.columns)
        groups.setdefault(key, []).append((file, part))
    for group in groups.values():
        files, part = [file for file, _ in group], group[0][1]
        rows = pd.concat([each.rows for _, each in group], ignore_index=True)
        try:
            for place, table, written in _write(part, rows, options):
                days = table[next(name for name in table.columns if name.endswith("date"))].dropna()
                span = [f"{day:%Y-%m-%d}" for day in (days.min(), days.max())] if len(days) else []
                first, last = span or (None, None)
                entry = ImportEntry(
                    name_of(files), place, None, len(table), first, last, written, part.read_as
                )
                log.entries.append(entry)
        except Error as error:
            log.failures.append(f"{name_of(files)}: {error}")


def _without_doubtful_actions(
    parts: list[tuple[str, TablePart]], options: Options, log: ImportLog
) -> Iterator[tuple[str, TablePart]]:
    """The bars of this import are stored by now, so they are evidence too."""
    evidence = functools.cache(lambda: Evidence(options.datadir))
    for file, part in parts:
        case = part.per_share and evidence().for_ten_shares(part.rows, list(part.per_share))
        if case and options.per != 1:
            name, heading = next(iter(part.per_share.items()))
            # A heading that says "per share" outranks --per.
            mend = f"--column '{heading}={name}_per_10'" if options.per else "--per 10"
            log.failures.append(
                f"{file}: It would be read per share, but {case} Pass {mend}, or --per 1 to store "
                "the amounts as they are."
            )
            continue
        if case:
            log.warnings.append(f"{file}: It was read per share, as --per says, but {case}")
        yield file, part


def name_of(files: list[str]) -> str:
    others = len(set(files)) - 1
    return f"{files[0]} and {others:,} more" if others else files[0]


def _write(
    part: TablePart, rows: pd.DataFrame, options: Options
) -> list[tuple[str, pd.DataFrame, _datadir.Written]]:
    datadir = options.datadir
    if part.kind in ("securities", "actions", "calendar"):
        written = getattr(_datadir, f"write_{part.kind}")(datadir, rows)
        return [(f"reference/{part.kind}", rows, written)]
    tables, fill = {part.name: rows}, part.kind
    if part.kind == "financials":
        tables, fill = financials.as_known(rows, datadir, part.name), "forward"
    return [
        (f"tables/{name}", table, _datadir.write_table(datadir, name, table, fill=fill))
        for name, table in tables.items()
        if table["value"].notna().any() or (datadir / "tables" / f"{name}.parquet").exists()
    ]
