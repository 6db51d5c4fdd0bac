"""The CPU implementation of the primitives that compare partitions."""

import threading
from functools import partial

import numpy as np

from gpucd._backend.arrays import compute_offsets
from gpucd._backend.cpu import parallel
from gpucd._backend.cpu.compiling import kernel
from gpucd._backend.cpu.contingency import count_tables, get_scratch_size
from gpucd._backend.cpu.intrinsics import pointer
from gpucd._backend.protocol.comparing import (
    Cells,
    LabelMatrix,
    get_max_dense_cells,
    get_max_label_range,
    get_table_shapes,
)
from gpucd._backend.threads import map_ranges

LABELS_PER_THREAD = 300_000  # the minimum that amortizes starting a thread on a scan
MIN_NARROW_SIZE = 4096
MAX_CACHED_WORDS = 1 << 24  # of scratch, reused between calls: page faults cost more than counting

_thread_cache = threading.local()
_NO_OFFSETS, _NO_CELLS = np.empty(0, np.int64), np.empty((3, 0), np.int32)
_SERIAL_EXECUTOR = parallel.ParallelExecutor(np.ones(1, np.int64))


class ComparisonOperations:
    narrow_label_type: type = np.uint16

    def compute_min_max(self, values: np.ndarray) -> tuple[list[int], list[int]]:
        values, n = _to_read_only(values), values.shape[1]
        part_count = parallel.choose_thread_count(values.size, LABELS_PER_THREAD, n)
        if part_count == 1:
            return _scan_range(values, 0, n)
        results = map_ranges(parallel.split_evenly(n, part_count), partial(_scan_range, values))
        minima, maxima = zip(*results, strict=True)
        return list(map(min, zip(*minima, strict=True))), list(map(max, zip(*maxima, strict=True)))

    def rank_labels(self, labels: np.ndarray) -> tuple[np.ndarray, int]:
        low, high = int(labels.min()), int(labels.max())
        if high - low >= get_max_label_range(len(labels)) or max(high, -low) >= 2**62:
            labels = np.unique(labels, return_inverse=True)[1]
            low, high = 0, int(labels.max())
        labels = np.ascontiguousarray(labels, np.int32 if labels.dtype == np.int32 else np.int64)
        sizes, distinct_labels = np.zeros((2, high - low + 1), np.int32)
        label_count = _count_labels(_to_read_only(labels), low, sizes, distinct_labels)
        distinct_labels = distinct_labels[:label_count]
        ranks, ranked_labels = sizes, np.empty(len(labels), np.int32)
        ranks[distinct_labels[(-sizes[distinct_labels]).argsort(kind="stable")]] = np.arange(label_count)
        _map_labels(_to_read_only(labels), low, ranks, ranked_labels)
        return ranked_labels, label_count

    def count_pairs(self, first: LabelMatrix, second: LabelMatrix, pairs: np.ndarray) -> np.ndarray:
        return _run_counting(first, second, pairs, _NO_OFFSETS, _NO_CELLS)

    def tabulate(self, first: LabelMatrix, second: LabelMatrix, pairs: np.ndarray) -> Cells:
        n, sizes = first.values.shape[1], np.multiply(*get_table_shapes(first, second, pairs))
        offsets = compute_offsets(np.where(sizes <= get_max_dense_cells(n), sizes, n))
        cells = np.empty((3, offsets[-1]), np.int32)
        _run_counting(first, second, pairs, offsets, cells)
        return Cells(offsets, *cells)

    def sum_terms(self, terms: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        return np.add.reduceat(terms, offsets[:-1])  # pairwise summation


def _to_read_only(array: np.ndarray) -> np.ndarray:
    """Return a read-only view, widened to int64 if it is small, so that numba compiles fewer signatures."""
    view = array.astype(np.int64) if array.size < MIN_NARROW_SIZE and array.itemsize < 8 else array.view()
    view.setflags(write=False)
    return view


def _run_counting(
    first: LabelMatrix, second: LabelMatrix, pairs: np.ndarray, offsets: np.ndarray, cells: np.ndarray
) -> np.ndarray:
    n, pair_count = first.values.shape[1], len(pairs)
    is_serial = pair_count == 1 and n < 2 * parallel.WORK_PER_THREAD
    executor = _SERIAL_EXECUTOR if is_serial else parallel.ParallelExecutor(np.full(pair_count, n))
    max_dense_cells, sums = get_max_dense_cells(n), np.zeros((pair_count, 3), np.int64)
    word_count = get_scratch_size(n, max(first.bounds), max(second.bounds), max_dense_cells, executor.size)
    # The threads of a shared job use one scratch buffer.
    copy_count = 1 if pair_count == 1 or n > parallel.LONG_WORK else executor.size
    scratch = _thread_cache.__dict__.pop("scratch", None)  # after Ctrl-C, other threads may still write to it
    if scratch is None or len(scratch) < copy_count * word_count:
        scratch = np.empty(copy_count * word_count, np.int32)
    labels = _to_read_only(first.values), _to_read_only(second.values)
    inputs = *labels, np.array(first[1:]), np.array(second[1:]), pairs, max_dense_cells
    buffers = scratch[: copy_count * word_count].reshape(copy_count, word_count)
    second_sums = np.full(len(second.bounds), -1, np.int64)
    executor.run(count_tables, *inputs, buffers, sums, offsets, cells, second_sums)
    if len(scratch) <= MAX_CACHED_WORDS:
        _thread_cache.scratch = scratch
    return sums


def _scan_range(values: np.ndarray, start: int, end: int) -> tuple[list[int], list[int]]:
    min_max = np.empty((2, len(values)), np.int64)
    _find_min_max(values, start, end, min_max)
    minima, maxima = min_max.tolist()
    return minima, maxima


@kernel
def _find_min_max(values: np.ndarray, start: int, end: int, min_max: np.ndarray) -> None:
    for row in range(len(values)):
        labels = pointer(values, row * values.shape[1] + start)
        low = high = labels[0]
        for v in range(end - start):
            low, high = min(low, labels[v]), max(high, labels[v])
        min_max[0, row], min_max[1, row] = low, high


@kernel
def _count_labels(labels: np.ndarray, low: int, all_sizes: np.ndarray, distinct_labels: np.ndarray) -> int:
    """Count each label, list the labels in order of appearance, and return their number."""
    sizes, label_count = pointer(all_sizes, 0), 0
    for v in range(len(labels)):
        label = labels[v] - low
        if sizes[label] == 0:
            distinct_labels[label_count] = label
            label_count += 1
        sizes[label] += 1
    return label_count


@kernel
def _map_labels(labels: np.ndarray, low: int, all_ranks: np.ndarray, ranked_labels: np.ndarray) -> None:
    ranks = pointer(all_ranks, 0)
    for v in range(len(labels)):
        ranked_labels[v] = ranks[labels[v] - low]
