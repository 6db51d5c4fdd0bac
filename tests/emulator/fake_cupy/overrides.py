"""Functions that CuPy computes differently from NumPy. They take and return NumPy arrays."""

import math

import numpy as np

from tests.emulator.fake_cupy.array import check_mask_count, flush_subnormals
from tests.emulator.fake_cupy.machine import Allocation, counters, get_allocator

# A repeated 0x7F byte is a large positive integer and a large finite float.
POISON = 0x7F
MAX_POISONED_BYTES = 1 << 26  # later bytes are not touched, so they use no host memory


def empty(shape, dtype=float):
    lengths = shape if isinstance(shape, (tuple, list)) else (shape,)
    get_allocator()(math.prod(map(int, lengths)) * np.dtype(dtype).itemsize)
    result = np.empty(shape, dtype)
    result.reshape(-1).view(np.uint8)[:MAX_POISONED_BYTES].fill(1 if result.dtype == bool else POISON)
    return result


def empty_like(prototype, dtype=None):
    return empty(prototype.shape, prototype.dtype if dtype is None else dtype)


def arange(start, stop=None, step=1, dtype=None):
    return np.arange(*((0, start) if stop is None else (start, stop)), step, dtype=dtype)


def _check_kind(kind):
    if kind not in (None, "stable"):
        raise ValueError(f"kind must be None or 'stable'; got {kind!r}")


def _allocate_for_thrust(size):
    try:
        get_allocator()(size)
    except MemoryError:
        raise MemoryError("std::bad_alloc") from None


def sort(a, axis=-1, kind=None):
    _check_kind(kind)
    _allocate_for_thrust(a.nbytes)
    return np.sort(a, axis, "stable")


def sort_in_place(a, axis=-1, kind=None):
    a[...] = sort(a, axis, kind)


def argsort(a, axis=-1, kind=None):
    _check_kind(kind)
    _allocate_for_thrust(a.nbytes)
    return np.argsort(a, axis, "stable")


def _with_extended_precision(function):
    """Accumulate floats in extended precision, so that rounding differs from NumPy's as it does on a GPU."""

    def accumulate(a, axis=None, dtype=None, out=None, **options):
        result = function(a, axis, dtype, **options)
        if result.dtype.kind == "f":
            result = function(a, axis, np.longdouble, **options).astype(result.dtype)
        if out is None:
            return result
        if out.shape != result.shape:
            raise ValueError(f"out must have shape {result.shape}; got {out.shape}")
        out[...] = result
        return out

    return accumulate


def _draw_atomic_order(count):
    return np.random.default_rng(counters.random.getrandbits(64)).permutation(count)


def bincount(x, weights=None, minlength=None):
    if weights is None or not len(x):
        return np.bincount(x, minlength=minlength or 0)
    if weights.shape != x.shape:
        raise ValueError("The weights and list don't have the same length.")
    order = _draw_atomic_order(len(x))
    return np.bincount(x[order], weights[order], minlength or 0)


def repeat(a, repeats, axis=None):
    result = np.repeat(a, repeats, axis)
    if isinstance(repeats, np.ndarray):
        counters.count_sync()
        counters.count_sync()
        Allocation(np.empty((2, int(repeats.sum())), np.int64))  # an arange and its searchsorted
    return result


def astype(a, dtype, *, copy=True):
    return (a if a.dtype == dtype else flush_subnormals(a)).astype(dtype, copy=copy)


def unique(ar, return_index=False, return_inverse=False, return_counts=False):
    result = np.unique(ar, return_index, return_inverse, return_counts)
    check_mask_count(len(result[0] if isinstance(result, tuple) else result))
    return result


def where(condition, x=None, y=None):
    if x is None and y is None:
        counters.count_sync()
        return np.nonzero(condition)
    return np.where(condition, x, y)


def ufunc_at(ufunc, target, indices, values):
    if ufunc not in (np.add, np.minimum, np.maximum):
        raise NotImplementedError(f"{ufunc.__name__}.at is not in the allowlist")
    if target.dtype.kind not in "iuf" or target.itemsize < 4:
        raise TypeError(f"{ufunc.__name__}.at does not support {target.dtype}")
    values = np.asarray(values).astype(target.dtype)
    if target.dtype.kind == "f" and target.ndim == indices.ndim == values.ndim == 1 and indices.dtype != bool:
        order = _draw_atomic_order(len(indices))
        indices, values = indices[order], np.broadcast_to(values, indices.shape)[order]
    ufunc.at(target, indices, values)


FUNCTIONS = {
    function.__name__: function
    for function in (empty, empty_like, arange, sort, argsort, bincount, repeat, unique, where)
} | {"sum": _with_extended_precision(np.sum), "cumsum": _with_extended_precision(np.cumsum)}
METHODS = {name: FUNCTIONS[name] for name in ("argsort", "repeat", "sum", "cumsum")} | {
    "astype": astype,
    "sort": sort_in_place,
}
