"""The `min_size` argument."""

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

import gpucd
from gpucd import Graph, leiden
from tests.graphs import build_irregular, build_oriented


@pytest.mark.parametrize("options", [{"resolution": 6}, {"quality": "cpm"}, {"quality": "correlation"}])
def test_only_small_components_remain_small(options):
    for seed in range(12):
        graph, min_size = build_irregular(seed), 3 + seed
        plain, merged = leiden(graph, **options), leiden(graph, min_size=min_size, **options)
        adjacency = graph.to_scipy()
        components = connected_components(adjacency)[1]
        is_small = merged.sizes[merged.labels] < min_size
        assert np.array_equal(is_small, np.bincount(components)[components] < min_size)
        assert len(set(zip(plain.labels, merged.labels, strict=True))) == plain.n_communities  # only merges
        for community in range(merged.n_communities):
            members = merged.labels == community
            assert connected_components(adjacency[members][:, members])[0] == 1
            assert (plain.sizes[np.unique(plain.labels[members])] >= min_size).sum() <= 1
        assert merged.quality == pytest.approx(gpucd.score(graph, merged, **options), nan_ok=True)


@pytest.mark.parametrize("kind", ["undirected", "directed", "bipartite"])
def test_a_small_community_joins_its_best_neighbor(device, kind):
    checked_count = 0
    for seed in range(10):
        graph = build_oriented(kind.removeprefix("un"), seed, 50, True)
        graph = graph.to_undirected() if kind == "undirected" else graph
        plain = leiden(graph, resolution=1.5)
        small = plain.labels[graph.degrees > 0].max()
        if plain.sizes[small] == plain.sizes[small - 1]:
            continue
        adjacency = graph.to_undirected().to_scipy()
        neighbors = set(plain.labels[adjacency[plain.labels == small].indices]) - {small}
        candidates = (np.where(plain.labels == small, neighbor, plain.labels) for neighbor in neighbors)
        expected = max(gpucd.score(graph, labels, resolution=1.5) for labels in candidates)
        merged = leiden(graph, resolution=1.5, min_size=plain.sizes[small] + 1, device=device)
        assert merged.quality == pytest.approx(expected, abs=1e-12)
        checked_count += 1
    assert checked_count >= 3


def test_singletons_of_a_long_path_merge_into_pieces():
    n = 5000
    sizes = leiden(Graph.from_edges(range(n - 1), range(1, n)), "cpm", 2, min_size=10).sizes
    assert 10 <= sizes.min() <= sizes.max() < 50


def test_fixed_vertices_stay_apart():
    star = Graph.from_edges([0, 0, 0], [1, 2, 3])
    partition = leiden(star, "cpm", 2, initial=range(4), fixed=[False, True, True, True], min_size=4)
    assert len(set(partition.labels[1:])) == partition.n_communities == 3


def test_batches_equal_single_calls():
    graphs = [build_irregular(seed) for seed in range(6)]
    for graph, partition in zip(graphs, gpucd.detect_many(graphs, resolution=4, min_size=6), strict=True):
        assert np.array_equal(partition.labels, leiden(graph, resolution=4, min_size=6).labels)


@pytest.mark.parametrize("options", [{"min_size": 0}, {"min_size": 2.5}, {"min_size": 2, "n_communities": 2}])
def test_invalid_arguments(options):
    with pytest.raises(gpucd.InputError, match="min_size"):
        leiden(Graph.from_edges([0, 1], [1, 2]), **options)


def test_spectral_count_excludes_min_size():
    with pytest.raises(gpucd.InputError, match="n_communities or min_size"):
        gpucd.detect_many([build_irregular(0)], optimizer="spectral", n_communities=3, min_size=2)
