"""The floors of the benchmarks that run in C++: floors.cpp, built for this very processor."""

import ctypes
import hashlib
import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa

from bench.harness.workspace import WORKSPACE
from bench.jobs.closes import closes_file
from bench.jobs.meter import Meter
from bench.jobs.protocol import Request, Sample, versions
from bench.jobs.window_pairs import PAIRS

ALPHAS = 82


def decode(request: Request) -> Sample:
    files = [bytes(path) for path in request.files]
    paths, library = (ctypes.c_char_p * len(files))(*files), _library()
    with Meter() as meter:
        values = library.decode(paths, len(files))
    return Sample(meter.seconds, values, "values", versions("pyarrow"))


def two_means(request: Request) -> Sample:
    return _stream(request, every=0)


def daily_top(request: Request) -> Sample:
    return _stream(request, every=1)


def means_of_every_pair(request: Request) -> Sample:
    means = _means_over(request)
    with Meter() as meter, ThreadPoolExecutor(2) as pool:
        counts = [pool.submit(means, fast, slow, 0) for fast, slow in PAIRS]
    above = sum(count.result() for count in counts)
    return Sample(meter.seconds, above, "rising bars", versions("pyarrow"))


def filled_factors(request: Request) -> Sample:
    """Writes as many numbers as Alpha101 gives into new memory, on two threads."""
    shape = np.load(closes_file(request), mmap_mode="r").shape
    with Meter() as meter, ThreadPoolExecutor(2) as pool:
        halves = list(pool.map(np.ones, [(ALPHAS // 2, *shape)] * 2))
    return Sample(meter.seconds, sum(half.size for half in halves), "values", versions("numpy"))


def _stream(request: Request, every: int) -> Sample:
    means = _means_over(request)
    with Meter() as meter:
        above = means(5, 20, every)
    return Sample(meter.seconds, above, "rising bars", versions("pyarrow"))


def _means_over(request: Request) -> Callable[[int, int, int], int]:
    path, library = closes_file(request), _library()
    path.read_bytes()  # into the page cache
    closes = np.load(path, mmap_mode="r")
    source = bytes(path), closes.offset, closes.shape[1]
    return lambda fast, slow, every: library.means(*source, fast, slow, every)


@cache
def _library() -> ctypes.CDLL:
    source = Path(__file__).with_name("floors.cpp")
    key = hashlib.sha256(source.read_bytes() + pa.__version__.encode()).hexdigest()[:16]
    built = WORKSPACE / f"floors-{key}.so"
    if not built.exists():
        arrow = Path(pa.__file__).parent
        linked = [next(arrow.glob(f"lib{name}.so.*")) for name in ("parquet", "arrow")]
        flags = ["-std=c++20", "-O3", "-march=native", "-shared", "-fPIC", f"-Wl,-rpath,{arrow}"]
        command = ["c++", *flags, "-I", pa.get_include(), source, *linked, "-o", built]
        subprocess.run(command, check=True)
    library = ctypes.CDLL(str(built))
    library.decode.restype = library.means.restype = ctypes.c_int64
    return library
