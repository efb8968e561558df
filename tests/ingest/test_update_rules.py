"""What an update stores about calendars, funds, indices and delisting periods."""

import pandas as pd
import pytest

import liushui as ls
from fake_vendors import DAYS, DELISTED, PAUSED, ST_DATE, STOCK, compact
from sample_bars import bars
from vendor_fixtures import *  # noqa: F403


@pytest.mark.parametrize("source", ["baostock"])
@pytest.mark.parametrize(("holidays", "last"), [(18, "2024-12-31"), (0, "2023-12-29")])
def test_in_december_next_years_calendar_is_kept_if_it_has_its_holidays(
    service, update, read, holidays, last
):
    weekdays = pd.bdate_range("2023-03-01", "2024-12-31").as_unit("ns")
    service.sessions = weekdays.drop(pd.bdate_range("2024-02-01", periods=holidays))
    update([STOCK], end_date="2023-12-29")
    assert service.asked("query_trade_dates 2024-12-31")
    assert read("calendar")["date"].max() == pd.Timestamp(last)


@pytest.mark.parametrize("source", ["tushare"])
@pytest.mark.parametrize("fund", ["551030.SH", "159915.SZ"])
def test_tushare_gives_funds_their_limits(service, update, read, fund):
    service.daily[fund] = bars([100.0] * len(DAYS), DAYS)
    assert update([fund]).added[fund] == len(DAYS)
    assert service.asked(f"fund_daily {fund}")
    assert set(read(fund)["up_limit"].round(3)) == {110}
    assert "is_st" not in read(fund)


@pytest.mark.parametrize("source", ["tushare"])
@pytest.mark.parametrize("name", ["某某退", "退市某某"])
def test_tushare_marks_the_delisting_period_by_the_name_of_the_day(service, update, read, name):
    service.names += [(DELISTED, "*ST某某", "20200102"), (DELISTED, name, compact(DAYS[5]))]
    update()
    assert read(DELISTED)["is_delisting"].tolist() == [0] * 5 + [1] * 3
    assert read(DELISTED)["is_st"].tolist() == [1] * 5 + [0] * 3
    assert read(PAUSED).loc[ST_DATE, ["is_st", "is_delisting"]].tolist() == [1, 0]


@pytest.mark.parametrize("source", ["tushare", "akshare"])
@pytest.mark.parametrize(
    ("spelling", "index"),
    [("932000", "932000.CSI"), ("H00300.CSI", "H00300.CSI"), ("980017.SZ", "980017.SZ")],
)
def test_other_publishers_indices_are_stored_and_serve_as_benchmarks(
    source, service, update, tmp_path, spelling, index
):
    levels = bars([4000.0] * (len(DAYS) - 1) + [4200.0], DAYS)
    if index.startswith("H"):  # a total-return index has only a close
        levels[levels.columns.drop("close")] = float("nan")
    service.daily[index] = levels
    assert update([spelling, STOCK]).added[index] == len(DAYS)
    assert source != "tushare" or service.asked(f"index_daily {index}")
    assert update([spelling]).added[index] == 0
    data = ls.Data(datadir=tmp_path / "data", source=source)
    assert data.symbols == [STOCK]
    bt = ls.Backtest(data, ls.Signals("0", "0", 1)).run(benchmark=spelling)
    assert bt.metrics["benchmark_return_pct"] == pytest.approx(5)


@pytest.mark.parametrize("source", ["akshare"])
def test_an_index_level_on_a_holiday_is_left_out(service, update, read):
    service.daily["H00300.CSI"] = bars([4000.0] * len(DAYS), DAYS)
    service.sessions = DAYS[1:]
    update(["H00300.CSI"])
    assert read("H00300.CSI").index[0] == DAYS[1]


@pytest.mark.parametrize("source", ["baostock"])
def test_baostock_is_not_asked_for_a_csi_index(service, update):
    with pytest.warns(UserWarning, match="baostock has no 1d bars for this code"):
        update(["932000.CSI"])
    assert not service.asked("932000")
