"""Runs one job and writes its sample: `python -m bench.jobs ORDER_JSON ANSWER_PATH`."""

import importlib
import json
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

from bench.jobs.protocol import Request


def main(order_json: str, answer_path: str) -> None:
    order = json.loads(order_json)
    module_name, function_name = order["function"].split(".")
    job = getattr(importlib.import_module(f"bench.jobs.{module_name}"), function_name)
    if order["rehearsal"]:
        with tempfile.TemporaryDirectory() as cache_dir:
            job(Request(order["rehearsal"], cache_dir))
    sample = job(Request(**order["request"]))
    if sample.count == 0:
        sys.exit(f"{order['function']} did no work: {sample.work}")
    Path(answer_path).write_text(json.dumps(asdict(sample)))


if __name__ == "__main__":
    main(*sys.argv[1:])
