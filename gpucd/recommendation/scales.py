"""The plausible community sizes and mixing rates of a graph."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from gpucd._metrics import compute_community_weights
from gpucd.graph import Graph
from gpucd.partition import Partition
from gpucd.similarity import compare_many

COUNTED_VOLUME_FRACTION = 0.95  # communities are counted until they have this fraction of the volume
MIN_MODULARITY_FRACTION = 0.5  # of the highest; a scale with less is near one community or singletons
MAX_MIXING = 0.95  # a partition with more mixing is close to singletons
MAX_FINE_RATIO = 2.1  # of a plausible resolution to the one with the shortest description
SAME_SCALE_CORRELATION = 0.9
MIN_INSTABILITY = 0.1  # keeps the odds of a perfectly stable scale finite
HINT_LOG_DEVIATION = 0.25  # the scale parameter of the logarithm of an approximate number of communities
MAX_HINT_RATIO = 1.5


class Scale(NamedTuple):
    """A partition, interpreted as a degree-corrected planted partition model of the graph."""

    resolution: float
    partition: Partition
    volumes: np.ndarray  # each community's fraction of the total volume
    linked_count: int  # of the communities with an edge to another one
    mixing: float
    gain: float  # nats that the communities save in describing the edges
    cost: float  # nats that it takes to describe the communities

    @property
    def saving(self) -> float:
        """The nats by which the communities shorten the description of the graph."""
        return self.gain - self.cost

    @property
    def effective_count(self) -> float:
        """The number of equal communities with the same expected fraction of internal edges."""
        return 1 / float(np.square(self.volumes).sum())

    @property
    def modularity(self) -> float:
        return 1 - self.mixing - float(np.square(self.volumes).sum())

    @property
    def n_communities(self) -> int:
        """The count, excluding the smallest communities."""
        return int(np.searchsorted(np.cumsum(-np.sort(-self.volumes)), COUNTED_VOLUME_FRACTION - 1e-9)) + 1


def fit_scale(graph: Graph, partition: Partition, resolution: float) -> Scale:
    weights = compute_community_weights(graph, partition.device_labels, partition.n_communities)
    internal, edge_count = weights.internal, graph.n_nonloop_edges
    total = internal.sum() + weights.cut.sum()
    volumes, mixing = weights.volumes / total, weights.mixing
    observed = np.append(internal / total, mixing)
    expected = np.append(volumes**2, 1 - np.square(volumes).sum())
    gain = edge_count * _compute_divergence(observed, expected)
    sizes = np.bincount(partition.labels[graph.degrees > 0], minlength=partition.n_communities)
    gain += _compute_simple_graph_gain(edge_count * internal[sizes > 1] / total, sizes[sizes > 1])
    gain -= _compute_simple_graph_gain(np.array([edge_count]), sizes.sum(keepdims=True))
    sizes = sizes[sizes > 0]
    cost = (sizes * np.log(sizes.sum() / sizes)).sum() + np.log(sizes).sum() / 2
    linked_count = int(np.count_nonzero(weights.cut))
    return Scale(resolution, partition, volumes, linked_count, mixing, float(gain), float(cost))


def _compute_divergence(observed: np.ndarray, expected: np.ndarray) -> float:
    is_positive = (observed > 0) & (expected > 0)
    return float((observed[is_positive] * np.log(observed[is_positive] / expected[is_positive])).sum())


def _compute_simple_graph_gain(edge_count: np.ndarray, sizes: np.ndarray) -> float:
    """Return the nats saved over Poisson edge counts, given that there are no loops or parallel edges."""
    pairs = sizes * (sizes - 1) / 2
    edge_count = np.minimum(edge_count, pairs)
    nonedges = pairs - edge_count
    terms = edge_count * (1 + np.log(sizes / np.maximum(sizes - 1, 1)))
    return float((terms + nonedges * np.log(np.maximum(nonedges, 1e-12) / np.maximum(pairs, 1))).sum())


def _is_significant_grouping(coarse: Scale, fine: Scale, edge_count: int) -> bool:
    """Return whether `coarse` shortens the description of the edges between the communities of `fine`.

    If those edges are random, a grouping of the communities saves less than it takes to describe it.
    """
    external_fraction = coarse.mixing / max(fine.mixing, 1e-12)
    expected_fraction = (1 - 1 / coarse.effective_count) / max(1 - 1 / fine.effective_count, 1e-12)
    if not external_fraction < expected_fraction < 1:
        return False
    observed, expected = ([fraction, 1 - fraction] for fraction in (external_fraction, expected_fraction))
    gain = edge_count * fine.mixing * _compute_divergence(np.array(observed), np.array(expected))
    entropy = -_compute_divergence(coarse.volumes, np.ones_like(coarse.volumes))
    return gain > min(fine.linked_count, fine.n_communities) * entropy


def _compute_hint_distance(scale: Scale, hint: int) -> float:
    """Return the logarithm of the factor by which `scale` is too fine or too coarse for `hint` communities.

    Their sizes are unknown, and may be anything from equal to as unequal as under Zipf's law.
    """
    sizes = 1 / np.arange(1, hint + 1)
    lowest = sizes.sum() ** 2 / np.square(sizes).sum()
    return max(math.log(scale.effective_count / hint), math.log(lowest / scale.effective_count), 0)


def matches_hint(scale: Scale, hint: int) -> bool:
    return _compute_hint_distance(scale, hint) <= math.log(MAX_HINT_RATIO)


class ScaleDistribution:
    """The probability that each scale is the one sought. `scales` ascend, and adjacent ones are independent.

    Independent runs agree on communities that the graph has. They disagree where they merge such communities
    arbitrarily or split them along noise.
    """

    def __init__(self, scales: list[Scale], edge_count: int, hint: int | None) -> None:
        self.scales, self._partitions = scales, [scale.partition for scale in scales]
        correlations = np.nan_to_num(compare_many(self._partitions, self._partitions))
        adjacent = np.pad(np.diagonal(correlations, 1), 1, "edge")
        stabilities = np.clip((adjacent[:-1] + adjacent[1:]) / 2, 0.01, 1)
        modularities = np.array([scale.modularity for scale in scales])
        is_plausible = modularities >= min(MIN_MODULARITY_FRACTION * modularities.max(), modularities.max())
        shortest = max(np.flatnonzero(is_plausible), key=lambda index: scales[index].saving)
        self.max_saving = scales[shortest].saving
        is_plausible &= [
            scale.resolution <= MAX_FINE_RATIO * scales[shortest].resolution
            if index >= shortest
            else correlation >= SAME_SCALE_CORRELATION
            or _is_significant_grouping(scale, scales[shortest], edge_count)
            for index, (scale, correlation) in enumerate(zip(scales, correlations[shortest], strict=True))
        ]

        # The prior of 1 / k makes each doubling of the count equally likely. The gain keeps that from
        # favoring a split that explains few edges.
        priors = [max(scale.gain, 1) / scale.effective_count for scale in scales]
        weights = np.square(stabilities / (1 - stabilities + MIN_INSTABILITY)) * priors
        if hint is not None:
            distances = np.array([_compute_hint_distance(scale, hint) for scale in scales])
            weights /= np.square(1 + np.square(distances / HINT_LOG_DEVIATION))  # Student's t, with 3 degrees
            is_match = np.array(
                [matches_hint(scale, hint) and scale.mixing <= MAX_MIXING for scale in scales]
            )
            if hint == 1 or not (is_plausible & is_match).any():
                is_match &= [hint == 1 or scale.mixing > 0 for scale in scales]
                is_plausible = is_match if is_match.any() else is_plausible
        self.weights = weights * is_plausible / (weights * is_plausible).sum()
        agreements = np.where(is_plausible, (correlations * self.weights).sum(axis=1), -np.inf)
        # Of scales that are all the same partition, the middle one is the safest to repeat with another seed.
        ties = np.flatnonzero(agreements >= agreements.max() - 1e-9)
        center = ties[len(ties) // 2]
        self.central_scale, self.stability = scales[center], float(adjacent[center : center + 2].max())

    def compute_agreement(self, partition: Partition) -> float:
        """Return the expected correlation of `partition` with the scale that is sought."""
        return float((np.nan_to_num(compare_many([partition], self._partitions)[0]) * self.weights).sum())

    def get_count_range(self) -> tuple[int, int]:
        """Return the lowest and the highest count, without the outer twelfths of the probability."""
        low, high = np.searchsorted(np.cumsum(self.weights), [1 / 12, 11 / 12])
        indices = low + np.flatnonzero(self.weights[low : high + 1])
        counts = [self.scales[index].n_communities for index in indices]
        return min(counts), max(counts)
