"""Contracts clusters into the vertices of a coarser level, as kernels/contraction.cuh does."""

from typing import NamedTuple

import numpy as np

from gpucd._backend.arrays import Array
from gpucd._backend.cpu import parallel
from gpucd._backend.cpu.compiling import inlined, kernel, subroutine
from gpucd._backend.cpu.intrinsics import Pointer, atomic_add, disable_unrolling, fetch_add, pointer
from gpucd._engine.cpu import level_view, rating_map
from gpucd._engine.cpu.level_view import JobGraph, LevelArrays
from gpucd._engine.level import Level

# Threads allocate rows from slabs of the output, which avoids a counting pass and a compaction pass.
MAX_SLAB_SIZE = 8192
ROWS_PER_SLAB = 8  # a longer row is allocated separately, which bounds the unused space
ALLOCATED_ARCS, ARC_COUNT = range(2)  # the counters
SLAB_START, SLAB_END, SLAB_SIZE = range(3)


class ContractionBuffers(NamedTuple):
    """The buffers that one thread needs to contract one job."""

    ranks: Pointer  # per vertex: its index among its cluster's members
    members: Pointer  # the vertices, sorted by cluster
    member_ends: Pointer  # per cluster: the end offset of its members
    ratings: rating_map.RatingMap
    slab: Pointer  # the thread's own
    counters: Pointer  # initially zero


@inlined
def get_arc_capacity(arc_count: int, cluster_count: int) -> int:
    """Return the most space that the contracted rows can take, including the unused parts of slabs."""
    max_arcs = min(arc_count, cluster_count * cluster_count)
    return max_arcs + max_arcs // (ROWS_PER_SLAB - 1) + max_arcs // ROWS_PER_SLAB + 1


def build_quotient(level: Level, labels: np.ndarray, label_count: int) -> tuple[Array, Array, Array, Array]:
    executor, arc_count = parallel.ParallelExecutor(level_view.get_work(level)), int(level.arcs[0])
    capacity = get_arc_capacity.py_func(arc_count, int(label_count))
    starts, ends, vertex_weights = np.empty((3, label_count), np.int64)
    neighbors, weights = np.empty(capacity, np.int32), np.empty(capacity, level.weight_type)
    flags = np.empty(label_count, np.uint8)
    output = LevelArrays(np.array([0, label_count]), starts, ends, neighbors, weights, vertex_weights, flags)
    rating_maps = rating_map.allocate_rating_maps(executor.size, level.vertex_count, level.weight_type)
    scratch = np.empty((3, level.vertex_count), np.int32), np.zeros((executor.size + 1, 16), np.int64)
    arrays = level_view.get_level_arrays(level)
    executor.run(_build_quotient, arrays, arc_count, labels, output, rating_maps, *scratch)
    size = scratch[1][0, ALLOCATED_ARCS]
    return starts, ends, neighbors[:size], weights[:size]


@kernel
def _build_quotient(
    scheduler_state: np.ndarray,
    worker: int,
    level: LevelArrays,
    arc_count: int,
    labels: np.ndarray,
    output: LevelArrays,
    rating_maps: rating_map.RatingMap,
    scratch: np.ndarray,
    counters: np.ndarray,
) -> None:
    context, ratings = (
        parallel.get_context(scheduler_state, worker),
        rating_map.get_worker_map(rating_maps, worker),
    )
    for job in parallel.iter_jobs(context):
        graph, coarse = level_view.get_job_graph(level, job), level_view.get_job_graph(output, job)
        rows = pointer(scratch, 0), pointer(scratch, graph.n), pointer(scratch, 2 * graph.n)
        slab = pointer(counters, (1 + worker) * counters.shape[1])
        buffers = ContractionBuffers(*rows, ratings, slab, pointer(counters, 0))
        contract_job(context, graph, arc_count, pointer(labels, 0), coarse, buffers)


