"""How long `liushui --help` takes, beside Python and Typer alone."""

import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass

from bench.harness.errors import BenchError
from bench.harness.rows import Cells, verdict

MOST_SECONDS = 0.3
COMMANDS = {
    "`liushui --help`": ["-m", "liushui", "--help"],
    "Importing Typer": ["-c", "import typer"],
    "Python alone": ["-c", "pass"],
}


@dataclass(frozen=True)
class StartupRow:
    seconds: list[float]  # the median time of each of COMMANDS

    table = "Start-up"
    measurements = ()

    @property
    def met(self) -> bool:
        return self.seconds[0] < MOST_SECONDS

    def cells(self) -> Cells:
        times = {name: f"{each:.3f} s" for name, each in zip(COMMANDS, self.seconds, strict=True)}
        return {**times, "Target": f"under {MOST_SECONDS} s", "Result": verdict(self.met)}


def help_page(rounds: int) -> list[StartupRow]:
    # The first round compiles the modules.
    _, *times = ([_seconds(each) for each in COMMANDS.values()] for _ in range(rounds + 1))
    return [StartupRow([statistics.median(column) for column in zip(*times, strict=True)])]


def _seconds(arguments: list[str]) -> float:
    # An installed package has its bytecode, so the first round must be allowed to keep it.
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    started = time.perf_counter()
    child = subprocess.run([sys.executable, *arguments], env=env, capture_output=True, check=False)
    if child.returncode != 0:
        raise BenchError(child.stderr.decode(errors="replace"))
    return time.perf_counter() - started
