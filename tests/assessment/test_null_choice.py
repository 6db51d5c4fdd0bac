"""The choice of the null model, and the verdicts on each kind of graph."""

import json

import numpy as np
import pandas as pd
import pytest

import gpucd
from benchmarks import families
from gpucd import plots

DRAWS = {"shuffles": 19, "null_graphs": 19}


def assess_leiden(graph, **arguments):
    return gpucd.assess(graph, gpucd.leiden(graph), **DRAWS | arguments)


def build_torus(side):
    ring = np.roll(np.eye(side), 1, 0) + np.roll(np.eye(side), -1, 0)
    return np.kron(ring, np.eye(side)) + np.kron(np.eye(side), ring)


@pytest.mark.parametrize(
    ("sampler", "null_model"),
    [
        (families.sample_tree, "degrees"),
        (families.sample_giant_component, "degrees"),
        (families.sample_normalized_noise, "degrees"),
        (families.sample_correlations, "geometric"),
        (lambda seed: families.sample_groups([120], 0, seed), "geometric"),
        (families.sample_radius_graph, "none"),
    ],
)
def test_noise_is_rarely_significant(sampler, null_model):
    results = [assess_leiden(sampler(seed).graph, seed=seed, null_graphs=None) for seed in range(6)]
    assert {result.null_model for result in results} == {null_model}
    assert sum(result.significant for result in results) <= 1


def test_a_lattice_has_no_null_model():
    result = assess_leiden(build_torus(16))
    assert (result.null_model, result.significant, result.has_structure) == ("none", False, None)
    assert np.isnan(result.cluster_p_values).all() and "No null model fits" in " ".join(str(result).split())
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["null_p_value"] is None


@pytest.mark.parametrize("has_points", [False, True])
def test_a_rare_group_is_significant(has_points):
    graph, truth, points = families.sample_groups([300, 30], 8, seed=2)
    result = gpucd.assess(graph, truth, points=points if has_points else None, **DRAWS)
    assert result.null_model == ("gaussian" if has_points else "geometric")
    assert result.significant and result.modularity < 0.2 and (result.cluster_p_values == 0.05).all()
    ax = plots.null_distribution(result, ax=pytest.importorskip("matplotlib.figure").Figure().subplots())
    assert ax.lines[0].get_xdata()[0] == result.separation
    with pytest.raises(ValueError, match="was not tested"):
        plots.null_distribution(result, "modularity", ax)


def test_parts_of_one_group_are_not_distinct():
    graph, truth, points = families.sample_groups([150, 150], 8, seed=1)
    result = gpucd.assess(
        graph, np.where(truth == 0, "whole", np.where(points[:, 2] > 0, "top", "bottom")), **DRAWS
    )
    assert result.significant and result.cluster_names[result.cluster_p_values <= 0.05].tolist() == ["whole"]
    assert list(map(set, result.indistinct_pairs.to_numpy())) == [{"top", "bottom"}]


def test_digits_are_significant():
    points = pytest.importorskip("sklearn.datasets").load_digits().data[:900]
    result = assess_leiden(gpucd.Graph.from_points(points).to_scipy())
    assert result.null_model == "geometric" and result.significant


def test_points_are_matched_by_name_and_follow_dropped_vertices():
    graph, truth, points = families.sample_groups([40, 40], 6, seed=1)
    names = [f"v{v}" for v in range(80)]
    named, labels = gpucd.Graph(graph.to_scipy(), names=names), np.where(np.arange(80) < 5, np.nan, truth)
    points[:5] *= 1000
    actual = gpucd.assess(named, labels, points=pd.DataFrame(points, names)[::-1], missing="drop", **DRAWS)
    expected = gpucd.assess(graph.to_scipy()[5:, 5:], truth[5:], points=points[5:].tolist(), **DRAWS)
    np.testing.assert_array_equal(actual.null_separations, expected.null_separations)


@pytest.mark.parametrize(
    ("points", "message"),
    [
        (np.ones((5, 2)), "each of 6 vertices"),
        (np.ones(6), "each of 6 vertices"),
        (np.full((6, 2), np.nan), "finite"),
        (np.full((6, 2), "x"), "matrix of numbers"),
        (np.ones((6, 2)), "all be equal"),
    ],
)
def test_invalid_points_raise(points, message):
    with pytest.raises(ValueError, match=message):
        gpucd.assess(1 - np.eye(6), [0, 0, 0, 1, 1, 1], points=points)


@pytest.mark.parametrize("matrix", [np.zeros((4, 4)), 1 - np.eye(4), np.eye(4)])
def test_degenerate_graphs_with_points_are_not_significant(matrix):
    assert not gpucd.assess(matrix, [0, 0, 1, 1], points=np.eye(4), **DRAWS).significant


@pytest.mark.parametrize("kind", ["points", "weights and trees"])
def test_cuda_matches_cpu(kind, cuda):
    graph, labels, points = families.sample_groups([12, 12], 6, seed=0)
    if kind != "points":
        graph, labels, points = families.sample_normalized_noise(0, 30).graph, np.arange(30) % 3, None
        graph = np.pad(graph.to_scipy().toarray(), (0, 1))
        graph[0, 30] = graph[30, 0] = 0.3
        labels = np.append(labels, 0)
    on_cpu, on_cuda = (
        gpucd.assess(graph, labels, points=points, alpha=0.25, shuffles=3, null_graphs=3, device=device)
        for device in ("cpu", cuda)
    )
    for name in (
        "null_modularities",
        "null_separations",
        "cluster_p_values",
        "indistinct_indices",
        "null_p_value",
        "density_p_value",
    ):
        np.testing.assert_array_equal(getattr(on_cuda, name), getattr(on_cpu, name))
