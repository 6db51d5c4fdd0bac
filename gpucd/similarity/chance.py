"""Moments of the mutual information between partitions with fixed cluster sizes, under random permutation.

Each cell count is hypergeometric. Only the distinct sizes matter, of which there are at most sqrt(2n), and
only the counts near a cell's mean: the probability beyond `_compute_tail_radius` is below 1e-17.
"""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from gpucd._backend import select_backend
from gpucd._backend.protocol.comparing import LabelMatrix
from gpucd.similarity.tables import SizeHistogram, tabulate

MAX_EXACT_TERMS = 10_000_000  # cost limit of the exact variance
SAMPLES = 1000
_TERMS_PER_STEP = 400  # the overhead of one Python loop iteration, in terms
_CELLS_PER_BATCH = 1024
_LABELS_PER_BATCH = 1 << 22
_MIN_RELATIVE_VARIANCE = 1e-11  # relative to the cells' second moments; a smaller variance is rounding error


class StandardDeviation(NamedTuple):
    deviation: float  # NaN if the mutual information is constant
    relative_error: float
    samples: int


def _compute_tail_radius(variance: Any) -> Any:
    """Return Bernstein's bound at exp(-40); a hypergeometric count is a sum of independent indicators."""
    return 14 + np.sqrt(178 + 80 * variance)


