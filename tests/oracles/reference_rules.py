"""The exchanges' dated figures for the reference account, kept apart from the engine's tables."""

from datetime import date
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_UP, Decimal

import pandas as pd

ZERO = Decimal(0)
FEN = Decimal("0.01")

_BOARDS = {"68": "star", "30": "chinext", "92": "beijing", "51": "fund", "39": "index"}


def exact(number):
    return Decimal(str(number))


def fen(amount):
    return Decimal(amount).quantize(FEN, ROUND_HALF_UP)


def board(symbol):
    return _BOARDS.get(symbol[:2], "main")


def tick(symbol):
    return Decimal("0.001") if board(symbol) == "fund" else FEN


def to_tick(symbol, price, rounding=ROUND_HALF_UP):
    return price.quantize(tick(symbol), rounding)


def limit_rate(symbol, day, st):
    kind = board(symbol)
    if kind == "beijing":
        return exact(0.3)
    if kind == "star" or (kind == "chinext" and day >= date(2020, 8, 24)):
        return exact(0.2)
    return exact(0.05 if st and kind != "fund" and day < date(2026, 7, 6) else 0.1)


def band(symbol, base, rate):
    """The lower and the upper limit."""
    inward = board(symbol) == "beijing"
    return (
        to_tick(symbol, base * (1 - rate), ROUND_CEILING if inward else ROUND_HALF_UP),
        to_tick(symbol, base * (1 + rate), ROUND_FLOOR if inward else ROUND_HALF_UP),
    )


def lot(symbol):
    """The least size of an order, and the step above it."""
    return {"star": (200, 1), "beijing": (100, 1)}.get(board(symbol), (100, 100))


def whole_lots(symbol, shares):
    least, step = lot(symbol)
    return 0 if shares < least else shares - shares % step


def is_legal_sale(symbol, shares, held):
    """An odd remainder goes only whole, alone or together with whole lots."""
    step = lot(symbol)[1]
    with_remainder = step > 1 and shares % step == held % step
    return shares in (held, whole_lots(symbol, shares)) or with_remainder


def _in_force(day, rows):
    return next(value for start, value in reversed(rows) if day >= date.fromisoformat(start))


def stamp_duty(symbol, day, buys, amount):
    rows = [
        ("2005-01-24", (0.001, 0.001)),
        ("2007-05-30", (0.003, 0.003)),
        ("2008-04-24", (0.001, 0.001)),
        ("2008-09-19", (0, 0.001)),
        ("2023-08-28", (0, 0.0005)),
    ]
    rate = 0 if board(symbol) == "fund" else _in_force(day, rows)[not buys]
    return fen(amount * exact(rate))


def transfer_fee(symbol, day, shares, amount):
    if board(symbol) == "fund":
        return ZERO
    if day >= date(2022, 4, 29):
        return fen(amount * exact(0.00001))
    if day >= date(2015, 8, 1):
        return fen(amount * exact(0.000025 if board(symbol) == "beijing" else 0.00002))
    if not symbol.endswith("SH"):
        return ZERO
    rows = [("2005-01-01", 0.001), ("2012-06-01", 0.00075), ("2012-09-01", 0.0006)]
    return max(fen(shares * exact(_in_force(day, rows))), Decimal(1))


def withheld_rate(record_date):
    rows = [("2005-01-01", 0.2), ("2005-06-13", 0.1), ("2013-01-01", 0.05), ("2015-09-08", 0)]
    return exact(_in_force(record_date, rows))


def dividend_tax_rate(record_date, bought, sold):
    if record_date >= date(2013, 1, 1):
        for months, rate in ((1, 0.2), (12, 0.1)):
            if sold <= (bought + pd.DateOffset(months=months)).date():
                return exact(rate)
    return withheld_rate(record_date)
