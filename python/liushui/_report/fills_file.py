"""`<name>.fills.parquet`: all the fills of a run whose page shows only some."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from liushui._fs.replace import new_file

_MARK = b"liushui.report"


def path_beside(page: Path) -> Path:
    return page.with_name(f"{page.stem}.fills.parquet")


@contextlib.contextmanager
def replacing(page: Path, fills: pd.DataFrame | None, scratch: Path) -> Iterator[None]:
    """Swaps the file of fills around a `with` block that replaces the page.

    The old file goes first and the new one comes last, so that one run's fills never lie beside
    another run's page.
    """
    path = path_beside(page)
    if fills is not None:
        table = pa.Table.from_pandas(fills, preserve_index=False)
        with new_file(scratch / "fills") as file:
            pq.write_table(table.replace_schema_metadata({_MARK: b"fills"}), file)
    old = path.replace(scratch / "old fills") if _is_from_a_report(path) else None
    try:
        yield
    except BaseException:
        if old:
            old.replace(path)
        raise
    if fills is not None:
        (scratch / "fills").replace(path)


def _is_from_a_report(path: Path) -> bool:
    """Whether a report wrote the file, as users may have saved another under that name."""
    try:
        return path.is_file() and _MARK in (pq.read_metadata(path).metadata or {})
    except pa.ArrowException:
        return False
