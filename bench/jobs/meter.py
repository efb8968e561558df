"""Measures the time, and on request the memory, that a block of code takes."""

import gc
import time
from pathlib import Path
from typing import Self


class Meter:
    def __init__(self, *, watch_memory: bool = False) -> None:
        self._watch_memory = watch_memory
        self.seconds = 0.0
        self.resident_growth = 0

    def __enter__(self) -> Self:
        gc.collect()
        self._resident_before = _status_bytes("VmRSS") if self._watch_memory else 0
        self._started = time.perf_counter()
        return self

    def __exit__(self, *exception: object) -> None:
        self.seconds = time.perf_counter() - self._started
        if self._watch_memory:
            self.resident_growth = _status_bytes("VmHWM") - self._resident_before


def _status_bytes(field: str) -> int:
    # Linux only. getrusage will not do: a child inherits its parent's peak.
    status = Path("/proc/self/status").read_text()
    return 1024 * int(status.partition(f"{field}:")[2].split()[0])
