"""Qualities against independent implementations."""

import numpy as np
import pytest

from gpucd import Graph, Quality, leiden, score
from tests.graphs import BRIDGE, TRIANGLES, build_bridge, build_from_pairs, build_irregular


def generate_cases(device, count=24, **options):
    for seed in range(count):
        graph = build_irregular(seed, device, **options)
        if graph.n_edges > 2 and graph.n_vertices > 4:
            yield graph, np.random.default_rng(seed).integers(4, size=graph.n_vertices)


def test_modularity_equals_networkx(device):
    nx = pytest.importorskip("networkx")
    for graph, labels in generate_cases(device):
        communities = [set(np.flatnonzero(labels == label)) for label in set(labels)]
        for resolution in (0.5, 1, 3):
            expected = nx.community.modularity(graph.to_networkx(), communities, resolution=resolution)
            assert score(graph, labels, resolution=resolution) == pytest.approx(expected, abs=1e-12)


def test_modularity_and_cpm_equal_leidenalg(device):
    leidenalg = pytest.importorskip("leidenalg")
    for graph, labels in generate_cases(device):
        igraph_graph = graph.to_igraph()
        weights = igraph_graph.es["weight"] if igraph_graph.is_weighted() else [1] * igraph_graph.ecount()
        common = {"initial_membership": labels.tolist(), "weights": weights, "resolution_parameter": 0.3}
        cpm = leidenalg.CPMVertexPartition(igraph_graph, correct_self_loops=False, **common).quality()
        modularity = leidenalg.RBConfigurationVertexPartition(igraph_graph, **common).quality()
        assert score(graph, labels, "cpm", 0.3) == pytest.approx(cpm / (2 * sum(weights)), abs=1e-12)
        assert score(graph, labels, resolution=0.3) == pytest.approx(
            modularity / (2 * sum(weights)), abs=1e-12
        )


def test_the_correlation_is_pearsons(device):
    for graph, labels in generate_cases(device):
        upper = np.triu_indices(graph.n_vertices, 1)
        expected = np.corrcoef(graph.to_scipy().toarray()[upper], (labels[:, None] == labels)[upper])[0, 1]
        assert score(graph, labels, "correlation") == pytest.approx(expected, abs=1e-12)


def test_pair_counting_indices_ignore_loops(device):
    for graph, labels in generate_cases(device, 10, weights="none"):
        upper = np.triu_indices(graph.n_vertices, 1)
        edges, together = graph.to_scipy().toarray()[upper] > 0, (labels[:, None] == labels)[upper]
        assert score(graph, labels, "jaccard") == pytest.approx(
            (edges & together).sum() / (edges | together).sum()
        )
        assert score(graph, labels, "rand") == pytest.approx((edges == together).mean())
        assert score(graph, labels, "wallace1") == pytest.approx(together[edges].mean())


def test_a_users_quality_is_its_sum_over_pairs(device):
    for graph, labels in generate_cases(device, 10):
        vertex_weights = np.random.default_rng(0).random(graph.n_vertices)
        adjacency, together = graph.to_scipy().toarray(), labels[:, None] == labels
        internal_sum = np.triu(
            (adjacency - 0.7 * np.outer(vertex_weights, vertex_weights)) * together, 1
        ).sum()
        expected = (internal_sum + adjacency.trace()) / np.triu(adjacency).sum()
        assert score(graph, labels, Quality(vertex_weights), 0.7) == pytest.approx(expected, abs=1e-12)


def test_conductance(device):
    for graph, labels in generate_cases(device):
        adjacency = graph.to_scipy().toarray()
        strengths = adjacency.sum(axis=1) + adjacency.diagonal()
        sides = [labels == label for label in set(labels)]
        ratios = [
            adjacency[side][:, ~side].sum() / smaller
            for side in sides
            if (smaller := min(strengths[side].sum(), strengths[~side].sum()))
        ]
        assert score(graph, labels, "conductance") == pytest.approx(min(ratios), abs=1e-12)
    assert np.isnan(score(build_bridge(device), [0] * 6, "conductance"))


def test_known_values(device):
    assert score(build_bridge(device, weight=[2] * 6 + [1]), TRIANGLES) == pytest.approx(11 / 26)
    high_id_graph = Graph.from_edges(*(np.array(ends) + 99_994 for ends in BRIDGE), n=100_000, device=device)
    assert score(high_id_graph, np.arange(100_000) >= 99_997) == pytest.approx(5 / 14)
    for scale in (1e-320, 1e-200, 1e308):
        graph = build_bridge(device, weight=[scale] * 7)
        assert score(graph, TRIANGLES) == pytest.approx(5 / 14, abs=1e-14)
        assert score(graph, TRIANGLES, "correlation") == pytest.approx(
            score(build_bridge(), TRIANGLES, "correlation")
        )


def test_pair_counts_beyond_32_bits():
    n = 200_000
    matching = build_from_pairs(np.arange(n).reshape(-1, 2), n)
    together, pairs = 2 * (n // 2) * (n // 2 - 1) // 2, n * (n - 1) // 2
    assert score(matching, np.arange(n) >= n // 2, "rand") == (pairs - together + n // 2) / pairs


@pytest.mark.parametrize("loop", [1e12, 1e15, 1e18, 1e30])
def test_the_correlation_ignores_a_loop_however_heavy(device, loop):
    weights = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7]
    loopless = Graph.from_edges(*BRIDGE, weights)
    looped = Graph.from_edges([*BRIDGE[0], 0], [*BRIDGE[1], 0], [*weights, loop], device=device)
    expected = score(loopless, TRIANGLES, "correlation")
    assert score(looped, TRIANGLES, "correlation") == pytest.approx(expected, abs=1e-12)
    assert np.array_equal(*(leiden(graph, "correlation").labels for graph in (loopless, looped)))
