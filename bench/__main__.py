"""Measure liushui against its peers, print Markdown tables, and exit with 1 on any miss."""

import argparse
import sys
import time

from bench.harness import report
from bench.harness.errors import BenchError
from bench.suites import PARTS


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument(
        "parts",
        nargs="*",
        metavar="PART",
        help=f"any of {', '.join(PARTS)}, or memory for every memory row (default: everything)",
    )
    parser.add_argument(
        "--rounds", type=int, default=5, help="runs per figure (default: 5; slow jobs run fewer)"
    )
    parser.add_argument(
        "--saved", action="store_true", help="measure nothing: print each part's last results"
    )
    arguments = parser.parse_args()
    if unknown := [part for part in arguments.parts if part not in (*PARTS, "memory")]:
        parser.error(f"unknown part {unknown[0]!r}: choose from {', '.join(PARTS)}, memory")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    return arguments


def chosen_parts(named: list[str]) -> list[str]:
    def is_named(part: str) -> bool:
        return part in named or ("memory" in named and part.startswith("memory-"))

    return [part for part in PARTS if not named or is_named(part)]


def measure(part: str, rounds: int) -> report.Result:
    started = time.monotonic()
    rows = PARTS[part](rounds)
    result = report.result_of(part, rows, rounds, time.monotonic() - started)
    result.save()
    return result


def load_saved(part: str) -> report.Result:
    if result := report.saved_result(part):
        return result
    raise BenchError("it has no saved results")


def main() -> int:
    arguments = parse_arguments()
    results, failures = [], []
    for part in chosen_parts(arguments.parts):
        # A broken part must not cost the minutes already spent on the others.
        try:
            results.append(load_saved(part) if arguments.saved else measure(part, arguments.rounds))
        except BenchError as error:
            failures.append(f"Part {part} failed: {error}")
    if results:
        print(report.render(results))
    for failure in failures:
        print(failure, file=sys.stderr)
    return 0 if all(result.met for result in results) and not failures else 1


if __name__ == "__main__":
    sys.exit(main())
