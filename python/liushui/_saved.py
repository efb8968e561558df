"""A saved run: a folder of Parquet tables and a versioned JSON manifest."""

import hashlib
import io
import json
import math
import os
import shutil
import uuid
from pathlib import Path
from typing import Any

import pandas as pd

from liushui._errors import Error
from liushui._records import TABLES
from liushui._result import Outcome, Result

_FORMAT = "liushui-run"
_FORMAT_VERSION = 1
_MANIFEST = "manifest.json"
_STORED = (*TABLES, "candles")
_OWN_FILES = {_MANIFEST, *(f"{name}.parquet" for name in _STORED)}
_SECTIONS: dict[str, type] = {
    **dict.fromkeys(("metrics", "rules", "parameters", "data", "stats", "tables"), dict),
    "warnings": list,
    "digest": str,
}
_NOT_FINITE = ("nan", "inf", "-inf")


class _Loaded(Outcome):
    def candles(self) -> pd.DataFrame:
        return self.table("candles")


class SavedRun(Result):
    """A loaded run. It has a backtest's results, and cannot be run again."""

    def __init__(self, outcome: Outcome) -> None:
        self._outcome = outcome

    @property
    def manifest(self) -> dict[str, Any]:
        """The versions, rules, parameters and data fingerprint of the run."""
        return self._finished().manifest


def save(outcome: Outcome, path: Path) -> Path:
    """Writes beside `path` and then swaps, so that a failure leaves what was there."""
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{uuid.uuid4().hex}.tmp")
    try:
        _check_replaceable(target)
        draft.mkdir(parents=True)
        frames = {name: outcome.table(name) for name in TABLES} | {"candles": outcome.candles()}
        sums = {
            name: _write(draft / f"{name}.parquet", frame.to_parquet(index=False))
            for name, frame in frames.items()
        }
        manifest = outcome.manifest | {
            "format": _FORMAT,
            "format_version": _FORMAT_VERSION,
            "tables": sums,
        }
        manifest["metrics"] = {key: _to_json(v) for key, v in outcome.manifest["metrics"].items()}
        text = json.dumps(manifest, ensure_ascii=False, allow_nan=False, indent=2, sort_keys=False)
        _write(draft / _MANIFEST, text.encode(errors="backslashreplace"))
        _swap(draft, target)
    except OSError as error:
        raise Error(f"Cannot save the run in {path}: {error}.") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return path


def load(path: str | os.PathLike[str]) -> SavedRun:
    """Open a run that `bt.save` wrote. Loading executes no code from it."""
    folder = Path(path).expanduser()
    manifest = _read_manifest(folder)
    # Read now, so that the run stays whole if the folder is saved over.
    contents = {name: _read_table(folder, name, manifest) for name in _STORED}
    manifest["metrics"] = {key: _from_json(value) for key, value in manifest["metrics"].items()}
    return SavedRun(_Loaded(manifest, lambda name: pd.read_parquet(io.BytesIO(contents[name]))))


def _to_json(value: float) -> float | str:
    """JSON has no NaN or infinity, so they are stored as text."""
    return value if math.isfinite(value) else str(value)


def _from_json(value: float | str) -> float:
    return float(value) if isinstance(value, str) else value


def _write(path: Path, content: bytes) -> str:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    return hashlib.sha256(content).hexdigest()


def _check_replaceable(target: Path) -> None:
    if not target.exists() or (target.is_dir() and not any(target.iterdir())):
        return
    try:
        _read_manifest(target)
    except Error as error:
        raise Error(
            f"{target} exists, and is left as it is. Choose a new folder. ({error})"
        ) from None


def _swap(draft: Path, target: Path) -> None:
    if not target.exists():
        draft.rename(target)
        return
    if not any(target.iterdir()):
        for name in sorted(_OWN_FILES, key=lambda name: name == _MANIFEST):
            (draft / name).rename(target / name)
        return
    if Path.cwd().is_relative_to(target):
        raise Error(f"Cannot replace the run in {target} from inside it. Save to another folder.")
    old = target.rename(draft.with_suffix(".old"))
    try:
        draft.rename(target)
    except OSError:
        old.rename(target)
        raise
    for entry in old.iterdir():
        if entry.name in _OWN_FILES:
            entry.unlink()
        else:
            entry.rename(target / entry.name)  # the user's own notes and charts stay
    old.rmdir()


def _read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((folder / _MANIFEST).read_bytes())
    except (FileNotFoundError, NotADirectoryError) as error:
        raise Error(
            f"{folder} is not a saved run, which is a folder with a {_MANIFEST}."
        ) from error
    except (OSError, ValueError) as error:
        raise Error(f"{folder} is not a saved run: cannot read its {_MANIFEST}: {error}") from error
    if not isinstance(manifest, dict) or manifest.get("format") != _FORMAT:
        raise Error(f"{folder} is not a saved run: its {_MANIFEST} belongs to something else.")
    if manifest.get("format_version") != _FORMAT_VERSION:
        raise Error(
            f"{folder} has format version {manifest.get('format_version')}, written by liushui "
            f"{manifest.get('library_version')}. This one reads version {_FORMAT_VERSION}: "
            "upgrade it."
        )
    for section, kind in _SECTIONS.items():
        if not isinstance(manifest.get(section), kind):
            raise Error(f"{folder / _MANIFEST} is damaged: it has no valid {section!r}.")
    if not all(
        isinstance(v, int | float) or v in _NOT_FINITE for v in manifest["metrics"].values()
    ):
        raise Error(f"{folder / _MANIFEST} is damaged: one of its 'metrics' is not a number.")
    return manifest


def _read_table(folder: Path, name: str, manifest: dict[str, Any]) -> bytes:
    path = folder / f"{name}.parquet"
    try:
        content = path.read_bytes()
    except OSError as error:
        raise Error(
            f"The saved run is incomplete: cannot read {path}: {error.strerror}."
        ) from error
    if hashlib.sha256(content).hexdigest() != manifest["tables"].get(name):
        raise Error(f"{path} is damaged, or was changed after the run was saved.")
    return content
