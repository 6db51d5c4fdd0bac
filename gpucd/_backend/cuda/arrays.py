"""Primitives on arrays and their ranges."""

import cupy
import numpy as np

from gpucd._backend.arrays import Array, PerJob, compute_offsets
from gpucd._backend.cuda.build import sum_segments
from gpucd._backend.cuda.launch import load, load_weighted_module
from gpucd._backend.cuda.launch_shapes import create_ranges, launch_on_items, launch_threads
from gpucd._backend.cuda.transfer import upload

_MAX_SEGMENT_SIZE = 1024  # one thread sums a segment, so a large community takes two stages
_ELEMENT_TYPES = {np.dtype(np.uint8): "u8", np.dtype(np.int32): "int", np.dtype(np.int64): "i64"}


class ArrayOperations:
    def repeat_by_offsets(self, values: Array, offsets: Array, item_count: int) -> Array:
        repeated, bits = cupy.empty(item_count, values.dtype), np.dtype(f"u{values.itemsize}")
        arguments = create_ranges(offsets), cupy.ascontiguousarray(values).view(bits), repeated.view(bits)
        launch_on_items(load("arrays"), f"repeat_{bits.name}", item_count, *arguments)
        return repeated

    def to_selector(self, mask: Array) -> Array:
        return cupy.flatnonzero(mask)  # boolean indexing counts the selected items in a C int

    def to_float64(self, values: Array) -> Array:
        widened = values.astype(np.float64)
        if values.dtype == np.float32:
            bits = cupy.ascontiguousarray(values).view(np.uint32)
            launch_threads(load("arrays"), "restore_subnormals", len(bits), bits, len(bits), widened)
        return widened

    def sum_floats_by_label(self, labels: Array, values: Array, label_count: int) -> Array:
        order = cupy.argsort(labels)  # stable
        label_offsets = cupy.searchsorted(labels[order], cupy.arange(label_count + 1, dtype=labels.dtype))
        boundaries = cupy.arange(0, len(labels), _MAX_SEGMENT_SIZE, dtype=np.int64)
        segment_offsets = cupy.sort(cupy.concatenate([label_offsets, boundaries]))
        first_segments = cupy.searchsorted(segment_offsets, label_offsets)
        segment_sums = (sum_segments(row[order], segment_offsets) for row in values)
        return cupy.stack([sum_segments(sums, first_segments) for sums in segment_sums])

    def quantize(
        self, offsets: Array, values: Array, factors: tuple[float, float], out: Array | None
    ) -> tuple[Array, int, bool]:
        module = load_weighted_module("fixed_point", np.int64 if out is None else out.dtype.type)
        row_sums, flags = cupy.zeros(len(offsets) - 1, np.int64), cupy.zeros(2, np.uint64)
        arguments = create_ranges(offsets), values, *factors, out, row_sums, flags
        launch_on_items(module, "quantize", len(values), *arguments)
        bits, is_rounded = flags.get()
        return row_sums, int(bits), bool(is_rounded)

    def sum_squares(self, offsets: np.ndarray, values: Array) -> np.ndarray:
        module, limbs = load("fixed_point"), cupy.zeros((len(offsets) - 1, 4), np.int64)
        launch_on_items(module, "sum_squares", len(values), create_ranges(offsets), values, limbs)
        return limbs.get()

    def copy_ranges(
        self,
        source: Array | None,
        starts: PerJob,
        sizes: PerJob,
        addends: PerJob | None = None,
        out: tuple[Array, PerJob] | None = None,
    ) -> Array:
        offsets, range_count = compute_offsets(sizes), len(sizes)
        dtype = np.dtype(np.int32) if source is None else source.dtype
        target, target_starts = out or (cupy.empty(int(offsets[-1]), dtype), offsets[:-1])
        columns = starts, 0 * sizes if addends is None else addends, target_starts, offsets
        table = upload(np.concatenate(columns))
        module = load("copy_ranges", Element=_ELEMENT_TYPES[dtype])
        ranges = module.struct("Ranges", offsets=table[3 * range_count :], count=range_count)
        arguments = ranges, source, table, table[range_count:], target, table[2 * range_count :]
        launch_on_items(module, "copy_ranges", int(offsets[-1]), *arguments)
        return target

    def count_common_neighbors(self, indptr: Array, indices: Array) -> Array:
        module, counts = load("neighborhoods"), cupy.empty(len(indices), np.int32)
        arguments = create_ranges(indptr), indices, counts
        launch_on_items(module, "count_common_neighbors", len(indices), *arguments)
        return counts
