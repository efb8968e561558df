"""Ctrl-C, and the progress bar."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import IPython.display
import numpy as np
import pytest

import liushui as ls
from liushui._base import progress
from sample_bars import A, bars, days, store, stored

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals and pseudo-terminals")

# Each would run for many seconds. The signal is sent once the stream has reported progress.
ENDLESS = """
import contextlib, signal, sys, time
import liushui as ls
from liushui._backtest import run

class Slow(ls.Strategy):
    def on_bar(self, date):
        if not hasattr(self, "began"):
            self.began = print("running", flush=True)
        time.sleep(0.01)

def show(stage, done, total, said=[]):
    if stage == "stream" and not said:
        said.append(print("running", flush=True))

signal.signal(signal.SIGINT, signal.default_int_handler)
strategy = Slow()
if sys.argv[2] == "native":
    run.progress = lambda: contextlib.nullcontext(show)
    strategy = ls.Rotation("+".join(f"ts_std(close, {n})" for n in range(3000, 3150)), 1)
try:
    ls.Backtest(ls.Data(datadir=sys.argv[1]), strategy).run(threads=2)
except KeyboardInterrupt:
    print("stopped", flush=True)
"""

A_SECOND = """
import sys, time
import liushui as ls

class Slow(ls.Strategy):
    def on_bar(self, date):
        time.sleep(0.1)

ls.Backtest(ls.Data(datadir=sys.argv[1]), Slow()).run()
print("done")
"""


@contextmanager
def child(script, *arguments, **options):
    with subprocess.Popen([sys.executable, "-c", script, *arguments], **options) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("kind", ["python", "native"])
def test_ctrl_c_stops_a_run(tmp_path, kind):
    # An ex-date on every bar makes each window rebuild itself.
    store(tmp_path, {A: bars(np.full(30_000, 10), days(30_000, "1995-01-02"), preclose=9.99)})
    with child(ENDLESS, tmp_path, kind, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "running\n"
        time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        sent = time.monotonic()
        assert process.stdout.readline() == "stopped\n"
        assert time.monotonic() - sent < 1
        assert process.wait(60) == 0


def test_a_terminal_shows_a_bar_and_gets_its_cursor_back(tmp_path):
    store(tmp_path, {A: bars([10] * 12)})
    ours, theirs = os.openpty()
    environment = os.environ | {"TERM": "xterm", "TTY_COMPATIBLE": "1", "TTY_INTERACTIVE": "1"}
    with child(A_SECOND, tmp_path, stdout=theirs, stderr=theirs, env=environment) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # how Linux says that the other end has closed
            while chunk := os.read(ours, 4096):
                shown += chunk
        os.close(ours)
        assert process.wait(60) == 0
    assert b"stream" in shown
    assert b"%" in shown
    assert shown.rindex(b"\x1b[?25l") < shown.rindex(b"\x1b[?25h") < shown.index(b"done")


class Slow(ls.Strategy):
    def on_bar(self, date):
        time.sleep(0.06)


@pytest.fixture
def slow_run(tmp_path, monkeypatch):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    return ls.Backtest(stored(tmp_path, {A: bars([10] * 4)}), Slow()).run


def test_nothing_is_shown_when_piped(slow_run, capfd, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    slow_run()
    assert capfd.readouterr() == ("", "")


def test_a_notebook_shows_one_bar_and_clears_it_but_not_for_a_short_run(slow_run, monkeypatch):
    shown = []

    def display(html, display_id):
        shown.append([html.data])
        return SimpleNamespace(update=lambda html: shown[-1].append(html.data))

    monkeypatch.setattr(IPython, "get_ipython", lambda: SimpleNamespace(kernel=object()))
    monkeypatch.setattr(IPython.display, "display", display)
    slow_run()
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 600)
    slow_run()
    (updates,) = shown
    assert updates[-2:] == ['stream <progress value="3" max="4"></progress>', ""]
