"""Sums over the edges inside and between communities; the CPU implementation of kernels/assessing.cu."""

import numpy as np

from gpucd._backend.arrays import Array
from gpucd._backend.cpu import rewiring
from gpucd._backend.cpu.compiling import kernel
from gpucd._backend.cpu.intrinsics import atomic_add, disable_unrolling, pointer, select
from gpucd._backend.cpu.parallel import ParallelExecutor, get_context, iter_chunks, iter_jobs
from gpucd._backend.cpu.prefetching import LOOKAHEAD, UNCACHED_VERTICES, prefetch_neighbors
from gpucd._backend.cpu.shuffling import permute
from gpucd._backend.protocol.assessing import FRACTION_BITS, get_feistel_shape
from gpucd._backend.threads import get_thread_count

WORK_PER_SHUFFLED_LABEL = 8
REWIRED_ARCS_PER_THREAD = 1 << 21
REWIRING_BYTES_PER_ARC, REWIRING_BYTES_PER_VERTEX = 80, 48


class AssessmentOperations:
    swap_edges = staticmethod(rewiring.swap_edges)

    def split_row_weights(
        self, indptr: Array, indices: Array, weights: Array | None, unit: float, labels: Array
    ) -> Array:
        sums = np.empty((2, len(labels)))
        weights = np.empty(0) if weights is None else weights
        executor = ParallelExecutor(np.array([len(indices) + len(labels)]))
        executor.run(_split_row_weights, indptr, indices, weights, unit, labels, sums)
        return sums

    def shuffle_labels(self, labels: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        shuffled = np.empty((len(seeds), len(labels)), np.int32)
        executor = ParallelExecutor(np.full(len(seeds), WORK_PER_SHUFFLED_LABEL * len(labels)))
        executor.run(_shuffle_labels, labels, seeds, get_feistel_shape(len(labels)), shuffled)
        return shuffled

    def sum_densities(
        self,
        indptr: Array,
        indices: Array,
        weights: Array | None,
        unit: float,
        labels: Array,
        internal_terms: Array,
        external_factors: Array,
    ) -> np.ndarray:
        sums = np.zeros((len(labels), 3), np.int64)
        executor = ParallelExecutor(np.full(len(labels), len(indices) + len(indptr)))
        arcs = indptr, indices, np.empty(0) if weights is None else weights, unit
        executor.run(_sum_densities, *arcs, labels, internal_terms, external_factors, sums)
        return sums

    def get_rewiring_batch_size(self, vertex_count: int, arc_count: int) -> int:
        preferred_size = get_thread_count() * max(REWIRED_ARCS_PER_THREAD // (arc_count + vertex_count), 1)
        bytes_per_graph = REWIRING_BYTES_PER_ARC * arc_count + REWIRING_BYTES_PER_VERTEX * vertex_count
        return max(min(preferred_size, self.get_free_bytes() // (2 * bytes_per_graph)), 1)  # type: ignore[attr-defined]


@kernel
def _split_row_weights(
    scheduler_state: np.ndarray,
    worker: int,
    indptr: np.ndarray,
    all_indices: np.ndarray,
    all_weights: np.ndarray,
    unit: float,
    all_labels: np.ndarray,
    sums: np.ndarray,
) -> None:
    disable_unrolling()
    context, n = get_context(scheduler_state, worker), len(all_labels)
    indices, weights, labels = pointer(all_indices, 0), pointer(all_weights, 0), pointer(all_labels, 0)
    for _ in iter_jobs(context):
        for _, low, high in iter_chunks(context, n):
            for v in range(low, high):
                if n > UNCACHED_VERTICES and v + LOOKAHEAD < high:
                    prefetch_neighbors(labels, indices, indptr[v + LOOKAHEAD], indptr[v + LOOKAHEAD + 1], n)
                own_label, start, end = labels[v], indptr[v], indptr[v + 1]
                if len(all_weights):
                    internal_weight = external_weight = 0.0
                    for arc in range(start, end):
                        weight, is_internal = weights[arc] / unit, labels[indices[arc]] == own_label
                        internal_weight += weight * is_internal
                        external_weight += weight * (not is_internal)
                else:
                    internal_count = 0
                    for arc in range(start, end):
                        internal_count += labels[indices[arc]] == own_label
                    internal_weight = internal_count / unit
                    external_weight = (end - start - internal_count) / unit
                sums[0, v], sums[1, v] = internal_weight, external_weight


@kernel
def _shuffle_labels(
    scheduler_state: np.ndarray,
    worker: int,
    labels: np.ndarray,
    seeds: np.ndarray,
    shape: tuple[int, int, int],
    shuffled: np.ndarray,
) -> None:
    context = get_context(scheduler_state, worker)
    for job in iter_jobs(context):
        row = pointer(shuffled, job * len(labels))
        for _, low, high in iter_chunks(context, len(labels)):
            permute(pointer(labels, 0), len(labels), shape, seeds[job], row, low, high)


@kernel
def _sum_densities(
    scheduler_state: np.ndarray,
    worker: int,
    indptr: np.ndarray,
    all_indices: np.ndarray,
    weights: np.ndarray,
    unit: float,
    all_labels: np.ndarray,
    internal_terms: np.ndarray,
    all_factors: np.ndarray,
    sums: np.ndarray,
) -> None:
    disable_unrolling()
    context = get_context(scheduler_state, worker)
    n, indices, external_factors = len(indptr) - 1, pointer(all_indices, 0), pointer(all_factors, 0)
    for job in iter_jobs(context):
        labels = pointer(all_labels, job * n)
        for _, low, high in iter_chunks(context, n):
            internal_sum = integer_sum = fraction_sum = 0
            for v in range(low, high):
                if n > UNCACHED_VERTICES and v + LOOKAHEAD < high:
                    prefetch_neighbors(labels, indices, indptr[v + LOOKAHEAD], indptr[v + LOOKAHEAD + 1], v)
                own_label = labels[v]
                term, factor = internal_terms[own_label], external_factors[own_label]
                for arc in range(indptr[v], indptr[v + 1]):
                    if indices[arc] > v:
                        break
                    label = labels[indices[arc]]
                    weight = weights[arc] / unit if len(weights) else 1.0
                    internal_sum += select(label == own_label, np.int64(term * weight), 0)
                    product = factor * external_factors[label] * weight
                    integer_part = np.int64(product)
                    integer_sum += select(label == own_label, 0, integer_part)
                    fraction = np.int64((product - integer_part) * (1 << FRACTION_BITS))
                    fraction_sum += select(label == own_label, 0, fraction)
            atomic_add(pointer(sums, 0), 3 * job, internal_sum)
            atomic_add(pointer(sums, 0), 3 * job + 1, integer_sum)
            atomic_add(pointer(sums, 0), 3 * job + 2, fraction_sum)
