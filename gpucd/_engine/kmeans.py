"""Spherical k-means on the rows of each job's eigenvectors."""

from __future__ import annotations

import numpy as np

from gpucd._backend.arrays import Array
from gpucd._engine.subspace import Embedding

MAX_ITERATIONS = 30
CENTER_TOLERANCE = 0.003  # of a unit center's displacement in one iteration
MIN_SQUARED_NORM = 1e-200  # a shorter row has no direction, and stays near 0


def cluster_rows(embedding: Embedding) -> Array:
    """Return the int32 cluster of each row. A job stops before an iteration that would empty a cluster."""
    _, algebra, vectors, counts = embedding
    xp, clusters = algebra.xp, np.arange(vectors.shape[1])
    squared_norms = algebra.sum_squared_rows(vectors)
    points = vectors / xp.sqrt(xp.maximum(squared_norms, MIN_SQUARED_NORM)).reshape(-1, 1)
    is_used = clusters < counts[:, None]

    def assign_points(centers: np.ndarray) -> Array:
        padded = np.where(is_used[:, :, None], centers, centers[:, :1])  # a tie goes to the first center
        return algebra.multiply(points, padded.transpose(0, 2, 1)).argmax(axis=1).astype(np.int32)

    centers = valid_centers = _normalize(_select_pivots(embedding, squared_norms))
    is_active = np.ones(len(counts), bool)
    for _ in range(MAX_ITERATIONS):
        memberships = assign_points(centers).reshape(-1, 1) == xp.asarray(clusters)
        means = _normalize(algebra.multiply_transposed(memberships.astype(np.float64), points))
        is_active &= (means.any(axis=2) == is_used).all(axis=1)
        valid_centers = np.where(is_active[:, None, None], centers, valid_centers)
        displacements = _sum_in_order(np.square(means - centers)) * is_used
        is_active &= displacements.max(axis=1) > CENTER_TOLERANCE**2
        if not is_active.any():
            break
        centers = means
    return assign_points(valid_centers)


def _select_pivots(embedding: Embedding, squared_norms: Array) -> np.ndarray:
    """Return each job's initial centers. Each is the row farthest from the span of the earlier ones."""
    _, algebra, vectors, counts = embedding
    width, residuals = vectors.shape[1], squared_norms
    pivots, basis = np.zeros((2, len(counts), width, width))
    for index in range(width):
        rows = pivots[:, index] = algebra.backend.to_host(
            vectors.take(algebra.find_maxima(residuals), axis=0)
        )
        overlaps = _sum_in_order(basis * rows[:, None])
        basis[:, index] = _normalize(rows - _sum_in_order(basis.transpose(0, 2, 1) * overlaps[:, None]))
        projections = algebra.multiply(vectors, basis[:, index, :, None]).ravel()
        residuals = abs(residuals - projections * projections)
    return pivots


def _sum_in_order(values: np.ndarray) -> np.ndarray:
    """Sum the last axis from left to right, so that the zeros that pad a job do not change the rounding."""
    return values.cumsum(axis=-1)[..., -1]


def _normalize(rows: np.ndarray) -> np.ndarray:
    return rows / np.sqrt(np.maximum(_sum_in_order(rows * rows), MIN_SQUARED_NORM))[..., None]
