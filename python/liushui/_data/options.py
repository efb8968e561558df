"""The dates and limits that every action takes, as the engine wants them."""

from liushui._base.arguments import DateLike, parse_bytes, to_seconds, whole_number
from liushui._base.native import core
from liushui._scope.cutoff import last_second


def action_options(
    start_date: DateLike,
    end_date: DateLike,
    memory_limit: str | int,
    threads: int | None,
    partition_rows: int | None,
) -> core.Options:
    """Under a cut-off, the action ends there at the latest."""
    options = core.Options()
    if start_date is not None:
        options.start = to_seconds("start_date", start_date)
    if end_date is not None:
        options.end = to_seconds("end_date", end_date)
    if (last := last_second()) is not None:
        options.end = min(options.end, last)
    options.memory_limit = parse_bytes(memory_limit)
    if threads is not None:
        options.threads = whole_number("threads", threads, least=1)
    if partition_rows is not None:
        options.partition_rows = whole_number("partition_rows", partition_rows, least=1)
    return options
