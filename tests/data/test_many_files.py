"""6,000 files need no more than 256 file descriptors."""

import resource
import shutil
from contextlib import contextmanager

import pytest

import liushui as ls
from sample_bars import bars, days, store

SYMBOLS = [f"{code:06}.SZ" for code in range(1, 3001)] + [
    f"{code}.SH" for code in range(600000, 603000)
]
# July has no holiday. Only the last symbol rises, so a result shows that it was read.
DAYS = days(4, "2023-07-03")
FLAT, RISING = [10.0] * 4, [10.0, 10.5, 11.0, 11.5]


@pytest.fixture(scope="module")
def datadir(tmp_path_factory):
    datadir = tmp_path_factory.mktemp("many")
    folder = store(datadir, {SYMBOLS[0]: bars(FLAT, DAYS), SYMBOLS[-1]: bars(RISING, DAYS)})
    for symbol in SYMBOLS[1:-1]:
        shutil.copyfile(folder / f"{SYMBOLS[0]}.parquet", folder / f"{symbol}.parquet")
    return datadir


@pytest.fixture
def data(datadir, tmp_path):
    return ls.Data(datadir=datadir, cache_dir=tmp_path)


@contextmanager
def few_descriptors():
    usual = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, usual)


def above(price):
    return ls.Signals(f"close > {price}", "close < 0", amount=2_000)


def test_the_limit_stops_a_reader_that_keeps_its_files_open(datadir):
    paths, files = list(datadir.rglob("*.parquet")), []
    with few_descriptors(), pytest.raises(OSError, match="Too many open files"):
        files.extend(path.open("rb") for path in paths)
    for file in files:
        file.close()


def test_a_backtest_cold_and_warm(data):
    for _ in range(2):
        with few_descriptors():
            fills = ls.Backtest(data, above(10)).run(threads=8).fills
        assert fills[["date", "symbol", "shares"]].to_numpy().tolist() == [
            [DAYS[2], SYMBOLS[-1], 100]
        ]


def test_a_computation(data):
    with few_descriptors():
        frame = data.compute("high + low - open + 0 * volume * amount", threads=8)
    assert frame.shape == (4, 6000 - 3)  # three of these codes are former ones of others
    assert frame.pop(SYMBOLS[-1]).tolist() == RISING
    assert (frame == 10).all(axis=None)


def test_a_sweep(data):
    with few_descriptors():
        table = ls.sweep(data, above, {"price": [10, 10.7, 11.2, 12]}, threads=4).table
    assert table.error.tolist() == [""] * 4
    assert table.total_trades.tolist() == [1, 1, 0, 0]


def test_a_check(datadir):
    with few_descriptors():
        findings = ls.check(datadir)
    assert findings.empty
