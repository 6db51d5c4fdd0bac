"""Graph construction by sorting int64 keys that pack (row, column); see kernels/build.cu."""

import cupy
import numpy as np

from gpucd._backend.cuda.launch import load
from gpucd._backend.protocol import Array, Pairs

_BLOCK_SIZE = 256


def sort_pairs(pairs: Pairs, bound: int) -> Pairs:
    keys, weights = _pack_keys(pairs.rows, pairs.columns), pairs.weights
    if weights is not None:
        order = cupy.argsort(weights)
        keys, weights = keys[order], weights[order]
    keys, weights = _sort_by_key(keys, weights)
    return Pairs((keys >> 32).astype(np.int32), _unpack_columns(keys), weights)


def sum_segments(values: Array, offsets: Array) -> Array:
    sums = cupy.empty(len(offsets) - 1, np.float64)
    _launch_per_item("sum_segments", len(sums), values, offsets, len(sums), sums)
    return sums


def build_symmetric_csr(upper_pairs: Pairs, vertex_count: int) -> tuple[Array, Array, Array | None]:
    rows, columns, weights = upper_pairs
    keys, weights = _sort_by_key(
        cupy.concatenate([_pack_keys(rows, columns), _pack_keys(columns, rows)]),
        None if weights is None else cupy.concatenate([weights, weights]),
    )
    indptr = cupy.searchsorted(keys, cupy.arange(vertex_count + 1, dtype=np.int64) << 32)
    return indptr, _unpack_columns(keys), weights


def is_canonical(indptr: Array, indices: Array, weights: Array | None) -> bool:
    vertex_count, has_violation = len(indptr) - 1, cupy.zeros(1, np.int32)
    _launch_per_item("check_canonical", len(indices), indptr, indices, weights, vertex_count, has_violation)
    return not has_violation.get()[0]


def _launch_per_item(kernel_name: str, item_count: int, *arguments: object) -> None:
    load("build").launch(kernel_name, -(-item_count // _BLOCK_SIZE), _BLOCK_SIZE, *arguments)


def _pack_keys(rows: Array, columns: Array) -> Array:
    return (rows.astype(np.int64) << 32) | columns


def _unpack_columns(keys: Array) -> Array:
    return (keys & 0xFFFFFFFF).astype(np.int32)


def _sort_by_key(keys: Array, weights: Array | None) -> tuple[Array, Array | None]:
    if weights is None:
        return cupy.sort(keys), None
    order = cupy.argsort(keys)  # CuPy's sorts are stable
    return keys[order], weights[order]
