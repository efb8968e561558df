"""Nothing stays behind that belongs to no one, and nothing is removed that belongs to someone."""

import os
import subprocess
import sys

import pandas as pd
import pytest

import liushui as ls
from liushui._fs.scratch import scratch_folder
from liushui._report import html, trade_sections
from sample_bars import rotation, stored, walks

HOLDS_TEMPORARY_FILES = """
import sys
import pandas as pd
import liushui as ls
data = ls.Data.from_frame(pd.read_parquet(sys.argv[1]))
sweep = ls.sweep(data, lambda top: ls.Rotation("close", top), {"top": [1]}, threads=1)
print(flush=True)
sys.stdin.readline()
"""


def test_temporary_files_of_a_killed_process_go_with_the_next_one(tmp_path):
    def start():
        process = subprocess.Popen(
            [sys.executable, "-c", HOLDS_TEMPORARY_FILES, tmp_path / "bars.parquet"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"TMPDIR": str(temporary)},
        )
        assert process.stdout.readline()
        return process

    pd.concat(walks(), names=["symbol"]).reset_index().to_parquet(tmp_path / "bars.parquet")
    (temporary := tmp_path / "temporary").mkdir()
    with start() as killed:
        killed.kill()
    left = set(temporary.rglob("*"))
    assert {".parquet", ".log"} <= {path.suffix for path in left}
    with start():
        assert not left & set(temporary.rglob("*"))
    assert list(temporary.iterdir()) == []


def test_a_scratch_folder_in_use_and_users_files_are_not_swept(tmp_path):
    (tmp_path / ".liushui-notes").mkdir()
    (tmp_path / ".liushui-notes.lock").touch()
    with scratch_folder(tmp_path) as first, scratch_folder(tmp_path) as second:
        assert (first.is_dir(), second.is_dir()) == (True, True)
    assert sorted(os.listdir(tmp_path)) == [".liushui-notes", ".liushui-notes.lock"]


@pytest.mark.parametrize("is_users", [False, True])
def test_a_page_with_all_its_fills_takes_the_old_pages_fills_away(tmp_path, monkeypatch, is_users):
    run = ls.Backtest(stored(tmp_path, walks()), rotation()).run()
    page, fills = tmp_path / "page.html", tmp_path / "page.fills.parquet"
    monkeypatch.setattr(html, "_render", lambda *_: "a page")
    with monkeypatch.context() as patch:
        patch.setattr(trade_sections, "MOST_FILLS", 5)
        run.report(output_path=page)
    pd.testing.assert_frame_equal(pd.read_parquet(fills)[run.fills.columns], run.fills)
    if is_users:
        run.fills.to_parquet(fills)
    run.report(output_path=page)
    assert fills.exists() == is_users
