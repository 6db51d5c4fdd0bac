"""Graph inputs that other functions convert: weight attributes, edge tuples and AnnData."""

import sys

import numpy as np
import pytest

import gpucd

nx = pytest.importorskip("networkx")
EDGES = [(0, 1), (0, 2), (1, 2), (3, 4), (3, 5), (4, 5), (2, 3)]


@pytest.mark.parametrize("detect", [gpucd.leiden, gpucd.louvain])
def test_detection_takes_a_weight_attribute(detect):
    graph = nx.karate_club_graph()
    nx.set_edge_attributes(graph, {edge: 1 + sum(edge) % 5 for edge in graph.edges}, "count")
    for weight in "weight", "count", None:
        for data in graph, nx.to_pandas_edgelist(graph), list(graph.edges(data=True)):
            partition = detect(data, weight=weight)
            expected = nx.community.modularity(graph, partition.communities(), weight)
            assert partition.quality == pytest.approx(expected)
    for data in gpucd.Graph(graph), nx.to_numpy_array(graph):
        assert detect(data, weight=None).quality == detect(graph, weight=None).quality
        with pytest.raises(gpucd.InputError, match="does not apply"):
            detect(data, weight="count")
    with pytest.raises(gpucd.InputError, match=r"No edge has the attribute 'size'.* weight=None\.$"):
        detect(graph, weight="size")


def test_a_list_of_tuples_is_one_graph_except_where_partitions_are_expected():
    labels = (0, 0, 0, 1, 1, 1)
    assert [partition.n_communities for partition in gpucd.detect_many(EDGES)] == [2]
    assert gpucd.heuristic_latitude(EDGES, labels) == gpucd.heuristic_latitude([EDGES], [labels])
    assert gpucd.compare_many([labels], [labels, labels[::-1]]).tolist() == [[1, 1]]


def test_an_anndata_is_its_neighbor_graph():
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "cupy", None)  # AnnData imports submodules that the fake CuPy lacks
        adata = pytest.importorskip("anndata").AnnData(np.zeros((6, 2)))
    adata.obs_names = list("abcdef")
    with pytest.raises(gpucd.InputError, match=r"scanpy\.pp\.neighbors"):
        gpucd.leiden(adata)
    adata.obsp["connectivities"] = matrix = gpucd.Graph(EDGES).to_scipy()
    partition = gpucd.leiden(adata)
    assert partition.communities() == [set("abc"), set("def")]
    assert len(gpucd.detect_many(adata)) == 1
    assert gpucd.compare(adata, partition) == gpucd.compare(matrix, partition.labels)
    adata.obsp["other"], adata.uns["neighbors"] = 2 * matrix, {"connectivities_key": "other"}
    assert gpucd.Graph(adata).is_weighted and not gpucd.Graph(adata, weight=None).is_weighted
