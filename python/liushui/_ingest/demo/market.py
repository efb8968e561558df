"""A seeded, made-up daily market: late listings, suspensions, limit days and ex-dates.

Arrays are sessions by symbols, and prices are whole ticks until they are written.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from liushui._base.native import core
from liushui._fs.parquet_format import FORMAT_KEY

Floats = NDArray[np.float64]
Ticks = NDArray[np.int64]
Flags = NDArray[np.bool_]

DEFAULT_SEED = 2020

_FIRST_SESSION = "2020-01-02"
_TICKS_PER_YUAN = 100
_LOWEST_PRICE = 50  # ticks; far above where a rounded limit would equal its base
_MOST_SYMBOLS = 4000  # so that both exchanges' codes stay on the main board
_LOCKED_SHARE = 0.3


class _Events(NamedTuple):
    listed: Flags
    suspended: Flags
    limit_move: NDArray[np.int64]  # 1 closes at the upper limit, -1 at the lower
    dividend_yield: Floats
    bonus: Floats  # new shares per share


def bars_folder(datadir: Path) -> Path:
    return datadir / core.MADE_UP / "1d" / "bfq"


def holds_demo(datadir: Path) -> bool:
    """Whether `write_market` wrote there. Unlike the store's files, its own have no version."""
    try:
        metadata = pq.read_schema(bars_folder(datadir) / f"{_symbol(0)}.parquet").metadata
    except (OSError, pa.ArrowException):
        return False
    return FORMAT_KEY not in (metadata or {})


def write_market(
    datadir: Path, *, symbols: int = 300, sessions: int = 750, seed: int = DEFAULT_SEED
) -> None:
    """Write one Parquet file per symbol to `<datadir>/synthetic/1d/bfq`.

    Raises FileExistsError, having written nothing, if that folder already holds anything.
    """
    if not 1 <= symbols <= _MOST_SYMBOLS:
        raise ValueError(f"symbols must be from 1 to {_MOST_SYMBOLS}, not {symbols}")
    if sessions < 1:
        raise ValueError(f"sessions must be at least 1, not {sessions}")
    random = np.random.default_rng(seed)
    folder = bars_folder(datadir)
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise FileExistsError(f"{folder} already holds files")
    events = _draw_events(random, sessions, symbols)
    columns = _draw_columns(random, events)
    dates = _sessions(sessions)
    values = np.stack(list(columns.values()), axis=-1)
    for number, first in enumerate(events.listed.argmax(axis=0)):
        bars = pd.DataFrame(values[first:, number], index=dates[first:], columns=list(columns))
        bars.to_parquet(folder / f"{_symbol(number)}.parquet")


def _sessions(count: int) -> pd.DatetimeIndex:
    """The exchanges' real sessions. With others, `is_last` would be true all through a holiday."""
    first = int(np.datetime64(_FIRST_SESSION).astype(np.int64))
    days = core.Calendar().sessions(first, first + 2 * count + 14)[:count]
    return pd.DatetimeIndex(days.astype("datetime64[D]"), name="date").as_unit("ns")


def _symbol(number: int) -> str:
    offset, in_shenzhen = divmod(number, 2)
    return f"{1 + offset:06d}.SZ" if in_shenzhen else f"{600000 + offset}.SH"


