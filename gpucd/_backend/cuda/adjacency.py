"""CSR construction without an intermediate edge list; see kernels/adjacency.cu."""

from collections.abc import Callable

import cupy
import numpy as np

from gpucd._backend.arrays import Array
from gpucd._backend.cuda.launch import load
from gpucd._backend.cuda.launch_shapes import compute_device_offsets, create_ranges, launch_on_items


def build_rows(emit_edges: Callable[[Array, Array | None], None], row_count: int) -> tuple[Array, Array]:
    """Build (indptr, indices) from ``emit_edges(cursors, indices)``, which only counts if given None."""
    module, degrees = load("adjacency"), cupy.zeros(row_count, np.int64)
    emit_edges(degrees, None)
    indptr = compute_device_offsets(degrees)
    arc_count, max_degree = cupy.stack([indptr[-1], degrees.max()]).get().tolist()
    unsorted, indices = cupy.empty(arc_count, np.int32), cupy.empty(arc_count, np.int32)
    if arc_count:
        emit_edges(indptr[:-1].copy(), unsorted)
    launch_on_items(module, "sort_short_rows", arc_count, create_ranges(indptr), unsorted, indices)
    if max_degree > module.get_constant("MAX_SHORT_ROW_SIZE"):
        long_rows = cupy.flatnonzero(degrees > module.get_constant("MAX_SHORT_ROW_SIZE"))
        offsets, starts = compute_device_offsets(degrees[long_rows]), indptr[long_rows]
        keys = cupy.empty(int(offsets[-1]), np.int64)
        launch_on_items(module, "pack_long_rows", len(keys), create_ranges(offsets), starts, unsorted, keys)
        del unsorted
        keys.sort()
        launch_on_items(module, "unpack_long_rows", len(keys), create_ranges(offsets), starts, keys, indices)
    return indptr, indices


def drop_duplicates(indptr: Array, indices: Array) -> tuple[Array, Array]:
    module, is_distinct = load("adjacency"), cupy.empty(len(indices), bool)
    launch_on_items(module, "mark_distinct", len(indices), create_ranges(indptr), indices, is_distinct)
    duplicates = cupy.flatnonzero(~is_distinct)
    if len(duplicates) == 0:
        return indptr, indices
    # Not `indices[is_distinct]`, which counts the selected items in a C int.
    return indptr - cupy.searchsorted(duplicates, indptr), indices[cupy.flatnonzero(is_distinct)]
