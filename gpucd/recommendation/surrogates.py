"""Models with a graph's degrees, and the community sizes and mixing rate of one of its scales."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from gpucd.models import ILFR
from gpucd.recommendation.scales import Scale

MAX_SURROGATE_EDGES = 30_000  # larger graphs get downscaled models
MIN_COMMUNITIES = 24  # that a downscaled model keeps; below this it shrinks them instead
MIN_SIZE_PER_DEGREE = 2  # below this ratio, degrees shrink along with the communities


class SurrogateModel(NamedTuple):
    name: str
    model: Any
    volume_fraction: float = 1.0  # of the graph's communities by volume; it converts a resolution


def fit_surrogate(scale: Scale, degrees: np.ndarray, extra_mixing: float) -> SurrogateModel:
    """Fit an ILFR model, and move its mixing parameter the fraction `extra_mixing` of the way to 1."""
    nonisolated = np.flatnonzero(degrees)
    labels, weights = scale.partition.labels[nonisolated], degrees[nonisolated].astype(np.float64)
    volume_fraction = 1.0
    if weights.sum() / 2 > MAX_SURROGATE_EDGES:
        labels, weights, volume_fraction = _downscale(labels, weights)
    volumes = np.bincount(labels, weights) / weights.sum()
    expected_coverage = float(np.square(volumes).sum())
    mu = min(scale.mixing / max(1 - float(np.square(scale.volumes).sum()), 1e-12), 1)
    mu += extra_mixing * (1 - mu)
    sizes = np.bincount(labels)
    # Compensate for the loops, which are not sampled.
    weights = weights * (sizes / np.maximum(sizes - 1, 1))[labels]
    model = ILFR(sizes[sizes > 0], weights[np.argsort(labels, kind="stable")], mu, strict=False)
    name = f"{scale.n_communities} communities, mixing {mu * (1 - expected_coverage):.2f}"
    return SurrogateModel(name, model, volume_fraction)


def _downscale(labels: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Keep fewer communities, then fewer vertices of each, and last fewer edges of each vertex."""
    total, volumes = weights.sum(), np.bincount(labels, weights)
    effective_count = total**2 / np.square(volumes).sum()
    stride = max(int(min(total / (2 * MAX_SURROGATE_EDGES), effective_count / MIN_COMMUNITIES)), 1)
    nonempty = np.flatnonzero(volumes)
    kept = np.isin(labels, nonempty[stride // 2 :: stride])
    labels, weights = labels[kept], weights[kept]
    volume_fraction = float(weights.sum() / total)
    target_ratio = min(2 * MAX_SURROGATE_EDGES / weights.sum(), 1)
    min_vertex_ratio = min(MIN_SIZE_PER_DEGREE * weights.mean() / np.bincount(labels)[labels].mean(), 1)
    degree_ratio = math.sqrt(target_ratio / max(min_vertex_ratio, target_ratio))
    order = np.lexsort((weights, labels))
    step = degree_ratio / target_ratio
    selected = order[np.arange(step / 2, len(order) - 0.25, step).astype(np.int64)]
    return labels[selected], weights[selected] * degree_ratio, volume_fraction
