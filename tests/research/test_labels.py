"""`forward_returns` on made-up bars whose answers can be worked out by hand."""

import warnings

import pandas as pd
import pytest

import label_reference as reference
import liushui as ls
import liushui.qka
from sample_bars import A, C, bars, days, store, stored, walks

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
DAYS = days(12)


def labels_of(tmp_path, frame, horizon, securities=None, **options):
    """The labels of A by the position of their date, beside a symbol that always trades."""
    frames = {A: frame, C: bars([5.0] * 7)}
    frames = {name: own.assign(isST=0.0) for name, own in frames.items()}
    data = stored(tmp_path, frames, securities=securities)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        labels = reference.forward_returns(data, horizon, **options)["label"].xs(A, level="symbol")
    by_position = {DAYS.get_loc(date): round(label, 12) for date, label in labels.items()}
    return by_position, " ".join(str(warning.message) for warning in caught)


def ranged(closes, opens, **columns):
    frame = bars(closes, open=opens, **columns)
    prices = frame[["open", "close"]]
    return frame.assign(high=prices.max(axis=1), low=prices.min(axis=1))


def test_a_label_runs_from_the_next_open_and_says_when_it_ends(tmp_path):
    data = stored(tmp_path, {"sz.000001": ranged([10.1] * 5, [9.9, 10, 10.2, 10.5, 9.69])})
    labels = reference.forward_returns(data, 2)
    assert labels.index.names == ["date", "symbol"]
    assert list(labels.index) == [(day, data.symbols[0]) for day in DAYS[:2]]
    assert list(labels["label"]) == pytest.approx([0.05, -0.05])
    assert list(labels["end_date"]) == list(DAYS[3:5])


def test_an_entry_at_the_upper_limit_is_left_out_and_one_at_the_lower_is_kept(tmp_path):
    frame = ranged([10, 10.5, 9.45, 9.45, 9.45, 9.45, 9.45], [10, 11, 9.45, 9.45, 9.45, 9.45, 9.45])
    labels, _ = labels_of(tmp_path, frame, 1)
    assert labels == {1: 0, 2: 0, 3: 0, 4: 0}
    for rules in [ls.Rules(limit_fill="opened"), ls.Rules(price_limits=False)]:
        labels, _ = labels_of(tmp_path, frame, 1, rules=rules)
        assert labels[0] == pytest.approx(9.45 / 11 - 1)


def test_an_exit_at_the_lower_limit_is_kept_with_a_warning(tmp_path):
    labels, said = labels_of(tmp_path, bars([10, 10, 9, 9, 9, 9, 9]), 1)
    assert labels[0] == -0.1
    assert f"lower limit, where a holder may not have sold. (1 case: {A} on 2023-03-03)" in said


def test_a_suspension_stops_an_entry_but_not_a_label_that_has_begun(tmp_path):
    frame = ranged([10, 10.4, 10.4, 10.4, 10, 10, 10], [10, 10, 10.4, 10.4, 9.5, 10, 10])
    labels, said = labels_of(tmp_path, frame.assign(volume=[1, 1, 0, 0, 1, 1, 1]), 2)
    assert labels == {0: 0.04}
    assert "no trade, and is taken at the last price" in said


def test_an_ex_date_is_no_loss_even_inside_a_suspension(tmp_path):
    frame = bars([20, 20, 20, 10, 10.5, 10.5, 10.5], preclose=[20, 20, 20, 10, 10, 10.5, 10.5])
    frame = frame.assign(volume=[1, 1, 0, 0, 1, 1, 1])
    assert labels_of(tmp_path, frame, 2)[0][0] == 0
    assert labels_of(tmp_path, frame, 3)[0][0] == 0.05


@pytest.mark.parametrize(("delisting", "label"), [("last_price", -0.05), ("write_off", -1)])
@pytest.mark.parametrize("closes", [[10, 10, 9.5], [10, 10, 9.5, 9, 9, 9, 9]], ids=len)
def test_a_delisted_share_keeps_its_label(tmp_path, closes, delisting, label):
    securities = pd.DataFrame({"symbol": [A], "list_date": "2000-01-04", "delist_date": DAYS[3]})
    labels, said = labels_of(
        tmp_path, bars(closes), 4, securities, rules=ls.Rules(delisting=delisting)
    )
    assert labels == {0: label, 1: 0 if delisting == "last_price" else -1}
    assert ("after a delisting" in said) == (delisting == "last_price")


