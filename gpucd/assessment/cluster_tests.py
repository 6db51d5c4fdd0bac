"""Tests of single clusters and pairs of clusters, by union bounds over all vertex sets of the same size."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from gpucd._backend import Array
from gpucd._engine import quantize_graph
from gpucd._metrics import drop_loops
from gpucd.assessment.density import Densities
from gpucd.assessment.moments import WeightSums
from gpucd.assessment.null_model import compute_core_degrees
from gpucd.assessment.orientation import count_joinable_pairs
from gpucd.assessment.p_values import MIN_P_VALUE
from gpucd.assessment.quotient import Quotient
from gpucd.graph import Graph

MAX_REMAINDER_FRACTION = (
    0.75  # a cluster with more of the remaining volume has nothing left to be tested against
)


class ClusterTests(NamedTuple):
    p_values: np.ndarray
    indistinct_pairs: np.ndarray  # a row of two cluster indices for each pair


def bound_split(
    size: Any, total_size: Any, volume: Any, total_volume: Any, cut: Any, dispersion: Any, is_fitted: bool
) -> np.ndarray:
    """Return the logarithm of a bound on the probability of so small a `cut` in a random pairing.

    It is Chernoff's bound for one vertex set. With `is_fitted`, it holds for all sets together: those with s
    vertices on their smaller side share the fraction ``1 / (s * (s + 1))`` of the level.
    """
    from scipy.special import gammaln, rel_entr

    volume, cut = volume / dispersion, cut / dispersion
    total_volume = np.maximum(total_volume / dispersion, np.finfo(float).tiny)
    fraction = np.clip(volume / total_volume, 0, 1)
    expected_cut = volume * (1 - fraction)
    cells = (
        ((volume - cut) / 2, volume * fraction / 2),
        (cut, expected_cut),
        ((total_volume - volume - cut) / 2, total_volume * (1 - fraction) ** 2 / 2),
    )
    deviance = sum(rel_entr(np.maximum(count, 0), np.maximum(mean, 1e-300)) for count, mean in cells)
    log_bound = np.log(np.maximum(8 * expected_cut, 1)) / 2 - deviance
    if is_fitted:
        smaller = np.maximum(np.minimum(size, total_size - size), 1.0)
        log_bound += gammaln(total_size + 1) - gammaln(size + 1) - gammaln(total_size - size + 1)
        log_bound += np.log(smaller * (smaller + 1))
    return np.where(cut < expected_cut, log_bound, np.inf)


def _bound_remainders(
    quotient: Quotient, ranks: np.ndarray, is_removed: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Test each cluster without those of `is_removed` that have a lower rank.

    Returns the logarithms of the bounds, and each cluster's fraction of the volume that remains for it.
    """
    rows, columns, order = quotient.rows, quotient.columns, np.argsort(ranks)
    lost = quotient.sum_arcs(is_removed[columns] & (ranks[columns] < ranks[rows]))
    cuts, volumes = quotient.sum_arcs() - lost, quotient.volumes - lost

    def sum_remaining(total: float, values: np.ndarray) -> np.ndarray:
        removed = (values * is_removed)[order]
        return total - (np.cumsum(removed) - removed)[ranks]

    total_sizes = sum_remaining(quotient.sizes.sum(), quotient.sizes)
    total_volumes = sum_remaining(quotient.volumes.sum(), volumes + cuts)
    log_bounds = bound_split(
        quotient.sizes, total_sizes, volumes, total_volumes, cuts, quotient.dispersions, True
    )
    return log_bounds, volumes / np.maximum(total_volumes, np.maximum(volumes, 1e-300))


def _bound_clusters(quotient: Quotient, is_fitted: bool) -> np.ndarray:
    """Return the logarithm of each cluster's bound, which allows for the number of clusters.

    Beside a real cluster, any part of the rest is denser than the null expects. So a fitted cluster must also
    pass in the graph without the stronger clusters that pass in the same way.
    """
    sizes, volumes = quotient.sizes, quotient.volumes
    log_bounds = bound_split(
        sizes, sizes.sum(), volumes, volumes.sum(), quotient.sum_arcs(), quotient.dispersions, is_fitted
    )
    if not is_fitted:
        return log_bounds + math.log(len(sizes))
    ranks, is_candidate = np.argsort(np.argsort(log_bounds, kind="stable")), log_bounds < 0
    is_confirmed = is_candidate & (_bound_remainders(quotient, ranks, is_candidate)[0] < 0)
    remainder_bounds, fractions = _bound_remainders(quotient, ranks, is_confirmed)
    return np.where(fractions > MAX_REMAINDER_FRACTION, log_bounds, np.maximum(log_bounds, remainder_bounds))