@subroutine
def contract_job(
    context: parallel.WorkerContext,
    graph: JobGraph,
    arc_count: int,
    clusters: Pointer,
    coarse: JobGraph,
    buffers: ContractionBuffers,
) -> None:
    """Set the rows, vertex weights and pins of `coarse`, whose vertices are the `clusters` of `graph`."""
    thread_count = parallel.get_team_size(context)
    slab_size = min(arc_count, coarse.n * coarse.n) // (ROWS_PER_SLAB * thread_count)
    buffers.slab[SLAB_START] = buffers.slab[SLAB_END] = 0
    buffers.slab[SLAB_SIZE] = min(slab_size, MAX_SLAB_SIZE)
    _sort_members(context, graph.n, coarse.n, clusters, buffers)
    for _, low, high in parallel.iter_chunks(context, graph.n):
        # A chunk builds the clusters whose first member is in its range, which balances the load.
        atomic_add(buffers.counters, ARC_COUNT, _build_rows(graph, coarse, clusters, low, high, buffers))


@inlined
def _sort_members(
    context: parallel.WorkerContext,
    n: int,
    cluster_count: int,
    clusters: Pointer,
    buffers: ContractionBuffers,
) -> None:
    ranks, members, ends = buffers.ranks, buffers.members, buffers.member_ends
    for _, low, high in parallel.iter_chunks(context, cluster_count):
        for cluster in range(low, high):
            ends[cluster] = 0
    for _, low, high in parallel.iter_chunks(context, n):
        for v in range(low, high):
            ranks[v] = fetch_add(ends, clusters[v], 1, parallel.is_shared(context))
    for chunk, low, high in parallel.iter_chunks(context, cluster_count):
        size = 0
        for cluster in range(low, high):
            size += ends[cluster]
        parallel.get_chunk_results(context, chunk)[0] = size
    for chunk, low, high in parallel.iter_chunks(context, cluster_count):
        end = parallel.sum_earlier_results(context, chunk)
        for cluster in range(low, high):
            end += ends[cluster]
            ends[cluster] = end
    for _, low, high in parallel.iter_chunks(context, n):
        for v in range(low, high):
            members[ends[clusters[v]] - 1 - ranks[v]] = v


@inlined
def _allocate_arcs(buffers: ContractionBuffers, length: int) -> int:
    slab = buffers.slab
    if length * ROWS_PER_SLAB > slab[SLAB_SIZE]:
        return atomic_add(buffers.counters, ALLOCATED_ARCS, length)
    if slab[SLAB_START] + length > slab[SLAB_END]:
        slab[SLAB_START] = atomic_add(buffers.counters, ALLOCATED_ARCS, slab[SLAB_SIZE])
        slab[SLAB_END] = slab[SLAB_START] + slab[SLAB_SIZE]
    slab[SLAB_START] += length
    return slab[SLAB_START] - length


@subroutine
def _build_rows(
    graph: JobGraph, coarse: JobGraph, clusters: Pointer, low: int, high: int, buffers: ContractionBuffers
) -> int:
    disable_unrolling()
    ratings, members, member_ends = buffers.ratings, buffers.members, buffers.member_ends
    arc_count = 0
    if 0 < low < high:
        low = member_ends[clusters[members[low - 1]]]
    while low < high:
        cluster = clusters[members[low]]
        end = int(member_ends[cluster])
        vertex_weight = queued_count = length = is_pinned = 0
        for index in range(low, end):
            level_view.prefetch_rows(graph, clusters, members, index, graph.n)
            v = members[index]
            vertex_weight += graph.vertex_weights[v]
            if graph.has_pinned:
                is_pinned |= graph.pinned[v]
            queued_count = level_view.gather_row(graph, v, clusters, cluster, ratings, queued_count)[0]
            if queued_count >= rating_map.QUEUE_SIZE or index + 1 == end:
                scattered = rating_map.is_scattered(ratings, coarse.n, queued_count, cluster)
                length = rating_map.add_distinct(ratings, scattered, length, queued_count, graph.is_weighted)
                queued_count = 0
        start = _allocate_arcs(buffers, length)
        for entry in range(length):
            neighbor = coarse.neighbors[start + entry] = ratings.slots[entry]
            coarse.weights[start + entry] = rating_map.pop_sum(ratings, neighbor)
        coarse.starts[cluster], coarse.ends[cluster] = start, start + length
        coarse.vertex_weights[cluster], coarse.pinned[cluster] = vertex_weight, is_pinned
        arc_count += length
        low = end
    return arc_count
