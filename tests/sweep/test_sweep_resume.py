"""`out=`: what is kept, what is reused, and what is noticed."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import filelock
import pandas as pd
import pytest

import liushui as ls
from liushui._sweep.execution.dispatch import Dispatcher
from liushui._sweep.resume.fingerprint import Fingerprint
from sample_bars import A, long_table, store, stored, walk, walks
from sweep_samples import GRID, cross, digests_alone, sets_of


@pytest.fixture
def data(tmp_path):
    return stored(tmp_path / "datadir", walks())


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def ran(monkeypatch):
    """The numbers of the trials that each sweep had to run."""
    numbers, run = [], Dispatcher.run

    def watched(self, setting, trials, callback, **more):
        numbers.append(list(trials))
        run(self, setting, trials, callback, **more)

    monkeypatch.setattr(Dispatcher, "run", watched)
    return numbers


def test_a_rerun_does_only_the_rest(data, out, ran):
    ls.sweep(data, cross, {"slow": [9], "fast": [2, 3]}, out=out)
    resumed = ls.sweep(data, cross, GRID, out=out, threads=1, memory_limit="32MB")
    again = ls.sweep(data, cross, GRID, out=out)
    assert ran == [[0, 1], [0, 2], []]
    fresh = ls.sweep(data, cross, GRID)
    for result in (resumed, again):
        assert result.table.equals(fresh.table)
        assert result.returns().equals(fresh.returns())
        assert (result.overfitting(), result.warnings) == (fresh.overfitting(), fresh.warnings)


def test_a_torn_or_damaged_record_costs_only_itself(data, out, ran):
    first = ls.sweep(data, cross, GRID, out=out, threads=1)
    log = out / "trials.log"
    whole = log.read_bytes()
    last = whole.rindex(b"\xffLST")
    harms = [whole[: last + kept] for kept in (2, 9, 16, 300)]
    harms += [whole[:-1], whole[:-50] + bytes(4096)]
    harms += [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in (0, 4, 10, 40, 1200)]
    for harmed in harms:
        log.write_bytes(harmed)
        ran.clear()
        for _ in range(2):
            result = ls.sweep(data, cross, GRID, out=out)
            assert result.table.equals(first.table)
        assert list(map(len, ran)) == [1, 0]
        assert result.returns().shape == (60, 4)


def test_failed_trials_are_tried_again_and_counted_once(data, out, ran, monkeypatch):
    def make(fast, slow):
        return cross(fast, slow // int(os.getenv("DIVISOR") if fast == 3 else 1))

    monkeypatch.setenv("DIVISOR", "0")
    assert ls.sweep(data, make, GRID, out=out).overfitting()["trials"] == 4
    monkeypatch.setenv("DIVISOR", "1")
    result = ls.sweep(data, make, GRID, out=out)
    assert (ran[1], result.overfitting()["trials"]) == ([2, 3], 4)
    assert list(result.table.digest) == digests_alone(data, cross, sets_of(result))


def test_a_strategy_that_comes_out_differently_is_run_again(data, out, ran, tmp_path):
    def make(fast, slow):
        return cross(fast, slow + int((tmp_path / "extra").read_text()) * (fast == 3))

    for extra in "01":
        (tmp_path / "extra").write_text(extra)
        result = ls.sweep(data, make, GRID, out=out)
    assert ran[1] == [2, 3]
    assert list(result.table.digest) == digests_alone(data, make, sets_of(result))


@pytest.mark.parametrize(
    ("what", "change"),
    [
        ("rules", {"rules": ls.Rules(slippage=0.01)}),
        ("cash", {"cash": 50_000}),
        ("dates", {"end_date": "2023-05-10"}),
        ("code", {"make": lambda fast, slow: cross(fast, slow + 5)}),
    ],
)
def test_changed_arguments_are_noticed(data, out, ran, what, change):
    ls.sweep(data, cross, GRID, out=out)
    arguments = {"make": cross, "grid": GRID} | change
    with pytest.warns(UserWarning, match=f"The {what} changed since"):
        result = ls.sweep(data, out=out, **arguments)
    ls.sweep(data, cross, GRID, out=out)
    assert list(map(len, ran)) == [4, 4, 0]
    assert result.table.equals(ls.sweep(data, **arguments).table)
    assert [result.overfitting()[name] for name in ("trials", "compared")] == [8, 4]


def test_changed_data_is_noticed_and_moved_data_is_not(data, out, ran, tmp_path):
    def sweep(datadir, **options):
        return ls.sweep(ls.Data(datadir=datadir, **options), cross, GRID, out=out)

    sweep(data.datadir)
    moved = shutil.copytree(data.datadir, tmp_path / "moved")
    sweep(moved)
    assert ran[1] == []
    actions = tmp_path / "actions.csv"
    changes = [
        lambda: store(moved, {A: walk(99)}) and sweep(moved),
        lambda: sweep(moved, symbols=[A]),
        lambda: sweep(moved, indicators={"more": "close"}),
        *(
            lambda cash=cash: (
                actions.write_text(f"symbol,ex_date,cash\n{A},2023-03-20,{cash}")
                and sweep(moved, actions=actions)
            )
            for cash in (0.1, 0.2)
        ),
    ]
    for change in changes:
        with pytest.warns(UserWarning, match="The data changed"):
            change()
        assert len(ran[-1]) == 4


def test_a_symbol_stored_in_parts_is_known_by_all_of_them(data, out, ran):
    parts = store(data.datadir, {}) / f"{A}.parquet"
    parts.unlink()
    parts.mkdir()
    walk(0)[:30].to_parquet(parts / "1.parquet")
    walk(0)[30:].to_parquet(parts / "2.parquet")
    ls.sweep(data, cross, GRID, out=out)
    (parts / "_SUCCESS").touch()
    ls.sweep(data, cross, GRID, out=out)
    walk(0)[30:].assign(volume=5e3).to_parquet(parts / "2.parquet")
    with pytest.warns(UserWarning, match="The data changed"):
        ls.sweep(data, cross, GRID, out=out)
    assert list(map(len, ran)) == [4, 0, 4]


def test_a_frame_is_known_by_its_contents(out, ran):
    for _ in range(2):
        ls.sweep(ls.Data.from_frame(long_table(walks())), cross, GRID, out=out)
    with pytest.warns(UserWarning, match="The data changed"):
        ls.sweep(ls.Data.from_frame(long_table(walks(61))), cross, GRID, out=out)
    assert list(map(len, ran)) == [4, 0, 4]


def test_data_that_changes_in_mid_sweep_leaves_no_trial(data, out):
    class Meddler(ls.Strategy):
        def on_bar(self, date):
            pass

        def on_finish(self):
            store(data.datadir, {A: walk(99)})

    with ThreadPoolExecutor(1) as pool, pytest.raises(ls.Error, match="changed during the sweep"):
        ls.sweep(data, Meddler, [{}], out=out, executor=pool)
    assert (out / "trials.log").read_bytes() == b""


CODE = """
import dataclasses, enum, functools, re
import numpy as np, pandas as pd
import liushui as ls

