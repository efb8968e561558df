"""Runs one job and writes its sample: `python -m bench.jobs CALL_JSON ANSWER_PATH`."""

import importlib
import json
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

from bench.jobs.protocol import Request


def main(call_json: str, answer_path: str) -> None:
    call = json.loads(call_json)
    module_name, function_name = call["function"].rsplit(".", 1)
    job = getattr(importlib.import_module(f"bench.jobs.{module_name}"), function_name)
    if call["warm_up_folder"]:
        with tempfile.TemporaryDirectory() as cache_dir:
            job(Request(call["warm_up_folder"], cache_dir))
    sample = job(Request(**call["request"]))
    if sample.count == 0:
        sys.exit(f"{call['function']} did no work: {sample.work}")
    Path(answer_path).write_text(json.dumps(asdict(sample)))


if __name__ == "__main__":
    main(*sys.argv[1:])
