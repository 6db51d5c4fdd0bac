"""Directed and bipartite graphs, and their partitions, written and read back."""

import struct
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io
from scipy import sparse

from gpucd import Graph, InputError, Partition, read_graph, read_labels, write_graph, write_labels
from tests.io.test_read_formats import VERSION_1
from tests.io.test_write_communities import SUFFIXES, read_with_networkx

pytestmark = pytest.mark.filterwarnings("error")
DATA = Path(__file__).parents[1] / "data"
NAMED_SUFFIXES = ["gpucd", "csv", "tsv", "txt", "parquet", "net", "paj", *SUFFIXES]


def sample_matrix(shape, is_weighted, seed=0):
    """Return a matrix whose last row and column are empty."""
    rng = np.random.default_rng(seed)
    matrix = (rng.random(shape) < 0.3) * (rng.random(shape) if is_weighted else 1)
    matrix[-1], matrix[:, -1] = 0, 0
    return matrix


def build_bipartite(rows, columns, is_weighted=False):
    matrix = sample_matrix((len(rows), len(columns)), is_weighted, seed=3)
    return Graph(matrix, bipartite=True, names=(rows, columns))


GRAPHS = {
    "directed": lambda: Graph(sample_matrix((9, 9), False), directed=True),
    "directed and weighted": lambda: Graph(sample_matrix((9, 9), True), directed=True),
    "reciprocal": lambda: Graph.from_edges([0, 1, 1, 2], [1, 0, 2, 1], [2, 2, 3, 3], directed=True),
    "directed and named": lambda: Graph.from_edges(list("abb"), ["b", "a", "source"], directed=True),
    "directed without edges": lambda: Graph(np.zeros((2, 2)), directed=True),
    "bipartite": lambda: Graph(sample_matrix((5, 8), False), bipartite=True),
    "square and weighted": lambda: Graph(sample_matrix((6, 6), True), bipartite=True),
    "bipartite without edges": lambda: Graph(np.zeros((2, 3)), bipartite=True),
    "no isolated vertices": lambda: Graph(np.eye(3), bipartite=True),
    "shared integers": lambda: build_bipartite([3, 1, 2], [2, 7, 1, 3]),
    "shared strings": lambda: build_bipartite(["a", "b", "=c"], ["=c", "b", "d"], True),
    "integers and strings": lambda: build_bipartite([7, 8, 9], ["7", "x", "007"]),
    "disjoint names": lambda: build_bipartite(["ann", "bo", "cy"], [10, 20, 30]),
    "prefixed names": lambda: build_bipartite(["row:a", "row:b"], ["column:a", "column:c"]),
    "titles as names": lambda: Graph.from_edges(["row_vertex", "a"], ["column_vertex"] * 2, bipartite=True),
}


def describe_graph(graph):
    """Return the kind, the vertices and the edges, with the indices as the default names."""
    entries = graph.to_scipy().tocoo()
    axes = (graph.row_names, graph.column_names) if graph.is_bipartite else (graph.names, graph.names)
    rows, columns = (range(n) if a is None else a.tolist() for a, n in zip(axes, entries.shape, strict=True))
    edges = zip(entries.row, entries.col, entries.data, strict=True)
    return graph.kind, set(rows), set(columns), {(rows[u], columns[v]): w for u, v, w in edges}


@pytest.mark.parametrize("suffix", NAMED_SUFFIXES)
@pytest.mark.parametrize("case", GRAPHS)
def test_round_trip(case, suffix, tmp_path):
    graph = GRAPHS[case]()
    write_graph(graph, path := tmp_path / f"g.{suffix}")
    assert describe_graph(read_graph(path, **{graph.kind: True})) == describe_graph(graph)
    if graph.is_bipartite:  # without the keyword, the sides stay apart or the error names it
        try:
            loaded = read_graph(path)
        except InputError as error:
            assert suffix in ("csv", "tsv", "txt", "parquet") and "Pass bipartite=True" in str(error)
        else:
            assert (loaded.n_vertices, loaded.n_edges) == (graph.n_vertices, graph.n_edges)
            assert loaded.is_bipartite == (suffix == "gpucd")


