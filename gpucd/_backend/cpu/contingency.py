"""Counts contingency tables; the CPU implementation of kernels/contingency.cu.

For a small table, each thread counts its range of the vertices into a dense copy. For a large one the
vertices are sorted by their first label, and consecutive pairs with the same first partition reuse that
order.
"""

from typing import Any, NamedTuple

import numpy as np

from gpucd._backend.cpu import parallel
from gpucd._backend.cpu.compiling import inlined, kernel, subroutine
from gpucd._backend.cpu.intrinsics import Pointer, atomic_add, disable_unrolling, pointer

IN_BOTH, IN_FIRST, IN_SECOND = range(3)
GATHER_SIZE = 512
PADDING = 32  # words between the threads' parts, to prevent false sharing
WORDS_PER_VERTEX = 4  # the limit for all parts together, unless one part needs more

_to_int64: Any = np.int64


class LabelRow(NamedTuple):
    values: Pointer
    low: int
    bound: int


class TableOutput(NamedTuple):
    sums: Pointer
    writes_cells: bool
    rows: Pointer
    columns: Pointer
    counts: Pointer


def get_scratch_size(n: int, height: int, width: int, max_dense_cells: int, thread_count: int) -> int:
    """Return the number of int32 words that suffices for any table of at most `height` by `width` cells."""
    part_size = max(min(height * width, max_dense_cells), height, width + GATHER_SIZE) + PADDING
    all_parts_size = min(thread_count * part_size, max(WORDS_PER_VERTEX * n, part_size))
    return n + height + width + 2 * PADDING + all_parts_size


@kernel
def count_tables(
    scheduler_state: np.ndarray,
    worker: int,
    first_labels: np.ndarray,
    second_labels: np.ndarray,
    first_ranges: np.ndarray,
    second_ranges: np.ndarray,
    pairs: np.ndarray,
    max_dense_cells: int,
    all_scratch: np.ndarray,
    sums: np.ndarray,
    offsets: np.ndarray,
    cells: np.ndarray,
    cached_second_sums: np.ndarray,
) -> None:
    """Count one table per pair. `cached_second_sums` has each second partition's IN_SECOND sum, or -1."""
    context, n, cell_count = (
        parallel.get_context(scheduler_state, worker),
        first_labels.shape[1],
        cells.shape[1],
    )
    sorted_partition = -1
    for job in parallel.iter_jobs(context):
        left, right = pairs[job, 0], pairs[job, 1]
        first = LabelRow(pointer(first_labels, left * n), first_ranges[0, left], first_ranges[1, left])
        second = LabelRow(pointer(second_labels, right * n), second_ranges[0, right], second_ranges[1, right])
        rows = pointer(cells, offsets[job] if cell_count else 0)
        columns, counts = pointer(rows, cell_count), pointer(rows, 2 * cell_count)
        out = TableOutput(pointer(sums, 3 * job), cell_count > 0, rows, columns, counts)
        scratch = pointer(all_scratch, 0 if parallel.is_shared(context) else worker * all_scratch.shape[1])
        if first.bound * second.bound <= max_dense_cells:
            _count_dense(context, first, second, n, scratch, out)
            sorted_partition = -1
        else:
            if left != sorted_partition:
                _sort_vertices(context, first, n, scratch)
            _count_sorted(context, first.bound, second, n, scratch, out)
            sorted_partition = left
            if parallel.is_single_chunk(context) and cached_second_sums[right] >= 0:
                out.sums[IN_SECOND] = cached_second_sums[right]
            else:
                _count_second_pairs(context, second, n, pointer(scratch, n + first.bound + PADDING), out)
                if parallel.is_single_chunk(context):
                    cached_second_sums[right] = out.sums[IN_SECOND]


