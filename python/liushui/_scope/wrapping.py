"""Wraps a function of another library, where Python offers no hook to observe it."""

import functools
import sys
import threading
from collections.abc import Callable
from typing import Any

_wrapped: set[tuple[str, str]] = set()
_lock = threading.Lock()


def wrap(module: str, name: str, around: Callable[..., Any]) -> None:
    """From now on `module.name(...)` calls `around(the original, ...)`.

    Does nothing if it is wrapped already, or if the module has not been imported.
    """
    *path, last = name.split(".")
    with _lock:
        if (module, name) in _wrapped or module not in sys.modules:
            return
        owner = functools.reduce(getattr, path, sys.modules[module])
        original = getattr(owner, last)

        @functools.wraps(original)
        def wrapper(*arguments: Any, **options: Any) -> Any:
            return around(original, *arguments, **options)

        wrapper.__module__, wrapper.__qualname__ = module, name  # where pickle will look for it
        setattr(owner, last, wrapper)
        _wrapped.add((module, name))
