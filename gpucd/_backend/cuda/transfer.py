"""Copies to the current device."""

import cupy
import numpy as np

from gpucd._backend.arrays import Array
from gpucd._backend.cuda.activation import wait_for_stream

# `cupy.asarray` stages through a pinned buffer, which it rounds up to a power of two and never frees.
MAX_STAGED_BYTES = 1 << 24


def upload(array: np.ndarray) -> Array:
    if array.nbytes <= MAX_STAGED_BYTES:
        return cupy.asarray(array)
    copy = cupy.empty(array.shape, array.dtype.newbyteorder("="))
    copy.set(np.asarray(array, copy.dtype))
    return copy


def copy_from_peer(array: Array) -> Array:
    """Copy from another GPU and synchronize: CuPy orders the copy with no other work on the source device."""
    with array.device:
        array = cupy.ascontiguousarray(array)
        wait_for_stream(cupy.cuda.get_current_stream())
    copy = array.copy()
    wait_for_stream(cupy.cuda.get_current_stream())
    return copy