@pytest.mark.parametrize("suffix", ["npz", "mtx"])
@pytest.mark.parametrize("case", [case for case in GRAPHS if GRAPHS[case]().names is None])
def test_round_trip_of_matrices(case, suffix, tmp_path):
    graph = GRAPHS[case]()
    write_graph(graph, path := tmp_path / f"g.{suffix}")
    loaded, expected = read_graph(path, **{graph.kind: True}), graph.to_scipy().toarray()
    assert loaded.kind == graph.kind and np.array_equal(loaded.to_scipy().toarray(), expected)
    assert np.array_equal((sparse.load_npz if suffix == "npz" else scipy.io.mmread)(path).toarray(), expected)
    if graph.is_bipartite:
        with pytest.raises(InputError, match="Pass bipartite=True"):
            read_graph(path)


def test_matrix_market_keeps_the_numbers_of_each_side(tmp_path):
    write_graph(graph := build_bipartite([3, 1, 2], [2, 4, 1, 3], True), tmp_path / "g.mtx")
    assert describe_graph(read_graph(tmp_path / "g.mtx", bipartite=True)) == describe_graph(graph)
    with pytest.warns(UserWarning, match="does not store names"):
        write_graph(GRAPHS["shared integers"](), tmp_path / "g.mtx")


def test_unsupported_kinds(tmp_path):
    for kind in ("directed", "bipartite"):
        with pytest.raises(InputError, match=f"METIS format does not support {kind} graphs"):
            write_graph(GRAPHS[kind](), tmp_path / "g.graph")
    graph = Graph(np.zeros((0, 2)), bipartite=True)
    with pytest.raises(InputError, match="empty side"):
        write_graph(graph, tmp_path / "g.csv")
    assert not list(tmp_path.iterdir())
    for suffix in ("gpucd", "graphml", "net"):
        write_graph(graph, path := tmp_path / f"g.{suffix}")
        assert describe_graph(read_graph(path, bipartite=True)) == describe_graph(graph)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_networkx_reads_the_kind(suffix, tmp_path):
    write_graph(graph := GRAPHS["directed and named"](), path := tmp_path / f"g.{suffix}")
    assert describe_graph(Graph(read_with_networkx(path))) == describe_graph(graph)
    write_graph(Graph.from_edges(["a", "b"], ["a", "a"], bipartite=True), path)
    network = read_with_networkx(path)
    assert dict(network.nodes(data="bipartite")) == {"row:a": 0, "row:b": 0, "column:a": 1}
    assert list(network.edges) == [("row:a", "column:a"), ("row:b", "column:a")]


@pytest.mark.parametrize("kind", ["directed", "bipartite"])
def test_igraph_reads_the_kind_of_pajek_files(kind, tmp_path):
    igraph = pytest.importorskip("igraph")
    write_graph(graph := GRAPHS[kind](), tmp_path / "g.net")
    loaded = Graph(igraph.Graph.Read_Pajek(str(tmp_path / "g.net")), bipartite=kind == "bipartite")
    assert loaded.kind == kind and (loaded.to_scipy() != graph.to_scipy()).nnz == 0


@pytest.mark.parametrize("case", ["directed and weighted", "shared strings"])
def test_devices_give_the_same_files_and_graphs(case, tmp_path, device):
    graph = GRAPHS[case]().to(device)
    for suffix in ("gpucd", "csv", "parquet", "gexf"):
        write_graph(graph, path := tmp_path / f"g.{suffix}")
        loaded = read_graph(path, device=device, **{graph.kind: True})
        assert loaded.device == graph.device and describe_graph(loaded) == describe_graph(graph)


def test_undirected_graphs_are_still_written_as_version_1(tmp_path):
    write_graph(read_graph(VERSION_1), tmp_path / "g.gpucd")
    assert (tmp_path / "g.gpucd").read_bytes() == VERSION_1.read_bytes()


