import subprocess
import sys
from pathlib import Path

import pytest

CHECK = Path(__file__).parents[2] / "tools/check_rooms.py"


@pytest.mark.parametrize(
    ("room", "include", "allowed"),
    [
        ("panel", '"engine/base/time.h"', True),
        ("store", "<arrow/api.h>", True),
        ("base", '"engine/panel/panel.h"', False),
        ("base", '"../panel/panel.h"', False),
        ("panel", "<arrow/api.h>", False),
        ("backtest", "<nanobind/nanobind.h>", False),
    ],
)
def test_the_room_check_judges_an_include(tmp_path, room, include, allowed):
    (tmp_path / "engine" / room).mkdir(parents=True)
    (tmp_path / "engine" / room / "part.cpp").write_text(f"#include {include}\n")
    done = subprocess.run([sys.executable, CHECK, tmp_path], capture_output=True, text=True)
    assert (done.returncode == 0) == allowed
    assert ("may not include" in done.stderr) != allowed
