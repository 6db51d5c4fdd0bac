"""Benchmark gpucd on the CPU against other libraries: ``python -m benchmarks [SUITE ...]``."""

import argparse
import importlib
import os

from gpucd._backend.threads import get_thread_count

SUITES = (
    "detection",
    "partitioners",
    "kinds",
    "memory",
    "weak",
    "starting",
    "basics",
    "shapes",
    "searching",
    "choosing",
    "drawing",
    "scaling",
    "neighbors",
    "comparing",
    "sampling",
    "assessing",
    "explaining",
    "sweeping",
    "reading",
    "integrating",
    "recommending",
    "tracking",
)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"{', '.join(SUITES)} (default: all)")
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"unknown suite {unknown.pop()!r}; choose from {', '.join(SUITES)}")
    os.environ["GPUCD_DEVICE"] = "cpu"
    for suite in arguments.suites or SUITES:
        print(f"\n## {suite}, {get_thread_count()} threads")
        importlib.import_module(f"benchmarks.{suite}").run_suite(arguments.repeats)
