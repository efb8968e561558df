"""Files whose numbers are plausible under a wrong reading, or that would spoil stored bars."""

import pandas as pd
import pytest

import liushui as ls
from import_samples import BAR, adjusted, assert_bars, contents, imported, save, session, traded

BARS = traded()
MINUTES = traded(index=session("2023-03-01"))


def counted_in(shares, yuan, volume="成交量", amount="成交额", bars=BARS):
    scaled = bars.assign(volume=bars.volume / shares, amount=bars.amount / yuan)
    return scaled.round({"volume": 2, "amount": 4}).rename(
        columns={"volume": volume, "amount": amount}
    )


def assert_shares_and_yuan(bars):
    assert bars.volume.to_numpy() == pytest.approx(BARS.volume.to_numpy(), abs=5000)
    assert bars.amount.to_numpy() == pytest.approx(BARS.amount.to_numpy(), abs=5000)


@pytest.mark.parametrize(
    ("shares", "yuan", "volume", "amount"),
    [
        (1e6, 1e8, "成交量(万)", "成交额(亿)"),
        (1e4, 1e8, "成交量(万)", "成交额(亿)"),
        (1e6, 1e6, "成交量(百万股)", "成交额(百万)"),
        (1e3, 1e3, "Volume ('000)", "Amount ('000)"),
        (100, 1e4, "成交量/手", "成交额/万元"),
        (1e4, 1e4, "成交量", "成交额(万元)"),
    ],
)
def test_units_in_headings(tmp_path, shares, yuan, volume, amount):
    assert_shares_and_yuan(imported(tmp_path, counted_in(shares, yuan, volume, amount))[0])


@pytest.mark.parametrize(("shares", "yuan", "unit"), [(1e4, 1e4, "wan"), (1e6, 1e8, "yi")])
def test_two_columns_scaled_alike_are_asked_about(tmp_path, shares, yuan, unit):
    with pytest.raises(ls.Error, match="--amount-unit"):
        imported(tmp_path, counted_in(shares, yuan))
    assert_shares_and_yuan(imported(tmp_path, counted_in(shares, yuan), amount_unit=unit)[0])


def test_wan_alone_does_not_say_shares_or_lots(tmp_path):
    file = counted_in(1e6, 1, "成交量(万)").drop(columns="成交额")
    with pytest.raises(ls.Error, match="--volume-unit"):
        imported(tmp_path, file, adjust="bfq")
    bars, _ = imported(tmp_path, file, adjust="bfq", volume_unit="lots")
    assert list(bars.volume) == list(BARS.volume.round(-4))


def test_large_units_do_not_hide_adjusted_prices(tmp_path):
    file = counted_in(1e6, 1e8, "成交量(万手)", "成交额(亿元)", adjusted(BARS, ratio=0.92))
    assert list(imported(tmp_path, file)[1].table.stored_in) == ["imported/1d/qfq"]


@pytest.mark.parametrize("stored", [BARS, MINUTES], ids=["days", "minutes"])
def test_another_stocks_prices_do_not_overwrite_raw_bars(tmp_path, stored):
    imported(tmp_path, stored)
    before = contents(tmp_path / "datadir")
    with pytest.raises(ls.Error, match="closes differ from the raw ones"):
        imported(tmp_path, traded(seed=1, price=9, index=stored.index))
    assert contents(tmp_path / "datadir") == before


def test_slightly_adjusted_prices_do_not_overwrite_raw_bars_but_a_correction_does(tmp_path):
    imported(tmp_path, BARS)
    with pytest.raises(ls.Error, match="--adjust"):
        imported(tmp_path, BARS.assign(**(BARS[BAR[:4]] - 0.02).round(2)))
    corrected = BARS.copy()
    corrected.iloc[-2:, 3] = corrected.high.iloc[-2:]
    assert_bars(imported(tmp_path, corrected)[0], corrected)


def test_dates_half_swapped_by_a_spreadsheet(tmp_path):
    days = [f"{day:%m/%d/%Y}" if day.day <= 12 else f"{day:%d/%m/%Y}" for day in BARS.index]
    with pytest.raises(ls.Error, match="Day and month may be swapped"):
        imported(tmp_path, BARS.set_axis(pd.Index(days, name="date")))


