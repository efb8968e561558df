"""The executors of the standalone cluster."""

import time

import psutil

from clusters.spark import WORKERS
from spark_rest import Rest


def active_executors(session):
    return sorted({each["id"] for each in Rest(session).get("executors")} - {"driver"}, key=int)


def wait_for_executors(session, *, without=()):
    deadline = time.monotonic() + 600
    while len(set(active_executors(session)) - set(without)) < WORKERS:
        assert time.monotonic() < deadline, "the executors did not start"
        time.sleep(0.5)


def executor_processes(cluster):
    """The JVM of each executor that the cluster's workers have started, by its id."""
    found = {}
    for process in cluster.processes():
        try:
            words = process.cmdline()
        except psutil.NoSuchProcess:
            continue
        if "--executor-id" in words:
            # A child that an executor has only just forked has the same command line.
            found.setdefault(words[words.index("--executor-id") + 1], process)
    return found
