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

from bench.datasets import Dataset, rehearsal_for
from bench.errors import BenchError
from bench.jobs.protocol import Request, Sample
from bench.peers import Peer
from bench.workspace import REPOSITORY, WORKSPACE, progress

MEGABYTE = 2**20
SLOW_ROUNDS = 3


@dataclass(frozen=True)
class Job:
    """A function in `bench.jobs`, and how to run it."""

    label: str
    function: str
    dataset: Dataset
    peer: Peer | None = None
    warm: bool = False  # keeps the cache that the job before it left
    memory_limit: str | None = None
    most_rounds: int = sys.maxsize
    cap_mb: int | None = None
    rehearsed: bool = True
    size: int | None = None  # for a job whose amount of work depends on the machine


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
    # Not the system's temporary folder, which may be held in memory.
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
    # A rehearsal takes lazy imports and JIT out of a time, but would hide growth of memory.
    rehearses = job.rehearsed and not job.memory_limit
    rehearsal = str(rehearsal_for(job.dataset).prepare()) if rehearses else None
    order = {"function": job.function, "request": asdict(request), "rehearsal": rehearsal}
    sample = _run_child(job, json.dumps(order), scratch)
    progress(f"{job.dataset.name}, {job.label}: {sample.seconds:.3f} s")
    return sample


def _run_child(job: Job, order: str, scratch: Path) -> Sample:
    python = job.peer.command() if job.peer else [sys.executable]
    answer = scratch / "sample.json"
    child = subprocess.run(
        [*python, "-m", "bench.jobs", order, answer],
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