def _draw_events(random: np.random.Generator, sessions: int, symbols: int) -> _Events:
    shape = (sessions, symbols)
    session = np.arange(sessions)[:, None]
    late = random.random(symbols) < 0.15
    late[0] = False  # the market must span every session
    first = np.where(late, random.integers(max(1, sessions * 3 // 4), size=symbols), 0)
    seasoned = session > first
    suspended = _draw_suspensions(random, shape) & seasoned
    trading = seasoned & ~suspended
    limit_move = random.choice([-1, 0, 1], size=shape, p=[0.005, 0.989, 0.006]) * trading
    anniversary = random.integers(core.SESSIONS_PER_YEAR, size=symbols)
    ex_date = (session % core.SESSIONS_PER_YEAR == anniversary) & trading
    dividend_yield = random.uniform(0.005, 0.03, shape) * ex_date
    bonus = random.choice([0.0, 0.3, 0.5, 1.0], size=shape, p=[0.8, 0.1, 0.05, 0.05]) * ex_date
    return _Events(session >= first, suspended, limit_move, dividend_yield, bonus)


def _draw_suspensions(random: np.random.Generator, shape: tuple[int, int]) -> Flags:
    session = np.arange(shape[0])[:, None]
    starts = random.random(shape) < 0.002
    resumes = np.where(starts, session + random.integers(1, 15, shape), 0)
    return np.asarray(session < np.maximum.accumulate(resumes, axis=0))


def _draw_returns(random: np.random.Generator, events: _Events) -> Floats:
    sessions, symbols = events.listed.shape
    market = random.normal(0.0002, 0.01, (sessions, 1))
    specific = random.normal(0, 0.015, (sessions, symbols))
    # Doubling or vanishing, once clipped to the band, closes exactly at a limit.
    returns = np.where(events.limit_move != 0, events.limit_move, market + specific)
    return np.where(events.listed & ~events.suspended, returns, 0.0)


def _draw_closes(random: np.random.Generator, events: _Events) -> tuple[Ticks, Ticks]:
    """Return `preclose` and `close`. Each day's band depends on the last rounded close."""
    returns = _draw_returns(random, events)
    preclose, close = np.empty((2, *returns.shape), dtype=np.int64)
    last = _whole_ticks(random.uniform(5, 60, len(close[0])) * _TICKS_PER_YUAN)
    for day in range(len(returns)):
        dividend = _whole_ticks(last * events.dividend_yield[day])
        ex_rights = _whole_ticks((last - dividend) / (1 + events.bonus[day]))
        preclose[day] = np.maximum(ex_rights, _LOWEST_PRICE)
        last = close[day] = _within_band(preclose[day] * (1 + returns[day]), preclose[day])
    return preclose, close


def _draw_columns(random: np.random.Generator, events: _Events) -> dict[str, Floats]:
    preclose, close = _draw_closes(random, events)
    locked = (events.limit_move != 0) & (random.random(close.shape) < _LOCKED_SHARE)
    open_, high, low = (
        np.where(locked | events.suspended, close, price)
        for price in _draw_ranges(random, preclose, close)
    )
    volume = _draw_volumes(random, locked, events.suspended)
    return {
        "open": open_ / _TICKS_PER_YUAN,
        "high": high / _TICKS_PER_YUAN,
        "low": low / _TICKS_PER_YUAN,
        "close": close / _TICKS_PER_YUAN,
        "volume": volume,
        "amount": np.rint(volume * (open_ + high + low + close) / 4) / _TICKS_PER_YUAN,
        "preclose": preclose / _TICKS_PER_YUAN,
        "tradestatus": np.where(events.suspended, 0.0, 1.0),
        "isST": np.zeros(close.shape),
        "turn": np.round(100 * volume / _draw_float_shares(random, events), 6),
    }


def _draw_ranges(
    random: np.random.Generator, preclose: Ticks, close: Ticks
) -> tuple[Ticks, Ticks, Ticks]:
    """Return `open`, `high` and `low`."""
    gap, rise, fall = random.normal(0, 0.006, (3, *close.shape))
    open_ = _within_band(preclose * (1 + gap), preclose)
    high = _within_band(np.maximum(open_, close) * (1 + np.abs(rise)), preclose)
    low = _within_band(np.minimum(open_, close) * (1 - np.abs(fall)), preclose)
    return open_, high, low


def _draw_volumes(random: np.random.Generator, locked: Flags, suspended: Flags) -> Floats:
    typical = random.uniform(2e6, 2e7, locked.shape[1])
    # At a locked limit one side of the book is nearly empty.
    shares = typical * random.lognormal(0, 0.4, locked.shape) * np.where(locked, 0.03, 1.0)
    return np.where(suspended, 0.0, np.ceil(shares))


def _draw_float_shares(random: np.random.Generator, events: _Events) -> Floats:
    at_first = random.uniform(1.5e8, 2e9, events.bonus.shape[1])
    return at_first * np.cumprod(1 + events.bonus, axis=0)


def _within_band(price: Floats, preclose: Ticks) -> Ticks:
    """Clip to the exchanges' 10% limits, each rounded half up to the tick."""
    lower, upper = (preclose * 90 + 50) // 100, (preclose * 110 + 50) // 100
    return np.clip(_whole_ticks(price), np.maximum(lower, _LOWEST_PRICE), upper)


def _whole_ticks(price: Floats) -> Ticks:
    return np.floor(price + 0.5).astype(np.int64)
