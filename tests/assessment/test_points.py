"""The assessment of a graph from `Graph.from_points`."""

import numpy as np
import pytest

import gpucd
from gpucd import Graph
from gpucd.assessment.points import fit_gaussian
from gpucd.graph import PointSet
from gpucd.recommendation import api as recommendation_api

DRAWS = {"shuffles": 19, "null_graphs": 19}


def sample_groups(distance, point_count=300):
    truth = np.arange(point_count) % 3
    return np.random.default_rng(0).normal(size=(point_count, 6)) + distance * np.eye(6)[truth], truth


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("distance", [0, 6])
def test_only_separate_groups_are_significant(metric, distance):
    graph = Graph.from_points(sample_groups(distance)[0], metric=metric)
    result = gpucd.assess(graph, gpucd.leiden(graph), **DRAWS)
    assert (result.null_model, result.significant) == ("gaussian", distance > 0)


@pytest.mark.parametrize(
    ("point_count", "k", "metric", "expected_k"),
    [(300, 3, "cosine", 3), (300, 50, "euclidean", 50), (1000, 80, "euclidean", 40)],
)
def test_null_graphs_have_the_same_rule(point_count, k, metric, expected_k, monkeypatch):
    points, truth = sample_groups(6, point_count)
    graph, from_points, rules = Graph.from_points(points, k, metric), Graph.from_points, set()

    def record_rule(null_points, *rule, device):
        rules.add(rule)
        return from_points(null_points, *rule, device=device)

    monkeypatch.setattr(Graph, "from_points", record_rule)
    gpucd.assess(graph, truth, alpha=0.25, shuffles=3, null_graphs=3)
    assert rules == {(expected_k, metric)}


@pytest.mark.parametrize("scale", [1, 2.0**1020, 2.0**-900])
def test_stored_points_equal_the_argument_at_any_scale(scale):
    points, truth = sample_groups(6)
    graph = Graph.from_points(points * scale)
    expected = gpucd.assess(graph.to_scipy(), truth, points=points, **DRAWS)
    actual = gpucd.assess(graph, truth, **DRAWS)
    np.testing.assert_array_equal(actual.null_separations, expected.null_separations)


def test_dropped_labels_equal_a_subgraph():
    points, truth = sample_groups(6)
    graph, is_kept = Graph.from_points(points), np.arange(300) % 2 == 0
    actual = gpucd.assess(graph, np.where(is_kept, truth, np.nan), missing="drop", **DRAWS)
    expected = gpucd.assess(graph.get_subgraph(is_kept), truth[is_kept], **DRAWS)
    assert actual.null_model == "gaussian"
    np.testing.assert_array_equal(actual.null_separations, expected.null_separations)


def test_stored_points_allow_skipping_the_null_graphs():
    points, truth = sample_groups(6)
    assert gpucd.assess(Graph.from_points(points), truth, fitted=False, null_graphs=0).null_model is None


def test_the_cosine_gaussian_keeps_the_distance_from_the_origin():
    rng = np.random.default_rng(1)
    points = rng.normal(size=(5000, 3)) * [4, 1, 0] + [-8, 2, 12]
    rotation = np.linalg.qr(rng.normal(size=(3, 3))).Q
    gaussian = fit_gaussian(PointSet(points @ rotation, 15, "cosine"), rng)
    np.testing.assert_allclose(gaussian, [[2, 0.5, 3], [1, 0.25, 0]], atol=0.05)


def test_recommend_uses_the_points_of_a_large_graph(monkeypatch):
    monkeypatch.setattr(recommendation_api, "LARGE_EDGES", 1000)
    recommendation = gpucd.recommend(Graph.from_points(sample_groups(0)[0]))
    assert recommendation.assessment.null_model == "gaussian" and not recommendation.has_structure
