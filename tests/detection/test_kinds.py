"""Scores and detection on directed and bipartite graphs."""

import numpy as np
import pytest
from scipy import sparse

import gpucd
from gpucd import Graph
from tests.graphs import build_oriented, compute_pair_gains, get_arc_matrix

KINDS = ["directed", "bipartite"]


@pytest.mark.parametrize("is_weighted", [False, True])
def test_directed_scores_equal_those_of_peers(device, is_weighted):
    nx, leidenalg = pytest.importorskip("networkx"), pytest.importorskip("leidenalg")
    get_modularity = pytest.importorskip("sknetwork.clustering").get_modularity
    graph = build_oriented("directed", 1, 60, is_weighted)
    labels, weights = np.random.default_rng(0).integers(0, 5, 60), "weight" if is_weighted else None
    assert graph.csr.loops is not None
    actual = gpucd.score(graph, labels, resolution=0.7, device=device)
    for expected in (
        nx.community.modularity(graph.to_networkx(), gpucd.Partition(labels).communities(), resolution=0.7),
        graph.to_igraph().modularity(labels, weights, resolution=0.7),
        get_modularity(sparse.csr_matrix(graph.to_scipy()), labels, resolution=0.7),
    ):
        assert actual == pytest.approx(expected, abs=1e-13)
    reference = leidenalg.CPMVertexPartition(
        graph.to_igraph(), labels.tolist(), weights, resolution_parameter=0.1, correct_self_loops=False
    )
    expected = reference.quality() / graph.to_scipy().sum()
    assert gpucd.score(graph, labels, "cpm", 0.1, device=device) == pytest.approx(expected, abs=1e-13)


@pytest.mark.parametrize("is_weighted", [False, True])
def test_bipartite_score_equals_that_of_scikit_network(device, is_weighted):
    get_modularity = pytest.importorskip("sknetwork.clustering").get_modularity
    graph = build_oriented("bipartite", 2, 50, is_weighted)
    partition = gpucd.leiden(graph, resolution=1.3, device=device)
    assert np.array_equal(np.concatenate([partition.row_labels, partition.column_labels]), partition.labels)
    # scikit-network scores a biadjacency matrix as an undirected graph, so Barber's needs the directed form.
    arcs = sparse.csr_matrix(get_arc_matrix(graph))
    assert partition.quality == pytest.approx(
        get_modularity(arcs, partition.labels, resolution=1.3), abs=1e-13
    )


@pytest.mark.parametrize(("quality", "resolution"), [("modularity", 1.0), ("modularity", 2.5), ("cpm", 0.2)])
@pytest.mark.parametrize("kind", KINDS)
def test_stable_partitions_are_local_optima(kind, quality, resolution):
    for seed in range(12):
        graph = build_oriented(kind, seed, 10 + 7 * seed, is_weighted=seed % 2)
        partition = gpucd.leiden(graph, quality, resolution, seed, iterations=-1)
        gains, members = (
            compute_pair_gains(graph, quality, resolution),
            np.eye(len(partition))[partition.labels],
        )
        assert partition.quality == pytest.approx(np.trace(members.T @ gains @ members), abs=1e-13)
        gains = gains + gains.T
        np.fill_diagonal(gains, 0)
        affinities = gains @ members
        assert (affinities.max(axis=1) - (affinities * members).sum(axis=1)).max() < 1e-8
        assert np.triu(members.T @ affinities, 1).max() < 1e-8


@pytest.mark.parametrize("kind", KINDS)
def test_default_cpm_resolution_is_the_density(kind):
    graph = build_oriented(kind, 3, 30, True)
    loop_fraction = np.trace(get_arc_matrix(graph)) / get_arc_matrix(graph).sum()
    assert gpucd.score(graph, [0] * graph.n_vertices, "cpm") == pytest.approx(loop_fraction, abs=1e-13)


@pytest.mark.parametrize("n", [64, 600])
def test_groups_that_differ_only_in_direction(n):
    """Every pair is adjacent with the same probability, but edges between the groups lead from the first."""
    rng = np.random.default_rng(n)
    truth = np.arange(n) >= n // 2
    sources, targets = np.nonzero(np.triu(rng.random((n, n)) < 0.5, 1))
    is_reversed = (truth[sources] == truth[targets]) & (rng.random(len(sources)) < 0.5)
    graph = Graph.from_edges(*np.where(is_reversed, [targets, sources], [sources, targets]), directed=True)
    assert gpucd.compare(truth, gpucd.leiden(graph), "adjusted_rand") > 0.85
    assert gpucd.compare(truth, gpucd.leiden(graph.to_undirected()), "adjusted_rand") < 0.1


@pytest.mark.parametrize("kind", KINDS)
def test_labels_do_not_depend_on_the_weight_scale_or_the_batch(kind):
    graph = build_oriented(kind, 4, 80, True)
    scaled = [Graph(graph.to_scipy() * 2.0**exponent, **{kind: True}) for exponent in (-900, 900)]
    others = [build_oriented(kind, 5, 30, False), graph.to_undirected()]
    expected = gpucd.leiden(graph)
    for partition in gpucd.detect_many([*scaled, *others])[:2]:
        assert np.array_equal(partition.labels, expected.labels)
        assert partition.quality == expected.quality


@pytest.mark.parametrize("kind", KINDS)
def test_weights_of_very_different_sizes(kind):
    """Vertices whose strengths vanish in the engine's 30 bits still join their communities."""
    block = np.ones((4, 4))
    graph = Graph(sparse.block_diag([block, block, 1e-14 * block]), **{kind: True})
    assert gpucd.leiden(graph).n_communities == 3


@pytest.mark.parametrize("kind", KINDS)
def test_community_count(device, kind, monkeypatch):
    graph = build_oriented(kind, 6, 120, False)
    graph = graph.get_subgraph(graph.degrees > 0)
    assert gpucd.leiden(graph, n_communities=9, device=device).n_communities == 9
    monkeypatch.setattr("gpucd.detection.count_search.starts_warm", lambda *_: [True])
    assert gpucd.leiden(graph, n_communities=9, device=device).n_communities == 9


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "matrix", [np.zeros((0, 0)), np.zeros((3, 3)), np.eye(3)], ids=["empty", "zero", "eye"]
)
def test_degenerate_graphs(device, kind, matrix):
    graph = Graph(matrix, **{kind: True}, device=device)
    partition = gpucd.leiden(graph)
    assert partition.n_communities == (3 if matrix.any() else graph.n_vertices)
    assert partition.quality == pytest.approx(2 / 3 if matrix.any() else 0)
