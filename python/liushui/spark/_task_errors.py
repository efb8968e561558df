"""Brings an `ls.Error` from a task to the driver whole, though Spark passes on only its text."""

import json
import re
from typing import Any

from liushui._base.errors import DataError, Error, MemoryLimitError
from liushui._base.warnings import Notice

MARK = "For liushui's driver: "
"""JSON follows it, in a note that the error's traceback carries through the JVM."""


def note_parts(error: Exception) -> None:
    if not isinstance(error, Error):
        return
    parts: dict[str, Any] = {"message": str(error)}
    if isinstance(error, DataError):
        parts["kinds"] = [
            [kind, kind.code, kind.arguments, kind.total, kind.cases] for kind in error.kinds
        ]
    if isinstance(error, MemoryLimitError):
        parts["needed"] = error.needed
    error.add_note(MARK + json.dumps(parts))


def noted_error(stacks: str) -> Error | None:
    for mark in re.finditer(re.escape(MARK), stacks):
        try:
            parts, _ = json.JSONDecoder().raw_decode(stacks, mark.end())
        except ValueError:  # Spark has shortened this copy.
            continue
        if "kinds" in parts:
            return DataError(parts["message"], [Notice(*kind) for kind in parts["kinds"]])
        if "needed" in parts:
            return MemoryLimitError(parts["message"], parts["needed"])
        return Error(parts["message"])
    return None
