"""Similar inputs on both sides of each ambiguity check: one is read, and the other raises."""

import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
from scipy import sparse

from gpucd import Graph, InputError, compare, read_graph, read_labels
from tests.io.test_table_advice import EDGES, format_edges, get_edges, run_cli

LABEL_ROWS = "".join(f"p{v} {v // 3}\n" for v in range(6))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table"


def format_weighted_edges(weights):
    return "".join(f"{u} {v} {weight}\n" for (u, v), weight in zip(EDGES, weights, strict=True))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (format_weighted_edges(range(7)), "timestamps"),
        (format_weighted_edges([500, 20, 0, 80, 7000, 3, 9]), "timestamps"),
        (format_edges("{u} {v} 1{i}", "# i j time\n# exported by a script\n"), "'time' may or may not"),
        (format_edges("{u} {v} 1{i}", "# i j time (s)\n"), "'time' may or may not"),
        (format_edges("140 {u} {v}"), "source=1 and target=2"),
        ("".join(f"{i // 2} {u} {v}\n" for i, (u, v) in enumerate(EDGES)), "source=1 and target=2"),
        (format_edges("p{u} p{v}", "6 7\n"), "line 1: .*may be a header"),
        (format_edges("p{u},p{v}") + "Gesamt,7\n", "line 8: .*row of totals"),
        ("0,1\n" + "".join(f"{v},{(v + 2) % 30}\n" for v in range(27, -1, -1)), "header of column numbers"),
    ],
)
def test_ambiguous_edge_lists_raise(path, text, message):
    path.write_text(text)
    with pytest.raises(InputError, match=message):
        read_graph(path)


def test_hubs_with_small_weights_are_not_contacts(path):
    expected = {(u, v): 1 + u * v % 7 + u for u in range(3) for v in range(3, 11)} | {(0, 3): 3}
    path.write_text("".join(f"{u} {v} {weight}\n" for (u, v), weight in expected.items()))
    assert get_edges(read_graph(path)) == expected


def test_zero_among_weights_is_no_edge(path):
    weights = [0.5, 0.25, 0, 1, 0.75, 2, 1]
    path.write_text(format_weighted_edges(weights))
    assert get_edges(read_graph(path)) == {edge: w for edge, w in zip(EDGES, weights, strict=True) if w}


@pytest.mark.parametrize("title", ["Class 5", "Class 1", "Table 1", "Cohort 12"])
def test_title_above_numeric_labels_raises(path, title):
    path.write_text(f"{title}\n{LABEL_ROWS}")
    with pytest.raises(InputError, match=r"line 1: .*may be a header.*vertex=0 and label=1"):
        read_labels(path)
    assert len(read_labels(path, vertex=0, label=1)) == 7


def test_first_vertex_may_be_a_singleton(path):
    path.write_text(f"ann 2\n{LABEL_ROWS}")
    assert read_labels(path)["ann"] == 2


@pytest.mark.parametrize("file_format", ["csv", "mtx", "npz"])
def test_matrix_files_agree_with_graph(tmp_path, file_format):
    def write_matrix(matrix):
        path = tmp_path / f"matrix.{file_format}"
        if file_format == "csv":
            np.savetxt(path, matrix, delimiter=",")
        elif file_format == "mtx":
            scipy.io.mmwrite(path, sparse.coo_array(matrix), symmetry="general")
        else:
            sparse.save_npz(path, sparse.csr_array(matrix))
        return path

    matrix = Graph(EDGES).to_scipy().toarray() / 3
    assert (read_graph(write_matrix(np.triu(matrix))).to_scipy().toarray() == matrix).all()
    matrix[0, 1] *= 1 + 1e-15
    assert (read_graph(write_matrix(matrix)).to_scipy() != Graph(matrix).to_scipy()).nnz == 0
    matrix[0, 1] = 5
    with pytest.raises(InputError, match=r'not symmetric.*duplicates="sum".*duplicates="max"'):
        read_graph(write_matrix(matrix))
    for rule in ("sum", "max"):
        expected = Graph(matrix, symmetrize=rule).to_scipy()
        assert (read_graph(write_matrix(matrix), duplicates=rule).to_scipy() != expected).nnz == 0


def test_commented_size_line(path):
    path.write_text("%MatrixMarket matrix coordinate pattern symmetric\n% 4 4 2\n2 1\n3 1\n")
    graph = read_graph(path)
    assert (graph.n_vertices, get_edges(graph)) == (4, {(1, 2): 1, (1, 3): 1})


@pytest.mark.parametrize("write_file", [nx.write_gml, nx.write_graphml])
def test_omitted_weight_is_one_as_in_networkx(path, write_file):
    graph = nx.Graph(EDGES)
    graph.edges[2, 3]["weight"] = 2.5
    write_file(graph, path)
    with pytest.warns(UserWarning, match="6 edge.* have no 'weight'"):
        assert get_edges(read_graph(path)) == get_edges(Graph(graph))


@pytest.mark.parametrize("container", [dict, pd.Series])
@pytest.mark.parametrize("collection", [frozenset, tuple])
def test_communities_by_key_are_not_labels(container, collection):
    first, second = collection([0, 1, 2]), collection([3, 4, 5])
    with pytest.raises(InputError, match="one set per community"):
        compare(container({0: first, 1: second}), [0, 1])
    assert compare(container({0: first, 1: first, 2: second}), [7, 7, 3], "adjusted_rand") == 1


def test_compare_selects_a_pajek_partition(tmp_path, path):
    path.write_text("*Partition a\n*Vertices 3\n1\n2\n2\n*Partition b\n*Vertices 3\n1\n1\n2\n")
    (reference := tmp_path / "reference.csv").write_text("vertex,community\n1,x\n2,x\n3,y\n")
    assert "--label 0" in run_cli("compare", reference, path).output
    for paths in ((reference, path), (path, reference)):
        assert json.loads(run_cli("compare", *paths, "--label", "b", "--json").stdout) == {"correlation": 1}
