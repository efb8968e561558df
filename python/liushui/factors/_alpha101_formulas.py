"""The formulas of Zura Kakushadze, "101 Formulaic Alphas" (2015), by their numbers there.

Lengths are rounded down, and steps that change nothing, such as the rank of a rank, are left out.
`$traded` is today's figure of whatever `$adv20` averages.
docs/reference/factors.md gives the other readings.
"""

_BEND = "((delay(close, 20) - delay(close, 10)) / 10 - (delay(close, 10) - close) / 10)"
_MONEY_FLOW = "((close - low) - (high - close)) / (high - low) * volume"
_MID = "(high + low) / 2"


def _blend(first: str, weight: float, second: str) -> str:
    return f"({first} * {weight} + {second} * (1 - {weight}))"


def _trend_or_reversal(n: int) -> str:
    steady = f"ts_min(delta(close, 1), {n}) > 0 or ts_max(delta(close, 1), {n}) < 0"
    return f"where({steady}, delta(close, 1), -delta(close, 1))"


def _corr_or_0(x: str, y: str, n: int) -> str:
    """A correlation that is 0 if either series is flat, but still NaN while warming up."""
    return f"fill_null(ts_corr({x}, {y}, {n}), 0 * ts_sum({x} + {y}, {n}))"


def _corr_of_ranks(price: str, price_n: int, adv: str, adv_n: int, n: int) -> str:
    """A slow average keeps one rank for weeks, and a NaN here would blank every window over it."""
    return _corr_or_0(f"ts_rank({price}, {price_n})", f"ts_rank({adv}, {adv_n})", n)


