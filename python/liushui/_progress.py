"""A progress bar for long actions: on a terminal or in a notebook, and never when piped."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import TypeAlias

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
    on_terminal = all(stream is not None and stream.isatty() for stream in (sys.stdout, sys.stderr))
    return _terminal_bar if on_terminal else None


@contextmanager
def _terminal_bar() -> Iterator[Show]:
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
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
