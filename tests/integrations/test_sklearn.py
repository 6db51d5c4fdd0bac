"""The scikit-learn estimators."""

from contextlib import suppress

import numpy as np
import pytest
from scipy import sparse

import gpucd

pytest.importorskip("sklearn", "1.6")

from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel
from sklearn.neighbors import (
    KNeighborsTransformer,
    RadiusNeighborsTransformer,
    kneighbors_graph,
    radius_neighbors_graph,
)
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from gpucd.integrations.affinity import infer_affinity
from gpucd.integrations.sklearn import Leiden, Louvain

POINTS, TRUTH = make_blobs(150, centers=10 * np.eye(3), random_state=0)


@pytest.mark.parametrize("estimator", [Leiden, Louvain])
def test_estimator_checks_pass(estimator):
    expected = {"check_clustering": "it passes points even to an estimator that is tagged as pairwise"}
    results = check_estimator(estimator(), expected_failed_checks=expected, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 30


@pytest.mark.parametrize("estimator", [Leiden, Louvain])
@pytest.mark.parametrize("mode", ["distance", "connectivity"])
def test_pipeline_recovers_blobs(estimator, mode, device):
    pipeline = make_pipeline(KNeighborsTransformer(n_neighbors=20, mode=mode), estimator(device=device))
    assert adjusted_rand_score(pipeline.fit_predict(POINTS), TRUTH) == 1
    assert pipeline[-1].n_clusters_ == 3


@pytest.mark.parametrize(
    "search",
    [
        KNeighborsTransformer(n_neighbors=6).fit_transform,
        KNeighborsTransformer(n_neighbors=6, algorithm="brute", metric="cosine").fit_transform,
        lambda points: kneighbors_graph(points, 6, mode="distance"),
    ],
)
def test_distances_are_not_used_as_weights(search):
    distances = search(np.concatenate([POINTS, POINTS[:20]]))  # duplicates are neighbors at distance 0
    original = distances.copy()
    adjacency = np.zeros(distances.shape)
    adjacency[np.repeat(np.arange(170), np.diff(distances.indptr)), distances.indices] = 1
    np.fill_diagonal(adjacency, 0)
    expected = gpucd.leiden(np.maximum(adjacency, adjacency.T))
    fitted = Leiden().fit(distances)
    assert np.array_equal(fitted.labels_, expected.labels)
    assert fitted.quality_ == expected.quality
    assert np.array_equal(distances.indices, original.indices)
    assert Leiden(affinity="precomputed").fit(distances).quality_ != expected.quality
    by_column = distances.sorted_indices()
    assert Leiden(affinity="precomputed_nearest_neighbors").fit(by_column).quality_ == expected.quality
    assert Leiden().fit(by_column).quality_ == expected.quality


def test_radius_distances_require_an_explicit_affinity():
    distances = radius_neighbors_graph(POINTS, 1.5, mode="distance")
    for matrix in distances, distances.sorted_indices(), distances.toarray():
        with pytest.raises(ValueError, match='affinity="precomputed_nearest_neighbors"'):
            Leiden().fit(matrix)
    expected = gpucd.leiden(radius_neighbors_graph(POINTS, 1.5))
    assert Leiden(affinity="precomputed_nearest_neighbors").fit(distances).quality_ == expected.quality


@pytest.mark.parametrize(
    ("transformer", "points"),
    [
        (RadiusNeighborsTransformer(radius=1.5), POINTS),
        (KNeighborsTransformer(n_neighbors=49), POINTS),  # every neighbor is mutual
        (KNeighborsTransformer(n_neighbors=2), [[0], [1], [2], [10], [11], [12]]),
    ],
)
def test_symmetric_output_of_a_transformer_is_recognized(transformer, points):
    distances = transformer.fit_transform(points)
    for matrix in distances, distances.sorted_indices():
        assert infer_affinity(matrix) == "precomputed_nearest_neighbors"


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "sqeuclidean"])
def test_neighbor_distances_are_never_inferred_to_be_weights(metric):
    rng = np.random.default_rng(0)
    for _ in range(10):
        points = rng.normal(size=(60, rng.integers(2, 9))) * rng.lognormal(size=(60, 1))
        points = np.concatenate([points, points[: rng.integers(5)]])
        nearest = kneighbors_graph(points, rng.integers(2, 12), mode="distance", metric=metric)
        within_radius = radius_neighbors_graph(
            points, np.median(nearest.data), mode="distance", metric=metric
        )
        distinct = kneighbors_graph(points[:60], rng.integers(2, 12), mode="distance", metric=metric)
        symmetrized = distinct.maximum(distinct.T), distinct.minimum(distinct.T)
        for matrix in nearest, nearest.toarray(), within_radius, sparse.triu(within_radius), *symmetrized:
            with suppress(gpucd.InputError):
                assert infer_affinity(matrix) == "precomputed_nearest_neighbors"


