"""Timing and table helpers for the benchmark suites.

A suite is a module whose ``run_suite(repeats)`` prints tables that compare gpucd on the CPU with other
libraries (peers). `gpucd benchmark` measures GPU timings.
"""

import math
import time
from collections.abc import Callable, Iterable
from typing import Any


def time_call(function: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, result


def measure_best_times(
    functions: dict[str, Callable[[], Any]], repeats: int, timeout_seconds: float = 20.0
) -> dict[str, float]:
    """Return each function's minimum time. Calls are interleaved, so speed drift affects all equally.

    A function is not repeated once its total time reaches `timeout_seconds`.
    """
    times: dict[str, list[float]] = {name: [] for name in functions}
    for _ in range(repeats):
        for name, function in functions.items():
            if sum(times[name]) < timeout_seconds:
                times[name].append(time_call(function)[0])
    return {name: min(durations) for name, durations in times.items()}


def compute_geometric_mean(values: Iterable[float]) -> float:
    logarithms = [math.log(value) for value in values]
    return math.exp(sum(logarithms) / len(logarithms))


def print_table(header: list[str], rows: Iterable[Iterable[object]]) -> None:
    """Print a Markdown table, flushing after each row."""
    print("\n| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|", flush=True)
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
