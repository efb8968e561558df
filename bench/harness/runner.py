"""Runs jobs in child processes, interleaved, so that a drifting machine slows every side alike."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from bench.harness.datasets import Dataset, warm_up_for
from bench.harness.errors import BenchError
from bench.harness.peers import Peer
from bench.harness.workspace import REPOSITORY, WORKSPACE, progress
from bench.jobs.protocol import Request, Sample

MEGABYTE = 2**20
SLOW_ROUNDS = 3


@dataclass(frozen=True)
class Job:
    """A function in `bench.jobs`, and how to run it."""

    label: str
    function: str  # such as "liushui.builtin.rotation"
    dataset: Dataset
    peer: Peer | None = None
    warm: bool = False  # if true, the cache of the job before it is kept
    memory_limit: str | None = None
    most_rounds: int = sys.maxsize
    cap_mb: int | None = None  # the kernel lets the process grow by this much
    warms_up: bool = True  # if true, the process first does the job untimed, on a tiny data set
    size: int | None = None  # the amount of work, where the suite fits that to the machine


@dataclass(frozen=True)
class Measurement:
    job: Job
    samples: list[Sample]

    @property
    def seconds(self) -> float:
        return statistics.median(sample.seconds for sample in self.samples)

    @property
    def growth_mb(self) -> float:
        return max(sample.resident_growth for sample in self.samples) / MEGABYTE


def interleave(jobs: Sequence[Job], rounds: int) -> list[Measurement]:
    measurements = [Measurement(job, []) for job in jobs]
    WORKSPACE.mkdir(parents=True, exist_ok=True)
    # The system's temporary folder may be held in memory, so it is not used.
    with tempfile.TemporaryDirectory(prefix="scratch-", dir=WORKSPACE) as scratch:
        for finished in range(rounds):
            for measurement in measurements:
                if finished < measurement.job.most_rounds:
                    measurement.samples.append(_run(measurement.job, Path(scratch)))
    return measurements


def _run(job: Job, scratch: Path) -> Sample:
    cache = scratch / "cache"
    if not job.warm and cache.exists():
        shutil.rmtree(cache)
    cap_bytes = job.cap_mb * MEGABYTE if job.cap_mb else None
    request = Request(str(job.dataset.prepare()), str(cache), job.memory_limit, cap_bytes, job.size)
    # A warm-up takes lazy imports and JIT out of a time, but would hide growth of memory.
    warms_up = job.warms_up and not job.memory_limit
    warm_up = str(warm_up_for(job.dataset).prepare()) if warms_up else None
    call = {"function": job.function, "request": asdict(request), "warm_up_folder": warm_up}
    sample = _run_child(job, json.dumps(call), scratch)
    progress(f"{job.dataset.name}, {job.label}: {sample.seconds:.3f} s")
    return sample


def _run_child(job: Job, call_json: str, scratch: Path) -> Sample:
    python = job.peer.command() if job.peer else [sys.executable]
    answer = scratch / "sample.json"
    child = subprocess.run(
        [*python, "-m", "bench.jobs", call_json, answer],
        cwd=scratch,  # QKA writes logs into the working directory
        env={**os.environ, "PYTHONPATH": _import_path(job)},
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    if child.returncode != 0:
        raise BenchError(
            f"{job.label} on {job.dataset.name} exited with {child.returncode}:\n"
            f"{child.stderr[-4000:]}"
        )
    return Sample(**json.loads(answer.read_text()))


def _import_path(job: Job) -> str:
    inherited = [] if job.peer else os.environ.get("PYTHONPATH", "").split(os.pathsep)
    folders = [REPOSITORY, *(Path(entry).resolve() for entry in inherited if entry)]
    return os.pathsep.join(map(str, folders))