FORMULAS = {
    1: "rank(ts_argmax(signed_power(where(returns < 0, ts_std(returns, 20), close), 2), 5)) - 0.5",
    2: "-ts_corr(rank(delta(log(volume), 2)), rank((close - open) / open), 6)",
    3: "-ts_corr(rank(open), rank(volume), 10)",
    4: "-ts_rank(rank(low), 9)",
    5: "-rank(open - ts_mean($vwap, 10)) * rank(close - $vwap)",
    6: "-ts_corr(open, volume, 10)",
    7: "where($adv20 < $traded, -ts_rank(abs(delta(close, 7)), 60) * sign(delta(close, 7)), -1)",
    8: "-rank(delta(ts_sum(open, 5) * ts_sum(returns, 5), 10))",
    9: _trend_or_reversal(5),
    10: f"rank({_trend_or_reversal(4)})",
    11: "(rank(ts_max($vwap - close, 3)) + rank(ts_min($vwap - close, 3)))"
    " * rank(delta(volume, 3))",
    12: "-sign(delta(volume, 1)) * delta(close, 1)",
    13: "-rank(ts_cov(rank(close), rank(volume), 5))",
    14: "-rank(delta(returns, 3)) * ts_corr(open, volume, 10)",
    15: "-ts_sum(rank(ts_corr(rank(high), rank(volume), 3)), 3)",
    16: "-rank(ts_cov(rank(high), rank(volume), 5))",
    17: "-rank(ts_rank(close, 10)) * rank(delta(delta(close, 1), 1))"
    " * rank(ts_rank($traded / $adv20, 5))",
    18: "-rank(ts_std(abs(close - open), 5) + (close - open) + ts_corr(close, open, 10))",
    19: "-sign(delta(close, 7)) * (1 + rank(1 + ts_sum(returns, 250)))",
    20: "-rank(open - delay(high, 1)) * rank(open - delay(close, 1)) * rank(open - delay(low, 1))",
    21: "where(ts_mean(close, 8) + ts_std(close, 8) < ts_mean(close, 2), -1,"
    " where(ts_mean(close, 2) < ts_mean(close, 8) - ts_std(close, 8), 1,"
    " where($traded / $adv20 >= 1, 1, -1)))",
    22: "-delta(ts_corr(high, volume, 5), 5) * rank(ts_std(close, 20))",
    23: "where(ts_mean(high, 20) < high, -delta(high, 2), 0)",
    24: "where(delta(ts_mean(close, 100), 100) / delay(close, 100) <= 0.05,"
    " ts_min(close, 100) - close, -delta(close, 3))",
    25: "rank(-returns * $adv20 * $vwap * (high - close))",
    26: "-ts_max(ts_corr(ts_rank(volume, 5), ts_rank(high, 5), 5), 3)",
    27: "where(rank(ts_mean(ts_corr(rank(volume), rank($vwap), 6), 2)) > 0.5, -1, 1)",
    28: f"scale(ts_corr($adv20, low, 5) + {_MID} - close)",
    29: "ts_min(rank(scale(log(ts_min(rank(-delta(close, 5)), 2)))), 5)"
    " + ts_rank(delay(-returns, 6), 5)",
    30: "(1 - rank(ts_sum(sign(delta(close, 1)), 3))) * ts_sum(volume, 5) / ts_sum(volume, 20)",
    31: "rank(decay_linear(-rank(delta(close, 10)), 10)) + rank(-delta(close, 3))"
    " + sign(ts_corr($adv20, low, 12))",
    32: "scale(ts_mean(close, 7) - close) + 20 * scale(ts_corr($vwap, delay(close, 5), 230))",
    33: "rank(open / close - 1)",
    34: "rank(1 - rank(ts_std(returns, 2) / ts_std(returns, 5)) + (1 - rank(delta(close, 1))))",
    35: "ts_rank(volume, 32) * (1 - ts_rank(close + high - low, 16)) * (1 - ts_rank(returns, 32))",
    36: "2.21 * rank(ts_corr(close - open, delay(volume, 1), 15)) + 0.7 * rank(open - close)"
    " + 0.73 * rank(ts_rank(delay(-returns, 6), 5)) + rank(abs(ts_corr($vwap, $adv20, 6)))"
    " + 0.6 * rank((ts_mean(close, 200) - open) * (close - open))",
    37: "rank(ts_corr(delay(open - close, 1), close, 200)) + rank(open - close)",
    38: "-rank(ts_rank(close, 10)) * rank(close / open)",
    39: "-rank(delta(close, 7) * (1 - rank(decay_linear($traded / $adv20, 9))))"
    " * (1 + rank(ts_sum(returns, 250)))",
    40: "-rank(ts_std(high, 10)) * ts_corr(high, volume, 10)",
    41: "sqrt(high * low) - $vwap",
    42: "rank($vwap - close) / rank($vwap + close)",
    43: "ts_rank($traded / $adv20, 20) * ts_rank(-delta(close, 7), 8)",
    44: "-ts_corr(high, rank(volume), 5)",
    # Two points correlate by 1 or -1; the sign keeps rounding from breaking the ties.
    45: "-rank(ts_mean(delay(close, 5), 20)) * ts_corr(close, volume, 2)"
    " * rank(sign(ts_corr(ts_sum(close, 5), ts_sum(close, 20), 2)))",
    46: f"where({_BEND} > 0.25, -1, where({_BEND} < 0, 1, -delta(close, 1)))",
    47: "rank(1 / close) * $traded / $adv20 * (high * rank(high - close) / ts_mean(high, 5))"
    " - rank(delta($vwap, 5))",
    48: "demean(ts_corr(delta(close, 1), delta(delay(close, 1), 1), 250) * delta(close, 1) / close,"
    " group=$subindustry) / ts_sum((delta(close, 1) / delay(close, 1)) ** 2, 250)",
    49: f"where({_BEND} < -0.1, 1, -delta(close, 1))",
    50: "-ts_max(rank(ts_corr(rank(volume), rank($vwap), 5)), 5)",
    51: f"where({_BEND} < -0.05, 1, -delta(close, 1))",
    52: "-delta(ts_min(low, 5), 5) * rank((ts_sum(returns, 240) - ts_sum(returns, 20)) / 220)"
    " * ts_rank(volume, 5)",
    53: "-delta(((close - low) - (high - close)) / (close - low), 9)",
    54: "-(low - close) * open ** 5 / ((low - high) * close ** 5)",
    55: "-ts_corr(rank((close - ts_min(low, 12)) / (ts_max(high, 12) - ts_min(low, 12))),"
    " rank(volume), 6)",
    56: "-rank(ts_sum(returns, 10) / ts_sum(ts_sum(returns, 2), 3))"
    " * rank(returns * $market_value)",
    57: "-(close - $vwap) / decay_linear(rank(ts_argmax(close, 30)), 2)",
    58: "-ts_rank(decay_linear(ts_corr(demean($vwap, group=$sector), volume, 3), 7), 5)",
    59: "-ts_rank(decay_linear(ts_corr(demean($vwap, group=$industry), volume, 4), 16), 8)",
    60: f"scale(rank(ts_argmax(close, 10))) - 2 * scale(rank({_MONEY_FLOW}))",
    61: "where(rank($vwap - ts_min($vwap, 16)) < rank(ts_corr($vwap, $adv180, 17)), 1, 0)",
    62: "where(rank(ts_corr($vwap, ts_sum($adv20, 22), 9))"
    f" < rank(2 * rank(open) < rank({_MID}) + rank(high)), -1, 0)",
    63: f"rank(decay_linear(ts_corr({_blend('$vwap', 0.318108, 'open')},"
    " ts_sum($adv180, 37), 13), 12))"
    " - rank(decay_linear(delta(demean(close, group=$industry), 2), 8))",
    64: f"where(rank(ts_corr(ts_sum({_blend('open', 0.178404, 'low')}, 12), ts_sum($adv120, 12),"
    f" 16)) < rank(delta({_blend(_MID, 0.178404, '$vwap')}, 3)), -1, 0)",
    65: f"where(rank(ts_corr({_blend('open', 0.00817205, '$vwap')}, ts_sum($adv60, 8), 6))"
    " < rank(open - ts_min(open, 13)), -1, 0)",
    66: "-(rank(decay_linear(delta($vwap, 3), 7))"
    f" + ts_rank(decay_linear((low - $vwap) / (open - {_MID}), 11), 6))",
    67: "-(rank(high - ts_min(high, 2))"
    " ** rank(ts_corr(demean($vwap, group=$sector), demean($adv20, group=$subindustry), 6)))",
    68: "where(ts_rank(ts_corr(rank(high), rank($adv15), 8), 13)"
    f" < rank(delta({_blend('close', 0.518371, 'low')}, 1)), -1, 0)",
    69: "-(rank(ts_max(delta(demean($vwap, group=$industry), 2), 4))"
    f" ** ts_rank(ts_corr({_blend('close', 0.490655, '$vwap')}, $adv20, 4), 9))",
    70: "-(rank(delta($vwap, 1))"
    " ** ts_rank(ts_corr(demean(close, group=$industry), $adv50, 17), 17))",
    71: f"max(ts_rank(decay_linear({_corr_of_ranks('close', 3, '$adv180', 12, 18)}, 4), 15),"
    " ts_rank(decay_linear(rank(low + open - 2 * $vwap) ** 2, 16), 4))",
    72: f"rank(decay_linear(ts_corr({_MID}, $adv40, 8), 10))"
    " / rank(decay_linear(ts_corr(ts_rank($vwap, 3), ts_rank(volume, 18), 6), 2))",
    73: "-max(rank(decay_linear(delta($vwap, 4), 2)),"
    f" ts_rank(decay_linear(-delta({_blend('open', 0.147155, 'low')}, 2)"
    f" / {_blend('open', 0.147155, 'low')}, 3), 16))",
    74: "where(rank(ts_corr(close, ts_sum($adv30, 37), 15))"
    f" < rank(ts_corr(rank({_blend('high', 0.0261661, '$vwap')}), rank(volume), 11)), -1, 0)",
    75: "where(rank(ts_corr($vwap, volume, 4)) < rank(ts_corr(rank(low), rank($adv50), 12)), 1, 0)",
    76: "-max(rank(decay_linear(delta($vwap, 1), 11)), ts_rank(decay_linear("
    "ts_rank(ts_corr(demean(low, group=$sector), $adv81, 8), 19), 17), 19))",
    77: f"min(rank(decay_linear({_MID} - $vwap, 20)),"
    f" rank(decay_linear(ts_corr({_MID}, $adv40, 3), 5)))",
    78: f"rank(ts_corr(ts_sum({_blend('low', 0.352233, '$vwap')}, 19), ts_sum($adv40, 19), 6))"
    " ** rank(ts_corr(rank($vwap), rank(volume), 5))",
    79: f"where(rank(delta(demean({_blend('close', 0.60733, 'open')}, group=$sector), 1))"
    f" < rank({_corr_of_ranks('$vwap', 3, '$adv150', 9, 14)}), 1, 0)",
    80: f"-(rank(sign(delta(demean({_blend('open', 0.868128, 'high')}, group=$industry), 4)))"
    " ** ts_rank(ts_corr(high, $adv10, 5), 5))",
    81: "where(rank(log(ts_product(rank(ts_corr($vwap, ts_sum($adv10, 49), 8)), 14)))"
    " < rank(ts_corr(rank($vwap), rank(volume), 5)), -1, 0)",
    82: "-min(rank(decay_linear(delta(open, 1), 14)),"
    " ts_rank(decay_linear(ts_corr(demean(volume, group=$sector), open, 17), 6), 13))",
    83: "rank(delay((high - low) / ts_mean(close, 5), 2)) * rank(volume)"
    " / ((high - low) / ts_mean(close, 5) / ($vwap - close))",
    84: "signed_power(ts_rank($vwap - ts_max($vwap, 15), 20), delta(close, 4))",
    85: f"rank(ts_corr({_blend('high', 0.876703, 'close')}, $adv30, 9))"
    f" ** rank(ts_corr(ts_rank({_MID}, 3), ts_rank(volume, 10), 7))",
    86: "where(ts_rank(ts_corr(close, ts_sum($adv20, 14), 6), 20) < rank(close - $vwap), -1, 0)",
    87: f"-max(rank(decay_linear(delta({_blend('close', 0.369701, '$vwap')}, 1), 2)),"
    " ts_rank(decay_linear(abs(ts_corr(demean($adv81, group=$industry), close, 13)), 4), 14))",
    88: "min(rank(decay_linear(rank(open) + rank(low) - (rank(high) + rank(close)), 8)),"
    f" ts_rank(decay_linear({_corr_of_ranks('close', 8, '$adv60', 20, 8)}, 6), 2))",
    89: "ts_rank(decay_linear(ts_corr(low, $adv10, 6), 5), 3)"
    " - ts_rank(decay_linear(delta(demean($vwap, group=$industry), 3), 10), 15)",
    90: "-(rank(close - ts_max(close, 4))"
    " ** ts_rank(ts_corr(demean($adv40, group=$subindustry), low, 5), 3))",
    91: "rank(decay_linear(ts_corr($vwap, $adv30, 4), 2)) - ts_rank(decay_linear(decay_linear("
    "ts_corr(demean(close, group=$industry), volume, 9), 16), 3), 4)",
    92: f"min(ts_rank(decay_linear({_MID} + close < low + open, 14), 18),"
    " ts_rank(decay_linear(ts_corr(rank(low), rank($adv30), 7), 6), 6))",
    93: "ts_rank(decay_linear(ts_corr(demean($vwap, group=$industry), $adv81, 17), 19), 7)"
    f" / rank(decay_linear(delta({_blend('close', 0.524434, '$vwap')}, 2), 16))",
    94: "-(rank($vwap - ts_min($vwap, 11))"
    f" ** ts_rank({_corr_of_ranks('$vwap', 19, '$adv60', 4, 18)}, 2))",
    95: "where(rank(open - ts_min(open, 12))"
    f" < ts_rank(rank(ts_corr(ts_sum({_MID}, 19), ts_sum($adv40, 19), 12)) ** 5, 11), 1, 0)",
    96: f"-max(ts_rank(decay_linear({_corr_or_0('rank($vwap)', 'rank(volume)', 3)}, 4), 8),"
    f" ts_rank(decay_linear(ts_argmax({_corr_of_ranks('close', 7, '$adv60', 4, 3)}, 12), 14), 13))",
    97: f"ts_rank(decay_linear(ts_rank({_corr_of_ranks('low', 7, '$adv60', 17, 4)}, 18), 15),"
    f" 6) - rank(decay_linear(delta(demean({_blend('low', 0.721001, '$vwap')}, group=$industry),"
    " 3), 20))",
    98: "rank(decay_linear(ts_corr($vwap, ts_sum($adv5, 26), 4), 7))"
    " - rank(decay_linear(ts_rank(ts_argmin(ts_corr(rank(open), rank($adv15), 20), 8), 6), 8))",
    99: f"where(rank(ts_corr(ts_sum({_MID}, 19), ts_sum($adv60, 19), 8))"
    " < rank(ts_corr(low, volume, 6)), -1, 0)",
    100: f"-(1.5 * scale(demean(rank({_MONEY_FLOW}), group=$subindustry))"
    " - scale(demean(ts_corr(close, rank($adv20), 5) - rank(ts_argmin(close, 30)),"
    " group=$subindustry))) * ($traded / $adv20)",
    101: "(close - open) / (high - low + 0.001)",
}
