"""`bt.save` and `ls.load`."""

import dataclasses
import json

import pandas as pd
import pytest

import harness
import liushui as ls
from random_markets import random_market

FRAMES = ("results", "fills", "orders", "positions", "events", "drawdowns")
TABLE_FILES = [f"{name}.parquet" for name in (*FRAMES[:5], "candles")]
MARKET = random_market(3, sessions=60, symbols=6, index=False)
RULES = ls.Rules(slippage=0.002, volume_limit=None, fill="next_close")


class Idle(ls.Strategy):
    label = "空仓"

    def __init__(self):
        self.bars, self.ceiling = 0, float("inf")

    def on_bar(self, date):
        self.bars += 1


@pytest.fixture(scope="module")
def bt():
    levels = pd.Series(range(100, 150), pd.DatetimeIndex(MARKET.days[:50]))
    data = MARKET.data(indicators={"rise": "close / delay(close, 2)"})
    strategy = ls.Rotation("rise", top=3, every=2)
    return harness.backtest(data, strategy, RULES, cash=250_000, benchmark=levels)


@pytest.fixture(scope="module")
def idle():
    return harness.backtest(MARKET.data(), Idle())


@pytest.fixture
def folder(bt, tmp_path):
    return bt.save(tmp_path / "run")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def manifest_in(folder):
    return json.loads((folder / "manifest.json").read_bytes())


def rewrite_manifest(folder, **changes):
    (folder / "manifest.json").write_text(json.dumps(manifest_in(folder) | changes))


def assert_same(loaded, original):
    for name in FRAMES:
        frames = getattr(loaded, name), getattr(original, name)
        pd.testing.assert_frame_equal(*frames, check_exact=True, obj=name)
    for name in ("monthly_returns", "yearly_returns"):
        series = getattr(loaded, name), getattr(original, name)
        pd.testing.assert_series_equal(*series, check_exact=True)
    for name in ("metrics", "warnings", "stats", "digest", "trade_history"):
        assert getattr(loaded, name) == getattr(original, name), name


def test_everything_survives_the_round_trip(bt, folder):
    assert not any(getattr(bt, name).empty for name in FRAMES)
    assert bt.warnings
    assert "beta" in bt.metrics
    assert_same(ls.load(folder), bt)


def test_empty_tables_survive_the_round_trip(idle, tmp_path):
    assert idle.fills.empty
    assert_same(ls.load(idle.save(tmp_path / "run")), idle)


def test_a_loaded_run_prints_the_same_summary(bt, folder, capsys):
    bt.summary()
    printed = capsys.readouterr().out
    ls.load(folder).summary()
    assert capsys.readouterr().out == printed != ""


def test_a_loaded_run_can_be_saved_again(bt, folder):
    copy = str(folder.parent / "回测 结果" / "again")
    ls.load(folder).save(copy)
    assert_same(ls.load(copy), bt)


def test_a_saved_run_is_plain_parquet_and_json(bt, folder):
    assert {path.name for path in folder.iterdir()} == {"manifest.json", *TABLE_FILES}
    assert list(pd.read_parquet(folder / "results.parquet").total) == list(bt.results.total)


def test_the_manifest_records_how_the_run_was_made(folder):
    manifest = manifest_in(folder)
    assert manifest == ls.load(folder).manifest
    assert (manifest["format_version"], manifest["library_version"]) == (1, ls.__version__)
    options = [field.name for field in dataclasses.fields(RULES) if field.name[0] != "_"]
    assert ls.Rules(**{name: manifest["rules"][name] for name in options}) == RULES
    parameters = manifest["parameters"]
    assert (parameters["strategy"], parameters["cash"]) == ("Rotation", 250_000)
    assert ls.Rotation(**parameters["strategy_parameters"]) == ls.Rotation("rise", top=3, every=2)
    assert parameters["indicators"] == {"rise": "close / delay(close, 2)"}
    assert manifest["data"]["symbols"] == sorted(MARKET.bars)


def test_parameters_are_recorded_as_they_were_before_the_run(idle, tmp_path):
    parameters = manifest_in(idle.save(tmp_path / "run"))["parameters"]
    assert parameters["strategy_parameters"] == {"bars": 0, "ceiling": "inf", "label": "空仓"}


class Stored:
    """One stock's file, and the fingerprint of a run over it."""

    def __init__(self, folder):
        self.folder, self.days = folder, pd.bdate_range("2024-03-04", periods=3, name="date")
        (folder / "vendor/1d/bfq").mkdir(parents=True)
        self.write(10.0)

    def write(self, last):
        prices = dict.fromkeys(("open", "high", "low", "close"), (10, 10, last))
        frame = pd.DataFrame(prices | {"volume": 1e6}, self.days)
        frame.to_parquet(self.folder / "vendor/1d/bfq/000001.SZ.parquet")

    def fingerprint(self, strategy=None, **options):
        bt = harness.backtest(ls.Data(datadir=self.folder, **options), strategy or Idle())
        return manifest_in(bt.save(self.folder.with_name("run")))["data"]["fingerprint"]


