"""Counts the triangles on each edge; the CPU implementation of kernels/neighborhoods.cu."""

import numpy as np

from gpucd._backend.cpu.compiling import inlined, kernel
from gpucd._backend.cpu.intrinsics import pointer
from gpucd._backend.cpu.parallel import ParallelExecutor, get_context, iter_chunks, iter_jobs

WORK_PER_ARC = 8


def count_common_neighbors(indptr: np.ndarray, indices: np.ndarray) -> np.ndarray:
    executor = ParallelExecutor(np.array([WORK_PER_ARC * len(indices) + len(indptr)]))
    marks, counts = np.zeros((executor.size, len(indptr)), np.uint8), np.empty(len(indices), np.int32)
    executor.run(_count_triangles, indptr, indices, marks, counts)
    return counts


@inlined
def _find_lower_bound(indices: np.ndarray, low: int, high: int, value: int) -> int:
    while low < high:
        middle = (low + high) >> 1
        if indices[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def _count_triangles(
    scheduler_state: np.ndarray,
    worker: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    marks: np.ndarray,
    counts: np.ndarray,
) -> None:
    context, n = get_context(scheduler_state, worker), len(indptr) - 1
    is_neighbor = pointer(marks, worker * len(indptr))
    for _ in iter_jobs(context):
        for _, low, high in iter_chunks(context, n):
            for v in range(low, high):
                start, end = indptr[v], indptr[v + 1]
                for arc in range(start, end):
                    is_neighbor[indices[arc]] = 1
                for arc in range(start, end):
                    u = indices[arc]
                    u_start, u_end = indptr[u], indptr[u + 1]
                    # The endpoint with the longer row scans the shorter row and writes both arcs.
                    if u_end - u_start < end - start or (u_end - u_start == end - start and u < v):
                        count = 0
                        for u_arc in range(u_start, u_end):
                            count += is_neighbor[indices[u_arc]]
                        counts[arc] = counts[_find_lower_bound(indices, u_start, u_end, v)] = count
                for arc in range(start, end):
                    is_neighbor[indices[arc]] = 0
