"""The stability column, for detected and for foreign labels."""

import numpy as np
import pytest

import gpucd
from gpucd._utils.seeds import spawn_seeds
from gpucd.explanation.stability import RUN_COUNT
from tests.graphs import build_planted


def compute_expected(labels, runs):
    own = labels[:, None] == labels
    others = [run.labels[:, None] == run.labels for run in runs]
    return np.mean([(own & other).sum(axis=1) / (own | other).sum(axis=1) for other in others], axis=0)


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (gpucd.leiden, {}),
        (gpucd.leiden, {"resolution": 4}),
        (gpucd.leiden, {"weight": None, "quality": "cpm", "resolution": 0.2}),
        (gpucd.leiden, {"resolution": 4, "min_size": 8}),
        (gpucd.louvain, {"quality": "correlation"}),
        (gpucd.label_propagation, {}),
    ],
)
def test_stability_repeats_the_detection(function, options):
    graph, _ = build_planted(100, 20, 6, 0.4, weights="whole")
    partition = function(graph, **options)
    runs = [function(graph, seed=seed, **options) for seed in spawn_seeds(5, RUN_COUNT + 1)[:-1]]
    stability = gpucd.explain_partition(graph, partition, seed=5).vertices["stability"]
    assert stability.tolist() == pytest.approx(compute_expected(partition.labels, runs).tolist())


def test_foreign_labels_are_stable_at_their_own_scale():
    graph, truth = gpucd.models.RingOfCliques(60, 4).sample(seed=0)
    assert gpucd.leiden(graph).n_communities < 30
    for labels in (truth.labels, gpucd.leiden(graph, n_communities=60)):
        assert (gpucd.explain_partition(graph, labels).vertices["stability"] == 1).all()
    shuffled = np.random.default_rng(0).permutation(truth.labels)
    assert gpucd.explain_partition(graph, shuffled).vertices["stability"].mean() < 0.3


def test_coarse_foreign_labels_are_stable():
    probabilities = np.kron(np.eye(2), np.full((3, 3), 0.08)) + 0.7 * np.eye(6) + 0.001
    graph, truth = gpucd.models.SBM([15] * 6, probabilities).sample(seed=0)
    assert gpucd.leiden(graph).n_communities == 6
    assert gpucd.explain_partition(graph, truth.labels // 3).vertices["stability"].min() > 0.95


def test_a_partition_of_another_graph_counts_as_foreign():
    graph, other = (build_planted(100, 20, 6, 0.4, seed)[0] for seed in (0, 1))
    partition = gpucd.leiden(other, "cpm", 0.9)
    actual, expected = (gpucd.explain_partition(graph, each) for each in (partition, partition.labels))
    assert actual.vertices["stability"].equals(expected.vertices["stability"])


def test_devices_agree(cuda, monkeypatch):
    monkeypatch.setattr("gpucd.explanation.stability.RUN_COUNT", 3)
    graph, truth = build_planted(48, 12, 6, 0.3, weights="real")
    cpu, gpu = (gpucd.explain_partition(graph, truth, device=device).vertices for device in ("cpu", cuda))
    assert np.allclose(cpu["stability"], gpu["stability"], rtol=0, atol=1e-12)


@pytest.mark.parametrize(("metric", "column"), [("euclidean", "internal_fraction"), ("cosine", "stability")])
def test_low_confidence_finds_misplaced_digits(metric, column):
    pytest.importorskip("sklearn")
    from sklearn.datasets import load_digits
    from sklearn.metrics import roc_auc_score
    from sklearn.neighbors import kneighbors_graph

    points, digits = load_digits(return_X_y=True)
    graph = gpucd.Graph(kneighbors_graph(points, 10, metric=metric), symmetrize="max")
    vertices = gpucd.explain_partition(graph, gpucd.leiden(graph), {"digit": digits}).vertices
    majority = vertices.groupby("community")["digit"].transform(lambda group: group.mode()[0])
    assert roc_auc_score(vertices["digit"] != majority, -vertices[column]) > 0.75
