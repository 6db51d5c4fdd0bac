"""Operations on arrays with one label per vertex."""

import numpy as np

from gpucd._backend.cpu import parallel
from gpucd._backend.cpu.compiling import inlined, kernel, subroutine
from gpucd._backend.cpu.intrinsics import Pointer, atomic_add, atomic_load, compare_and_swap, pointer
from gpucd._engine.level import Level

BUFFERED_LABELS = 1024
VERTICES_PER_WORK = 8  # a sum is so cheap that a second thread gains nothing on a small graph


@inlined
def _atomic_min(base: Pointer, index: int, value: int) -> None:
    stored_value = base[index]
    while stored_value > value and not compare_and_swap(base, index, stored_value, value):
        stored_value = atomic_load(base, index)


@subroutine
def renumber_job(
    context: parallel.WorkerContext,
    n: int,
    labels: Pointer,
    representatives: Pointer,
    clusters: Pointer,
    count: Pointer,
) -> None:
    """Renumber `labels` into `clusters`. `representatives` receives each label's smallest vertex."""
    for _, low, high in parallel.iter_chunks(context, n):
        for v in range(high - 1, low - 1, -1):
            representatives[labels[v]] = v
    for _, low, high in parallel.iter_chunks(context, n):
        if high - low < n:  # the last chunk to write a representative may not have the smallest vertex
            for v in range(low, high):
                _atomic_min(representatives, labels[v], v)
    number_representatives(context, n, labels, representatives, clusters, count)


@inlined
def number_representatives(
    context: parallel.WorkerContext,
    n: int,
    labels: Pointer,
    representatives: Pointer,
    clusters: Pointer,
    count: Pointer,
) -> None:
    """Number the labels from 0 in the order of their `representatives`, which are their smallest vertices."""
    for chunk, low, high in parallel.iter_chunks(context, n):
        label_count = 0
        for v in range(low, high):
            clusters[v] = label_count
            label_count += representatives[labels[v]] == v
        parallel.get_chunk_results(context, chunk)[0] = label_count
    for chunk, low, high in parallel.iter_chunks(context, n):
        offset = parallel.sum_earlier_results(context, chunk)
        for v in range(low, high):
            clusters[v] += offset
        if low < high == n:
            count[0] = offset + parallel.get_chunk_results(context, chunk)[0]
    for _, low, high in parallel.iter_chunks(context, n):
        for v in range(low, high):
            clusters[v] = clusters[representatives[labels[v]]]


def sum_by_label(
    level: Level, labels: np.ndarray, label_offsets: np.ndarray, values: np.ndarray | None
) -> np.ndarray:
    """Return the int64 sum of `values` per label of each job, or the vertex count if `values` is None."""
    sums = np.zeros(label_offsets[-1], np.int64)
    values = np.empty(0, np.int64) if values is None else values
    executor = parallel.ParallelExecutor(level.sizes // VERTICES_PER_WORK + (level.sizes > 0))
    buffer = np.zeros((executor.size, 2 * BUFFERED_LABELS), np.int64)
    executor.run(_sum_jobs, level.offsets, labels, label_offsets, values, sums, buffer)
    return sums


@kernel
def _sum_jobs(
    scheduler_state: np.ndarray,
    worker: int,
    offsets: np.ndarray,
    all_labels: np.ndarray,
    label_offsets: np.ndarray,
    all_values: np.ndarray,
    all_sums: np.ndarray,
    all_buffers: np.ndarray,
) -> None:
    context = parallel.get_context(scheduler_state, worker)
    buffer = pointer(all_buffers, 2 * BUFFERED_LABELS * worker)
    for job in parallel.iter_jobs(context):
        labels, values = pointer(all_labels, offsets[job]), pointer(all_values, offsets[job])
        sums = pointer(all_sums, label_offsets[job])
        for _, low, high in parallel.iter_chunks(context, offsets[job + 1] - offsets[job]):
            if not parallel.is_shared(context):
                for v in range(low, high):
                    sums[labels[v]] += values[v] if len(all_values) else 1
                continue
            # Each thread buffers its sums for recent labels, to reduce contention on the shared sums.
            for v in range(low, high):
                slot = 2 * (labels[v] & (BUFFERED_LABELS - 1))
                if buffer[slot] != labels[v]:
                    _flush_sum(buffer, slot, sums)
                    buffer[slot] = labels[v]
                buffer[slot + 1] += values[v] if len(all_values) else 1
            for slot in range(0, 2 * BUFFERED_LABELS, 2):
                _flush_sum(buffer, slot, sums)


@inlined
def _flush_sum(buffer: Pointer, slot: int, sums: Pointer) -> None:
    if buffer[slot + 1]:
        atomic_add(sums, buffer[slot], buffer[slot + 1])
        buffer[slot + 1] = 0
