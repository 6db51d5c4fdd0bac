"""Construction of directed and bipartite graphs, and subgraphs."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import gpucd
from gpucd import Graph, InputError


def create_matrix(seed, shape, is_weighted=True):
    rng = np.random.default_rng(seed)
    return (rng.random(shape) < 0.3) * (rng.integers(1, 9, shape) / 2 if is_weighted else 1.0)


def to_dense(graph):
    return graph.to_scipy().toarray()


@pytest.mark.parametrize("is_weighted", [False, True])
def test_directed_inputs_agree(device, is_weighted):
    matrix = create_matrix(1, (12, 12), is_weighted)
    sources, targets = np.nonzero(matrix)
    order = np.random.default_rng(0).permutation(len(sources))
    columns = sources[order], targets[order], matrix[sources, targets][order]
    table = pd.DataFrame(dict(zip(["source", "target", "weight"], columns, strict=True)))
    graphs = [Graph(data, directed=True, device=device) for data in (matrix, sparse.csc_array(matrix), table)]
    graphs.append(Graph.from_edges(*columns, directed=True, device=device))
    graphs += [Graph(graphs[0]), pickle.loads(pickle.dumps(graphs[0])), graphs[0].to("cpu")]
    for graph in graphs:
        assert (graph.kind, graph.n_edges, graph.is_weighted) == ("directed", len(sources), is_weighted)
        np.testing.assert_array_equal(to_dense(graph), matrix)
        np.testing.assert_array_equal(
            to_dense(graph.to_undirected()), matrix + matrix.T - np.diag(matrix.diagonal())
        )
    np.testing.assert_array_equal(to_dense(Graph(graphs[0], weight=None)), matrix > 0)
    np.testing.assert_array_equal(to_dense(Graph(graphs[0], symmetrize="max")), np.maximum(matrix, matrix.T))


def test_directed_objects_keep_their_direction():
    nx, igraph = pytest.importorskip("networkx"), pytest.importorskip("igraph")
    matrix = create_matrix(2, (9, 9))
    for data in nx.DiGraph(matrix), nx.MultiDiGraph(matrix), igraph.Graph.Weighted_Adjacency(matrix):
        graph = Graph(data)
        np.testing.assert_array_equal(to_dense(graph), matrix)
        np.testing.assert_array_equal(nx.to_numpy_array(graph.to_networkx()), matrix)
        np.testing.assert_array_equal(graph.to_igraph().get_adjacency(attribute="weight").data, matrix)
        assert Graph(data, symmetrize="sum").kind == "undirected"
        with pytest.raises(InputError, match="The graph is directed"):
            Graph(data, directed=False)
    undirected = nx.Graph(matrix + matrix.T)
    expected = nx.to_numpy_array(undirected.to_directed())
    np.testing.assert_array_equal(to_dense(Graph(undirected, directed=True)), expected)


def test_duplicates_are_merged_per_direction():
    columns = [0, 0, 1], [1, 1, 0]
    with pytest.warns(UserWarning, match="1 record"):
        assert to_dense(Graph.from_edges(*columns, directed=True)).tolist() == [[0, 1], [1, 0]]
    with pytest.warns(UserWarning, match="added up"):
        assert to_dense(Graph.from_edges(*columns, [1, 2, 5], directed=True)).tolist() == [[0, 3], [5, 0]]
    assert to_dense(Graph.from_edges(*columns, duplicates="sum", directed=True)).tolist() == [[0, 2], [1, 0]]
    graph = Graph.from_edges(*columns, [2, 1, 5], duplicates="max", directed=True)
    assert to_dense(graph).tolist() == [[0, 2], [5, 0]]


@pytest.mark.parametrize("shape", [(7, 11), (6, 6), (3, 0)])
def test_biadjacency_matrix(device, shape):
    matrix = create_matrix(3, shape)
    rows, columns = np.nonzero(matrix)
    graphs = [Graph(data, bipartite=True, device=device) for data in (matrix, sparse.csr_array(matrix))]
    graphs.append(
        Graph.from_edges(rows, columns, matrix[rows, columns], shape, bipartite=True, device=device)
    )
    for graph in *graphs, Graph(graphs[0]), pickle.loads(pickle.dumps(graphs[0])):
        assert (graph.kind, graph.n_rows, graph.n_columns, graph.names) == ("bipartite", *shape, None)
        assert graph.n_edges == len(rows)
        np.testing.assert_array_equal(to_dense(graph), matrix)


ORDERS = pd.DataFrame({"customer": [1, 1, 2, 3, 3], "product": [1, 2, 1, 7, 2]})


def test_sides_have_separate_names(device):
    crosstab = pd.crosstab(ORDERS["customer"], ORDERS["product"])
    names = [1, 2, 3], [1, 2, 7]
    for graph in (
        Graph(ORDERS, bipartite=True, device=device),
        Graph(list(ORDERS.itertuples(index=False, name=None)), bipartite=True, device=device),
        Graph(crosstab, bipartite=True, device=device),
        Graph(crosstab.astype(bool).rename_axis(columns=None), bipartite=True, device=device),
        Graph(crosstab.to_numpy(), bipartite=True, names=names, device=device),
        Graph.from_edges(*ORDERS.to_numpy().T, vertices=names, bipartite=True, device=device),
    ):
        assert (graph.row_names.tolist(), graph.column_names.tolist()) == names
        assert graph.names[[0, 3]].tolist() == [("row", 1), ("column", 1)]
        np.testing.assert_array_equal(to_dense(graph), crosstab)


def test_bipartite_objects():
    nx = pytest.importorskip("networkx")
    pytest.importorskip("igraph")
    women = nx.davis_southern_women_graph()
    shuffled = nx.Graph()
    shuffled.add_nodes_from(sorted(women.nodes(data=True)))
    shuffled.add_edges_from(women.edges)
    graph = Graph(shuffled, bipartite=True)
    expected = nx.bipartite.biadjacency_matrix(
        women, sorted(women.graph["top"]), sorted(women.graph["bottom"])
    )
    for data in graph, graph.to_networkx(), graph.to_igraph():
        converted = Graph(data, bipartite=True)
        np.testing.assert_array_equal(to_dense(converted), expected.toarray())
        assert converted.row_names.tolist() == sorted(women.graph["top"])
    shuffled.add_edge("E1", "E2")
    with pytest.raises(InputError, match=r"both ends of the edge \('E1', 'E2'"):
        Graph(shuffled, bipartite=True)
    with pytest.raises(InputError, match="the attribute 'bipartite'"):
        Graph(nx.path_graph(3), bipartite=True)


def test_labels_of_a_bipartite_graph_are_matched_by_side():
    graph = Graph(ORDERS, bipartite=True)
    partition = gpucd.Partition([0, 0, 1, 0, 1, 1], names=graph.names)
    series = partition.to_series()
    assert series["column"].to_dict() == {1: 0, 2: 1, 7: 1}
    assert (partition["row", 2], partition["column", 2], partition[7]) == (0, 1, 1)
    reordered = gpucd.Partition(series.iloc[::-1], names=graph.names)
    assert (reordered.row_labels.tolist(), reordered.column_labels.tolist()) == ([0, 0, 1], [0, 1, 1])
    with pytest.raises(InputError, match="Both a row and a column are named 1"):
        partition[1]
    with pytest.raises(InputError, match="Both a row and a column are named 1"):
        gpucd.Partition({1: 0, 2: 0, 3: 1, 7: 1}, names=graph.names)
    distinct = Graph([("ann", "tea"), ("bob", "jam")], bipartite=True)
    labels = gpucd.Partition({"jam": 5, "ann": 4, "bob": 5, "tea": 4}, names=distinct.names)
    assert labels.labels.tolist() == [0, 1, 1, 0]
    assert not hasattr(gpucd.Partition([0, 1]), "row_labels")


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (np.ones((3, 4)), {}, "must be square.*bipartite=True"),
        (np.ones((3, 4)), {"directed": True}, "must be square"),
        (np.triu(np.ones((3, 3))), {}, "not symmetric.*directed=True"),
        (np.ones((3, 3)), {"directed": True, "bipartite": True}, "not both"),
        (np.ones((3, 3)), {"directed": True, "symmetrize": "sum"}, "not both"),
        (np.ones((3, 3)), {"directed": "yes"}, "True or False"),
        (np.ones((2, 3)), {"bipartite": True, "names": ["a", "b"]}, "must be a pair"),
        (np.ones((2, 3)), {"bipartite": True, "names": (["a", "b"], ["c"])}, "1 entries for 3 columns"),
        (-np.eye(2, 3), {"bipartite": True}, r"\(0, 0\) has weight -1"),
        (
            pd.DataFrame(np.ones((5, 4), int), columns=list("abcd")),
            {"bipartite": True},
            "may be a biadjacency",
        ),
        (pd.DataFrame(np.ones((5, 3), int)), {"bipartite": True}, "may be a biadjacency"),
    ],
)
def test_invalid_input(data, options, message):
    with pytest.raises(InputError, match=message):
        Graph(data, **options)


@pytest.mark.parametrize("kind", ["undirected", "directed"])
def test_subgraph_equals_the_submatrix(device, kind):
    matrix, names = create_matrix(4, (10, 10)), list("jihgfedcba")
    matrix = matrix if kind == "directed" else matrix + matrix.T
    graph, kept = Graph(matrix, names=names, directed=kind == "directed", device=device), [1, 2, 6, 9]
    mask = np.isin(np.arange(10), kept)
    named_mask = pd.Series(mask, names).sort_index()
    for vertices in ["a", "i", "d", "h", "a"], set("aidh"), mask, named_mask, named_mask.to_dict():
        subgraph = graph.get_subgraph(vertices)
        assert (subgraph.kind, subgraph.device, "".join(subgraph.names)) == (kind, graph.device, "ihda")
        np.testing.assert_array_equal(to_dense(subgraph), matrix[np.ix_(kept, kept)])
    assert graph.get_subgraph([]).n_vertices == 0


def test_subgraph_without_names_is_named_by_index():
    matrix = create_matrix(5, (4, 5))
    subgraph = Graph(matrix, bipartite=True).get_subgraph([8, 1, 3, 5])
    np.testing.assert_array_equal(to_dense(subgraph), matrix[np.ix_([1, 3], [1, 4])])
    assert (subgraph.row_names.tolist(), subgraph.column_names.tolist()) == ([1, 3], [1, 4])
    graph, partition = Graph(matrix, bipartite=True), gpucd.leiden(subgraph)
    assert gpucd.score(graph, partition, missing="drop") == partition.quality
    assert graph.get_subgraph(subgraph.names).names.tolist() == subgraph.names.tolist()
    labels = {(side, i): i % 2 for side, count in (("column", 5), ("row", 4)) for i in range(count)}
    assert gpucd.score(graph, labels) == gpucd.score(graph, [0, 1, 0, 1, 0, 1, 0, 1, 0])
    path = Graph.from_edges([0, 1, 2], [1, 2, 3])
    assert path.get_subgraph(range(1, 3)).names.tolist() == [1, 2]
    for vertices, message in ([4], "4, which is not a vertex"), (["1"], "convert"), ([True], "mask of 1"):
        with pytest.raises(InputError, match=message):
            path.get_subgraph(vertices)
