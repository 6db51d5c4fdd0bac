"""Run the checks, then the timings in order of priority, until the deadline."""

import hashlib
import time
import traceback
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from gpucd._backend import Backend, select_backend
from gpucd._backend.memory import check_memory
from gpucd.benchmark.environment import describe_environment
from gpucd.benchmark.precompile import Task, precompile_cpu_code
from gpucd.benchmark.results import FORMAT_VERSION, Record, Results, get_record_name, write_results
from gpucd.benchmark.timing import profile_call, time_repeatedly
from gpucd.benchmark.workloads import CHECK_SIZE, HEADLINE_SERIES, Workload, limit_size

TIME_LIMIT_SECONDS = 170.0
SMALL_SIZE = 10**7  # workloads up to this size run on both devices before larger ones run on either
HEADLINE_MIN_RUNS = 3
SCORE_TOLERANCE = 1e-12


def run_benchmark(
    workloads: list[Workload],
    backend: Backend,
    output: Path,
    *,
    time_limit: float = TIME_LIMIT_SECONDS,
    compare_with_cpu: bool = True,
    log: Callable[[str], None] = lambda line: None,
) -> Results:
    """Time `workloads` on `backend`, and rewrite `output` after each measurement.

    With `compare_with_cpu`, a GPU's workloads also run on the CPU and the results are compared.
    `log` receives a line for each measurement.
    """
    backends = {"cpu" if backend.device == "cpu" else "gpu": backend}
    if compare_with_cpu:
        backends["cpu"] = select_backend("cpu")
    return _Run(workloads, backends, output, time_limit, log).execute()