LIMIT = 3
NAMES = {"a", "b", "c", "d"}
SCORES = pd.DataFrame({"x": [1.5, 2.5], "y": ["p", "q"]})
BOARDS = re.compile("^60")
CAPS = {"a": 41}.values()
FLOOR = 43
UNUSED = 1

class Scaled:
    def __init__(self, function, factor):
        functools.update_wrapper(self, function)
        self.factor = factor

    def __call__(self):
        return self.factor * self.__wrapped__()

scaled = Scaled(lambda: (BOARDS, CAPS, SCORES.query("x > @FLOOR")), 47)

class Side(enum.Enum):
    LONG = 11

@dataclasses.dataclass
class Settings:
    floor: float = 0.25

@functools.lru_cache
def helper(x, scale=7):
    return np.sqrt(x) * scale

class Base(ls.Strategy):
    depth = 13

    @property
    def size(self):
        return 17

    @staticmethod
    def fee():
        return 19 + scaled()

class Mine(Base):
    def on_bar(self, date):
        return [helper(LIMIT) for n in NAMES if n in {"u", "v"}], SCORES, Side.LONG, Settings()

def outer(bias):
    return lambda n: Mine() if n > bias else None

make = outer(23)
"""


def fingerprint_of(code, **names):
    exec(code, names)
    return Fingerprint(names["make"]).text


@pytest.mark.parametrize(
    "old",
    [
        "= 3",
        '"d',
        "2.5",
        '"q',
        "11",
        "0.25",
        "=7",
        "13",
        "17",
        "19",
        "23",
        '"v',
        "^60",
        "41",
        "43",
        "47",
    ],
)
def test_whatever_the_code_reaches_is_noticed(old):
    assert CODE.count(old) == 1
    assert fingerprint_of(CODE.replace(old, old + "1")) != fingerprint_of(CODE)


def test_comments_and_unused_names_are_not_code():
    edited = CODE.replace("UNUSED = 1", "UNUSED = 2\n\n# A remark.")
    assert fingerprint_of(edited) == fingerprint_of(CODE)


def test_a_fingerprint_is_the_same_in_another_process():
    script = (
        f"{CODE}\nfrom liushui._sweep.resume.fingerprint import *\nprint(Fingerprint(make).text)"
    )
    child = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert child.stdout.strip() == fingerprint_of(CODE, __name__="__main__")


@pytest.mark.parametrize(
    "code",
    [
        "def make():\n import late_values",
        "def make():\n import late_helper",
        "__package__ = 'late_folder'\ndef make():\n from .values import VALUE",
        "import late_folder.values\ndef make():\n return late_folder.values.VALUE",
    ],
    ids=["inside a function", "through another", "relative", "from a folder with no __init__"],
)
def test_an_imported_module_is_noticed(tmp_path, monkeypatch, code):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "late_helper.py").write_text("from late_values import VALUE")
    (tmp_path / "late_folder").mkdir()
    prints = []
    for value in (1, 1, 22):
        for file in ("late_values.py", "late_folder/values.py"):
            (tmp_path / file).write_text(f"VALUE = {value}")
        prints.append(fingerprint_of(code))
        for name in ("late_folder", "late_folder.values"):
            sys.modules.pop(name, None)
    assert prints[0] == prints[1] != prints[2]


def test_folders_that_cannot_be_used_are_left_alone(data, out):
    result = ls.sweep(data, cross, GRID, out=out)
    with filelock.FileLock(out / "sweep.lock"), pytest.raises(ls.Error, match="Another sweep"):
        ls.sweep(data, cross, GRID, out=out)
    with pytest.raises(ls.Error, match="Cannot keep the trials"):
        ls.sweep(data, cross, GRID, out=out / "trials.log")
    manifest, kept = out / "sweep.json", (out / "trials.log").read_bytes()
    newer = json.dumps(json.loads(manifest.read_text()) | {"format_version": 3})
    for text, message in ((newer, "format version 3"), ("[]", "not written by a sweep")):
        manifest.write_text(text)
        with pytest.raises(ls.Error, match=message):
            ls.sweep(data, cross, GRID, out=out)
    assert (out / "trials.log").read_bytes() == kept
    shutil.rmtree(out)
    assert isinstance(result.ranked(), pd.DataFrame)
    with pytest.raises(ls.Error, match="removed or changed"):
        result.returns()