def test_the_fingerprint_follows_the_bars_and_not_the_strategy(tmp_path):
    stored = Stored(tmp_path / "data")
    before = stored.fingerprint()
    assert stored.fingerprint(ls.Rotation("close", top=1)) == before
    stored.write(10.01)
    assert stored.fingerprint() != before


def test_the_fingerprint_follows_actions_and_securities(tmp_path):
    stored = Stored(tmp_path / "data")
    row = {"symbol": ["000001.SZ"]}
    prints = [
        stored.fingerprint(),
        stored.fingerprint(actions=pd.DataFrame(row | {"ex_date": stored.days[1], "cash": 0.1})),
        stored.fingerprint(actions=pd.DataFrame(row | {"ex_date": stored.days[1], "cash": 0.2})),
        stored.fingerprint(securities=pd.DataFrame(row | {"delist_date": stored.days[2]})),
    ]
    assert len(set(prints)) == len(prints)


def test_saving_over_a_run_replaces_it_and_keeps_the_users_files(bt, idle, folder):
    (folder / "notes.txt").write_text("mine")
    earlier = ls.load(folder)
    idle.save(folder)
    assert_same(ls.load(folder), idle)
    assert_same(earlier, bt)
    assert (folder / "notes.txt").read_text() == "mine"
    assert list(folder.parent.iterdir()) == [folder]


def test_an_empty_folder_can_be_saved_into(bt, tmp_path):
    assert_same(ls.load(bt.save(tmp_path)), bt)


def test_saving_into_the_working_directory(bt, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert_same(ls.load(bt.save(".")), bt)


@pytest.mark.parametrize(
    ("name", "text"),
    [("run/notes.txt", "mine"), ("run/manifest.json", '{"name": "app"}'), ("run", "a file")],
)
def test_a_foreign_folder_or_file_is_left_alone(bt, tmp_path, name, text):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text(text)
    before = contents(tmp_path)
    with pytest.raises(ls.Error, match="left as it is"):
        bt.save(tmp_path / "run")
    with pytest.raises(ls.Error, match="not a saved run"):
        ls.load(tmp_path / "run")
    assert contents(tmp_path) == before


def test_a_backtest_that_has_not_run_cannot_be_saved(tmp_path):
    with pytest.raises(ls.Error, match=r"run\(\)"):
        ls.Backtest(MARKET.data(), Idle()).save(tmp_path / "run")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", ["manifest.json", *TABLE_FILES])
@pytest.mark.parametrize("harm", ["delete", "truncate", "empty"])
def test_a_missing_or_damaged_file_is_named(folder, name, harm):
    path = folder / name
    if harm == "delete":
        path.unlink()
    else:
        path.write_bytes(path.read_bytes()[: 200 if harm == "truncate" else 0])
    with pytest.raises(ls.Error, match=name):
        ls.load(folder)


def test_a_table_from_another_run_is_noticed(idle, folder, tmp_path):
    (idle.save(tmp_path / "other") / "results.parquet").replace(folder / "results.parquet")
    with pytest.raises(ls.Error, match=r"results\.parquet"):
        ls.load(folder)


@pytest.mark.parametrize(
    "changes", [{"metrics": None}, {"metrics": {"beta": "high"}}, {"tables": []}], ids=str
)
def test_a_manifest_of_the_wrong_shape_is_reported_as_damaged(folder, changes):
    rewrite_manifest(folder, **changes)
    with pytest.raises(ls.Error, match="damaged"):
        ls.load(folder)


def test_a_newer_format_is_neither_read_nor_overwritten(bt, folder):
    rewrite_manifest(folder, format_version=2, library_version="9.0.0")
    before = contents(folder)
    with pytest.raises(ls.Error, match=r"version 2.*9\.0\.0.*upgrade"):
        ls.load(folder)
    with pytest.raises(ls.Error, match="version 2"):
        bt.save(folder)
    assert contents(folder) == before


def test_a_url_does_not_become_a_local_folder(bt, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ls.Error, match="URL"):
        bt.save("hdfs://127.0.0.1/run")
    assert list(tmp_path.iterdir()) == []


def test_a_run_can_be_replaced_from_inside_and_through_a_link(bt, idle, folder, monkeypatch):
    monkeypatch.chdir(folder)
    assert_same(ls.load(idle.save(".")), idle)
    (folder.parent / "latest").symlink_to(folder)
    bt.save(folder.parent / "latest")
    assert_same(ls.load(folder), bt)
