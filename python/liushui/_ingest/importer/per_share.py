"""Tells, above all by the stored bars, whether a table's amounts are for ten shares."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from liushui._base.errors import Error
from liushui._base.native import core
from liushui._datadir import merge, read_bars, reference
from liushui._datadir.columns import DAY_NS, field, show_day, times_of

_MOST_SYMBOLS = 100
_HALF_FEN = 0.005  # vendors round a restated close to the fen, whatever the tick
_SHARE_OF_FALL = 0.25  # ample for buy-backs and rounding, and far from a factor of ten
_WIDEST_GAP = 0.06  # the most by which an open usually differs from the previous close
_MOST_NEW_SHARES = 3  # 10转30 is as far as companies have gone


class _Fall(NamedTuple):
    """What the bars show of an ex-date."""

    close: float
    after: float
    """The previous close as it was restated, or failing that the open."""
    slack: float

    def fits(self, price: float) -> bool:
        return bool(abs(price - self.after) <= self.slack)


class _Step(NamedTuple):
    """An ex-date's fall, beside the prices that the table's amounts would leave."""

    symbol: str
    day: int
    fall: _Fall
    per_share: float
    """The price that the amounts leave if they are for one share."""
    per_ten: float

    @property
    def verdict(self) -> int:
        """1 if only amounts for ten shares fit, -1 if only those for one do, and else 0."""
        return self.fall.fits(self.per_ten) - self.fall.fits(self.per_share)


class Evidence:
    """The raw daily bars of a datadir, as they are when it is made."""

    def __init__(self, datadir: Path) -> None:
        sources = core.real_sources(datadir)
        self._folders = [core.Folder(datadir / source / "1d" / "bfq") for source in sources]

    def for_ten_shares(self, actions: pd.DataFrame, amounts: list[str]) -> str | None:
        """A case in words, if more ex-dates fit a tenth of these `amounts` than the whole."""
        steps = list(self._steps(actions, amounts))
        verdicts = [step.verdict for step in steps]
        if not any(verdicts):
            return _too_many_new_shares(actions, amounts)
        if sum(verdicts) <= 0:
            return None
        first = steps[verdicts.index(1)]
        return (
            f"the bars show amounts for 10 shares on {verdicts.count(1)} of {len(steps)} ex-dates: "
            f"on {show_day(first.day)}, {first.symbol} went from {first.fall.close:g} to "
            f"{first.fall.after:g}, and not to {first.per_share:.2f}."
        )

    def _steps(self, actions: pd.DataFrame, amounts: list[str]) -> Iterator[_Step]:
        stored = [
            (str(symbol), rows)
            for symbol, rows in actions.groupby("symbol")
            if any(folder.holds(str(symbol)) for folder in self._folders)
        ]
        scale = [0.1 if name in amounts else 1 for name in reference.AMOUNTS]
        for symbol, rows in stored[:: 1 + len(stored) // _MOST_SYMBOLS]:
            days = rows["ex_date"].to_numpy("datetime64[D]").astype(np.int64).tolist()
            given = rows.reindex(columns=reference.AMOUNTS).fillna(0).to_numpy(np.float64)
            falls = self._falls(symbol, days)
            for day, row in zip(days, given[:, None], strict=True):
                if fall := falls.get(day):
                    prices = (core.ex_price(fall.close, row * by, symbol) for by in (1, scale))
                    yield _Step(symbol, day, fall, *prices)

    def _falls(self, symbol: str, days: list[int]) -> dict[int, _Fall]:
        """The fall on each of these days that has a bar, from the most exact source."""
        found: dict[int, _Fall] = {}
        for bars in self._bars(symbol):
            dates, close = times_of(bars)[1:] // DAY_NS, field(bars, "close")[:-1]
            preclose, factor = field(bars, "preclose")[1:], field(bars, "factor")
            with np.errstate(all="ignore"):
                restated = np.where(preclose > 0, preclose, close * factor[:-1] / factor[1:])
            is_exact = restated > 0
            after = np.where(is_exact, restated, field(bars, "open")[1:])
            slack = _SHARE_OF_FALL * np.abs(close - after)
            slack += np.where(is_exact, _HALF_FEN, _WIDEST_GAP * close)
            shows = np.where(is_exact, close - after > _HALF_FEN / 10, (after > 0) & (close > 0))
            for row in np.flatnonzero(shows & np.isin(dates, days)):
                fall = _Fall(float(close[row]), float(after[row]), float(slack[row]))
                if fall.slack <= found.get(int(dates[row]), fall).slack:
                    found[int(dates[row])] = fall
        return found

    def _bars(self, symbol: str) -> Iterator[pa.Table]:
        for folder in self._folders:
            # A damaged file is no evidence, and no reason to refuse the table.
            with contextlib.suppress(Error):
                for file in filter(None, folder.files_of(symbol) if folder.holds(symbol) else ()):
                    yield merge.in_order(read_bars(Path(file), daily=True), file)


def _too_many_new_shares(actions: pd.DataFrame, amounts: list[str]) -> str | None:
    """Says so if stocks get too many new shares. A fund may split its units by any number."""
    shares = actions.reindex(columns=[name for name in ("bonus", "transfer") if name in amounts])
    given = shares.sum(axis=1)
    kinds = actions["symbol"][given > 0].map(core.board_of).map(core.kind_of)
    usual = given[given > 0][kinds == "stock"].median()
    if not usual > _MOST_NEW_SHARES:
        return None
    return (
        f"its bonus issues are mostly of about {usual:g} new shares, which must be for 10 shares."
    )
