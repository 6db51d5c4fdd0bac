"""Finds the connected components of communities by union-find, as kernels/evaluation.cuh does."""

import numpy as np

from gpucd._backend.arrays import PerJob
from gpucd._backend.cpu.compiling import inlined, kernel
from gpucd._backend.cpu.intrinsics import (
    Pointer,
    atomic_add,
    compare_and_swap,
    disable_unrolling,
    pointer,
    select,
)
from gpucd._backend.cpu.parallel import ParallelExecutor, get_context, iter_chunks, iter_jobs
from gpucd._backend.cpu.prefetching import LOOKAHEAD, UNCACHED_VERTICES, prefetch_neighbors
from gpucd._engine.cpu.labels import number_representatives
from gpucd._engine.cpu.level_view import (
    SHARED_WORK_FACTOR,
    LevelArrays,
    get_arc_weight,
    get_job_graph,
    get_level_arrays,
    get_work,
)
from gpucd._engine.level import Level


def find_components(level: Level, labels: np.ndarray, split: bool) -> tuple[np.ndarray, PerJob, PerJob]:
    """Return the labels numbered by smallest vertex, and each job's label count and internal weight.

    With `split`, each component of a community gets its own label, except that pinned ones stay together.
    """
    scratch = np.empty((2, 2 * level.vertex_count), np.int32)
    new_labels, results = np.empty(level.vertex_count, np.int32), np.zeros((2, len(level.arcs)), np.int64)
    executor = ParallelExecutor(get_work(level), shared_work_factor=SHARED_WORK_FACTOR)
    executor.run(_label_components, get_level_arrays(level), labels, split, *scratch, new_labels, *results)
    return new_labels, results[0], results[1]


@inlined
def _find_root(parents: Pointer, v: int) -> int:
    """Return the root of `v`. A parent is always a smaller vertex, so path halving is thread-safe."""
    while True:
        parent = parents[v]
        grandparent = parents[parent]
        if parent == grandparent:
            return parent
        parents[v] = grandparent
        v = grandparent


@inlined
def _unite_trees(parents: Pointer, u: int, v: int) -> int:
    while True:
        u, v = _find_root(parents, u), _find_root(parents, v)
        if u == v or compare_and_swap(parents, max(u, v), max(u, v), min(u, v)):
            return min(u, v)


@kernel
def _label_components(
    scheduler_state: np.ndarray,
    worker: int,
    level: LevelArrays,
    all_labels: np.ndarray,
    split: bool,
    all_parents: np.ndarray,
    all_anchors: np.ndarray,
    new_labels: np.ndarray,
    counts: np.ndarray,
    internal_weights: np.ndarray,
) -> None:
    disable_unrolling()
    context = get_context(scheduler_state, worker)
    for job in iter_jobs(context):
        graph, first = get_job_graph(level, job), level.offsets[job]
        labels, parents = pointer(all_labels, first), pointer(all_parents, first)
        anchors = pointer(all_anchors, 2 * first)  # per label: any one of the vertices that stay together
        for _chunk, low, high in iter_chunks(context, graph.n):
            for v in range(low, high):
                parents[v] = v
                if not split or (graph.has_pinned and graph.pinned[v]):
                    anchors[labels[v]] = v
        for _chunk, low, high in iter_chunks(context, graph.n):
            weight = 0
            for v in range(low, high):
                if graph.n > UNCACHED_VERTICES and v + LOOKAHEAD < high:
                    start, end = graph.starts[v + LOOKAHEAD], graph.ends[v + LOOKAHEAD]
                    prefetch_neighbors(labels, graph.neighbors, start, end, v)
                own_label, root = labels[v], np.int64(v)
                if not split or (graph.has_pinned and graph.pinned[v]):
                    root = _unite_trees(parents, anchors[own_label], root)
                for arc in range(graph.starts[v], graph.ends[v]):
                    u = graph.neighbors[arc]
                    if u > v:
                        break
                    is_internal = labels[u] == own_label
                    weight += select(is_internal, get_arc_weight(graph, arc), 0)
                    if select(is_internal, parents[u], root) != root:
                        root = _unite_trees(parents, u, root)
            atomic_add(pointer(internal_weights, 0), job, weight)
        for _chunk, low, high in iter_chunks(context, graph.n):
            for v in range(low, high):
                root = parents[v]
                while parents[root] != root:
                    root = parents[root]
                parents[v] = root
        outputs = pointer(new_labels, first), pointer(counts, job)
        number_representatives(context, graph.n, parents, parents, *outputs)
