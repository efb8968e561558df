"""A worker process: reads trials from its standard input, and answers on its standard output."""

import os
import pickle
import queue
import sys
import threading
from typing import IO, Any

READY = b"liushui worker ready\n"


def main() -> None:
    requests, answers = _take_pipes()
    inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()

    from liushui._sweep.execution.runner import Remembered, Runner
    from liushui._sweep.outcome import failure
    from liushui._sweep.shipping.pickling import unpack
    from liushui._sweep.shipping.relocation import enter_folder_of_files

    enter_folder_of_files()
    remembered: Remembered = {}
    answers.write(READY)
    answers.flush()
    while True:
        kind, request = inbox.get()
        answer: object = None
        if kind == "setting":
            try:
                runner = Runner(unpack(request), remembered, owns_process=True)
            except Exception as error:
                answer = f"{type(error).__name__}: {error}"
        else:
            try:
                answer = runner.run_parcels(request)
            except Exception as error:  # no one trial's, such as a table that a team cannot read
                answer = failure(error).error
        sys.stdout.flush()
        pickle.dump(answer, answers)
        answers.flush()


def _take_pipes() -> tuple[IO[bytes], IO[bytes]]:
    """What a strategy prints goes to the standard error, and it has nothing to read."""
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return requests, answers


def _listen(requests: IO[bytes], inbox: "queue.SimpleQueue[Any]") -> None:
    """On a thread, so that a worker whose sweep was killed ends even in mid-trial."""
    try:
        while True:
            inbox.put(pickle.load(requests))
    finally:
        os._exit(0)
