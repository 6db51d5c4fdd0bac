"""Sums of a graph's integer weights, and the exact moments of gamma under shuffled labels."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from gpucd._engine import quantize_graph, stack_graphs
from gpucd.graph import Graph


class WeightSums(NamedTuple):
    """Sums over the integer weights of a loopless graph, which are the same on every device.

    The two directions of a pair count as one edge.
    """

    strengths: np.ndarray
    total: float  # of the edges
    squared_total: float  # of their squared weights
    unit: float  # the largest weight

    @classmethod
    def from_graph(cls, graph: Graph) -> WeightSums:
        quantized = quantize_graph(graph)
        if quantized.weights is None:
            return cls(graph.degrees.astype(np.float64), graph.n_arcs // 2, graph.n_arcs // 2, 1.0)
        strengths = graph.backend.to_host(quantized.strengths).astype(np.float64)
        squared_total = float(stack_graphs([graph]).sum_squared_edge_weights()[0])
        unit = float(quantized.weights.max())
        return cls(strengths, float(quantized.total_edge_weight), squared_total, unit)


def _decompose(row_sums: np.ndarray, counts: np.ndarray, squared_sum: float) -> tuple[float, float, float]:
    """Split a symmetric matrix without a diagonal into its mean, row effects and residuals.

    `counts` rows have each of `row_sums`. Returns the mean, and the sums of squares of the other two parts.
    """
    n, total = float(counts.sum()), float((counts * row_sums).sum())
    row_squares = float((counts * (row_sums - total / n) ** 2).sum())
    mean = total / (n * (n - 1))
    return mean, row_squares, max(squared_sum - total * mean - 2 * row_squares / max(n - 2, 1), 0)


def compute_gamma_moments(sums: WeightSums, sizes: np.ndarray, singletons: str) -> tuple[float, float]:
    """Return the mean and standard deviation of gamma over all permutations of the labels.

    Gamma is the inner product of the adjacency matrix, in units of its largest weight, with a permuted matrix
    of coefficients. It must be defined.
    """
    n, k, has_pairs = float(sizes.sum()), len(sizes), sizes > 1
    intra_count, inter_count = k if singletons == "zero" else int(has_pairs.sum()), k * (k - 1) / 2
    inverse_sizes = 1 / sizes
    row_sums = inverse_sizes * (2 * has_pairs / intra_count - (k - 1) / inter_count)
    squared_sum = 4 * (inverse_sizes[has_pairs] / (sizes[has_pairs] - 1)).sum() / intra_count**2
    squared_sum += (inverse_sizes.sum() ** 2 - (inverse_sizes**2).sum()) / inter_count**2
    mean, row_squares, residual_squares = _decompose(row_sums, sizes, squared_sum)
    _, graph_row_squares, graph_residual_squares = _decompose(
        sums.strengths / sums.unit, np.ones(len(sums.strengths)), 2 * sums.squared_total / sums.unit**2
    )
    variance = row_squares * graph_row_squares / ((n - 1) * max(n - 2, 1) ** 2)
    if n > 3:
        variance += residual_squares * graph_residual_squares / (2 * n * (n - 3))
    return mean * sums.total / sums.unit, math.sqrt(variance)


def _decompose_rectangle(row_sums: np.ndarray, column_sums: np.ndarray, squared_sum: float) -> np.ndarray:
    """Return the sums of squares of a matrix's row effects, column effects and residuals."""
    row_squares = float(np.square(row_sums - row_sums.mean()).sum()) / len(column_sums)
    column_squares = float(np.square(column_sums - column_sums.mean()).sum()) / len(row_sums)
    residual_squares = squared_sum - row_sums.mean() * column_sums.mean() - row_squares - column_squares
    return np.array([row_squares, column_squares, max(residual_squares, 0)])


def compute_bipartite_gamma_moments(
    sums: WeightSums, side_sizes: np.ndarray, intra_count: int, inter_count: float
) -> tuple[float, float]:
    """Like `compute_gamma_moments`, with the labels of the rows and of the columns permuted separately.

    `side_sizes` has the cluster sizes of each side. Gamma averages `intra_count` and `inter_count` densities.
    """
    inverse_sizes, has_pairs = 1 / np.where(side_sizes > 0, side_sizes, np.inf), side_sizes.all(axis=0)
    other_counts = np.count_nonzero(side_sizes, axis=1)[::-1, None] - has_pairs
    cluster_sums = inverse_sizes * (has_pairs / intra_count - other_counts / inter_count)
    row_sums, column_sums = map(np.repeat, cluster_sums, side_sizes)
    squared_sum = inverse_sizes.prod(axis=0).sum() * (intra_count**-2.0 - inter_count**-2.0)
    squared_sum += inverse_sizes.sum(axis=1).prod() / inter_count**2
    row_strengths, column_strengths = np.split(sums.strengths / sums.unit, [len(row_sums)])
    squares = _decompose_rectangle(row_sums, column_sums, squared_sum)
    squares *= _decompose_rectangle(row_strengths, column_strengths, sums.squared_total / sums.unit**2)
    row_freedom, column_freedom = max(len(row_sums) - 1, 1), max(len(column_sums) - 1, 1)
    variance = (squares / [row_freedom, column_freedom, row_freedom * column_freedom]).sum()
    return float(row_sums.mean() * column_strengths.mean()), math.sqrt(variance)