@inlined
def _get_part_count(context: parallel.WorkerContext, n: int, part_size: int) -> int:
    worker_count = context.scheduler_state[parallel.WORKER_COUNT]
    return max(1, min(worker_count, WORDS_PER_VERTEX * n // part_size)) if parallel.is_shared(context) else 1


@inlined
def _fill_zeros(base: Pointer, count: int) -> None:
    for i in range(count):
        base[i] = 0


@inlined
def _count_pairs(count: int) -> int:
    return _to_int64(count) * (count - 1) >> 1


@subroutine
def _count_dense(
    context: parallel.WorkerContext,
    first: LabelRow,
    second: LabelRow,
    n: int,
    scratch: Pointer,
    out: TableOutput,
) -> None:
    width, stride = second.bound, first.bound * second.bound + PADDING
    part_count, column_sizes, tables = _get_part_count(context, n, stride), scratch, pointer(scratch, width)
    for _, low, high in parallel.iter_chunks(context, part_count):
        for part in range(low, high):
            table = pointer(tables, part * stride)
            _fill_zeros(table, stride)
            for v in range(n * part // part_count, n * (part + 1) // part_count):
                table[(first.values[v] - first.low) * width + (second.values[v] - second.low)] += 1
    for _, low, high in parallel.iter_chunks(context, first.bound):
        in_both = in_first = 0
        for i in range(low, high):
            row = pointer(tables, i * width)
            for part in range(1, part_count):
                part_row = pointer(row, part * stride)
                for j in range(width):
                    row[j] += part_row[j]
            size = squares = 0
            for j in range(width):
                count = _to_int64(np.uint32(row[j]))
                size += count
                squares += count * count
            in_both += (squares - size) >> 1
            in_first += _count_pairs(size)
            for j in range(width if out.writes_cells else 0):
                slot = i * width + j
                out.rows[slot], out.columns[slot], out.counts[slot] = i, j, row[j]
        atomic_add(out.sums, IN_BOTH, in_both)
        atomic_add(out.sums, IN_FIRST, in_first)
    for _, low, high in parallel.iter_chunks(context, width):
        sizes = pointer(column_sizes, low)
        _fill_zeros(sizes, high - low)
        for i in range(first.bound):
            row = pointer(tables, i * width + low)
            for j in range(high - low):
                sizes[j] += row[j]
        in_second = 0
        for j in range(high - low):
            in_second += _count_pairs(sizes[j])
        atomic_add(out.sums, IN_SECOND, in_second)


@subroutine
def _sort_vertices(context: parallel.WorkerContext, first: LabelRow, n: int, scratch: Pointer) -> None:
    """Write to `scratch` the n vertices sorted by label, followed by the offset of each label."""
    order, starts, all_cursors = scratch, pointer(scratch, n), pointer(scratch, n + first.bound + PADDING)
    stride = first.bound + PADDING
    part_count = _get_part_count(context, n, stride)
    _count_by_part(context, first, n, part_count, all_cursors)
    for _, low, high in parallel.iter_chunks(context, 1):
        if low < high:
            position = 0
            for i in range(first.bound):
                starts[i] = position
                for part in range(part_count):
                    count = all_cursors[part * stride + i]
                    all_cursors[part * stride + i] = position
                    position += count
            starts[first.bound] = n
    for _, low, high in parallel.iter_chunks(context, part_count):
        for part in range(low, high):
            cursors = pointer(all_cursors, part * stride)
            for v in range(n * part // part_count, n * (part + 1) // part_count):
                i = first.values[v] - first.low
                position = cursors[i]
                cursors[i] = position + 1
                order[position] = v


@subroutine
def _count_sorted(
    context: parallel.WorkerContext, height: int, second: LabelRow, n: int, scratch: Pointer, out: TableOutput
) -> None:
    """Count the cells row by row, from the vertices in the order of `_sort_vertices`.

    A column's mark is its count in the current row plus that row's start offset. The marks of earlier rows
    are at most this offset, so they need no reset.
    """
    disable_unrolling()
    order, starts, all_marks = scratch, pointer(scratch, n), pointer(scratch, n + height + PADDING)
    stride = second.bound + GATHER_SIZE + PADDING
    part_count = _get_part_count(context, n, stride)
    for _, low, high in parallel.iter_chunks(context, part_count):
        for part in range(low, high):
            marks = pointer(all_marks, part * stride)
            columns = pointer(marks, second.bound)
            _fill_zeros(marks, second.bound)
            part_start, part_end = n * part // part_count, n * (part + 1) // part_count
            in_both = in_first = 0
            gather_start = gather_end = _to_int64(0)
            for i in range(height):
                start, end = _to_int64(starts[i]), _to_int64(starts[i + 1])
                if not part_start <= start < part_end:
                    continue
                in_first += _count_pairs(end - start)
                in_both -= start * (end - start)
                cursor = start
                while cursor < end:
                    if cursor >= gather_end:
                        gather_start, gather_end = cursor, min(cursor + GATHER_SIZE, n)
                        _gather_columns(second, pointer(order, cursor), gather_end - cursor, columns)
                    stop = min(end, gather_end)
                    for index in range(cursor - gather_start, stop - gather_start):
                        mark = max(marks[columns[index]], start)
                        in_both += mark
                        marks[columns[index]] = mark + 1
                    cursor = stop
                for position in range(start, end if out.writes_cells else start):
                    column = second.values[order[position]] - second.low
                    out.rows[position], out.columns[position] = i, column
                    out.counts[position] = marks[column] - start
                    marks[column] = start
            atomic_add(out.sums, IN_BOTH, in_both)
            atomic_add(out.sums, IN_FIRST, in_first)


@inlined
def _gather_columns(second: LabelRow, vertices: Pointer, count: int, columns: Pointer) -> None:
    """Load the columns in a separate loop, so that cache misses do not stall the counting."""
    for index in range(count):
        columns[index] = second.values[vertices[index]] - second.low


@inlined
def _count_by_part(
    context: parallel.WorkerContext, labels: LabelRow, n: int, part_count: int, all_sizes: Pointer
) -> None:
    for _, low, high in parallel.iter_chunks(context, part_count):
        for part in range(low, high):
            sizes = pointer(all_sizes, part * (labels.bound + PADDING))
            _fill_zeros(sizes, labels.bound)
            for v in range(n * part // part_count, n * (part + 1) // part_count):
                sizes[labels.values[v] - labels.low] += 1


@subroutine
def _count_second_pairs(
    context: parallel.WorkerContext, second: LabelRow, n: int, all_sizes: Pointer, out: TableOutput
) -> None:
    stride = second.bound + PADDING
    part_count = _get_part_count(context, n, stride)
    _count_by_part(context, second, n, part_count, all_sizes)
    for _, low, high in parallel.iter_chunks(context, second.bound):
        in_second = 0
        for j in range(low, high):
            size = 0
            for part in range(part_count):
                size += all_sizes[part * stride + j]
            in_second += _count_pairs(size)
        atomic_add(out.sums, IN_SECOND, in_second)
