"""Finds each vertex's most strongly joined other label; see kernels/runners_up.cu."""

import cupy
import numpy as np

from gpucd._backend.arrays import Array
from gpucd._backend.cuda.launch import load_weighted_module
from gpucd._backend.cuda.launch_shapes import compute_device_offsets, create_ranges, launch_on_items


def find_runners_up(
    indptr: Array, indices: Array, weights: Array | None, labels: Array, label_count: int
) -> tuple[Array, Array]:
    module = load_weighted_module("runners_up", np.int32 if weights is None else weights.dtype.type)
    max_key_counts = cupy.minimum(cupy.diff(indptr), label_count)
    slot_offsets = compute_device_offsets(max_key_counts + max_key_counts // 2)
    slot_count, slots = int(slot_offsets[-1]), create_ranges(slot_offsets)
    keys, totals = cupy.full(slot_count, -1, np.int32), cupy.zeros(slot_count, np.int64)
    runners_up, sums = cupy.full(len(labels), -1, np.int32), cupy.zeros((2, len(labels)), np.int64)
    arcs = create_ranges(indptr), indices, weights, labels
    launch_on_items(module, "sum_by_label", len(indices), *arcs, slots, keys, totals)
    launch_on_items(module, "reduce_totals", slot_count, slots, totals, sums)
    launch_on_items(module, "select_labels", slot_count, slots, keys, totals, sums, runners_up)
    return runners_up, sums
