"""A progress bar for long actions: in a notebook, or on stderr if that is a terminal."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import TextIO, TypeAlias

Show: TypeAlias = Callable[[str, int, int], None]

_QUIET_SECONDS = 0.7


@contextmanager
def progress() -> Iterator[Show | None]:
    make_bar = _choose_bar()
    if make_bar is None:
        yield None
        return
    due = time.monotonic() + _QUIET_SECONDS
    bar: Show | None = None
    with ExitStack() as stack:

        def show(stage: str, done: int, total: int) -> None:
            nonlocal bar
            if time.monotonic() >= due:
                bar = bar or stack.enter_context(make_bar())
                bar(stage, done, total)

        yield show


def _choose_bar() -> Callable[[], AbstractContextManager[Show]] | None:
    ipython = sys.modules.get("IPython")
    if ipython is not None and hasattr(ipython.get_ipython(), "kernel"):
        return _notebook_bar
    return _terminal_bar if _is_terminal(sys.stderr) else None


def _is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty()


@contextmanager
def _terminal_bar() -> Iterator[Show]:
    from rich.console import Console
    from rich.progress import Progress

    # Rich sends what is printed meanwhile to its own console, which must not rob a pipe.
    shared = _is_terminal(sys.stdout)
    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=shared) as bar:
        task = bar.add_task("")
        yield lambda stage, done, total: bar.update(
            task, description=stage, completed=done, total=total
        )


@contextmanager
def _notebook_bar() -> Iterator[Show]:
    from IPython.display import HTML, display

    handle = display(HTML(""), display_id=True)
    try:
        yield lambda stage, done, total: handle.update(
            HTML(f'{stage} <progress value="{done}" max="{total}"></progress>')
        )
    finally:
        handle.update(HTML(""))
