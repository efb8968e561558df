"""A Qlib directory: a calendar, and one file of float32 for each symbol and field."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from liushui._base.errors import Error
from liushui._fs.text import decode
from liushui._ingest.importer import symbols
from liushui._ingest.importer.basis import off_tick
from liushui._ingest.importer.rows import PRICES, Bars
from liushui._ingest.importer.vocabulary import label_of
from liushui._tabular.cells import BadCellError
from liushui._tabular.dates import NO_TIME, DateReader, Times
from liushui._tabular.numbers import Floats

_FIELDS = (*PRICES, "volume", "amount", "factor")


def root_of(folder: Path) -> Path | None:
    """The Qlib directory, given itself, its `features`, or one symbol's folder in that."""
    for root in (folder, *folder.absolute().parents[:2]):
        is_within = root == folder or "features" in folder.absolute().parts[-2:]
        if is_within and (root / "features").is_dir() and (root / "calendars").is_dir():
            return root
    return None


def frequencies(root: Path) -> list[str]:
    names = sorted(path.stem for path in (root / "calendars").glob("*.txt"))
    found = [name for name in names if next((root / "features").glob(f"*/*.{name}.bin"), None)]
    if not found:
        raise Error("It looks like a Qlib directory, but no features match a file in calendars/.")
    return found


def universes(root: Path) -> list[Path]:
    """The lists of members. all.txt is none: it only says which dates have data."""
    return sorted(path for path in (root / "instruments").glob("*.txt") if path.stem != "all")


def read_calendar(path: Path) -> Times:
    lines = decode(path.read_bytes(), path).strip().splitlines()
    try:
        times = DateReader().read(pa.array(lines, pa.string()))
    except BadCellError as error:
        raise Error(f"{path}, line {error.row + 1} holds {error}") from None
    is_plausible = len(times) and times[0] > 0 and times[-1] < 4e9 and NO_TIME not in times
    if not is_plausible or (np.diff(times) <= 0).any():
        raise Error(f"{path} is damaged: it must list ascending dates, one a line.")
    return times


def folders(root: Path, within: Path, frequency: str) -> Iterator[Path]:
    is_one = within.absolute().parent.name == "features"
    found = [within] if is_one else sorted((root / "features").iterdir())
    return (folder for folder in found if next(folder.glob(f"*.{frequency}.bin"), None))


def field_files(folder: Path, frequency: str) -> list[Path]:
    return sorted(folder.glob(f"*.{frequency}.bin"))


def read_symbol(folder: Path, frequency: str, calendar: Times) -> Bars:
    """Reads one symbol's bars as Qlib stores them, which is adjusted."""
    spans = {}
    for path in field_files(folder, frequency):
        name = path.name.removesuffix(f".{frequency}.bin").lower()
        meaning = label_of(name).meaning
        spans[meaning if meaning in _FIELDS else name] = _read_field(path, len(calendar))
    if "close" not in spans:
        raise Error(f"{folder} has no close.{frequency}.bin.")
    first, close = spans["close"]
    for name, (start, values) in spans.items():
        if name in _FIELDS and (start, len(values)) != (first, len(close)):
            raise Error(f"{folder} is damaged: close and {name} cover different dates.")
    columns = {}
    for name, (start, values) in spans.items():
        spread = np.full(len(calendar), np.nan)
        spread[start : start + len(values)] = values
        columns[str(name)] = spread[first : first + len(close)]
    if any((columns[name] < 0).any() for name in ("volume", "factor") if name in columns):
        raise Error(f"{folder} is damaged: it has a negative volume or factor.")
    return Bars(symbols.spelling(folder.name), calendar[first : first + len(close)], columns)


def has_adjusted_volume(bars: Bars) -> bool | None:
    """Qlib's own data divides volume by the factor, which leaves fractions. Others' does not."""
    volume, factor = bars.get("volume"), bars.get("factor")
    if (bars.get("amount") > 0).any():
        # Amount over price is the traded volume, so its ratio to the right one is steady.
        ratio = (
            bars.get("amount") * factor / np.where(volume > 0, volume * bars.get("close"), np.nan)
        )
        ratio, steps = np.log(ratio[ratio > 0]), np.log(factor[ratio > 0])
        if len(steps) and steps.std() > 0.05:
            return bool((ratio - steps).std() < ratio.std())
    small = volume[(volume > 0) & (volume < 2**21) & (factor != 1)]  # larger float32s are whole
    return bool((small % 1 != 0).mean() > 0.5) if len(small) >= 5 else None


def as_traded(bars: Bars, *, adjusted_volume: bool) -> tuple[Bars, Bars, bool]:
    """The bars with traded volumes; with traded prices too; and whether those lie on the tick."""
    factor = np.where(bars.get("factor") > 0, bars.get("factor"), np.nan)
    columns = dict(bars.columns)
    if adjusted_volume and "volume" in columns:
        columns["volume"] = np.round(columns["volume"] * factor, 2)
    raw = {name: columns[name] / factor for name in columns.keys() & PRICES}
    close = raw["close"][~np.isnan(columns["close"])]
    misses = np.isnan(close) | off_tick(close, bars.symbol)
    is_exact = bool(len(close) and misses.mean() <= 0.02)
    return replace(bars, columns=columns), replace(bars, columns=columns | raw), is_exact


def _read_field(path: Path, days: int) -> tuple[int, Floats]:
    """The calendar line of the first value, and the values."""
    content = path.read_bytes()
    if len(content) % 4 or len(content) < 8:
        raise Error(f"{path} is cut short.")
    values = np.frombuffer(content, "<f4")
    with np.errstate(invalid="ignore"):
        start = float(values[0])
        if not (start.is_integer() and 0 <= start <= days - (len(values) - 1)):
            raise Error(f"{path} is damaged, or does not go with this calendar: it runs past it.")
        if (np.abs(values) > 1e15).any() and path.name.partition(".")[0].lower() in _FIELDS:
            raise Error(f"{path} is damaged: it holds an impossible number.")
        values = np.where(np.isinf(values), np.float32("nan"), values)[1:]
        if path.name.lower().startswith(("volume", "amount")):
            return int(start), values.astype(np.float64)
    return int(start), np.asarray(pa.array(values).cast(pa.string()).cast(pa.float64()))