def _bound_pairs(quotient: Quotient, arcs: np.ndarray, is_fitted: bool) -> np.ndarray:
    """Return the logarithm of the bound for the split of each pair, in the subgraph of its two clusters."""
    first, second, cuts = quotient.rows[arcs], quotient.columns[arcs], quotient.weights[arcs]
    sizes, internal = quotient.sizes, quotient.volumes - quotient.sum_arcs()
    dispersions = np.maximum(quotient.dispersions[first], quotient.dispersions[second])
    total_volumes = internal[first] + internal[second] + 2 * cuts
    return bound_split(
        sizes[first],
        sizes[first] + sizes[second],
        internal[first] + cuts,
        total_volumes,
        cuts,
        dispersions,
        is_fitted,
    )


def _build_weighted_quotient(graph: Graph, labels: Array, count: int, pair_count: int) -> Quotient:
    """Contract `graph`. A cluster's dispersion is that of its own weights, or of all if that is larger."""
    sums = WeightSums.from_graph(graph)
    quotient = Quotient.from_labels(graph, labels, count, sums.strengths)
    assert graph.csr.weights is not None
    scaled = graph.csr.weights / float(graph.csr.weights.max())
    squared = quantize_graph(Graph.from_csr(graph.csr._replace(weights=scaled * scaled), graph.backend))
    squares = np.bincount(graph.backend.to_host(labels), graph.backend.to_host(squared.strengths), count)
    ratios = squares * (2 * sums.squared_total / squares.sum()) / np.maximum(quotient.volumes, 1)
    dispersions = np.maximum(ratios, sums.squared_total / sums.total) - sums.total / pair_count
    return quotient._replace(dispersions=np.maximum(dispersions, 1e-6 * sums.unit))


def run_cluster_tests(observed: Densities, is_fitted: bool, alpha: float) -> ClusterTests:
    """Test each cluster and each joined pair. A weighted graph is tested twice, each time at half the level.

    Fitted labels are tested on the 2-core, since a search cuts the attached trees at no cost. Directions and
    sides are ignored, since the bound also holds for a random pairing that keeps them.
    """
    graph, labels = drop_loops(observed.graph.to_undirected()), observed.partition.device_labels
    count = observed.n_clusters
    whole = counts = Quotient.from_labels(graph.drop_weights_and_loops(), labels, count, graph.degrees)
    pairs = whole.get_pairs(whole.find_pairs())
    is_core = compute_core_degrees(graph) > 0 if is_fitted else graph.degrees >= 0
    if not (is_core.any() and graph.n_arcs):
        return ClusterTests(np.ones(count), pairs)
    if not is_core.all():
        backend, vertices = graph.backend, graph.backend.to_device(np.flatnonzero(is_core))
        graph, labels = (
            Graph.from_csr(graph.csr.select_vertices(backend, vertices), backend),
            labels[vertices],
        )
        counts = Quotient.from_labels(graph.drop_weights_and_loops(), labels, count, graph.degrees)
    quotients = [counts]
    if graph.is_weighted:
        quotients.append(
            _build_weighted_quotient(graph, labels, count, count_joinable_pairs(observed.graph, is_core))
        )
    arcs, log_count = counts.find_pairs(), math.log(len(quotients))
    cluster_bounds = np.min([_bound_clusters(each, is_fitted) for each in quotients], axis=0) + log_count
    pair_bounds = np.min([_bound_pairs(each, arcs, is_fitted) for each in quotients], axis=0) + log_count
    distinct_pairs = counts.get_pairs(arcs[pair_bounds <= math.log(alpha)])
    is_distinct = np.isin(pairs @ [count, 1], distinct_pairs @ [count, 1])
    return ClusterTests(np.maximum(np.exp(np.minimum(cluster_bounds, 0)), MIN_P_VALUE), pairs[~is_distinct])
