"""Measures the time, and on request the memory, that a block of code takes."""

import gc
import os
import resource
import time
from pathlib import Path
from typing import Self


class Meter:
    def __init__(self, *, watch_memory: bool = False, cap_bytes: int | None = None) -> None:
        """With `cap_bytes`, the kernel refuses to map more writable memory than that."""
        self._watch_memory = watch_memory
        self._cap_bytes = cap_bytes
        self._usual_limits = resource.getrlimit(resource.RLIMIT_DATA)
        self.seconds = 0.0
        self.resident_growth = 0
        self.peak_resident = 0

    def __enter__(self) -> Self:
        gc.collect()
        self._resident_before = _status_bytes("VmRSS") if self._watch_memory else 0
        if self._cap_bytes:
            cap = _status_bytes("VmData") + self._cap_bytes
            resource.setrlimit(resource.RLIMIT_DATA, (cap, self._usual_limits[1]))
        self._started = time.perf_counter()
        return self

    def __exit__(self, *exception: object) -> None:
        self.seconds = time.perf_counter() - self._started
        resource.setrlimit(resource.RLIMIT_DATA, self._usual_limits)
        if self._watch_memory:
            self.peak_resident = _status_bytes("VmHWM")
            self.resident_growth = self.peak_resident - self._resident_before


def keep_to_cores(cores: int) -> None:
    """Confines this process to that many cores. Its threads and children, the JVM too, follow."""
    allowed = sorted(os.sched_getaffinity(0))
    if len(allowed) < cores:
        raise SystemExit(f"this needs {cores} cores, but may use only {len(allowed)}")
    os.sched_setaffinity(0, allowed[:cores])


def _status_bytes(field: str) -> int:
    # This needs Linux. getrusage will not do, since a child inherits its parent's peak.
    status = Path("/proc/self/status").read_text()
    return 1024 * int(status.partition(f"{field}:")[2].split()[0])
