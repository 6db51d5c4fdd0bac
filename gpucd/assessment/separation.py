"""The test of a neighbor graph's separation against the neighbor graphs of one group of points."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from gpucd._utils.progress import Report
from gpucd.assessment.cluster_tests import ClusterTests
from gpucd.assessment.density import Densities
from gpucd.assessment.geometry import MIN_NEIGHBORS, infer_neighbor_count
from gpucd.assessment.p_values import DrawPlan, compute_p_value, compute_p_values, draw_sequentially
from gpucd.assessment.points import fit_gaussian
from gpucd.assessment.quotient import Quotient
from gpucd.assessment.spectra import (
    DECIMALS,
    MIN_GROUP_SIZE,
    Search,
    compute_spectrum,
    normalize_cuts,
    search_graphs,
)
from gpucd.graph import Graph, PointSet

MAX_NULL_POINTS, MAX_NULL_NEIGHBORS = 500, 30
STRIP_SHAPE = 8, 1  # without points: among convex shapes, a long one has the largest ratios
GAUSSIAN_MARGIN = 1.1  # on a null separation, since the caller may have built the graph by another rule
FIRST_BATCH_GRAPHS, MAX_BATCH_GRAPHS = 10, 128


class SeparationTest(NamedTuple):
    separation: float
    graph_separation: float
    null_separations: np.ndarray
    null_modularities: np.ndarray
    null_p_value: float
    structure_p_value: float
    clusters: ClusterTests


def _test_labels(
    observed: Densities, skeleton: Graph, search: Search, draws: np.ndarray, alpha: float
) -> tuple[float, ClusterTests]:
    """Return the separation of the labels, and the tests of their clusters and pairs.

    Every statistic is capped by the graph's own separation, and compared with that of each null graph.
    """
    cells, labels, count = search.cells, observed.partition.device_labels, observed.n_clusters
    quotient = Quotient.from_labels(skeleton, labels, count, skeleton.degrees)

    def cap(*ratios: Any) -> np.ndarray:
        return np.minimum(np.max(ratios, axis=0), search.separation).round(DECIMALS)

    cuts = np.where(
        quotient.sizes >= MIN_GROUP_SIZE, normalize_cuts(quotient.sum_arcs(), quotient.volumes), np.inf
    )
    gaps, cell_cuts = cells.measure_clusters(skeleton.backend.to_host(labels), count)
    separations = cap(cells.compute_cut_ratios(cuts), gaps / np.maximum(cuts, cell_cuts))
    separation = float(cap(cells.compute_spectrum_ratio(compute_spectrum(quotient)), separations.max()))
    arcs = quotient.find_pairs()
    pairs = quotient.get_pairs(arcs)
    pair_cuts = quotient.weights[arcs] * (1 / quotient.volumes[pairs]).sum(axis=1)
    pair_ratios = cells.compute_cut_ratios(pair_cuts), gaps[pairs].min(axis=1) / pair_cuts
    pair_p_values = compute_p_values(draws, cap(*pair_ratios, separations[pairs].max(axis=1)))
    return separation, ClusterTests(compute_p_values(draws, separations), pairs[pair_p_values > alpha])


def run_separation_test(
    observed: Densities,
    skeleton: Graph,
    points: PointSet | None,
    plan: DrawPlan,
    seeds: np.ndarray,
    report: Report,
) -> SeparationTest:
    """Test the labels against one Gaussian with the variances of `points`, or else against a uniform strip.

    `seeds` has a row for the points and one for detection, each with ``plan.max_count + 1`` entries.
    """
    degrees, point_count = skeleton.degrees, min(skeleton.n_vertices, MAX_NULL_POINTS)
    _, known_count, metric = points or (None, None, "euclidean")
    neighbor_count = infer_neighbor_count(degrees) or max(int(degrees.mean() / 2), MIN_NEIGHBORS)
    neighbor_count = min(neighbor_count, MAX_NULL_NEIGHBORS, point_count - 1)
    if known_count:  # above the limit, it shrinks in proportion to the number of points
        neighbor_count = min(known_count, max(MAX_NULL_NEIGHBORS, known_count * point_count // len(degrees)))
    gaussian = None if points is None else fit_gaussian(points, np.random.default_rng(seeds[0, 0]))
    margin = 1 if points is None else GAUSSIAN_MARGIN

    def sample_graph(seed: int) -> Graph:
        rng = np.random.default_rng(seed)
        if gaussian is None:
            null_points = rng.random((point_count, 2)) * STRIP_SHAPE
        else:
            null_points = gaussian.sample_points(point_count, rng)
        return Graph.from_points(null_points, neighbor_count, metric, device=skeleton.device)

    def sample(jobs: slice, step: Report) -> np.ndarray:
        job_seeds = seeds[:, 1:][:, jobs]
        rows = np.empty((job_seeds.shape[1], 2))
        for first in range(0, len(rows), MAX_BATCH_GRAPHS):
            point_seeds, search_seeds = job_seeds[:, first : first + MAX_BATCH_GRAPHS]
            for job, result in search_graphs(list(map(sample_graph, point_seeds)), search_seeds):
                rows[first + job] = result.modularity, margin * result.separation
            step((first + len(point_seeds)) / len(rows))
        return rows

    [(_, search)] = search_graphs([skeleton], seeds[1, :1])
    modularities, draws = draw_sequentially(sample, search.separation, plan, FIRST_BATCH_GRAPHS, report).T
    separation, clusters = _test_labels(observed, skeleton, search, draws, plan.alpha)
    p_values = compute_p_value(draws, separation), compute_p_value(draws, search.separation)
    return SeparationTest(separation, search.separation, draws, modularities, *p_values, clusters)
