"""How expressions are parsed, and what is said of those that cannot be."""

import random
import re

import pytest

import liushui as ls
from sample_bars import A, bars, stored


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return stored(tmp_path_factory.mktemp("one"), {A: bars([8], order=2, notional=3)})


@pytest.mark.parametrize(
    ("expr", "expected"),
    [
        ("close - 2 - 1", 5),
        ("close / 2 / 2", 2),
        ("1 + close * 2", 17),
        ("(1 + close) * 2", 18),
        ("-close * -2 - -1", 17),
        ("--close + +1", 9),
        (".5 + 1. + 1e1 + 25E-2", 11.75),
        ("\tCLOSE\r\n+ Open ", 16),
        ("order + notional", 5),
        ("ts_mean (close, 1.0)", 8),
        ("ts_sum(close, 2 * 3 - 5)", 8),
        ("2 ** 3 ** 2 / close", 64),
        ("-close ** 2", -64),
        ("close ** -1 * 2", 0.25),
        ("`order` * `close`", 16),
        ("winsorize(close, k=2, mask=order > 1)", 8),
        ("neutralize(close, group=order, against=[notional, order])", 0),
        ("close > 1 or close < 1 and close < 1", True),
        ("not close > 9 and close > 9", False),
        ("close > 1 & close < 9", True),
        ("~(close > 1) || !(close != 8) && close >= 8", True),
        ("(close > 1) + (close > 2)", 2),
        ("(" * 150 + "close" + ")" * 150, 8),
        ("+".join(["close"] * 150), 1200),
    ],
    ids=lambda value: str(value)[:30],
)
def test_precedence_and_spelling(data, expr, expected):
    assert data.compute(expr).iloc[0, 0] == expected


@pytest.mark.parametrize(
    ("expr", "message"),
    [
        ("", "must be an expression"),
        ("close +", "column 8: expected a number, a name"),
        ("(close", "expected ')'"),
        ("close)", "column 6: expected an operator"),
        ("close open", "column 7: expected an operator"),
        ("close = 1", "column 7"),
        ("1 < close < 9", "do not chain"),
        ("1e999", "fits a float64"),
        ("1 + 收盘 + 1", "column 5: '收盘' is not a field"),
        ("clse", "Did you mean 'close'?"),
        ("ts_meen(close, 5)", "Did you mean 'ts_mean'?"),
        ("ts_mean(close)", "takes 2 arguments, not 1"),
        ("rank(close, 5)", "takes 1 argument, not 2"),
        ("ts_mean(close 5)", "expected ',' or ')'"),
        ("ts_mean(close, 0)", "from 1 to 100000"),
        ("ts_std(close, 1)", "from 2 to"),
        ("ema(close, 2.5)", "whole number"),
        ("delay(close, volume)", "whole number"),
        ("delay(close, 100001)", "to 100000"),
        ("delay(close, -1)", "look into the future"),
        ("delta(close, 1 - 2)", "look into the future"),
        ("ts_skew(close, 2)", "from 3 to"),
        ("ts_kurt(close, 3)", "from 4 to"),
        ("ts_corr(close, open, 1e9)", "to 100000"),
        ("ts_quantile(close, 5, 80)", "column 23: q must be a number from 0 to 1"),
        ("ts_quantile(close, 5, open)", "q must be a number"),
        ("sma(close, 3, 4)", "m must be a number"),
        ("winsorize(close, -1)", "k must be a number"),
        ("macd(close, 12, 0)", "a whole number from 1"),
        ("rank(close, grup=order)", "no argument 'grup'"),
        ("ts_mean(close, 5, mask=open > 1)", "mask"),
        ("rank(close, mask=1, mask=0)", "mask"),
        ("rank(mask=1, close)", "follows one that has one"),
        ("rank(close, group=[order, open])", "group"),
        ("close ^ 2", "write a power with '**'"),
        ("close > 1 ? 1 : 0", "where(condition, a, b)"),
        ("`close", "never closed"),
        ("close + 'a'", "quoted text"),
        ("of(close, close)", "a symbol in quotes"),
        ("is_st", "no 'is_st' column"),
        ("(" * 5000 + "close", "nested more than 200"),
        ("-" * 5000 + "close", "nested more than 200"),
        ("abs(" * 4000 + "close", "nested more than 200"),
        ("2**" * 5000 + "close", "nested more than 200"),
        ("not " * 4000 + "close", "nested more than 200"),
        ("+".join(["close"] * 3000), "nested more than 200"),
        ("close +" + " " * 20_000 + "1", "longer than 20000"),
    ],
    ids=lambda value: value[:30],
)
def test_an_error_says_where_and_why(data, expr, message):
    with pytest.raises(ls.Error, match=re.escape(message)) as caught:
        data.compute(expr)
    assert len(str(caught.value)) < 500


@pytest.mark.parametrize(
    ("indicators", "message"),
    [
        ({"a": "a + 1"}, "'a' depends on itself"),
        ({"a": "b", "b": "delay(a, 1)"}, "depends on itself"),
        ({"a": "1", "close": "open"}, "would hide"),
        ({"a": 5}, "not an expression"),
        ({"a": "n0"} | {f"n{n}": f"n{n + 1} + 1" for n in range(3000)}, "nested too deep"),
    ],
)
def test_bad_indicators_are_refused(data, indicators, message):
    with pytest.raises(ls.Error, match=message):
        ls.Data(datadir=data.datadir, indicators=indicators).compute("a")


def test_shared_indicators_are_computed_once(data):
    doubling = {"n0": "close"} | {f"n{n + 1}": f"n{n} + n{n}" for n in range(60)}
    assert ls.Data(datadir=data.datadir, indicators=doubling).compute("n60").iloc[0, 0] == 2.0**63


def test_random_text_gives_a_frame_or_an_error(data):
    words = ["close", "ema(", "rank(", "daily(", "not ", " or ", ",2)", "1e308", "均", "\0", "，"]
    chance, shapes = random.Random(5), []
    for _ in range(500):
        expr = "".join(chance.choices([*words, *"()+-*/<.0 "], k=chance.randint(1, 5)))
        try:
            shapes.append(data.compute(expr).shape)
        except ls.Error:
            continue
    assert set(shapes) == {(1, 1)}
