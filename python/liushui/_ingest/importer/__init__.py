"""Brings users' files into a datadir, as they were saved."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from liushui._base.errors import Error
from liushui._datadir.layout import datadir_of
from liushui._ingest.importer.options import Options
from liushui._ingest.importer.report import ImportReport, at_most
from liushui._ingest.importer.run import run_import

__all__ = ["import_data"]

PathLike = str | os.PathLike[str]


def import_data(
    paths: PathLike | Iterable[PathLike],
    datadir: PathLike | None = None,
    *,
    symbol: str | None = None,
    source: str | None = None,
    period: str | None = None,
    adjust: str | None = None,
    volume_unit: str | None = None,
    amount_unit: str | None = None,
    date_format: str | None = None,
    columns: Mapping[str, str | None] | None = None,
    per: int | None = None,
    table: str | None = None,
    fill: str | None = None,
) -> ImportReport:
    """Import files and folders of bars and reference tables. Print the result to see what was read.

    Each file is recognised by its content. The options settle what a file leaves open; an error
    names the one that is needed, as the command line spells it (`--volume-unit` is `volume_unit`).
    A file that fails does not stop the others: the error is raised once they are stored.
    """
    options = Options(
        datadir_of(datadir),
        symbol=symbol,
        source=source,
        period=period,
        adjust=adjust,
        volume_unit=volume_unit,
        amount_unit=amount_unit,
        date_format=date_format,
        columns={} if columns is None else columns,
        per=per,
        table=table,
        fill=fill,
    )
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    try:
        found = [Path(path).expanduser() for path in listed]
    except TypeError:
        raise Error("import_data takes paths. For a frame, use Data.from_frame.") from None
    report = run_import(found, options)
    if report._failures:
        rest = ["The rest was imported."] if report._entries else []
        raise Error("\n".join(at_most(report._failures) + rest))
    return report
