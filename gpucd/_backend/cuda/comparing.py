"""Contingency tables; see kernels/contingency.cu."""

from collections.abc import Callable

import cupy
import numpy as np

from gpucd._backend.arrays import Array, compute_offsets
from gpucd._backend.cuda.launch import MAX_GRID_SIZE, StructValue, load
from gpucd._backend.cuda.launch_shapes import create_ranges, launch_on_items
from gpucd._backend.cuda.transfer import upload
from gpucd._backend.protocol.comparing import (
    Cells,
    LabelMatrix,
    get_max_dense_cells,
    get_table_shapes,
    split_pairs,
)

BYTES_PER_SLOT = 16
HIGH_LIMB_SCALE = 2.0**55  # sums below 64 do not overflow an int64
LOW_LIMB_SCALE = 2.0**31


class ComparisonOperations:
    narrow_label_type: type = np.int32
    get_batch_bytes: Callable[..., int]

    def compute_min_max(self, values: Array) -> tuple[list[int], list[int]]:
        if len(values) == 1:  # CuPy reduces a whole array faster than one long row
            return [int(values.min())], [int(values.max())]
        return values.min(axis=1).get().tolist(), values.max(axis=1).get().tolist()

    def rank_labels(self, labels: Array) -> tuple[Array, int]:
        vertex_count = len(labels)
        _, first_indices, codes, sizes = cupy.unique(
            labels, return_index=True, return_inverse=True, return_counts=True
        )
        ranks = cupy.argsort(cupy.argsort((vertex_count - sizes) * vertex_count + first_indices))
        return ranks.astype(np.int32)[codes], len(sizes)

    def count_pairs(self, first: LabelMatrix, second: LabelMatrix, pairs: np.ndarray) -> np.ndarray:
        first, second, batch_sums = _to_zero_based(first), _to_zero_based(second), []
        max_slots = self.get_batch_bytes() // BYTES_PER_SLOT if len(pairs) > 1 else 0
        for batch in split_pairs(first, second, pairs, max_slots):
            tables, offsets, _ = _count_cells(first, second, batch)
            size_offsets = compute_offsets(np.add(*get_table_shapes(first, second, batch)))
            sizes, sums = cupy.zeros(int(size_offsets[-1]), np.int32), cupy.zeros((len(batch), 3), np.int64)
            arguments = tables, upload(size_offsets), sizes, sums
            launch_on_items(load("contingency"), "sum_pairs", int(offsets[-1]), *arguments)
            batch_sums.append(sums.get())
            del tables, arguments, sizes, _
        return np.concatenate(batch_sums)

    def tabulate(self, first: LabelMatrix, second: LabelMatrix, pairs: np.ndarray) -> Cells:
        tables, offsets, counts = _count_cells(_to_zero_based(first), _to_zero_based(second), pairs)
        rows, columns = cupy.empty_like(counts), cupy.empty_like(counts)
        launch_on_items(load("contingency"), "locate_cells", len(counts), tables, rows, columns)
        return Cells(offsets, rows, columns, counts)

    def sum_terms(self, terms: Array, offsets: np.ndarray) -> np.ndarray:
        """Sum in two fixed-point limbs. Their prefix sums may wrap around, which the differences cancel."""
        last_indices, scaled = cupy.asarray(offsets[1:] - 1), terms * HIGH_LIMB_SCALE
        rounded = cupy.rint(scaled)
        high, low = (
            np.diff(cupy.cumsum(limb.astype(np.int64))[last_indices].get(), prepend=0)
            for limb in (rounded, cupy.rint((scaled - rounded) * LOW_LIMB_SCALE))
        )
        return (high + low / LOW_LIMB_SCALE) / HIGH_LIMB_SCALE


def _to_zero_based(labels: LabelMatrix) -> LabelMatrix:
    values = labels.values
    if np.any(labels.lows):
        values = values - cupy.asarray(np.array(labels.lows, values.dtype).reshape(-1, 1))
    return LabelMatrix(values.astype(np.int32, copy=False), np.zeros(len(values), np.int64), labels.bounds)


def _count_cells(
    first: LabelMatrix, second: LabelMatrix, pairs: np.ndarray
) -> tuple[StructValue, np.ndarray, Array]:
    module, vertex_count = load("contingency"), first.values.shape[1]
    row_counts, column_counts = get_table_shapes(first, second, pairs)
    cell_counts = row_counts * column_counts
    is_dense = cell_counts <= max(get_max_dense_cells(vertex_count), 2 * vertex_count)
    offsets = compute_offsets(np.where(is_dense, cell_counts, 2 * vertex_count))
    counts = cupy.zeros(int(offsets[-1]), np.int32)
    tables = module.struct(
        "ContingencyTables",
        slots=create_ranges(offsets),
        row_counts=upload(row_counts),
        column_counts=upload(column_counts),
        counts=counts,
        keys=None if is_dense.all() else cupy.zeros(len(counts), np.uint64),
    )
    block_count = min(len(pairs) * -(-vertex_count // module.get_constant("SLICE_SIZE")), MAX_GRID_SIZE)
    arguments = tables, first.values, second.values, vertex_count, upload(pairs)
    module.launch("count_cells", block_count, module.get_constant("COUNTING_BLOCK_SIZE"), *arguments)
    return tables, offsets, counts