def test_weighted_adjacency_matrices_need_no_affinity():
    nx = pytest.importorskip("networkx")
    edges = sparse.triu(gpucd.models.GirvanNewman(0.2).sample(0)[0].to_scipy()).tocsr()
    edges.data = np.random.default_rng(0).random(edges.nnz)
    graphs = nx.karate_club_graph(), nx.les_miserables_graph()
    for weights in edges + edges.T, *map(nx.to_scipy_sparse_array, graphs):
        for matrix in weights, weights.toarray():
            assert Leiden().fit(matrix).quality_ == gpucd.leiden(weights).quality


def test_similarities_are_used_as_weights():
    neighbors = kneighbors_graph(POINTS, 6, mode="distance")
    neighbors.data = np.exp(-neighbors.data)
    for matrix in neighbors, rbf_kernel(POINTS):
        assert Leiden().fit(matrix).quality_ == Leiden(affinity="precomputed").fit(matrix).quality_


@pytest.mark.parametrize("convert", [sparse.csr_array, sparse.coo_matrix, lambda matrix: matrix.toarray()])
@pytest.mark.parametrize(("estimator", "detect"), [(Leiden, gpucd.leiden), (Louvain, gpucd.louvain)])
def test_weights_and_options_are_forwarded(convert, estimator, detect):
    weights = sparse.triu(sparse.random(80, 80, 0.2, random_state=0), 1).tocsr()
    weights += weights.T
    expected = detect(weights, "cpm", 0.2, seed=4, iterations=2)
    fitted = estimator(0.2, quality="cpm", iterations=2, random_state=4)
    fitted.fit(convert(weights))
    assert np.array_equal(fitted.labels_, expected.labels)
    assert fitted.quality_ == expected.quality


def test_n_clusters_sets_cluster_count():
    neighbors = kneighbors_graph(POINTS, 5)
    assert Leiden(n_clusters=3).fit(neighbors).n_clusters_ == 3 < Leiden().fit(neighbors).n_clusters_


@pytest.mark.parametrize(
    ("options", "X", "message"),
    [
        ({}, abs(POINTS), "KNeighborsTransformer"),
        ({}, POINTS, "KNeighborsTransformer"),
        ({}, -np.ones((3, 3)), "Negative"),
        ({}, euclidean_distances(POINTS), "weights or distances"),
        ({"affinity": "rbf"}, np.eye(3), "affinity"),
        ({"symmetrize": None}, np.tri(3), "not symmetric"),
    ],
)
def test_invalid_input_raises(options, X, message):
    with pytest.raises(ValueError, match=message):
        Leiden(**options).fit(X)


@pytest.mark.parametrize("kind", ["undirected", "directed", "bipartite"])
def test_a_graph_keeps_its_kind(kind):
    matrix = np.triu(np.random.default_rng(0).random((30, 30)) < 0.2, 1) * np.arange(30)
    options = {"symmetrize": "sum"} if kind == "undirected" else {kind: True}
    graph = gpucd.Graph(matrix, **options)
    with_loops = graph if kind == "bipartite" else gpucd.Graph(matrix + 50 * np.eye(30), **options)
    for affinity, weight in (("auto", "weight"), ("precomputed_nearest_neighbors", None)):
        estimator, expected = (
            Leiden(affinity=affinity).fit(with_loops),
            gpucd.leiden(gpucd.Graph(graph, weight), seed=0),
        )
        assert estimator.labels_.tolist() == expected.labels.tolist()
        assert estimator.quality_ == expected.quality
