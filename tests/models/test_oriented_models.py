"""The directed and the bipartite block model."""

import dataclasses
import pickle

import numpy as np
import pytest
from scipy import sparse, stats

import gpucd
from gpucd import models

DIRECTED = models.DirectedSBM([2, 4, 1], [[0.9, 0.1, 0], [0.5, 0.3, 1], [0, 0.2, 1]])
BIPARTITE = models.BipartiteSBM([1, 3], [2, 2, 5], sparse.csr_array([[0.9, 0, 0.4], [0.1, 1, 0.6]]))
MODELS = [
    DIRECTED,
    BIPARTITE,
    models.DirectedSBM([150, 200], sparse.csr_array([[0.02, 0.004], [0, 0.01]])),
    models.DirectedSBM([5], [[0.2]]),  # only some samples have reciprocal pairs
    models.DirectedSBM([1], [[1]]),
    models.DirectedSBM([2, 2], np.zeros((2, 2))),
    models.BipartiteSBM([100, 30, 60], [70], [[0.05], [0.3], [0]]),
    models.BipartiteSBM([2], [3], [[0]]),
]


def assert_graphs_equal(actual, expected):
    assert (actual.kind, actual.n_rows) == (expected.kind, expected.n_rows)
    np.testing.assert_equal(actual.to("cpu").data, expected.to("cpu").data)


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_a_canonical_graph_depends_only_on_its_model_and_seed(model, device):
    seeds = [5, 2**32 - 1, 0, 1, 2]
    for copy in pickle.loads(pickle.dumps(model)), dataclasses.replace(model):
        assert copy == model and hash(copy) == hash(model)
    for seed, graph, truth in zip(seeds, *copy.sample_many(len(seeds), seeds, device), strict=True):
        single_graph, single_truth = model.sample(seed, "cpu")
        assert graph.kind == model.kind and graph.n_vertices == model.n_vertices
        assert_graphs_equal(graph, single_graph)
        assert_graphs_equal(graph, gpucd.Graph(graph.to_scipy(), device="cpu", **{model.kind: True}))
        assert truth.labels.tolist() == single_truth.labels.tolist()
        assert truth.labels.tolist() == gpucd.Partition(truth.labels).labels.tolist()


@pytest.mark.parametrize("model", [DIRECTED, BIPARTITE])
def test_pairs_are_independent_with_their_block_probability(model):
    sides = (model.sizes,) * 2 if model is DIRECTED else (model.row_sizes, model.column_sizes)
    expected = sparse.csr_array(model.p).toarray().repeat(sides[0], 0).repeat(sides[1], 1)
    if model is DIRECTED:
        np.fill_diagonal(expected, 0)
    count, is_random = 2000, (expected > 0) & (expected < 1)
    samples = np.array([graph.to_scipy().toarray() for graph in model.sample_many(count, 0)[0]])
    assert (samples[:, ~is_random] == expected[~is_random]).all()
    assert model.edge_estimate >= expected.sum() - 1e-9
    p = expected[is_random]
    scores = (samples[:, is_random] - p) / np.sqrt(p * (1 - p))
    assert stats.chi2.sf(count * np.square(scores.mean(axis=0)).sum(), len(p)) > 0.001
    assert np.abs(np.corrcoef(scores.T) - np.eye(len(p))).max() < 4.5 / np.sqrt(count)


def test_blocks_with_one_index_form_a_community():
    truth = BIPARTITE.sample(0)[1]
    assert BIPARTITE.community_sizes.tolist() == [3, 5, 5]
    assert truth.row_labels.tolist() == [2, 0, 0, 0]
    assert truth.column_labels.tolist() == [2, 2, 0, 0, 1, 1, 1, 1, 1]


def test_measure_counts_ordered_or_row_column_pairs(device):
    directed = gpucd.Graph.from_edges(
        [0, 1, 1, 2, 2], [1, 0, 2, 3, 2], [1, 2, 3, 4, 5], device=device, directed=True
    )
    assert models.measure(directed, [0, 0, 1, 1]) == (2, 1 / 4, 4 / 4)
    bipartite = gpucd.Graph(np.array([[1, 1, 0], [2, 0, 3]]), device=device, bipartite=True)
    assert models.measure(bipartite, [0, 1, 0, 0, 1]) == (8 / 5, 1 / 4, 3 / 4)


def test_the_cost_follows_the_edges():
    k = 50_000
    for model, edge_count in (
        (models.DirectedSBM([k, k], np.array([[2, 1], [0, 1]]) / k), 4 * k),
        (models.DirectedSBM([3] * k, sparse.eye_array(k) / 2), 3 * k),
        (models.BipartiteSBM([2] * k, [3] * k, sparse.eye_array(k) / 2), 3 * k),
    ):
        assert model.sample(0)[0].n_edges == pytest.approx(edge_count, rel=0.01)
        assert model.edge_estimate <= 1.5 * edge_count


@pytest.mark.parametrize(
    ("create", "message"),
    [
        (lambda: models.DirectedSBM([2, 2], [[1, 0]]), r"p must have shape \(2, 2\)"),
        (lambda: models.DirectedSBM([2], [[1.5]]), "p must contain only"),
        (lambda: models.DirectedSBM([2**30], [[0]]), r"sum\(sizes\)"),
        (lambda: models.BipartiteSBM([2], [2, 2], [[1], [0]]), r"shape \(1, 2\), a row per row block"),
        (lambda: models.BipartiteSBM([2], [0], [[1]]), "column_sizes must contain only"),
        (lambda: models.BipartiteSBM([2**30], [1], [[0]]), r"sum\(row_sizes\) \+"),
    ],
)
def test_invalid_parameters_are_named(create, message):
    with pytest.raises(ValueError, match=message):
        create()