class _Run:
    def __init__(
        self,
        workloads: list[Workload],
        backends: dict[str, Backend],
        output: Path,
        time_limit: float,
        log: Callable[[str], None],
    ) -> None:
        self._start = time.monotonic()
        self._deadline = self._start + time_limit
        self._backends, self._output, self._log = backends, output, log
        self._primary_key = next(iter(backends))
        largest = {workload.series: workload for workload in workloads}
        self._headlines = [largest[series] for series in HEADLINE_SERIES if series in largest]
        checks = limit_size(workloads, CHECK_SIZE) if len(backends) == 2 else []
        self._checks = {workload: self._create_record(workload) for workload in checks}
        self._records: dict[Workload, Record] = {
            workload: self._create_record(workload) | {"headline": workload in self._headlines}
            for workload in workloads
        }
        self._results: Results = {
            "benchmark_format": FORMAT_VERSION,
            "environment": describe_environment(backends[self._primary_key]),
            "time_limit_seconds": time_limit,
            "elapsed_seconds": 0.0,
            "checks": list(self._checks.values()),
            "workloads": list(self._records.values()),
        }
        self._cached_input: dict[tuple[str, str, int], Any] = {}  # at most one entry
        self._input_seconds: dict[tuple[str, str, int], float] = {}
        self._gpu_fingerprints: dict[Workload, list[np.ndarray]] = {}

    def _create_record(self, workload: Workload) -> Record:
        return {
            "suite": workload.suite,
            "call": workload.call,
            "variant": workload.variant,
            "size": workload.size,
            "input": workload.describe_input(),
            "unit": workload.unit,
            "item_count": None,
            "equal": None,
        } | {key: {"status": "pending"} for key in self._backends}

    def execute(self) -> Results:
        write_results(self._results, self._output)
        if self._checks:
            self._log("Checking GPU against CPU results. With cold caches, this compiles for both devices.")
        # Only the checks overlap with compilation, and they are not timed.
        with precompile_cpu_code(group_cpu_tasks(self._checks), self._deadline):
            for workload in self._checks:
                self._run_step(workload, "gpu", is_check=True)
        for workload in self._checks:
            self._run_step(workload, "cpu", is_check=True)
        steps = [(workload, key) for workload in self._records for key in self._backends]
        for workload, key in sorted(steps, key=lambda step: self._get_priority(*step)):
            self._run_step(workload, key, is_check=False)
        return self._results

    def _get_priority(self, workload: Workload, key: str) -> tuple[int, int]:
        """Lower runs earlier. Ties keep the order of the workloads, and the GPU before the CPU."""
        is_primary = key == self._primary_key
        if is_primary and workload in self._headlines:
            return 0, self._headlines.index(workload)
        if workload.size <= SMALL_SIZE:
            return 1, workload.size
        if is_primary:
            return 2, 0
        return 3 if workload in self._headlines else 4, workload.suite == "detection"

    def _run_step(self, workload: Workload, key: str, is_check: bool) -> None:
        record = (self._checks if is_check else self._records)[workload]
        is_headline = not is_check and workload in self._headlines and key == self._primary_key
        estimate = 0.0 if is_check else self._estimate_seconds(workload, key)
        if key != self._primary_key and record[self._primary_key]["status"] != "done":
            record[key] = {"status": "skipped", "reason": "no GPU result"}
        elif not is_headline and time.monotonic() + estimate >= self._deadline:
            record[key] = {"status": "skipped", "reason": "time limit"}
        else:
            try:
                min_runs = 0 if is_check else HEADLINE_MIN_RUNS if is_headline else 1
                record[key] = {"status": "done"} | self._measure_workload(workload, key, record, min_runs)
            except MemoryError as error:
                record[key] = {"status": "skipped", "reason": "memory", "detail": str(error)}
            except Exception as error:  # recorded as a failure; the other workloads can still run
                reason = f"{type(error).__name__}: {error}"
                record[key] = {"status": "failed", "reason": reason, "detail": traceback.format_exc()}
        self._results["elapsed_seconds"] = time.monotonic() - self._start
        write_results(self._results, self._output)
        self._log_step(record, key, is_check)

    def _log_step(self, record: Record, key: str, is_check: bool) -> None:
        measurement = record[key]
        outcome = f"{measurement['seconds']:.4g} s" if "seconds" in measurement else measurement["status"]
        if "reason" in measurement:
            outcome += f" ({measurement['reason']})"
        if record["equal"] is not None:
            outcome += ", equal results" if record["equal"] else ", DIFFERENT results"
        name = f"{'check ' if is_check else ''}{get_record_name(record)}"
        self._log(f"[{self._results['elapsed_seconds']:5.1f} s] {key.upper()} {name}: {outcome}")

    def _estimate_seconds(self, workload: Workload, key: str) -> float:
        """The duration of a step, extrapolated linearly from the largest smaller one of its series."""
        for other, record in reversed(self._records.items()):
            if other.series == workload.series and other.size < workload.size and "seconds" in record[key]:
                run_count = 3 if key == "gpu" else 2  # the warm-up, one timed run, and the GPU's profile
                seconds = run_count * record[key]["seconds"] + self._input_seconds[other.input_key]
                return seconds * workload.size / other.size
        return 0.0

    def _measure_workload(self, workload: Workload, key: str, record: Record, min_runs: int) -> Record:
        """Run once to warm up and to compare the results. Then time the call, unless `min_runs` is 0."""
        backend, data = self._backends[key], self._get_input(workload)
        if key != self._primary_key:
            check_memory(backend, workload.estimate_bytes(), workload.describe_input())
        call = workload.prepare_call(data, backend)
        result = call()
        record["item_count"] = workload.count_items(data, result)
        if len(self._backends) == 2:
            fingerprint = compute_fingerprint(workload.get_arrays(result))
            if key == "gpu":
                self._gpu_fingerprints[workload] = fingerprint
            else:
                record["equal"] = compare_fingerprints(self._gpu_fingerprints.pop(workload), fingerprint)
        del result
        if not min_runs:
            return {}
        times = time_repeatedly(call, backend, min_runs)
        measurement: dict[str, Any] = {"seconds": min(times), "run_seconds": times}
        if key == "gpu":
            measurement["profile"] = profile_call(call, backend)
        return measurement

    def _get_input(self, workload: Workload) -> Any:
        """The input, generated on the primary device unless the previous step had the same one."""
        if workload.input_key not in self._cached_input:
            backend = self._backends[self._primary_key]
            self._cached_input.clear()
            _release_cached_memory(backend)
            check_memory(backend, workload.estimate_bytes(), workload.describe_input())
            start = time.monotonic()
            self._cached_input[workload.input_key] = workload.create_input(backend)
            self._input_seconds[workload.input_key] = time.monotonic() - start
            _release_cached_memory(backend)
        return self._cached_input[workload.input_key]


def _release_cached_memory(backend: Backend) -> None:
    """Empty CuPy's pool, so that its fragmentation does not depend on the earlier workloads."""
    if backend.device != "cpu":
        with backend.activate():
            backend.xp.get_default_memory_pool().free_all_blocks()


def compute_fingerprint(arrays: list[np.ndarray]) -> list[np.ndarray]:
    """Float arrays as they are, and the SHA-256 digest of each other one, which may be large."""
    return [array if array.dtype.kind == "f" else _hash_array(array) for array in arrays]


def _hash_array(array: np.ndarray) -> np.ndarray:
    return np.frombuffer(hashlib.sha256(np.ascontiguousarray(array).data).digest(), np.uint8)


def compare_fingerprints(first: list[np.ndarray], second: list[np.ndarray]) -> bool:
    """Whether the digests are equal and the floats agree to `SCORE_TOLERANCE`. A NaN is a difference."""
    return all(
        a.shape == b.shape and np.allclose(a, b, rtol=0, atol=SCORE_TOLERANCE)
        for a, b in zip(first, second, strict=True)
    )


def group_cpu_tasks(workloads: Iterable[Workload]) -> list[list[Task]]:
    """Return a call of each workload on the CPU, grouped by suite."""
    groups: dict[str, list[Task]] = {}
    for workload in workloads:
        groups.setdefault(workload.suite, []).append(partial(_run_on_cpu, workload))
    return list(groups.values())


def _run_on_cpu(workload: Workload) -> None:
    backend = select_backend("cpu")
    workload.prepare_call(workload.create_input(backend), backend)()
