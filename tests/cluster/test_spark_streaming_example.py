"""examples/spark/streaming_orders.py loses and doubles no bar, wherever it is stopped."""

import importlib.util
import os
from pathlib import Path

import pandas as pd
import pytest
from pyspark.errors import StreamingQueryException

import liushui as ls
from liushui._ingest.demo.market import write_market

EXAMPLE = Path(__file__).parents[2] / "examples/spark/streaming_orders.py"


def stored(datadir):
    return {file.name: pd.read_parquet(file) for file in datadir.glob("feed/1d/bfq/*.parquet")}


def test_a_restart_after_the_append_changes_neither_store_nor_orders(spark, tmp_path, monkeypatch):
    spec = importlib.util.spec_from_file_location("streaming_orders", EXAMPLE)
    example = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(example)
    write_market(tmp_path / "market", symbols=12, sessions=40)
    live, plain = tmp_path / "live", tmp_path / "plain"
    example.make_sample(ls.Data(datadir=tmp_path / "market"), live)
    files = sorted((live / "inbox").iterdir())
    assert len(files) == 4
    for number, file in enumerate(files):
        os.utime(file, (1e9 + number * 30 * 86_400,) * 2)

    expected = {}
    for file in files:
        ls.import_data(file, plain, source="feed", adjust="bfq")
        backtest = ls.Backtest(ls.Data(datadir=plain), ls.Rotation("close / delay(close, 20)", 5))
        orders = ls.next_orders(backtest, {}, 1_000_000)
        assert len(orders.orders) == 5
        expected[f"{orders.session:%Y-%m-%d}.csv"] = orders.to_csv(tmp_path / "o.csv").read_bytes()

    late = files[3].rename(tmp_path / files[3].name)
    write_orders, seen = example.write_orders, []

    def failing(folder):
        """The second batch fails before its orders, and the third after them."""
        seen.append(max(bars.index[-1] for bars in stored(folder / "datadir").values()))
        if len(seen) != 2:
            write_orders(folder)
        if len(seen) in (2, 4):
            raise OSError("the power failed")

    monkeypatch.setattr(example, "write_orders", failing)
    for committed in (["0"], ["0", "1"]):
        with pytest.raises(StreamingQueryException, match="the power failed"):
            example.run(spark, live)
        assert sorted(file.name for file in live.glob("checkpoint/commits/[0-9]*")) == committed
    late.rename(files[3])
    example.run(spark, live)

    days = [pd.Timestamp(file.stem.removeprefix("bars-")) for file in files]
    assert seen == [days[batch] for batch in (0, 1, 1, 2, 2, 3)]
    streamed, imported = stored(live / "datadir"), stored(plain)
    assert streamed.keys() == imported.keys()
    for name, bars in imported.items():
        pd.testing.assert_frame_equal(streamed[name], bars, check_exact=True)
    assert sum(map(len, streamed.values())) == sum(len(pd.read_csv(file)) for file in files)
    assert {file.name: file.read_bytes() for file in (live / "orders").iterdir()} == expected
