"""Finds each vertex's most strongly joined other label; the CPU implementation of kernels/runners_up.cu."""

import numpy as np

from gpucd._backend.cpu.compiling import kernel
from gpucd._backend.cpu.intrinsics import disable_unrolling, pointer, select
from gpucd._backend.cpu.parallel import CACHE_LINE, ParallelExecutor, get_context, iter_chunks, iter_jobs
from gpucd._backend.cpu.prefetching import LOOKAHEAD, UNCACHED_VERTICES, prefetch_neighbors


def find_runners_up(
    indptr: np.ndarray, indices: np.ndarray, weights: np.ndarray | None, labels: np.ndarray, label_count: int
) -> tuple[np.ndarray, np.ndarray]:
    executor = ParallelExecutor(np.array([len(indices) + len(labels)]))
    shape = executor.size, label_count + 2 * CACHE_LINE  # so that threads share no cache line
    scratch = np.zeros(shape, np.int64), np.empty(shape, np.int32)
    runners_up, sums = np.empty(len(labels), np.int32), np.empty((2, len(labels)), np.int64)
    weights = np.empty(0, np.int32) if weights is None else weights
    executor.run(_find_runners_up, indptr, indices, weights, labels, *scratch, runners_up, sums)
    return runners_up, sums


@kernel
def _find_runners_up(
    scheduler_state: np.ndarray,
    worker: int,
    indptr: np.ndarray,
    all_indices: np.ndarray,
    all_weights: np.ndarray,
    all_labels: np.ndarray,
    all_totals: np.ndarray,
    all_adjacent_labels: np.ndarray,
    runners_up: np.ndarray,
    sums: np.ndarray,
) -> None:
    disable_unrolling()
    context, n, offset = get_context(scheduler_state, worker), len(all_labels), worker * all_totals.shape[1]
    indices, weights, labels = pointer(all_indices, 0), pointer(all_weights, 0), pointer(all_labels, 0)
    totals, adjacent_labels = pointer(all_totals, offset), pointer(all_adjacent_labels, offset)
    for _ in iter_jobs(context):
        for _, low, high in iter_chunks(context, n):
            for v in range(low, high):
                if n > UNCACHED_VERTICES and v + LOOKAHEAD < high:
                    prefetch_neighbors(labels, indices, indptr[v + LOOKAHEAD], indptr[v + LOOKAHEAD + 1], n)
                adjacent_count = 0
                for arc in range(indptr[v], indptr[v + 1]):
                    label = adjacent_labels[adjacent_count] = labels[indices[arc]]
                    adjacent_count += totals[label] == 0
                    totals[label] += weights[arc] if len(all_weights) else 1
                totals[labels[v]] = 0
                best_label, best_weight, external_weight = -1, 0, 0
                for index in range(adjacent_count):
                    other = np.int64(adjacent_labels[index])
                    weight = totals[other]
                    totals[other] = 0
                    is_better = (weight > best_weight) | ((weight == best_weight) & (other < best_label))
                    best_label, best_weight = select(is_better, other, best_label), max(weight, best_weight)
                    external_weight += weight
                runners_up[v], sums[0, v], sums[1, v] = best_label, best_weight, external_weight
