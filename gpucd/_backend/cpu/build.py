"""The inner loops of graph construction.

To compile once and quickly, the loops allocate nothing and take an empty array for absent weights.
"""

import numpy as np

from gpucd._backend.cpu.adjacency import shell_sort
from gpucd._backend.cpu.compiling import kernel
from gpucd._backend.cpu.intrinsics import pointer, prefetch
from gpucd._backend.cpu.parallel import choose_thread_count, split_by_offsets, split_evenly
from gpucd._backend.protocol import Pairs
from gpucd._backend.threads import map_ranges

_NO_WEIGHTS = np.empty(0)
_PAIRS_PER_THREAD = 200_000  # the minimum that amortizes starting a thread
_MAX_THREADS = 8  # in `build_symmetric_csr` each thread reads all pairs
_BLOCK_SIZE, _PREFETCH_DISTANCE = 4096, 16


def sort_pairs(pairs: Pairs, bound: int) -> Pairs:
    rows, columns, weights = pairs
    if not _is_sorted(rows, columns):
        if weights is None:
            _sort_as_keys(rows, columns)
        else:
            sorted_rows, sorted_weights = np.empty_like(rows), np.empty_like(weights)
            _counting_sort(columns, rows, weights, np.zeros(bound, np.int64), sorted_rows, sorted_weights)
            _counting_sort(sorted_rows, columns, sorted_weights, np.zeros(bound, np.int64), rows, weights)
            rows, columns = sorted_rows, rows
    if weights is not None:
        _sort_weights_of_equal_pairs(rows, columns, weights)
    return Pairs(rows, columns, weights)


def _sort_as_keys(rows: np.ndarray, columns: np.ndarray) -> None:
    """Sort the pairs in place as int64 keys. NumPy's SIMD sort is faster than a counting sort here."""
    keys = np.empty(len(rows), np.int64)
    part_bounds = split_evenly(len(rows), choose_thread_count(len(rows), _PAIRS_PER_THREAD, _MAX_THREADS))

    def pack_keys(low: int, high: int) -> None:
        np.left_shift(rows[low:high], 32, out=keys[low:high], dtype=np.int64)
        keys[low:high] |= columns[low:high]

    def sort_keys(low: int, high: int) -> None:
        keys[low:high].sort()
        columns[low:high] = keys[low:high]  # the low 32 bits
        np.right_shift(keys[low:high], 32, out=rows[low:high], casting="unsafe")

    def partition_keys(bounds: list[int]) -> None:
        if len(bounds) > 2:
            middle = len(bounds) // 2
            keys[bounds[0] : bounds[-1]].partition(bounds[middle] - bounds[0])
            partition_keys(bounds[: middle + 1])
            partition_keys(bounds[middle:])

    map_ranges(part_bounds, pack_keys)
    partition_keys(part_bounds)
    map_ranges(part_bounds, sort_keys)


