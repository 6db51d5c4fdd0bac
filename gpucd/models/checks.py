"""Checks of model parameters. Each returns the value as a model stores it, or raises InputError."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from gpucd._backend import is_cuda_array
from gpucd._backend.interchange import import_array
from gpucd._utils.errors import Argument, InputError
from gpucd._utils.validation import check_integer, check_real
from gpucd.graph.csr import MAX_VERTICES
from gpucd.graph.names import as_read_only, as_vector, get_item


def real(name: str, value: Any, low: float = 0, high: float = math.inf, *, above: bool = False) -> float:
    """Check a real parameter of a model. With `above`, `low` itself is excluded."""
    return check_real(name, value, low, high, excludes_low=above)


def whole(name: str, value: Any, low: int = 1, high: int = MAX_VERTICES) -> int:
    """Check an integer parameter of a model, which by default is at most the vertex limit."""
    return check_integer(name, value, low, high)


def check_vector(
    name: str, values: Any, low: float = 0, high: float = 1e100, *, is_integer: bool = False
) -> np.ndarray:
    """Return a read-only copy of a nonempty vector with values in [low, high]."""
    vector = as_vector(values, name, "cpu")
    if len(vector) == 0 or vector.dtype.kind not in "iuf":
        raise InputError(Argument(name), " must be a list of one or more numbers.")
    is_valid = (vector >= low) & (vector <= np.float64(high))
    if is_integer and vector.dtype.kind == "f":
        is_valid &= vector == np.floor(vector)
    if not is_valid.all():
        expected = f"{'integers' if is_integer else 'numbers'} in [{low:,}, {high:,}]"
        invalid_value = get_item(vector, int(is_valid.argmin()))
        raise InputError(Argument(name), f" must contain only {expected}; got {invalid_value!r}.")
    return as_read_only(vector.astype(np.int64 if is_integer else np.float64))


def check_sizes(values: Any, name: str = "sizes") -> np.ndarray:
    sizes = check_vector(name, values, 1, MAX_VERTICES, is_integer=True)
    whole(f"sum({name})", int(sizes.sum()))
    return sizes


def check_vertex_count(name: str, values: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    if len(values) != sizes.sum():
        problem = f" must have one entry per vertex, {sizes.sum():,} in total; got {len(values):,}."
        raise InputError(Argument(name), problem)
    return values


def check_matrix(
    name: str, matrix: Any, shape: tuple[int, int], high: float, layout: str = "one row per community"
) -> Any:
    """Return a copy of a matrix: a read-only NumPy array, or a SciPy CSR array if it is sparse."""
    matrix = import_array(matrix, "cpu")
    if hasattr(matrix, "tocsr") and is_cuda_array(getattr(matrix, "data", None)):
        matrix = matrix.get()
    if hasattr(matrix, "tocsr"):
        from scipy.sparse import csr_array

        matrix = csr_array(matrix, dtype=np.float64, copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        values = matrix.data
    else:
        values = matrix = as_read_only(np.array(matrix, np.float64, order="C"))
    if matrix.shape != shape:
        raise InputError(Argument(name), f" must have shape {shape}, {layout}; got {matrix.shape}.")
    if values.size:
        check_vector(name, values.ravel(), 0, high)
    return matrix


def check_block_matrix(name: str, matrix: Any, block_count: int, high: float) -> Any:
    """Like `check_matrix`, for a symmetric matrix."""
    matrix = check_matrix(name, matrix, (block_count, block_count), high)
    rows, columns = (abs(matrix - matrix.T) > 1e-12 * abs(matrix)).nonzero()
    if len(rows):
        i, j = rows[0], columns[0]
        problem = f" must be symmetric; got {matrix[i, j]} at [{i}, {j}] and {matrix[j, i]} at [{j}, {i}]."
        raise InputError(Argument(name), problem)
    return matrix
