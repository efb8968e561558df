"""Importing CSV files into an empty datadir."""

import shutil

import liushui as ls
from bench.jobs.meter import Meter
from bench.jobs.protocol import Request, Sample, versions


def import_files(request: Request) -> Sample:
    import_data = ls.import_data  # loads its modules, which is not part of the work
    with Meter(watch_memory=request.memory_limit is not None) as meter:
        report = import_data(request.folder, request.cache_dir)
    rows = int(report.table.added.sum())
    shutil.rmtree(request.cache_dir)
    used = versions("liushui", "pyarrow")
    return Sample(meter.seconds, rows, "rows", used, resident_growth=meter.resident_growth)
