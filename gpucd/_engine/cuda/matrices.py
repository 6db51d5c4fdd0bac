"""Products of tall matrices; see kernels/matrices.cu, and gpucd/_engine/cpu/matrices.py for the contracts."""

import cupy
import numpy as np

from gpucd._backend.arrays import Array, PerJob
from gpucd._backend.cuda.launch import Module, StructValue, load_weighted_module
from gpucd._backend.cuda.launch_shapes import launch_threads
from gpucd._backend.cuda.transfer import upload
from gpucd._engine.level import Level


def _load_module(level: Level | None = None) -> Module:
    is_wide = level is not None and level.weights is not None and level.weights.dtype == np.int64
    return load_weighted_module("matrices", np.int64 if is_wide else np.int32)


def _create_couplings(level: Level, jobs: Array, factors: PerJob, max_coupling: float) -> StructValue:
    return _load_module(level).struct(
        "Couplings",
        vertex_count=len(jobs),
        jobs=jobs,
        starts=level.starts,
        ends=level.ends,
        weights=level.weights,
        factors=upload(factors),
        max_coupling=max_coupling,
    )


def draw_vectors(level: Level, jobs: Array, seeds: PerJob, width: int) -> Array:
    vectors = cupy.empty((len(jobs), width))
    arguments = len(jobs), jobs, upload(level.offsets), upload(seeds), width, vectors
    launch_threads(_load_module(), "draw_vectors", vectors.size, *arguments)
    return vectors


def sum_couplings(level: Level, jobs: Array, factors: PerJob, max_coupling: float) -> Array:
    sums, couplings = cupy.empty((len(jobs), 4)), _create_couplings(level, jobs, factors, max_coupling)
    launch_threads(_load_module(level), "sum_couplings", sums.size, couplings, sums)
    return sums


def multiply_sparse(
    level: Level,
    jobs: Array,
    factors: PerJob,
    max_coupling: float,
    scales: Array,
    coefficients: np.ndarray,
    vectors: Array,
    previous: Array,
) -> Array:
    result, couplings = cupy.empty_like(vectors), _create_couplings(level, jobs, factors, max_coupling)
    matrix = couplings, upload(level.offsets), level.neighbors, scales
    arguments = upload(coefficients), vectors.shape[1], vectors, previous, result
    launch_threads(_load_module(level), "multiply_sparse", result.size, *matrix, *arguments)
    return result


def multiply_dense(jobs: Array, vectors: Array, matrices: np.ndarray) -> Array:
    result = cupy.empty((len(jobs), matrices.shape[2]))
    arguments = len(jobs), jobs, *matrices.shape[1:], vectors, upload(matrices), result
    launch_threads(_load_module(), "multiply_dense", result.size, *arguments)
    return result


def multiply_transposed(offsets: np.ndarray, left: Array, right: Array) -> np.ndarray:
    products = cupy.empty((len(offsets) - 1, left.shape[1], right.shape[1]))
    arguments = len(products), upload(offsets), *products.shape[1:], left, right, products
    launch_threads(_load_module(), "multiply_transposed", products.size, *arguments)
    return products.get()
