"""Copies ranges of elements between arrays, as kernels/copy_ranges.cu does."""

import numpy as np

from gpucd._backend.arrays import PerJob, compute_offsets


def add_to_ranges(values: np.ndarray, addends: PerJob, sizes: PerJob) -> np.ndarray:
    """Return `values` plus an addend for each of its consecutive ranges; no copy if the only addend is 0."""
    return values if len(sizes) == 1 and addends[0] == 0 else values + addends.repeat(sizes)


def _get_indices(starts: PerJob, sizes: PerJob, dtype: type = np.int64) -> np.ndarray:
    offsets = compute_offsets(sizes)
    return add_to_ranges(np.arange(offsets[-1], dtype=dtype), (starts - offsets[:-1]).astype(dtype), sizes)


def copy_ranges(
    source: np.ndarray | None,
    starts: PerJob,
    sizes: PerJob,
    addends: PerJob | None = None,
    out: tuple[np.ndarray, PerJob] | None = None,
) -> np.ndarray:
    indices = _get_indices(starts, sizes, np.int32 if source is None else np.int64)
    values = indices if source is None else source.take(indices)
    if addends is not None:
        values += addends.repeat(sizes)
    if out is None:
        return values
    out[0][_get_indices(out[1], sizes)] = values
    return out[0]
