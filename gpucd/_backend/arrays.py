"""Array types and operations that need no open device."""

import sys
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = Any  # a NumPy or a CuPy array
PerJob: TypeAlias = NDArray[Any]  # a host array with one element per job


def compute_offsets(counts: PerJob) -> PerJob:
    """Return the exclusive prefix sums of `counts`, followed by their total."""
    offsets = np.zeros(len(counts) + 1, np.int64)
    np.add.accumulate(counts, out=offsets[1:])
    return offsets


def is_cuda_array(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("cupy"), "ndarray", ()))


def download(array: Any) -> np.ndarray:
    """Return a host copy of a CuPy array, even from a GPU that gpucd cannot use."""
    with array.device:  # `get` uses the current device's stream
        return array.get()
