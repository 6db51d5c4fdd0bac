"""Label evaluation and quotient graphs; see kernels/labels.cu and kernels/quotient.cu."""

import cupy
import numpy as np

from gpucd._backend.arrays import Array
from gpucd._engine.cuda.jobs import get_module, run_jobs
from gpucd._engine.cuda.launch_plan import Kernel, get_weight_type
from gpucd._engine.level import Level
from gpucd._engine.solution import Solution

EVALUATION_RESULTS = 4
EVALUATE_JOBS = Kernel("labels", "evaluate_jobs", EVALUATION_RESULTS, bytes_per_vertex=20)
RANK_BY_SIZE = Kernel("labels", "rank_by_size", 0, bytes_per_vertex=12)
BUILD_QUOTIENT = Kernel("quotient", "build_quotient", 1, bytes_per_vertex=40, arc_copies=3)


def create_solution(level: Level, labels: Array, results: np.ndarray) -> Solution:
    """Create a Solution from the results of `evaluate_labels` in kernels/evaluation.cuh."""
    level.vertex_weight_squares = results[3].view(np.float64)
    return Solution(level.offsets, labels, results[0], results[1], results[2].view(np.float64))


def evaluate_labels(level: Level, labels: Array, *, split: bool) -> Solution:
    new_labels = cupy.empty(level.vertex_count, np.int32)
    return create_solution(level, new_labels, run_jobs(EVALUATE_JOBS, level, (labels, new_labels, split)))


def rank_by_size(level: Level, solution: Solution) -> Array:
    ranks = cupy.empty(level.vertex_count, np.int32)
    run_jobs(RANK_BY_SIZE, level, (solution.labels, ranks), [solution.counts])
    return ranks


def build_quotient(level: Level, labels: Array, label_count: int) -> tuple[Array, Array, Array, Array]:
    module = get_module(BUILD_QUOTIENT, level)
    capacity = min(int(level.arcs[0]), label_count * (label_count - 1))
    starts, ends = cupy.empty((2, label_count), np.int64)
    neighbors, weights = cupy.empty(capacity, np.int32), cupy.empty(capacity, get_weight_type(level))
    quotient = module.struct(
        "Quotient", vertex_count=label_count, starts=starts, ends=ends, neighbors=neighbors, weights=weights
    )
    (arc_count,) = run_jobs(BUILD_QUOTIENT, level, (labels, quotient))[0]
    return starts, ends, neighbors[:arc_count], weights[:arc_count]
