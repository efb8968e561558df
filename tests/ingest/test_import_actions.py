"""What an import makes of the amounts in a table of corporate actions."""

import pandas as pd
import pytest

import liushui as ls
from liushui._datadir.reference import read_actions
from sample_bars import A, C, assert_same, bars, days, store

PAID = bars([20, 20, 19.5, 19.5], preclose=[20, 20, 19.5, 19.5])
EX_DATE = f"{days(3)[2]:%Y-%m-%d}"


def table(tmp_path, text):
    (tmp_path / "actions.csv").write_text(text, "utf-8")
    return tmp_path / "actions.csv"


def stored_cash(datadir):
    return pd.read_parquet(datadir / "reference/actions.parquet").cash.tolist()


@pytest.mark.parametrize("bars_are", ["stored", "in the same import"])
def test_amounts_for_ten_shares_are_asked_about(tmp_path, bars_are):
    datadir, paths = tmp_path / "data", [table(tmp_path, f"symbol,ex_date,cash\n{C},{EX_DATE},5\n")]
    if bars_are == "stored":
        store(datadir, {C: PAID})
    else:
        paths.append(tmp_path / f"{C}.csv")
        PAID.to_csv(paths[1])
    with pytest.raises(ls.Error, match=rf"{EX_DATE}, {C} went from 20 to 19.5, .* Pass --per 10"):
        ls.import_data(paths, datadir)
    assert not (datadir / "reference").exists()
    assert ls.import_data(paths, datadir, per=10).warnings == []
    assert stored_cash(datadir) == [0.5]
    assert "10 shares" in ls.import_data(paths, datadir, per=1).warnings[0]
    assert stored_cash(datadir) == [5]


def test_a_heading_that_wrongly_says_per_share_is_asked_about_too(tmp_path):
    store(tmp_path, {C: PAID})
    path = table(tmp_path, f"symbol,ex_date,cash(per share)\n{C},{EX_DATE},5\n")
    with pytest.raises(ls.Error, match=r"--column 'cash\(per share\)=cash_per_10'"):
        ls.import_data(path, tmp_path, per=10)
    ls.import_data(path, tmp_path, columns={"cash(per share)": "cash_per_10"})
    assert stored_cash(tmp_path) == [0.5]


@pytest.mark.parametrize(
    "extra", [{}, {"factor": [1, 1, 20 / 19.5, 20 / 19.5]}], ids=["open", "factor"]
)
def test_bars_without_preclose_are_evidence_too(tmp_path, extra):
    store(tmp_path, {C: PAID.drop(columns="preclose").assign(**extra)})
    with pytest.raises(ls.Error, match=r"went from 20 to 19\.5, and not to 15\.00"):
        ls.import_data(table(tmp_path, f"symbol,ex_date,cash\n{C},{EX_DATE},5\n"), tmp_path)
    ls.import_data(table(tmp_path, f"symbol,ex_date,cash\n{C},{EX_DATE},0.5\n"), tmp_path)
    assert stored_cash(tmp_path) == [0.5]


def test_without_bars_only_a_stocks_impossible_bonus_is_asked_about(tmp_path):
    header = "symbol,ex_date,bonus\n"
    with pytest.raises(ls.Error, match=r"about 5 new shares.* --per 10"):
        ls.import_data(table(tmp_path, f"{header}{C},{EX_DATE},5\n"), tmp_path)
    ls.import_data(table(tmp_path, f"{header}{C},{EX_DATE},3\n513100.SH,{EX_DATE},4\n"), tmp_path)
    assert pd.read_parquet(tmp_path / "reference/actions.parquet").bonus.tolist() == [4, 3]


def test_a_row_of_zeros_replaces_a_stored_transfer(tmp_path):
    ls.import_data(table(tmp_path, f"symbol,ex_date,transfer\n{C},{EX_DATE},1.25\n"), tmp_path)
    ls.import_data(table(tmp_path, f"symbol,ex_date,cash,bonus\n{C},{EX_DATE},0,0\n"), tmp_path)
    assert_same(read_actions(tmp_path / "reference/actions.parquet", [C]).rows[0, 4:], [0] * 5)


def test_made_up_bars_are_no_evidence(tmp_path):
    store(tmp_path, {C: PAID}, "synthetic/1d/bfq")
    ls.import_data(table(tmp_path, f"symbol,ex_date,cash\n{C},{EX_DATE},5\n"), tmp_path)
    assert stored_cash(tmp_path) == [5]


def test_real_dividends_are_asked_about_only_if_they_are_for_ten_shares(market, tmp_path):
    (tmp_path / "baostock").symlink_to(market / "datadir/baostock")
    real = pd.read_csv(market / "reference/dividends.csv")
    real.columns = real.columns.str.removesuffix("_per_10")
    amounts = real.columns.intersection(["cash", "bonus", "transfer", "rights"])
    path = tmp_path / "dividends.csv"
    for rows in (real, real[real.symbol == "600036.SH"]):
        rows.to_csv(path, index=False)
        with pytest.raises(ls.Error, match="Pass --per 10"):
            ls.import_data(path, tmp_path)
        rows.assign(**rows[amounts] / 10).to_csv(path, index=False)
        assert not any("10 shares" in text for text in ls.import_data(path, tmp_path).warnings)


@pytest.mark.parametrize(
    "header", ["cash,bonus", "cash_per_10,bonus_per_10", "cash,送转股", "派息(每股),送股(每股)"]
)
def test_blank_amounts_stay_unknown_and_zeros_are_stored(tmp_path, header):
    text = f"symbol,ex_date,{header}\n{A},{EX_DATE},,\n{C},{EX_DATE},0,\n"
    for _ in range(2):
        ls.import_data(table(tmp_path, text), tmp_path / "data", per=1)
        rows = read_actions(tmp_path / "data/reference/actions.parquet", [A, C]).rows
        assert_same(rows[:, 4:], [[float("nan")] * 5, [0] * 5])