def sum_segments(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    sums = np.zeros(len(offsets) - 1)
    _sum_segments(values, offsets, sums)
    return sums


def build_symmetric_csr(upper: Pairs, n: int) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    weights = _NO_WEIGHTS if upper.weights is None else upper.weights
    offsets = np.zeros(n + 2, np.int64)
    indices, arc_weights = np.empty(2 * len(upper.rows), np.int32), np.empty(2 * len(weights))
    rows, columns, weights = map(np.ascontiguousarray, (upper.rows, upper.columns, weights))

    def fill_rows(low: int, high: int) -> None:
        scratch = np.empty(_BLOCK_SIZE, np.int64)
        _fill_rows(rows, columns, weights, low, high, scratch, offsets, indices, arc_weights)

    _count_arcs(rows, columns, offsets)
    thread_count = choose_thread_count(len(rows), _PAIRS_PER_THREAD, _MAX_THREADS)
    map_ranges(split_by_offsets(offsets[1:], thread_count), fill_rows)
    return offsets[:-1], indices, None if upper.weights is None else arc_weights


def is_canonical(indptr: np.ndarray, indices: np.ndarray, weights: np.ndarray | None) -> bool:
    return _is_canonical(indptr, indices, _NO_WEIGHTS if weights is None else weights, indptr.copy())


@kernel
def _is_sorted(rows: np.ndarray, columns: np.ndarray) -> bool:
    for i in range(1, len(rows)):
        if rows[i - 1] > rows[i] or (rows[i - 1] == rows[i] and columns[i - 1] > columns[i]):
            return False
    return True


@kernel
def _counting_sort(
    keys: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray,
    cursors: np.ndarray,
    sorted_values: np.ndarray,
    sorted_weights: np.ndarray,
) -> None:
    """Sort stably by `keys`, which are sorted in place. `cursors` must contain one zero per possible key."""
    for i in range(len(keys)):
        cursors[keys[i]] += 1
    start = 0
    for key in range(len(cursors)):
        count = cursors[key]
        cursors[key] = start
        start += count
    for i in range(len(keys)):
        slot = cursors[keys[i]]
        cursors[keys[i]] = slot + 1
        sorted_values[slot] = values[i]
        sorted_weights[slot] = weights[i]
    start = 0
    for key in range(len(cursors)):
        for slot in range(start, cursors[key]):
            keys[slot] = key
        start = cursors[key]


@kernel
def _sort_weights_of_equal_pairs(rows: np.ndarray, columns: np.ndarray, weights: np.ndarray) -> None:
    start = 0
    for end in range(1, len(rows) + 1):
        if end < len(rows) and rows[end] == rows[start] and columns[end] == columns[start]:
            continue
        if end - start > 1:
            shell_sort(weights, start, end)
        start = end


@kernel
def _sum_segments(values: np.ndarray, offsets: np.ndarray, sums: np.ndarray) -> None:
    for segment in range(len(sums)):
        for i in range(offsets[segment], offsets[segment + 1]):
            sums[segment] += values[i]


@kernel
def _count_arcs(rows: np.ndarray, columns: np.ndarray, offsets: np.ndarray) -> None:
    """Set offsets[v + 1] to the start of row v. `_fill_rows` then advances it to the start of row v + 1."""
    counts = pointer(offsets, 2)
    for i in range(len(rows)):
        counts[rows[i]] += 1
        counts[columns[i]] += 1
    for vertex in range(2, len(offsets)):
        offsets[vertex] += offsets[vertex - 1]


@kernel
def _fill_rows(
    all_rows: np.ndarray,
    all_columns: np.ndarray,
    weights: np.ndarray,
    low: int,
    high: int,
    scratch: np.ndarray,
    offsets: np.ndarray,
    all_indices: np.ndarray,
    arc_weights: np.ndarray,
) -> None:
    """Fill the rows from `low` to `high`: scatter the arcs to smaller vertices, then append the rest."""
    rows, columns, selected = pointer(all_rows, 0), pointer(all_columns, 0), pointer(scratch, 0)
    cursors, indices = pointer(offsets, 1), pointer(all_indices, 0)
    for start in range(0, len(all_rows), len(scratch)):
        if rows[start] >= high:
            break
        count = 0
        for i in range(start, min(start + len(scratch), len(all_rows))):
            selected[count] = i
            count += (columns[i] >= low) & (columns[i] < high)
        for index in range(count):
            prefetch(cursors, columns[selected[min(index + 2 * _PREFETCH_DISTANCE, count - 1)]])
            prefetch(indices, cursors[columns[selected[min(index + _PREFETCH_DISTANCE, count - 1)]]])
            i = selected[index]
            slot = cursors[columns[i]]
            cursors[columns[i]] = slot + 1
            indices[slot] = rows[i]
            if len(weights):
                arc_weights[slot] = weights[i]
    for i in range(len(all_rows)):
        if rows[i] >= high:
            break
        if rows[i] >= low:
            slot = cursors[rows[i]]
            cursors[rows[i]] = slot + 1
            indices[slot] = columns[i]
            if len(weights):
                arc_weights[slot] = weights[i]


@kernel
def _is_canonical(indptr: np.ndarray, indices: np.ndarray, weights: np.ndarray, cursors: np.ndarray) -> bool:
    """Check that the reverse of each arc (u, v) with u < v is the next unmatched arc of row v."""
    n = len(indptr) - 1
    for u in range(n):
        previous = u
        for arc in range(cursors[u], indptr[u + 1]):
            v = indices[arc]
            if v <= previous or v >= n:
                return False
            reverse_arc = cursors[v]
            if reverse_arc >= indptr[v + 1] or indices[reverse_arc] != u:
                return False
            if len(weights) and weights[reverse_arc] != weights[arc]:
                return False
            cursors[v] = reverse_arc + 1
            previous = v
    return True
