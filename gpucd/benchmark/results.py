"""The result file: a JSON object whose "checks" and "workloads" are lists of records.

A record has a measurement under "gpu" and one under "cpu", for the devices that the run used. The "status"
of a measurement is "pending", "done", or "skipped" or "failed" with a "reason".
"""

import json
from pathlib import Path
from typing import Any

from gpucd._utils.files import write_atomically

FORMAT_VERSION = 1
DEVICE_KEYS = "gpu", "cpu"

Results = dict[str, Any]
Record = dict[str, Any]


def write_results(results: Results, path: Path) -> None:
    """Replace the file atomically."""
    with write_atomically(path) as file:
        file.write(json.dumps(results, indent=1, allow_nan=False).encode() + b"\n")


def read_results(path: Path) -> Results:
    try:
        results = json.loads(path.read_bytes())
    except ValueError:
        results = None
    if not isinstance(results, dict) or results.get("benchmark_format") != FORMAT_VERSION:
        raise ValueError(f"{path} is not a result file of `gpucd benchmark` in format {FORMAT_VERSION}.")
    return results


def get_record_name(record: Record) -> str:
    return f"{record['call']} on {record['input']}"


def list_failures(results: Results) -> list[str]:
    """A sentence for each call that raised an error or gave different results on the two devices."""
    failures = []
    for record in results["checks"] + results["workloads"]:
        name = get_record_name(record)
        if record["equal"] is False:
            failures.append(f"{name}: the GPU and CPU results differ.")
        for key in DEVICE_KEYS:
            if key in record and record[key]["status"] == "failed":
                failures.append(f"{name} failed on the {key.upper()}: {record[key]['reason']}")
    return failures
