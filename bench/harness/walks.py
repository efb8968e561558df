"""One symbol's bars, as a seeded random walk."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.float64]

DAILY_VOLATILITY = 0.02
SESSIONS_A_YEAR = 243
LOWEST_PRICE, HIGHEST_PRICE = 5.0, 150.0


def traded_rows(random: np.random.Generator, count: int) -> NDArray[np.bool_]:
    """Lists one symbol in ten late, and suspends each for about 1% of the time."""
    traded = np.ones(count, dtype=np.bool_)
    if random.random() < 0.1:
        traded[: random.integers(count * 9 // 10)] = False
    for start in random.integers(1, count, size=count // 500):
        traded[start : start + random.integers(1, 10)] = False
    return traded


def adjusted_bars(
    random: np.random.Generator, stamps: pd.DatetimeIndex, bars_per_session: int
) -> pd.DataFrame:
    volatility = DAILY_VOLATILITY / np.sqrt(bars_per_session)
    close = _walk(random, len(stamps), volatility).round(2)
    columns = _bars_around(random, close, _previous(close), volatility, 5e6 / bars_per_session)
    return pd.DataFrame(columns, index=stamps)


def raw_daily_bars(random: np.random.Generator, stamps: pd.DatetimeIndex) -> pd.DataFrame:
    """Bars as traded, with a `preclose` column that shows one ex-date a year."""
    ratios = _yearly_ex_date_ratios(random, len(stamps))
    close = (_walk(random, len(stamps), DAILY_VOLATILITY) * ratios.cumprod()).round(2)
    preclose = (_previous(close) * ratios).round(2)
    columns = _bars_around(random, close, preclose, DAILY_VOLATILITY, 5e6)
    return pd.DataFrame({**columns, "preclose": preclose}, index=stamps)


def forward_adjusted(raw: pd.DataFrame) -> pd.DataFrame:
    """By ratio. As with vendors, volume and amount stay as they traded."""
    factor = (raw["close"].shift() / raw["preclose"]).fillna(1).cumprod()
    bars = raw.drop(columns="preclose")
    prices = ["open", "high", "low", "close"]
    bars[prices] = bars[prices].mul(factor / factor.iloc[-1], axis=0).round(2)
    return bars


def _walk(random: np.random.Generator, count: int, volatility: float) -> Floats:
    span = np.log(HIGHEST_PRICE / LOWEST_PRICE)
    steps = volatility * random.standard_normal(count).clip(-4, 4)
    path = random.uniform(0.1, 0.6) * span + steps.cumsum()
    # Reflected at both ends, so that ten years leave neither penny stocks nor unaffordable lots.
    reflected = span - np.abs(path % (2 * span) - span)
    return np.asarray(LOWEST_PRICE * np.exp(reflected))


def _previous(close: Floats) -> Floats:
    return np.concatenate([close[:1], close[:-1]])


def _yearly_ex_date_ratios(random: np.random.Generator, count: int) -> Floats:
    ratios = np.ones(count)
    rows = np.arange(random.integers(1, SESSIONS_A_YEAR), count, SESSIONS_A_YEAR)
    after_cash = random.uniform(0.97, 0.99, len(rows))
    bonus = np.where(random.random(len(rows)) < 0.1, 0.3, 0.0)
    ratios[rows] = after_cash / (1 + bonus)
    return ratios


def _bars_around(
    random: np.random.Generator,
    close: Floats,
    preclose: Floats,
    volatility: float,
    typical_volume: float,
) -> dict[str, Floats]:
    gap, rise, fall = 0.25 * volatility * random.uniform(-1, 1, (3, len(close)))
    open_ = (preclose * (1 + gap)).round(2)
    high = (np.maximum(open_, close) * (1 + np.abs(rise))).round(2)
    low = (np.minimum(open_, close) * (1 - np.abs(fall))).round(2)
    volume = np.ceil(typical_volume * random.lognormal(0, 0.5, len(close)))
    amount = (volume * (open_ + high + low + close) / 4).round(2)
    return {
        "open": open_,
        "high": high,
        "low": low,
        "close": close,
        "volume": volume,
        "amount": amount,
    }