def test_weekly_bars_of_symbols_whose_weeks_end_on_different_days(tmp_path):
    fridays = pd.date_range("2023-03-03", periods=8, freq="7D")
    ends = {"600000": fridays, "600001": fridays[1:].insert(0, pd.Timestamp("2023-03-02"))}
    table = pd.concat(traded(index=days).assign(code=code) for code, days in ends.items())
    with pytest.raises(ls.Error, match="weekly"):
        imported(tmp_path, table, "weeks.csv")


def test_a_morning_stamped_at_the_start(tmp_path):
    morning = MINUTES[:120]
    assert_bars(imported(tmp_path, morning.shift(-1, "min"))[0], morning)


def test_minutes_in_utc(tmp_path):
    with pytest.raises(ls.Error, match="not UTC"):
        imported(tmp_path, MINUTES.shift(-8, "h"))


def test_what_only_resembles_a_code(tmp_path):
    with pytest.raises(ls.Error, match="--symbol"):
        imported(tmp_path, BARS, "茅台_20230425_153000.csv")
    with pytest.raises(ls.Error, match="'00700', which is not a code"):
        imported(tmp_path, BARS.assign(code="00700"), "tencent.csv")
    _, report = imported(tmp_path, BARS, "600519_20230425_153000.csv")
    assert list(report.table.symbol) == ["600519.SH"]


def test_a_part_of_a_day_suspended_is_a_day_traded(tmp_path):
    words = ["正常交易", "停牌一小时", "XD", "停牌一天"]
    bars, _ = imported(tmp_path, BARS[:4].assign(交易状态=words))
    assert list(bars.tradestatus) == [1, 1, 1, 0]


def test_symbols_that_no_one_backtest_would_see_are_warned_of(tmp_path):
    save(tmp_path / "in/600000.csv", BARS)
    save(tmp_path / "in/600001.csv", BARS.assign(adjustflag=3))
    (warning,) = ls.import_data(tmp_path / "in", tmp_path / "apart").warnings
    assert "spread over baostock/1d/bfq, imported/1d/bfq" in warning
    assert not ls.import_data(tmp_path / "in", tmp_path / "joined", source="mine").warnings


@pytest.mark.parametrize("place", ["baostock/1d/bfq", "other/1d/bfq", "mine/1d/bfq"])
def test_an_index_filed_apart_does_not_stand_in_for_the_stocks(tmp_path, place):
    for file in ("mine/1d/qfq/600000.SH", f"{place}/000300.SH"):
        (tmp_path / file).parent.mkdir(parents=True)
        BARS.assign(preclose=BARS.close.shift()).to_parquet(tmp_path / f"{file}.parquet")

    def symbols(**options):
        return list(ls.Data(datadir=tmp_path, **options).compute("close").columns)

    assert symbols() == symbols(symbols=["600000.SH"]) == ["600000.SH"]
    assert symbols(kinds=["index"]) == symbols(symbols=["000300.SH"]) == ["000300.SH"]


def test_short_and_long_files_of_a_large_folder_are_written_in_order(tmp_path):
    names = [f"{600000 + number}.SH" for number in range(140)]
    for name in names:
        save(tmp_path / f"in/{name}.csv", traded(1500) if name == "600003.SH" else BARS[:3])
    table = ls.import_data(tmp_path / "in", tmp_path / "datadir").table
    assert list(table.symbol) == names
    assert table.added.sum() == 1500 + 139 * 3


def test_of_reads_the_source_that_the_symbols_came_from(tmp_path):
    for source, symbol, price in [
        ("mine", "600000", 20),
        ("mine", "600001", 20),
        ("baostock", "600001", 9),
    ]:
        imported(tmp_path, traded(price=price), f"{symbol}.csv", source=source)
    data = ls.Data(["600000"], datadir=tmp_path / "datadir")
    with pytest.warns(UserWarning, match="ratio|ex-date"):
        assert data.compute('of("600001.SH", close)').iloc[-1, 0] == BARS.close.iloc[-1]
