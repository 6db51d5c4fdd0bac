import csv

import numpy as np
import pandas as pd
import pytest
import scipy.io

from gpucd import Graph, Partition, read_graph
from gpucd.io.labels import read_labels
from gpucd.io.write import write_graph, write_labels
from tests.io.test_write import GRAPHS, get_nodes_and_edges

FORMULAS = ["=1+1", "+a", "-a", "@ann", "\t=x", "'=x", "''-", "-1+1"]
NON_FORMULAS = ["-5", "+1.5", "'quoted'", "a=b"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "name", ["g.gpucd", "g.parquet", "g.gml", "g.graphml.gz", "g.net", "g.paj", "g.gexf", "g.json"]
)
@pytest.mark.parametrize("case", GRAPHS)
def test_round_trip_of_formats_with_names(case, name, tmp_path):
    graph = GRAPHS[case]()
    if name in ("g.net", "g.paj") and "special characters" in case:
        with pytest.raises(ValueError, match="cannot be written to Pajek"):
            write_graph(graph, tmp_path / name)
        assert not list(tmp_path.iterdir())
        return
    write_graph(graph, tmp_path / name)
    loaded = read_graph(tmp_path / name)
    assert get_nodes_and_edges(loaded) == get_nodes_and_edges(graph) and (loaded.csr.weights is None) == (
        graph.csr.weights is None
    )
    assert name == "g.parquet" or list(loaded.to_networkx()) == list(graph.to_networkx())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["g.npz", "g.mtx", "g.mtx.gz", "g.graph"])
@pytest.mark.parametrize(
    "case", ["plain", "isolated vertices", "no edges", "years as weights", "weights and loops"]
)
def test_round_trip_of_formats_without_names(case, name, tmp_path):
    graph = GRAPHS[case]()
    if (name, case) == ("g.graph", "weights and loops"):
        with pytest.raises(ValueError, match="no loops, and only integer weights"):
            write_graph(graph, tmp_path / name)
        return
    write_graph(graph, tmp_path / name)
    expected = graph if name == "g.npz" else Graph(graph.to_scipy(), names=range(1, graph.n_vertices + 1))
    assert get_nodes_and_edges(read_graph(tmp_path / name)) == get_nodes_and_edges(expected)


@pytest.mark.parametrize("name", ["g.gpucd", "g.gml", "g.graphml", "g.gexf", "g.json", "g.cyjs"])
def test_markup_characters_in_names_are_escaped(tmp_path, name):
    names = ["a&b", "&amp;", "&#38;", "<b>'", "two\nlines", "😀\\n", "\x85", "\U0010fffd"]
    write_graph(Graph.from_edges(names[:-1], names[1:], vertices=names), tmp_path / name)
    assert read_graph(tmp_path / name).names.tolist() == names


def test_other_libraries_read_the_output(tmp_path, device):
    nx = pytest.importorskip("networkx")
    graph = Graph.from_edges(["José", "a & b"], ["a & b", "007"], [1e-30, 2], device=device)
    for suffix, read in (("gml", nx.read_gml), ("graphml", nx.read_graphml), ("net", nx.read_pajek)):
        write_graph(graph, path := tmp_path / f"g.{suffix}")
        assert get_nodes_and_edges(Graph(read(path))) == get_nodes_and_edges(graph)
    with pytest.warns(UserWarning, match="does not store names") as caught:
        write_graph(graph, tmp_path / "g.mtx")
    assert caught[0].filename == __file__
    assert (scipy.io.mmread(tmp_path / "g.mtx").toarray() == graph.to_scipy().toarray()).all()
    write_graph(Graph.from_edges([0, 0], [1, 2], [5, 2], n=4, device=device), tmp_path / "g.graph")
    assert (tmp_path / "g.graph").read_text() == "4 2 1\n2 5 3 2\n1 5\n1 2\n\n"


def test_multi_block_native_file(tmp_path):
    n = 600_000
    graph = Graph.from_edges(np.arange(n - 1), np.arange(1, n), np.arange(1, n))
    write_graph(graph, tmp_path / "g.gpucd")
    loaded = read_graph(tmp_path / "g.gpucd")
    assert loaded.names is None and all(map(np.array_equal, loaded.csr, graph.csr))


def test_formulas_are_escaped_and_round_trip(tmp_path):
    names = FORMULAS + NON_FORMULAS
    graph = Graph.from_edges(names[:-1], names[1:], vertices=names)
    write_labels(Partition(np.zeros(len(names), int), names=names), tmp_path / "p.csv")
    with (tmp_path / "p.csv").open(newline="") as file:
        assert [row[0] for row in csv.reader(file)][1:] == [f"'{name}" for name in FORMULAS] + NON_FORMULAS
    assert read_labels(tmp_path / "p.csv").names.tolist() == names
    for name in ("g.csv", "g.tsv", "g.txt"):
        write_graph(graph, tmp_path / name)
        assert '"=' not in (tmp_path / name).read_text()
        assert get_nodes_and_edges(read_graph(tmp_path / name)) == get_nodes_and_edges(graph)
    (tmp_path / "other.csv").write_text('from,to\n\'=x,=x\n"=x",@ann\n')
    assert read_graph(tmp_path / "other.csv").names.tolist() == ["'=x", "=x", "@ann"]


def test_labels_in_parquet(tmp_path):
    path, graph = tmp_path / "p.parquet", Graph.from_edges(["=a", "007"], ["007", "NA"])
    write_labels(Partition({"NA": "x", "=a": "y", "007": "x"}), path)
    assert pd.read_parquet(path).to_dict("list") == {"vertex": ["NA", "=a", "007"], "community": list("xyx")}
    assert read_labels(path, graph).labels.tolist() == [0, 1, 0]
    pd.DataFrame({"team": ["x", "y", "y"]}, index=["=a", "007", "NA"]).to_parquet(path)
    assert read_labels(path, graph).labels.tolist() == [0, 1, 0]
    pd.DataFrame({"team": [5, 6, 6]}).to_parquet(path)
    assert read_labels(path, Graph.from_edges([0, 1], [1, 2])).labels.tolist() == [1, 0, 0]
    with pytest.raises(ValueError, match="do not define their order"):
        read_labels(path, graph)
    pd.DataFrame({"node": [1, 1], "label": [5, 6]}).to_parquet(path)
    with pytest.raises(ValueError, match="overlap: 1 vertices"):
        read_labels(path)


def test_unsupported_outputs(tmp_path):
    graph = Graph.from_edges([b"a"], [b"b"])
    for name, message in (
        *((f"g.{suffix}", f"format .{suffix}") for suffix in ("mat", "adjlist", "sif", "clu")),
        ("g.npz.gz", "only text"),
        ("g.gpucd", "cannot be saved"),
    ):
        with pytest.raises(ValueError, match=message):
            write_graph(graph, tmp_path / name)
    with pytest.raises(ValueError, match=r"format \.gml"):
        write_labels([0], tmp_path / "p.gml")
    assert not list(tmp_path.iterdir())