@pytest.mark.parametrize(
    ("fill", "label"),
    [("close", 0.02), ("next_open", 0.01), ("next_close", 0.05), ("next_vwap", 0.04)],
)
def test_rules_choose_the_price(tmp_path, fill, label):
    frame = ranged([10, 10.2, 10.71], [10, 10, 10.1], volume=100, amount=[1000, 1010, 1050.4])
    assert labels_of(tmp_path, frame, 1, rules=ls.Rules(fill=fill))[0][0] == label


def test_the_universe_is_read_at_the_signal(tmp_path):
    frame = bars([10, 10.1, 10, 10.1, 10, 10, 10])
    assert set(labels_of(tmp_path, frame, 1, universe="close > 10 or close < 6")[0]) == {1, 3}


def test_dates_change_no_label_and_nothing_after_the_end_is_used(tmp_path):
    data = stored(tmp_path, walks())
    whole, dates = ls.forward_returns(data, 5), days(60)
    part = reference.forward_returns(data, 5, start_date=dates[27], end_date=dates[40])
    inside = (whole.index.get_level_values("date") >= dates[27]) & (whole["end_date"] <= dates[40])
    assert len(part) == 3 * 8
    assert part.equals(whole[inside])


def test_adjusted_prices_give_the_same_labels(tmp_path):
    raw = ls.forward_returns(stored(tmp_path, walks()), 5)
    adjusted = ls.forward_returns(ls.Data(adjust="hfq", datadir=tmp_path), 5)
    reference.assert_close(adjusted["label"], raw["label"])


def test_minute_bars_take_their_limits_and_ex_dates_from_the_session(tmp_path):
    times = [day + pd.Timedelta(hours=hour) for day in DAYS[:3] for hour in (11.5, 15)]
    minutes = bars([20, 20, 10.5, 11, 11, 11.55], pd.DatetimeIndex(times, name="date"))
    store(tmp_path, {A: minutes.drop(columns="preclose")}, "baostock/60m/bfq")
    store(tmp_path, {A: bars([20, 11, 11.55], preclose=[20, 10, 11], isST=0.0)})
    labels = reference.forward_returns(ls.Data(period="60m", datadir=tmp_path), 1)
    # The third signal would buy at 11, a tenth above the ex-rights price.
    assert list(labels.index.get_level_values("date")) == [times[0], times[1], times[3]]
    assert list(labels["label"]) == pytest.approx([0.05, 11 / 10.5 - 1, 0.05])
    assert list(labels["end_date"]) == [times[2], times[3], times[5]]


def test_an_index_has_no_labels(tmp_path):
    frames = {A: bars([10] * 4), "000300.SH": bars([4000] * 4)}
    with pytest.warns(UserWarning, match="cannot be bought.*000300.SH"):
        labels = ls.forward_returns(stored(tmp_path, frames, symbols=list(frames)), 1)
    assert set(labels.index.get_level_values("symbol")) == {A}


@pytest.mark.parametrize(
    ("horizon", "options", "message"),
    [
        (0, {}, "horizon is 0, but must be at least 1"),
        (1.5, {}, "whole number"),
        (10**9, {}, "from 1 to 100000 bars"),
        (59, {}, "needs 61 bars, but there are 60"),
        (1, {"rules": "strict"}, "must be an ls.Rules"),
        (1, {"universe": "clsoe > 1"}, "close"),
    ],
)
def test_bad_arguments_are_refused(tmp_path, horizon, options, message):
    with pytest.raises(ls.Error, match=message):
        ls.forward_returns(stored(tmp_path, walks()), horizon, **options)


def test_data_that_cannot_give_labels_is_refused(tmp_path):
    data = stored(tmp_path, {A: bars([10] * 4).drop(columns="open")})
    with pytest.raises(ls.Error, match="returns from the next open need"):
        ls.forward_returns(data, 1)
    with pytest.raises(ls.Error, match="need raw prices"):
        ls.forward_returns(
            ls.Data(adjust="hfq", datadir=tmp_path), 1, rules=ls.Rules(fill="next_vwap")
        )
    with pytest.raises(ls.Error, match="counts suspended days as bars"):
        ls.forward_returns(liushui.qka.Data([A], datadir=tmp_path), 1)
    with pytest.raises(ls.Error, match="not DataFrame"):
        ls.forward_returns(bars([10] * 4), 1)
