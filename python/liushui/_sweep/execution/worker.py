"""A worker process: reads requests from its standard input, and answers on its standard output.

A request is a setting to load or a batch of trials to run. An answer that is text is an error.
"""

import os
import pickle
import queue
import sys
import threading
from typing import IO, Any

from liushui._base.errors import Error
from liushui._sweep.execution.runner import Remembered, Runner
from liushui._sweep.outcome import failure
from liushui._sweep.shipping.pickling import Pickled, unpickle
from liushui._sweep.shipping.relocation import enter_folder_of_files

READY = b"liushui worker ready\n"
"""Answers follow this line. Whatever Python printed as it started comes before it."""


def main() -> None:
    requests, answers = _take_pipes()
    inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()
    enter_folder_of_files()
    remembered: Remembered = {}
    answers.write(READY)
    while True:
        answers.flush()
        kind, request = inbox.get()
        answer: object = None
        try:
            if kind == "setting":
                runner = _load(request, remembered)
            else:
                answer = runner.run_pickled(request)
        except Exception as error:  # not one trial's fault, such as a table that none can read
            answer = failure(error).error
        sys.stdout.flush()
        pickle.dump(answer, answers)


def _load(setting: Pickled, remembered: Remembered) -> Runner:
    try:
        return Runner(unpickle(setting), remembered, owns_process=True)
    except Exception as error:
        problem = f"{type(error).__name__}: {error}"
        raise Error(f"A worker could not load the data and its indicators: {problem}") from None


def _take_pipes() -> tuple[IO[bytes], IO[bytes]]:
    """Hides the pipes from strategies: they print to the standard error, and read nothing."""
    requests, answers, nothing = os.dup(0), os.dup(1), os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(2, 1)
    if sys.platform != "win32":
        # If a trial's forked child kept this pipe open, the sweep would not see the worker die.
        os.register_at_fork(after_in_child=lambda: os.dup2(nothing, answers, inheritable=False))
    return os.fdopen(requests, "rb"), os.fdopen(answers, "wb")


def _listen(requests: IO[bytes], inbox: "queue.SimpleQueue[Any]") -> None:
    """Runs on a thread, so that a worker whose sweep was killed ends even in mid-trial."""
    try:
        while True:
            inbox.put(pickle.load(requests))
    finally:
        os._exit(0)
