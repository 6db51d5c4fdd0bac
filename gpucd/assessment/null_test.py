"""The random-graph test: chooses a null model, and tests the labels and each cluster against it."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from gpucd._engine import stack_graphs
from gpucd._utils.progress import Report, scale_progress
from gpucd.assessment.cluster_tests import ClusterTests, run_cluster_tests
from gpucd.assessment.density import Densities
from gpucd.assessment.geometry import build_skeleton, choose_null_model
from gpucd.assessment.modularity_test import run_modularity_test
from gpucd.assessment.null_model import OPTIMIZER
from gpucd.assessment.orientation import has_internal_order, has_two_sides
from gpucd.assessment.p_values import DrawPlan, convert_bound
from gpucd.assessment.separation import run_separation_test
from gpucd.detection import solve
from gpucd.graph import Graph, PointSet
from gpucd.qualities import get_quality, score


class NullTest(NamedTuple):
    """The fields of `Assessment` that the test provides."""

    cluster_p_values: np.ndarray
    indistinct_indices: np.ndarray
    null_model: str | None = None
    graph_modularity: float = math.nan
    null_modularities: np.ndarray = np.empty(0)
    null_p_value: float = math.nan
    structure_p_value: float = math.nan
    undirected_p_value: float = math.nan
    separation: float = math.nan
    graph_separation: float = math.nan
    null_separations: np.ndarray = np.empty(0)


def _search(graph: Graph, seeds: np.ndarray, report: Report) -> tuple[float, np.ndarray]:
    """Return the modularity and the host labels that default Leiden finds."""
    result = solve(get_quality("modularity").bind(stack_graphs([graph])), OPTIMIZER, seeds, report)
    return float(result.values[0]), graph.backend.to_host(result.solution.labels)


def _confirm_without_directions(
    observed: Densities, result: NullTest, plan: DrawPlan, seeds: np.ndarray, report: Report
) -> NullTest:
    """Raise the p-values of `result` to those of the undirected graph, so that both tests must pass."""
    graph = observed.graph.to_undirected()
    graph_modularity = _search(graph, seeds[1, :1], report)[0]
    statistics = np.array([min(score(graph, observed.partition), graph_modularity), graph_modularity])
    test = run_modularity_test(graph, statistics, 1.0, plan, seeds, report)
    return result._replace(
        null_p_value=max(result.null_p_value, test.null_p_value),
        structure_p_value=max(result.structure_p_value, test.structure_p_value),
        undirected_p_value=test.null_p_value,
    )


def run_null_test(
    observed: Densities,
    modularity: float,
    is_fitted: bool,
    points: PointSet | None,
    plan: DrawPlan,
    seeds: np.ndarray,
    report: Report,
) -> NullTest:
    """Test labels of this `modularity`. `seeds` has two rows of ``plan.max_count + 1`` entries."""
    graph, alpha = observed.graph, plan.alpha
    if not plan.max_count:
        return NullTest(*run_cluster_tests(observed, is_fitted, alpha))
    graph_modularity, labels = _search(graph, seeds[1, :1], scale_progress(report, 0, 0.1))
    rng, step = np.random.default_rng(seeds[0, 0]), scale_progress(report, 0.1, 1)
    null_model = "degrees"
    if points is not None or not has_two_sides(graph):  # two sides close many short cycles by chance
        skeleton, skeleton_labels = build_skeleton(graph, rng), labels
        # Weights and directions may split a block, whose triangles then look local.
        if points is None and (graph.is_weighted or graph.is_directed):
            skeleton_labels = _search(skeleton, seeds[1, :1], scale_progress(report, 0.1, 0.1))[1]
        null_model = choose_null_model(skeleton, skeleton_labels, rng) if points is None else "gaussian"
    if null_model == "degrees":
        clusters = run_cluster_tests(observed, is_fitted, alpha)
        statistics = np.array([min(modularity, graph_modularity), graph_modularity])
        cluster_p_value = float(clusters.p_values.min()) if is_fitted else 1.0
        test = run_modularity_test(graph, statistics, cluster_p_value, plan, seeds, step)
        result = NullTest(*clusters, null_model, graph_modularity, **test._asdict())
        passes_only_by_modularity = test.structure_p_value <= alpha < convert_bound(cluster_p_value)
        if graph.is_directed and passes_only_by_modularity and has_internal_order(graph, labels):
            return _confirm_without_directions(observed, result, plan, seeds, scale_progress(report, 1, 1))
        return result
    clusters, fields = ClusterTests(np.full(observed.n_clusters, np.nan), np.empty((0, 2), np.int64)), {}
    if null_model != "none":
        fields = run_separation_test(observed, skeleton, points, plan, seeds, step)._asdict()
        clusters = fields.pop("clusters")
    if not is_fitted:
        clusters = run_cluster_tests(observed, is_fitted, alpha)
    return NullTest(*clusters, null_model, graph_modularity, **fields)
