"""Fixtures under which the vendors' real clients can reach nothing but the stand-ins."""

import socket
from types import SimpleNamespace

import pandas as pd
import pytest

import liushui as ls
from fake_vendors import DAYS, TOKEN, BaostockServer, Market, Web
from liushui._ingest.vendors import vendor


@pytest.fixture(autouse=True)
def ports(monkeypatch, tmp_path):
    """The loopback ports that may be used. Clients swallow errors, so strays are also listed."""
    allowed, strays, connect = set(), [], socket.socket.connect

    def refuse(*arguments, **_):
        strays.append(arguments)
        raise OSError("tests stay offline")

    def guarded(self, address):
        return connect(self, address) if address in allowed else refuse(address)

    monkeypatch.setattr(socket.socket, "connect", guarded)
    monkeypatch.setattr(socket.socket, "connect_ex", refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.delenv("TS_TOKEN", raising=False)
    monkeypatch.setenv("TUSHARE_TOKEN", TOKEN)
    yield allowed
    assert not strays


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """What an update would have slept, on a clock that moves only then."""
    slept = []
    monkeypatch.setattr(
        vendor, "time", SimpleNamespace(sleep=slept.append, monotonic=lambda: sum(slept))
    )
    return slept


@pytest.fixture
def service(source, ports, monkeypatch):
    """The market behind the vendor that the `source` fixture names."""
    import requests

    market = Market()
    market.web = Web(market)
    monkeypatch.setattr(
        requests.adapters.HTTPAdapter, "send", lambda _, *a, **k: market.web.send(*a, **k)
    )
    if source == "akshare":
        # Sina packs its calendar in a private code, which the client unpacks with JavaScript.
        engine = SimpleNamespace(eval=len, call=lambda _, text: text.split(","))
        monkeypatch.setattr("py_mini_racer.MiniRacer", lambda: engine)
    if source != "baostock":
        yield market
        return
    with BaostockServer(market) as server:
        ports.add(server.server_address)
        monkeypatch.setattr("baostock.common.contants.BAOSTOCK_SERVER_IP", "127.0.0.1")
        monkeypatch.setattr(
            "baostock.common.contants.BAOSTOCK_SERVER_PORT", server.server_address[1]
        )
        yield market
        server.shutdown()


@pytest.fixture
def update(source, service, tmp_path):
    def run(symbols=None, **options):
        defaults = {"datadir": tmp_path / "data", "start_date": DAYS[0], "end_date": DAYS[-1]}
        return ls.update(source, symbols, **defaults | options).set_index("symbol")

    return run


@pytest.fixture
def read(source, tmp_path):
    def stored(name, period="1d", datadir="data"):
        folder = f"{source}/{period}/bfq" if "." in name else "reference"
        return pd.read_parquet(tmp_path / datadir / folder / f"{name}.parquet")

    return stored