def _compute_hypergeometric(total: int, successes: Any, draws: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the likely counts and their probabilities along a new last axis, padded with the last count."""
    successes, draws = (np.asarray(value, float)[..., None] for value in (successes, draws))
    mean = successes * draws / total
    radius = _compute_tail_radius(mean * (1 - successes / total) * (total - draws) / max(total - 1, 1))
    low = np.maximum(np.maximum(successes + draws - total, 0), np.floor(mean - radius))
    high = np.minimum(np.minimum(successes, draws), np.ceil(mean + radius))
    counts = low + np.arange(int((high - low).max()) + 1)
    is_in_support, counts = counts <= high, np.minimum(counts, high)
    numerators = (successes - counts + 1) * (draws - counts + 1)
    with np.errstate(divide="ignore"):
        ratios = numerators / (counts * (total - successes - draws + counts))
    ratios[..., 0] = 1
    logs = np.log(np.where(is_in_support, ratios, 1)).cumsum(-1)
    weights = np.exp(logs - logs.max(-1, keepdims=True)) * is_in_support
    return counts, weights / weights.sum(-1, keepdims=True)


def _compute_deviance(counts: np.ndarray, means: Any) -> np.ndarray:
    """Return each cell's term of n times the mutual information, shifted to be small and nonnegative."""
    return counts * np.log1p((np.maximum(counts, 1) - means) / means) - (counts - means)


def _count_vertices(sizes: SizeHistogram) -> int:
    return int(np.dot(*sizes))


@lru_cache(256)
def expectations(first: SizeHistogram, second: SizeHistogram) -> tuple[float, float]:
    """Return the expected mutual information and the expected variation of information."""
    n = _count_vertices(first)
    a, b = (grid.ravel() for grid in np.meshgrid(first.values, second.values))
    repeats, order = np.outer(second.repeats, first.repeats).ravel(), np.argsort(a * b)
    information = variation = 0.0
    for start in range(0, len(order), _CELLS_PER_BATCH):
        cells = order[start : start + _CELLS_PER_BATCH]
        counts, probabilities = _compute_hypergeometric(n, a[cells], b[cells])
        weights, products = probabilities * repeats[cells, None], (a[cells] * b[cells])[:, None]
        information += (weights * _compute_deviance(counts, products / n)).sum()
        variation += (weights * counts * np.log(products / np.maximum(counts, 1) ** 2)).sum()
    return float(information / n), float(variation / n)


def is_exact_feasible(first: SizeHistogram, second: SizeHistogram) -> bool:
    return min(_estimate_cost(first, second), _estimate_cost(second, first)) <= MAX_EXACT_TERMS


def _estimate_cost(first: SizeHistogram, second: SizeHistogram) -> float:
    n, height, width = _count_vertices(first), len(first.values), len(second.values)
    a, b = first.values[-1], second.values[-1]
    if n in (a, b) or 1 in (a, b):
        return 0
    mean = a * b / n
    window = min(a, b, min(mean, _compute_tail_radius(mean)) + _compute_tail_radius(mean)) + 1
    return height * width * ((height + width) * window**2 + _TERMS_PER_STEP * 10)


@lru_cache(256)
def compute_exact_deviation(first: SizeHistogram, second: SizeHistogram) -> StandardDeviation:
    """Sum the covariance of each row's deviance with the whole table's, and return the square root."""
    if _estimate_cost(first, second) == 0:
        return StandardDeviation(math.nan, 0.0, 0)
    if _estimate_cost(second, first) < _estimate_cost(first, second):
        first, second = second, first
    n, (heights, row_repeats), (b, column_repeats) = _count_vertices(first), np.array(first), np.array(second)
    variance = scale = 0.0
    for a, repeats in zip(heights, row_repeats, strict=True):
        counts, probabilities = _compute_hypergeometric(n, a, b)
        cell_deviance = _compute_deviance(counts, a * b[:, None] / n)
        # The expected deviance of a column, conditional on one of its cells.
        column_deviance = cell_deviance.copy()
        other_rows = row_repeats - (heights == a)
        other_heights, other_rows = heights[other_rows > 0, None], other_rows[other_rows > 0]
        for j, size in enumerate(b):
            column_counts, conditionals = _compute_hypergeometric(n - a, other_heights, size - counts[j])
            other_deviance = _compute_deviance(column_counts, other_heights[..., None] * size / n)
            column_deviance[j] += other_rows @ (conditionals * other_deviance).sum(-1)
        scale += repeats * column_repeats @ (probabilities * cell_deviance**2).sum(-1)
        cell_deviance -= (probabilities * cell_deviance).sum(-1, keepdims=True)
        column_deviance -= (probabilities * column_deviance).sum(-1, keepdims=True)
        for j, size in enumerate(b):
            # Add the expected deviance of the other columns, conditional on this cell.
            other_columns = column_repeats - (b == size)
            others = np.flatnonzero(other_columns)
            row_counts, conditionals = _compute_hypergeometric(n - size, b[others, None], a - counts[j])
            indices = (row_counts - counts[others, :1, None]).clip(0, counts.shape[1] - 1).astype(int)
            other_deviance = (conditionals * column_deviance[others[:, None, None], indices]).sum(-1)
            table_deviance = column_deviance[j] + other_columns[others] @ other_deviance
            covariance = (probabilities[j] * cell_deviance[j] * table_deviance).sum()
            variance += repeats * column_repeats[j] * covariance
    deviation = math.sqrt(variance) / n if variance > _MIN_RELATIVE_VARIANCE * scale else math.nan
    return StandardDeviation(deviation, 0.0, 0)


@lru_cache(256)
def estimate_deviation(
    device: str, first: SizeHistogram, second: SizeHistogram, samples: int, seed: int
) -> StandardDeviation:
    """Estimate the deviation from the exact mean. Shuffles use the host, so all devices give one result."""
    backend, (first, second) = select_backend(device), sorted((first, second))
    rng, n, values = np.random.default_rng(seed), _count_vertices(first), []
    a, b = first.to_array(), second.to_array()
    if 4 * len(a) * len(b) <= n:  # drawing a table costs less than shuffling the vertices
        from scipy.stats import random_table

        batch_size, means = max(1, _LABELS_PER_BATCH // (len(a) * len(b))), np.outer(a, b) / n
        for start in range(0, samples, batch_size):
            random_tables = random_table.rvs(a, b, size=min(batch_size, samples - start), random_state=rng)
            values.append(_compute_deviance(random_tables, means).sum((1, 2)) / n)
    else:
        fixed, shuffled = (np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)[None] for sizes in (a, b))
        reference = LabelMatrix(backend.to_device(fixed), [0], [len(a)])
        batch_size = max(1, _LABELS_PER_BATCH // n)
        for start in range(0, samples, batch_size):
            count = min(batch_size, samples - start)
            rows = backend.to_device(rng.permuted(shuffled.repeat(count, 0), axis=1))
            pairs = np.arange(count)[:, None] * np.array([0, 1])
            batches = tabulate(backend, reference, LabelMatrix(rows, [0] * count, [len(b)] * count), pairs)
            values += [tables.mutual_information for tables in batches]
    information, mean = np.concatenate(values), expectations(first, second)[0]
    if np.ptp(information) <= 1e-13 * mean:
        return StandardDeviation(math.nan, math.nan, samples)
    squares = (information - mean) ** 2
    relative_error = float(squares.std() / squares.mean() / math.sqrt(4 * samples))
    return StandardDeviation(math.sqrt(squares.mean()), relative_error, samples)
