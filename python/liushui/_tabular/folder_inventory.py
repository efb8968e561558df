"""Which files make up a folder's table, and whether all of them are there."""

import json
import os
from pathlib import Path

from liushui._base.errors import Error

INVENTORY = "_liushui.json"
SUCCESS = "_SUCCESS"

_FORMAT = 1
_UNFINISHED = ("_temporary", ".spark-staging-")
_LOGS = {"_spark_metadata": "a stream's sink", "_delta_log": "a Delta table", ".hoodie": "Hudi's"}


def is_hidden(name: str) -> bool:
    """By Spark's rule, for a name inside the folder such as `year=2024/.part-0.crc`."""
    return any(
        step.startswith(".") or (step.startswith("_") and "=" not in step)
        for step in name.split("/")
    )


def sizes_under(folder: Path) -> dict[str, int]:
    """Every file, by its name inside the folder."""

    def fail(error: OSError) -> None:
        raise error

    found = [
        Path(parent, name)
        for parent, _, names in os.walk(folder, onerror=fail, followlinks=True)
        for name in names
    ]
    return {path.relative_to(folder).as_posix(): path.stat().st_size for path in sorted(found)}


def inventory_text(sizes: dict[str, int]) -> str:
    return json.dumps({"format_version": _FORMAT, "files": _visible(sizes)}, indent=1)


def listed_sizes(text: str, where: object) -> dict[str, int]:
    try:
        inventory = json.loads(text)
        if (version := inventory["format_version"]) != _FORMAT:
            raise Error(
                f"{where} has format version {version}, written by a newer liushui. Upgrade to "
                "use it."
            )
        return dict(inventory["files"])
    except (ValueError, TypeError, KeyError):
        raise Error(f"{where} has a damaged {INVENTORY}. Delete and write it again.") from None


def whole_parts(folder: Path, shown: str) -> list[Path]:
    """The data files of a folder whose writer has finished."""
    try:
        _refuse_unfinished(os.listdir(folder), shown)
        sizes = sizes_under(folder)
        if INVENTORY in sizes:
            text = (folder / INVENTORY).read_text("utf-8", "replace")
            _refuse_changed(_visible(sizes), listed_sizes(text, shown), shown)
    except OSError as error:
        raise Error(f"Cannot read {shown}: {error}") from error
    _refuse_unfinished([step for name in sizes for step in name.split("/")], shown)
    return [folder / name for name in _visible(sizes)]


def is_marked_whole(folder: Path) -> bool:
    """The mark of a partition such as `year=2024` lies above it."""
    while not ((folder / SUCCESS).exists() or (folder / INVENTORY).exists()):
        if "=" not in folder.name:
            return False
        folder = folder.parent
    return True


def _visible(sizes: dict[str, int]) -> dict[str, int]:
    return {name: size for name, size in sorted(sizes.items()) if not is_hidden(name)}


def _refuse_unfinished(names: list[str], shown: str) -> None:
    for name in names:
        if name.startswith(_UNFINISHED):
            raise Error(
                f"{shown} is half written: it holds {name}. Let the job that writes it finish, "
                "or write it again."
            )
        if name in _LOGS:
            raise Error(
                f"{shown} is {_LOGS[name]}, in which only {name} says which files count. Read it "
                "with Spark, and write that with liushui.spark.write."
            )


def _refuse_changed(found: dict[str, int], listed: dict[str, int], shown: str) -> None:
    for name in sorted(found.keys() | listed.keys()):
        if found.get(name) != listed.get(name):
            fault = "is new" if name not in listed else "has changed"
            raise Error(
                f"{shown} is not as it was written: {name} "
                f"{fault if name in found else 'is missing'}. Write or copy it again. If the "
                f"change is meant, delete its {INVENTORY}."
            )
