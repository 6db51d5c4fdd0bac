"""Builds sorted CSR rows from lists of vertex pairs; the CPU implementation of kernels/adjacency.cu.

Each thread has a contiguous range of the pairs and its own cursors, so ordered pairs give sorted rows.
"""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from threading import Event
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from gpucd._backend.cpu.compiling import inlined, kernel, subroutine
from gpucd._backend.cpu.intrinsics import Pointer, disable_unrolling, intrinsic, pointer
from gpucd._backend.cpu.parallel import (
    LONG_WORK,
    WORK_PER_THREAD,
    choose_thread_count,
    split_by_offsets,
    split_evenly,
)
from gpucd._backend.threads import map_ranges

_NO_INDICES = np.empty(0, np.int32)
_QUEUED_ARCS = 512
_LANES, _MAX_RANK_SORT_SIZE = 16, 512


def choose_part_count(work: float) -> int:
    return choose_thread_count(work, WORK_PER_THREAD)


def run_parts(function: Callable[[int, int, int], object], bounds: list[int], work: float) -> None:
    """Call ``function(part, low, high)`` on one thread per part, in slices so that Ctrl-C can interrupt."""
    part_count = len(bounds) - 1
    if part_count == 1 and work < LONG_WORK:
        function(0, *bounds)
        return
    is_canceled, slice_count = Event(), 1 + int(work // (part_count * LONG_WORK))

    def run_part(part: int, _: int) -> None:
        low, size = bounds[part], bounds[part + 1] - bounds[part]
        for start, stop in pairwise(split_evenly(size, slice_count)):
            if not is_canceled.is_set():
                function(part, low + start, low + stop)

    try:
        map_ranges(list(range(part_count + 1)), run_part)
    finally:
        is_canceled.set()


def build_rows(
    buffer_lists: list[list[np.ndarray]], n: int, slot_count: int, disjoint: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Return (indptr, indices) without duplicates. With `disjoint`, no two parts have a graph in common."""
    arc_count = sum(len(ends) for buffers in buffer_lists for ends in buffers)
    # Limit the cursors to half the memory of the arcs, but allow at least two threads.
    max_parts = len(buffer_lists) if disjoint else max(2, arc_count // (4 * slot_count))
    part_count = min(len(buffer_lists), max_parts)
    copy_count, work = 1 if disjoint else part_count, arc_count + slot_count
    cursors, indptr = np.zeros((copy_count, slot_count), np.int64), np.empty(slot_count + 1, np.int64)
    buffers = [ends for part_buffers in buffer_lists for ends in part_buffers]
    bounds = [sum(map(len, buffer_lists[:bound])) for bound in split_evenly(len(buffer_lists), part_count)]

    def add_arcs(indices: np.ndarray, part: int, low: int, high: int) -> None:
        for ends in buffers[low:high]:
            _add_arcs(ends, n, cursors[part % copy_count], indices, np.empty(2 * _QUEUED_ARCS, np.int64))

    run_parts(partial(add_arcs, _NO_INDICES), bounds, work)
    _initialize_cursors(cursors, indptr)
    indices = np.empty(indptr[-1], np.int32)
    run_parts(partial(add_arcs, indices), bounds, work)
    duplicate_counts: list[int] = []

    def sort_rows(_: int, low: int, high: int) -> None:
        scratch = np.empty(2 * _MAX_RANK_SORT_SIZE + _LANES, np.int32)
        duplicate_counts.append(_sort_rows(low, high, indptr, indices, scratch))

    run_parts(sort_rows, split_by_offsets(indptr, choose_part_count(work)), work)
    if any(duplicate_counts):
        _remove_duplicates(indptr, indices)
    return indptr, indices[: indptr[-1]]


@kernel
def _add_arcs(
    all_ends: np.ndarray, n: int, all_cursors: np.ndarray, all_indices: np.ndarray, scratch: np.ndarray
) -> None:
    """Write the arcs through a queue, so that cache misses overlap; only count if `all_indices` is empty."""
    ends, cursors, indices = pointer(all_ends, 0), pointer(all_cursors, 0), pointer(all_indices, 0)
    positions, values, first_slot = pointer(scratch, 0), pointer(scratch, _QUEUED_ARCS), 0
    for start in range(0, len(all_ends), _QUEUED_ARCS):
        queued_count = 0
        for end in range(start, min(start + _QUEUED_ARCS, len(all_ends)), 2):
            u, v = ends[end], ends[end + 1]
            if u < 0 or u == v:
                continue
            forward, backward = cursors[u], cursors[v]
            cursors[u], cursors[v] = forward + 1, backward + 1
            if len(all_indices):
                if not first_slot <= u < first_slot + n:
                    first_slot = u // n * n
                positions[queued_count], positions[queued_count + 1] = forward, backward
                values[queued_count], values[queued_count + 1] = v - first_slot, u - first_slot
                queued_count += 2
        for arc in range(queued_count):
            indices[positions[arc]] = values[arc]


@kernel
def _initialize_cursors(cursors: np.ndarray, indptr: np.ndarray) -> None:
    total = indptr[0] = 0
    for slot in range(cursors.shape[1]):
        for copy in range(cursors.shape[0]):
            count = cursors[copy, slot]
            cursors[copy, slot] = total
            total += count
        indptr[slot + 1] = total


@intrinsic
def _count_below(_: Any, values: Any, limit: Any) -> Any:
    """Count the values below `limit` among the _LANES int32 at `values`, with one vector comparison."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.VectorType(ir.IntType(32), _LANES)
        loaded = builder.load(builder.bitcast(args[0], vector.as_pointer()), align=4)
        scalar = builder.insert_element(vector(None), args[1], ir.IntType(32)(0))
        is_below = builder.icmp_signed("<", loaded, builder.shuffle_vector(scalar, scalar, vector(None)))
        return builder.zext(builder.ctpop(builder.bitcast(is_below, ir.IntType(_LANES))), ir.IntType(64))

    return types.int64(values, types.int32), generate


@subroutine
def _rank_sort(row: Pointer, size: int, copy: Pointer) -> None:
    """Sort `row` in quadratic time, without data-dependent branches."""
    disable_unrolling()
    ranks = pointer(copy, size + _LANES)
    for i in range(size):
        copy[i], row[i] = row[i], 0
    for i in range(_LANES):
        copy[size + i] = 2**31 - 1
    for i in range(size):
        rank = 0
        for start in range(0, size, _LANES):
            rank += _count_below(pointer(copy, start), copy[i])
        ranks[i] = rank
    for i in range(size):
        row[ranks[i]] = copy[i]
    for i in range(1, size):  # equal values have the same rank, which leaves gaps
        row[i] = max(row[i], row[i - 1])


@subroutine
def shell_sort(values: Pointer, start: int, end: int) -> None:
    """Sort ``values[start:end]``, of an array or a pointer. numba's own sort is slow to compile."""
    gap = 1
    while 9 * gap < end - start:
        gap = 3 * gap + 1
    while gap:
        for i in range(start + gap, end):
            value, index = values[i], i
            while index - gap >= start and values[index - gap] > value:
                values[index] = values[index - gap]
                index -= gap
            values[index] = value
        gap //= 3


@inlined
def _count_descents(row: Pointer, size: int) -> int:
    descent_count = 0
    for i in range(1, size):
        descent_count += row[i - 1] >= row[i]
    return descent_count


@kernel
def _sort_rows(low: int, high: int, indptr: np.ndarray, indices: np.ndarray, scratch: np.ndarray) -> int:
    """Sort the rows from `low` to `high`, and return the number of duplicates."""
    duplicate_count = 0
    for slot in range(low, high):
        row, size = pointer(indices, indptr[slot]), indptr[slot + 1] - indptr[slot]
        if _count_descents(row, size):
            if size <= _MAX_RANK_SORT_SIZE:
                _rank_sort(row, size, pointer(scratch, 0))
            else:
                shell_sort(row, 0, size)
            duplicate_count += _count_descents(row, size)
    return duplicate_count


@kernel
def _remove_duplicates(indptr: np.ndarray, all_indices: np.ndarray) -> None:
    indices, start, kept_count = pointer(all_indices, 0), 0, 0
    for slot in range(1, len(indptr)):
        previous = -1
        for arc in range(start, indptr[slot]):
            value = indices[kept_count] = indices[arc]
            kept_count += value != previous
            previous = value
        start, indptr[slot] = indptr[slot], kept_count
