import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gpucd
from gpucd import Graph, InputError


@pytest.mark.parametrize(
    "annotations",
    [
        [0, np.nan, 0, 1, 1, 1],
        ["x", None, "x", "y", "y", "y"],
        np.ma.array([0, 0, 0, 1, 1, 1], mask=[0, 1, 0, 0, 0, 0]),
        pd.Series([0, None, 0, 1, 1, 1], dtype="Int64")[::-1],
        pd.Series(["x", None, "x", "y", "y", "y"], dtype="category"),
        pd.Series(["x", None, "x", "y", "y", "y"], dtype="string"),
    ],
)
def test_comparison_drops_missing_labels(annotations, device):
    candidate, options = gpucd.Partition([0, 0, 0, 0, 1, 1]), {"missing": "drop", "device": device}
    assert gpucd.pair_counts(annotations, candidate, **options) == (2, 2, 2, 4)
    assert gpucd.compare_many([candidate], [annotations], "rand", **options).tolist() == [[0.6]]
    assert gpucd.contingency(annotations, candidate, **options).toarray().tolist() == [[2, 0], [1, 2]]
    path = Graph.from_edges(range(5), range(1, 6))
    assert gpucd.pair_counts(path, annotations, **options) == (2, 1, 2, 5)
    with pytest.raises(InputError):
        gpucd.compare(annotations, candidate)


def test_score_uses_the_labeled_subgraph(device):
    network = nx.karate_club_graph()
    network.add_weighted_edges_from([(0, 0, 2), (1, 1, 3)])
    clubs = dict(network.nodes(data="club"))
    labels = {vertex: None if vertex % 5 == 0 else clubs[vertex] for vertex in range(32)} | {99: "other"}
    subgraph = network.subgraph(vertex for vertex in range(32) if vertex % 5)
    kept = {vertex: clubs[vertex] for vertex in subgraph}
    expected = nx.community.modularity(subgraph, nx.utils.groups(kept).values())
    graph = Graph(network, device=device)
    assert gpucd.score(graph, labels, missing="drop") == pytest.approx(expected)
    expected = gpucd.score(subgraph, kept, gpucd.Quality({vertex: vertex for vertex in subgraph}))
    assert gpucd.score(graph, labels, gpucd.Quality(range(34)), missing="drop") == pytest.approx(expected)


def test_assess_uses_the_labeled_subgraph():
    graph = Graph.from_edges([0, 0, 1, 3, 3, 4, 2], [1, 2, 2, 4, 5, 5, 3], device="cpu")
    labels = [None, "a", "a", "b", "b", "b"]
    result = gpucd.assess(graph, labels, fitted=False, null_graphs=0, missing="drop")
    assert result.gamma == pytest.approx(5 / 6) == gpucd.densities(graph, labels, missing="drop").gamma
    assert result.partition.names.tolist() == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("labels", "message"),
    [({"0": 0, 1: 1}, "which is not 0"), ([None, None], "no label for any vertex"), ([0], "1 entries")],
)
def test_drop_does_not_hide_a_mismatch(labels, message):
    with pytest.raises(InputError, match=message):
        gpucd.score(Graph.from_edges([0], [1]), labels, missing="drop")


def test_vertices_that_initial_lacks_start_alone(device):
    graph = Graph.from_edges(list("aabddec"), list("bcceffd"), device=device)
    for initial in ({"f": 7, "a": 7, "b": 1}, [{"a", "f"}, {"b"}]):
        result = gpucd.leiden(graph, initial=initial, fixed=[True] * 6)
        assert result.communities() == [{"a", "f"}, {"b"}, {"c"}, {"d"}, {"e"}]
    unnamed = Graph.from_edges(range(3), range(1, 4), device=device)
    result = gpucd.louvain(unnamed, initial=gpucd.Partition([0, 0]), fixed=[True] * 4)
    assert result.labels.tolist() == [0, 0, 1, 2]


@pytest.mark.parametrize(
    ("initial", "message"),
    [({"0": 0}, "which is not 0"), ({0: 0, 9: 0}, "no vertex has, such as 9"), ([0, 0], "2 entries")],
)
def test_partial_initial_does_not_hide_a_mismatch(initial, message):
    with pytest.raises(InputError, match=message):
        gpucd.leiden(Graph.from_edges([0, 1], [1, 2]), initial=initial)
