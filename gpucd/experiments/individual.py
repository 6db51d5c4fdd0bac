"""Call methods on one graph at a time, as a sweep with a user function does, and time each call."""

from __future__ import annotations

import time
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from gpucd._backend import Array, Backend
from gpucd.experiments.methods import Method, as_partition
from gpucd.graph import Graph

# A first call is timed again if it exceeds this multiple of the slowest later call, plus this margin.
WARM_UP_FACTOR, WARM_UP_SECONDS = 3, 0.05
MAX_WARM_UP_SECONDS = 60  # a longer call is not repeated without a later call to compare it with
_called_methods: set[str | None] = set()  # the names of the methods that this process has run


class Detections(NamedTuple):
    """One method's results, by job index."""

    labels: Array
    seconds: np.ndarray
    errors: dict[int, str]


def detect_individually(
    methods: list[Method], graphs: list[Graph], seeds: list[int], backend: Backend
) -> tuple[list[Detections], int, bool]:
    """Return each method's results, the finished job count, and whether KeyboardInterrupt occurred."""
    shape = len(graphs), graphs[0].n_vertices
    results = [Detections(backend.xp.zeros(shape, np.int32), np.zeros(len(graphs)), {}) for _ in methods]
    is_first_call = [method.name not in _called_methods for method in methods]
    finished_count = 0
    try:
        for job, (graph, seed) in enumerate(zip(graphs, seeds, strict=True)):
            for method, detections in zip(methods, results, strict=True):
                _record_detection(method, graph, seed, detections, job)
                _called_methods.add(method.name)
            finished_count += 1
        for method, detections, is_first in zip(methods, results, is_first_call, strict=True):
            _exclude_warm_up(method, graphs[0], seeds[0], detections.seconds, is_first)
    except KeyboardInterrupt:
        return results, finished_count, True
    return results, finished_count, False


def _exclude_warm_up(
    method: Method, graph: Graph, seed: int, seconds: np.ndarray, is_first_call: bool
) -> None:
    """Time the first job again if its duration suggests that it included imports or compilation."""
    if len(seconds) > 1:
        may_include_warm_up = seconds[0] > WARM_UP_FACTOR * seconds[1:].max() + WARM_UP_SECONDS
    else:
        may_include_warm_up = is_first_call and WARM_UP_SECONDS < seconds[0] < MAX_WARM_UP_SECONDS
    if may_include_warm_up:
        with suppress(Exception):  # the first call determines the row's scores and error
            _call_timed(method, graph, seed, seconds, 0)


def _record_detection(method: Method, graph: Graph, seed: int, detections: Detections, job: int) -> None:
    try:
        result = _call_timed(method, graph, seed, detections.seconds, job)
        detections.labels[job] = as_partition(result, graph, "The method's result").device_labels
    except Exception as error:
        if not method.is_external:
            raise
        detections.errors[job] = f"{type(error).__name__}: {error}".encode(errors="replace").decode()


def _call_timed(method: Method, graph: Graph, seed: int, seconds: np.ndarray, job: int) -> Any:
    start = time.perf_counter()
    try:
        if method.is_external:
            return method.get_function()(graph, seed)
        return method.detect(graph, seed, device=graph.device)
    finally:
        seconds[job] = time.perf_counter() - start