def test_version_2_of_the_native_format_opens():
    """Every release must pass this with the files as they are."""
    directed, bipartite = (DATA / f"version-2-{kind}.gpucd" for kind in ("directed", "bipartite"))
    edges = {("a", "b"): 2, ("b", "a"): 0.5, ("b", "b"): 1}
    assert describe_graph(read_graph(directed)) == ("directed", set("abc"), set("abc"), edges)
    assert read_graph(directed).to_undirected().to_scipy()[0, 1] == 2.5
    assert describe_graph(read_graph(directed, weight=None))[3] == dict.fromkeys(edges, 1)
    expected = "bipartite", {1, 2}, {1, "x"}, {(1, 1): 1, (2, "x"): 3}
    assert describe_graph(read_graph(bipartite)) == expected
    assert read_graph(bipartite, weight=None).is_bipartite
    for path, other_kind in ((directed, "bipartite"), (bipartite, "directed"), (VERSION_1, "bipartite")):
        assert struct.unpack("<I", path.read_bytes()[8:12]) == (1 if path == VERSION_1 else 2,)
        with pytest.raises(InputError, match=f"{other_kind}=True does not apply: the saved graph is"):
            read_graph(path, **{other_kind: True})
    both_directions = read_graph(VERSION_1, directed=True)
    assert (
        both_directions.is_directed
        and (both_directions.to_scipy() != read_graph(VERSION_1).to_scipy()).nnz == 0
    )


def test_corruption_of_version_2_is_detected(tmp_path):
    data, path = (DATA / "version-2-bipartite.gpucd").read_bytes(), tmp_path / "g.gpucd"
    for position in range(len(data)):
        for corrupted in (
            data[:position],
            data[:position] + bytes([data[position] ^ 3]) + data[position + 1 :],
        ):
            path.write_bytes(corrupted)
            with pytest.raises(InputError, match=r"corrupt|Upgrade"):
                read_graph(path)
    graph = GRAPHS["no isolated vertices"]()
    write_graph(Graph.from_data(graph.data._replace(n_rows=2), graph.backend), path)
    with pytest.raises(InputError, match="not a graph"):
        read_graph(path)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet", "paj", *SUFFIXES])
@pytest.mark.parametrize("case", [case for case in GRAPHS if GRAPHS[case]().is_bipartite])
def test_round_trip_of_bipartite_labels(case, suffix, tmp_path):
    graph, path = GRAPHS[case](), tmp_path / f"p.{suffix}"
    labels = np.arange(graph.n_vertices) % 3
    partition = Partition(labels, names=graph.names)
    partition.n_rows = graph.n_rows
    is_table = suffix in ("csv", "tsv", "parquet")
    write_labels(partition, path) if is_table else write_graph(graph, path, labels=partition)
    loaded = read_labels(path, graph)
    assert loaded.names is None if graph.names is None else loaded.names.tolist() == graph.names.tolist()
    assert loaded.row_labels.tolist() + loaded.column_labels.tolist() == labels.tolist()
    loaded = read_labels(path)
    assert loaded.labels.tolist() == labels.tolist()
    if graph.names is not None and (suffix != "paj" or "shared" in case):  # Pajek needs the prefixes
        assert loaded.names.tolist() == graph.names.tolist()


def test_tables_of_bipartite_labels(tmp_path):
    graph, path = Graph.from_edges([1, 2], [1, 1], bipartite=True, vertices=([1, 2], [1])), tmp_path / "p.csv"
    partition = Partition({("column", 1): "x", ("row", 1): "x", ("row", 2): "y"})
    write_labels(partition, path)
    assert pd.read_csv(path).to_dict("list") == {
        "side": ["column", "row", "row"],
        "vertex": [1, 1, 2],
        "community": list("xxy"),
    }
    partition.to_series().to_csv(path)
    assert read_labels(path, graph).to_series().tolist() == list("xyx")
    path.write_text("vertex,community\n1,x\n2,y\n")
    with pytest.raises(InputError, match="Both a row and a column are named 1"):
        read_labels(path, graph)
    path.write_text("vertex,side,community\n" + "".join(f"{i},row,x\n" for i in range(200)) + "1,left,x\n")
    with pytest.raises(InputError, match="line 202: 'left' is not one of"):
        read_labels(path)
    for text in ("vertex,community\n7,x\nann,y\n", "side,vertex,community\ncolumn,7,x\nrow,ann,y\n"):
        path.write_text(text)
        for other in (Graph([("ann", 7)], bipartite=True), Graph([("ann", 7)])):
            assert read_labels(path, other)["ann"] == "y"
