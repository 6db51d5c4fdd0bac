import numpy as np
import pytest

import gpucd
from gpucd import Graph, InputError, Partition

FIRST = [frozenset({0, 1, 2}), frozenset({3, 4, 5})]
SECOND = [frozenset({0, 3}), frozenset({1, 2, 4, 5})]


@pytest.fixture
def graph():
    return Graph.from_edges(list("aabddec"), list("bcceffd"), vertices=list("fadbec"))


@pytest.mark.parametrize("convert", [list, tuple, set, iter, np.array, lambda sets: list(map(set, sets))])
def test_sets_are_communities(convert):
    assert gpucd.compare(convert(FIRST), convert(SECOND), "adjusted_rand") == pytest.approx(-8 / 37)
    assert gpucd.compare([0, 0, 0, 1, 1, 1], convert(SECOND), "adjusted_rand") == pytest.approx(-8 / 37)
    assert gpucd.compare_many([convert(FIRST)], [SECOND], "adjusted_rand")[0, 0] == pytest.approx(-8 / 37)


def test_sets_are_matched_by_name(graph):
    communities = [set("abc"), set(), set("def")]
    assert gpucd.score(graph, communities) == pytest.approx(5 / 14)
    assert gpucd.densities(graph, communities).mean_intra == 1
    assert Partition(communities).communities() == [set("abc"), set("def")]
    result = gpucd.leiden(graph, initial=communities)
    assert gpucd.compare(result.communities(), result) == 1
    assert gpucd.compare(gpucd.consensus(graph, [communities]).partition, communities) == 1


def test_igraph_clustering_is_matched_by_name_or_position(graph):
    igraph = pytest.importorskip("igraph")
    named = igraph.VertexClustering(igraph.Graph(6, vertex_attrs={"name": list("abcdef")}), [0] * 3 + [1] * 3)
    unnamed = igraph.VertexClustering(igraph.Graph(6), [0, 1] * 3)
    for clustering in (named, unnamed):
        assert gpucd.score(graph, clustering) == pytest.approx(5 / 14)
        assert gpucd.compare(gpucd.leiden(graph), clustering) == 1
    with pytest.raises(TypeError, match="Wrap them in a list"):
        gpucd.compare_many(named, named)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([{0, 1}, {1, 2}], "the vertex 1 is repeated"),
        ([{0, 1}, 2], "only sets or only labels"),
        ({0, 1, 2}, "a single set"),
        ([(0, 1), (2,)], "convert each to a set"),
        ([[0, 1], [2]], "convert each to a set"),
        ([{"a", "b"}, {"c"}], "no vertex order"),
    ],
)
def test_invalid_communities_raise(labels, message):
    with pytest.raises(InputError, match=message):
        gpucd.compare(labels, [0, 0, 1])


def test_one_list_of_sets_is_not_a_sequence_of_partitions():
    with pytest.raises(TypeError, match="Wrap them in a list"):
        gpucd.compare_many(FIRST, FIRST)
