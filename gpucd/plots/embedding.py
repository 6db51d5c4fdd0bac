"""Planar coordinates from graph distances, for all groups of a graph at once.

A point is a complex number. A group is a set of vertices that is laid out in its own unit disk.
"""

from __future__ import annotations

from typing import Any

import numpy as np

GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))
_PIVOT_COUNT_RANGE, _PIVOT_BUDGET = (5, 24), 10_000_000  # the budget is in visited arcs and vertices
_MIN_EMBEDDED_SIZE = 6  # a smaller component gets random coordinates
_ROUND_COUNT_RANGE, _ROUND_BUDGET = (2, 40), 3_000_000  # the budget is in sorted vertices
_SMOOTHING_STEPS = 3
_ANGLES = np.linspace(-np.pi / 2, np.pi / 2, 257)
_DISK_ABSCISSAS, _DISK_QUANTILES = np.sin(_ANGLES), 0.5 + (2 * _ANGLES + np.sin(2 * _ANGLES)) / (2 * np.pi)


def sum_by_group(groups: np.ndarray, points: np.ndarray, count: int = 0) -> np.ndarray:
    return np.bincount(groups, points.real, count) + 1j * np.bincount(groups, points.imag, count)


def embed_groups(lengths: Any, groups: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """Return points whose distances approximate those in the symmetric sparse matrix of arc `lengths`.

    No arc joins two groups. A group's largest component is at the origin, and the others surround it.
    """
    from scipy.sparse.csgraph import connected_components

    count, components = connected_components(lengths, connection="strong")
    points = _run_pivot_mds(lengths, components)
    component_areas, component_groups = np.bincount(components, areas), np.zeros(count, np.int64)
    component_groups[components] = groups
    radii = np.sqrt(component_areas)
    spreads = np.sqrt(np.bincount(components, abs(points) ** 2) / np.bincount(components))
    quantiles = _compute_quantiles(component_groups, -component_areas, component_areas)
    inner_areas = quantiles * np.bincount(groups, areas)[component_groups] - component_areas / 2
    distances = np.where(inner_areas > component_areas / 2, np.sqrt(abs(inner_areas)) + radii, 0)
    turns = np.argsort(np.lexsort((quantiles, component_groups)))
    centers = distances * np.exp(1j * GOLDEN_ANGLE * turns)
    return centers[components] + points * (0.6 * radii / spreads)[components]


def _run_pivot_mds(lengths: Any, components: np.ndarray) -> np.ndarray:
    """Embed each component around the origin by Brandes and Pich's pivot multidimensional scaling."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import dijkstra

    rng = np.random.default_rng(0)
    points = rng.normal(size=len(components)) + 1j * rng.normal(size=len(components))
    vertices = np.flatnonzero(np.bincount(components)[components] >= _MIN_EMBEDDED_SIZE)
    if not (n := len(vertices)):
        return points
    _, components, sizes = np.unique(components[vertices], return_inverse=True, return_counts=True)
    pivot_count = int(np.clip(_PIVOT_BUDGET // (lengths.nnz + 4 * n), *_PIVOT_COUNT_RANGE))
    squares, nearest = np.empty((n, pivot_count)), np.full(n, np.inf)
    priorities = tie_breakers = rng.random(n)
    for column in squares.T:  # each pivot is the vertex of its component that is farthest from the others
        maxima, pivots = np.zeros(len(sizes)), np.zeros(len(sizes), np.int64)
        np.maximum.at(maxima, components, priorities)
        candidates = np.flatnonzero(priorities == maxima[components])
        pivots[components[candidates]] = vertices[candidates]
        distances = dijkstra(lengths, indices=pivots, min_only=True)[vertices]
        column[:], nearest = distances**2, np.minimum(nearest, distances)
        priorities = nearest + 1e-6 * tie_breakers
    averaging = csr_array((1 / sizes[components], (components, np.arange(n))))
    squares -= (averaging @ squares)[components]
    squares -= squares.mean(axis=1, keepdims=True)
    covariances = np.stack([averaging @ (squares * column[:, None]) for column in squares.T], axis=1)
    variances, vectors = np.linalg.eigh(covariances)
    axes = vectors[:, :, -2:] * np.where(vectors[:, :1, -2:] < 0, -1, 1)
    # A floor on the second variance keeps a path from amplifying rounding errors.
    axes /= np.sqrt(np.maximum(variances[:, None, -2:], 1e-4 * variances[:, None, -1:]))
    embedded = np.einsum("ij,ij->i", squares, (axes[:, :, 1] + 1j * axes[:, :, 0])[components])
    points[vertices] = embedded + 1e-3 * points[vertices]  # separates vertices with equal distances
    return points


def spread_points(
    points: np.ndarray, weights: Any, groups: np.ndarray, areas: np.ndarray, anchors: Any = 0, pulls: Any = 0
) -> np.ndarray:
    """Alternately move each point toward its neighbors, and fill each group's unit disk evenly.

    Besides its neighbors in `weights`, a point is attracted to ``anchors / pulls`` with weight `pulls`.
    """
    strengths = weights.sum(axis=1) + pulls
    step_sizes = np.divide(0.5, strengths, out=np.zeros(len(points)), where=strengths > 0)
    points = _fill_disks(points, groups, areas)
    round_count = int(np.clip(_ROUND_BUDGET // (len(points) + weights.nnz // 10), *_ROUND_COUNT_RANGE))
    for index in range(1, round_count + 1):
        for _ in range(_SMOOTHING_STEPS):
            sums = weights @ points.real + 1j * (weights @ points.imag) + anchors
            points = points + step_sizes * (sums - strengths * points)
        rotation = np.exp(1j * GOLDEN_ANGLE * index)  # a fixed direction would shear the strips
        points = _fill_disks(points * rotation, groups, areas) / rotation
    return points


def _fill_disks(points: np.ndarray, groups: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """Cut each group into vertical strips of equal area, and space the points of a strip along its chord."""
    strip_counts = np.ceil(np.sqrt(np.bincount(groups))).astype(np.int64)
    quantiles = _compute_quantiles(groups, points.real, areas)
    strips = (np.cumsum(strip_counts) - strip_counts)[groups] + (quantiles * strip_counts[groups]).astype(int)
    x = np.interp(quantiles, _DISK_QUANTILES, _DISK_ABSCISSAS)
    return x + 1j * np.sqrt(1 - x**2) * (2 * _compute_quantiles(strips, points.imag, areas) - 1)


def _compute_quantiles(groups: np.ndarray, values: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """Return the fraction of its group's area that has a lower value than each item, counting half of it."""
    order = np.argsort(groups + values / (2.5 * abs(values).max() + 1e-300), kind="stable")
    totals, quantiles = np.bincount(groups, areas), np.empty(len(values))
    quantiles[order] = np.cumsum(areas[order])
    return (quantiles - areas / 2 - (np.cumsum(totals) - totals)[groups]) / totals[groups]
