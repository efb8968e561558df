"""Measure liushui against its peers, print Markdown tables, and exit with 1 on any miss."""

import argparse
import sys

from bench import factoring, importing, memory, report, speed, sweeping
from bench.errors import BenchError

WORKS = speed.WORKS | factoring.WORKS | sweeping.WORKS | importing.WORKS
CHECKS = memory.CHECKS | factoring.CHECKS | importing.CHECKS
PARTS = [*WORKS, *CHECKS]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument(
        "parts",
        nargs="*",
        metavar="PART",
        help=f"any of {', '.join(PARTS)}, or memory for every memory row (default: everything)",
    )
    parser.add_argument(
        "--rounds", type=int, default=5, help="runs per figure (default: 5; QKA runs at most 3)"
    )
    arguments = parser.parse_args()
    if unknown := [part for part in arguments.parts if part not in (*PARTS, "memory")]:
        parser.error(f"unknown part {unknown[0]!r}: choose from {', '.join(PARTS)}, memory")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    return arguments


def chosen_parts(named: list[str]) -> set[str]:
    return {*(named or PARTS), *(CHECKS if "memory" in named else ())}


def main() -> int:
    arguments = parse_arguments()
    parts = chosen_parts(arguments.parts)
    speed_rows: list[speed.Row] = []
    memory_rows: list[memory.Row] = []
    failures = []
    for part in sorted(parts.intersection(PARTS), key=PARTS.index):
        # A broken part must not cost the minutes already spent on the others.
        try:
            if part in WORKS:
                speed_rows += WORKS[part](arguments.rounds)
            else:
                memory_rows += CHECKS[part](arguments.rounds)
        except BenchError as error:
            failures.append(f"Part {part} failed: {error}")
    print(report.render(speed_rows, memory_rows, arguments.rounds))
    for failure in failures:
        print(failure, file=sys.stderr)
    met = all(row.met for row in speed_rows) and all(row.met for row in memory_rows)
    return 0 if met and not failures else 1


if __name__ == "__main__":
    sys.exit(main())
