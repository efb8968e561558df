"""Concludes what bars are, and hands them to the store."""

import functools
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa

from liushui._base.clock import DAY
from liushui._base.codes import company_of
from liushui._base.errors import Error
from liushui._datadir import Shelf, write_bars
from liushui._datadir.layout import BAR_MINUTES, MADE_UP, Folder, is_made_up
from liushui._ingest.demo import market
from liushui._ingest.importer.basis import Basis, common_basis, converted, find_basis
from liushui._ingest.importer.options import Options, UndecidedError
from liushui._ingest.importer.periods import WEEKLY, Period, is_weekly
from liushui._ingest.importer.report import Entry, ImportReport
from liushui._ingest.importer.rows import Bars, Claims
from liushui._ingest.importer.symbols import board_of, canonical
from liushui._tabular.dates import show


@dataclass(frozen=True)
class Origin:
    file: str
    form: str
    claims: Claims
    period: Period
    left_out: tuple[str, ...] = ()


@dataclass(frozen=True)
class Ready:
    """One symbol's bars, in shares and yuan."""

    origin: Origin
    symbol: str
    basis: Basis
    table: pa.Table
    span: tuple[int, int]


def made_ready(origin: Origin, bars: Bars, basis: Basis) -> Ready:
    first, last = origin.period.stamped(bars.times)[[0, -1]]
    table = converted(bars, basis, origin.period)
    return Ready(origin, canonical(bars.symbol), basis, table, (first, last))


def find_bases(origin: Origin, each: Iterable[Bars], options: Options) -> dict[str, Basis]:
    """A symbol whose own bars settle nothing follows the others of its kind."""
    kinds: dict[str, dict[str, Basis | Error]] = {}
    weekly = 0
    for bars in each:
        weekly += is_weekly(bars.times // DAY)
        board = board_of(canonical(bars.symbol))
        own = kinds.setdefault(board if board in ("index", "convertible") else "", {})
        try:
            own[bars.symbol] = find_basis(bars, origin.claims, origin.period, options)
        except UndecidedError as error:
            own[bars.symbol] = Error(str(error))  # its traceback would keep the bars alive
    if not options.period and 2 * weekly > sum(map(len, kinds.values())):
        raise Error(WEEKLY)
    bases = {}
    for own in kinds.values():
        decided = {symbol: basis for symbol, basis in own.items() if isinstance(basis, Basis)}
        if not decided:
            raise Error(str(next(iter(own.values()))))
        common = common_basis(decided)
        for symbol in own:
            is_own = symbol in decided and common.verdict.adjust == "bfq"
            bases[symbol] = replace(common, units=decided[symbol].units) if is_own else common
    return bases


class BarWriter:
    def __init__(self, options: Options, report: ImportReport) -> None:
        self._options, self._report = options, report
        self._shelf = functools.cache(functools.partial(Shelf, options.datadir))
        self._listed = functools.cache(lambda *place: Folder(options.datadir.joinpath(*place)))
        self._looked_raw: dict[tuple[str, str, str], str] = {}
        self._adjusted: dict[tuple[str, str, str], str] = {}

    def write(self, ready: Ready) -> None:
        origin, verdict = ready.origin, ready.basis.verdict
        source = self._source_of(origin)
        place = (source, self._options.period or origin.period.name, verdict.adjust)
        self._listed(*place)  # as it was before the first write
        written = write_bars(self._shelf(*place), ready.symbol, ready.table, keep_raw=True)
        first, last = map(show, ready.span)
        if not origin.period.minutes:
            first, last = first[:10], last[:10]
        rows, how = len(ready.table), _read_as(ready)
        entry = Entry(origin.file, "/".join(place), ready.symbol, rows, first, last, written, how)
        self._report._entries.append(entry)
        warning = f"{origin.file}: {ready.basis.warning}"
        if ready.basis.warning and warning not in self._report.warnings[-3:]:
            self._report.warnings.append(warning)
        folder = (os.path.dirname(origin.file), *place[:2])
        if not verdict.is_firm:
            self._looked_raw.setdefault(folder, origin.file)
            for adjust in ("qfq", "hfq"):
                if folder not in self._adjusted and self._is_only_in(place, adjust, ready.symbol):
                    self._adjusted[folder] = adjust
        elif verdict.adjust != "bfq":
            self._adjusted.setdefault(folder, verdict.adjust)

    def _source_of(self, origin: Origin) -> str:
        """Made-up bars and real ones must not end up in one source."""
        given, folders = self._options.source, Path(origin.file).absolute().parts[-4:-1]
        if folders[:1] == (MADE_UP,) and folders[1] in BAR_MINUTES:
            if given and not is_made_up(given):
                raise Error(f"Its bars are made up, so they cannot join the source {given!r}.")
            return MADE_UP
        if given and is_made_up(given) and market.holds_demo(self._options.datadir):
            raise Error(f"The source {given!r} holds the demo's made-up bars. Choose another.")
        return given or origin.claims.vendor.name

    def write_many(self, origin: Origin, each: Callable[[], Iterable[Bars]]) -> None:
        """Goes through the symbols twice: to conclude, and then to write."""
        bases = find_bases(origin, each(), self._options)
        for bars in each():
            self.try_to_write(made_ready(origin, bars, bases[bars.symbol]))

    def try_to_write(self, ready: Ready) -> None:
        try:
            self.write(ready)
        except Error as error:
            self._report._failures.append(f"{ready.origin.file}: {error}")

    def _is_only_in(self, place: tuple[str, str, str], adjust: str, symbol: str) -> bool:
        """Before this import. An evening's adjusted bars always look raw."""
        adjusted, raw = self._listed(*place[:2], adjust), self._listed(*place)
        return adjusted.holds(symbol) and not raw.holds(symbol)

    def warn_of_splits(self) -> None:
        for folder in sorted(self._looked_raw.keys() & self._adjusted.keys()):
            adjust = self._adjusted[folder]
            self._report.warnings.append(
                f"{self._looked_raw[folder]} was stored as raw, but other bars of its source "
                f"are {adjust}. If they were exported alike, import it with --adjust {adjust}."
            )
        held: dict[str, dict[str, set[str]]] = {}
        for entry in self._report._entries:
            if entry.symbol and board_of(entry.symbol) != "index":
                places = held.setdefault(entry.stored_in.split("/")[1], {})
                places.setdefault(entry.stored_in, set()).add(company_of(entry.symbol))
        for places in held.values():
            if set().union(*places.values()) not in places.values():
                self._report.warnings.append(
                    f"The symbols are spread over {', '.join(sorted(places))}, and a backtest "
                    "reads one folder. To use them together, export them with one adjustment "
                    "and import them with one --source."
                )


def _read_as(ready: Ready) -> str:
    origin, basis, names = ready.origin, ready.basis, ready.table.column_names
    facts = [origin.form, f"{origin.period.name} bars"]
    if origin.period.is_start_stamped:
        facts[-1] += ", restamped from their start to their end"
    prices = "raw" if basis.verdict.adjust == "bfq" else basis.verdict.adjust
    facts.append(f"{prices} prices ({basis.verdict.why})")
    if "volume" in names:
        facts.append(basis.units.describe(has_amount="amount" in names))
    if origin.left_out:
        facts.append(f"text left out: {', '.join(origin.left_out)}")
    return "; ".join(facts)
