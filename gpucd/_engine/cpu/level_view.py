"""The views of a level that compiled code takes."""

from typing import NamedTuple

import numpy as np

from gpucd._backend.arrays import PerJob
from gpucd._backend.cpu.compiling import inlined
from gpucd._backend.cpu.intrinsics import Pointer, disable_unrolling, pointer, prefetch, select
from gpucd._backend.cpu.prefetching import LOOKAHEAD, UNCACHED_VERTICES, prefetch_neighbors
from gpucd._engine.cpu.rating_map import RatingMap
from gpucd._engine.level import Level

SHARED_WORK_FACTOR = 0.4  # because of barriers, a second thread slows a job with work below 100,000

_NO_WEIGHTS = np.empty(0, np.int32)
_NO_PINNED = np.empty(0, np.uint8)


class LevelArrays(NamedTuple):
    """A level's arrays, with an empty one for each that is absent."""

    offsets: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    neighbors: np.ndarray
    weights: np.ndarray
    vertex_weights: np.ndarray
    pinned: np.ndarray


def get_level_arrays(level: Level) -> LevelArrays:
    weights = _NO_WEIGHTS if level.weights is None else level.weights
    pinned = _NO_PINNED if level.pinned is None else level.pinned
    return LevelArrays(
        level.offsets, level.starts, level.ends, level.neighbors, weights, level.vertex_weights, pinned
    )


def get_work(level: Level) -> PerJob:
    """Return the work of one pass over each job, in the unit of `ParallelExecutor`."""
    return level.arcs + 4 * level.sizes


class JobGraph(NamedTuple):
    """One job's graph."""

    n: int
    starts: Pointer
    ends: Pointer
    neighbors: Pointer
    weights: Pointer
    is_weighted: bool
    vertex_weights: Pointer
    pinned: Pointer
    has_pinned: bool


@inlined
def get_job_graph(level: LevelArrays, job: int) -> JobGraph:
    first = level.offsets[job]
    return JobGraph(
        level.offsets[job + 1] - first,
        pointer(level.starts, first),
        pointer(level.ends, first),
        pointer(level.neighbors, 0),
        pointer(level.weights, 0),
        len(level.weights) > 0,
        pointer(level.vertex_weights, first),
        pointer(level.pinned, first),
        len(level.pinned) > 0,
    )


@inlined
def get_arc_weight(graph: JobGraph, arc: int) -> int:
    return graph.weights[arc] if graph.is_weighted else 1


@inlined
def prefetch_rows(graph: JobGraph, labels: Pointer, vertices: Pointer, index: int, stop: int) -> None:
    """Prefetch the rows of the vertices after ``vertices[index]``, and the labels of their neighbors."""
    disable_unrolling()
    if index + 2 * LOOKAHEAD < stop:
        far_vertex = vertices[index + 2 * LOOKAHEAD]
        prefetch(graph.starts, far_vertex)
        prefetch(graph.ends, far_vertex)
        prefetch(graph.vertex_weights, far_vertex)
        start = graph.starts[vertices[index + LOOKAHEAD]]
        prefetch(graph.neighbors, start)
        prefetch(graph.neighbors, start + 16)
        if graph.is_weighted:
            prefetch(graph.weights, start)
            prefetch(graph.weights, start + 8)
        if graph.n > UNCACHED_VERTICES:
            near = vertices[index + 2]
            prefetch_neighbors(labels, graph.neighbors, graph.starts[near], graph.ends[near], graph.n)


@inlined
def gather_row(
    graph: JobGraph, v: int, labels: Pointer, own_label: int, ratings: RatingMap, end: int
) -> tuple[int, int, int]:
    """Queue the labels other than `own_label` among v's neighbors, with their weights.

    Return the queue's new end, v's internal weight and its external weight.
    """
    start, stop, first = graph.starts[v], graph.ends[v], end
    if not graph.is_weighted:
        for arc in range(start, stop):
            label = labels[graph.neighbors[arc]]
            ratings.labels[end] = label
            end += label != own_label
        return end, stop - start - (end - first), end - first
    internal_weight = total_weight = 0
    for arc in range(start, stop):
        label, weight = labels[graph.neighbors[arc]], graph.weights[arc]
        ratings.labels[end], ratings.weights[end] = label, weight
        end += label != own_label
        internal_weight += select(label == own_label, weight, 0)
        total_weight += weight
    return end, internal_weight, total_weight - internal_weight
