import gzip

import numpy as np
import pytest

from gpucd import Graph, Partition, models, read_graph
from gpucd.io import table_writers
from gpucd.io.write import write_graph, write_labels

NAMES = ["source", "target", "#tag", 'Lee, "Bo"', " padded ", "007", "José", "a\tb", "a;b c", "NA", "{}", "%"]
GRAPHS = {
    "plain": lambda: models.GirvanNewman(0.3).sample(0)[0],
    "isolated vertices": lambda: models.ErdosRenyi(100, 0.01).sample(0)[0],
    "no edges": lambda: models.ErdosRenyi(3, 0).sample(0)[0],
    "weights and loops": lambda: Graph.from_edges(
        [0, 0, 1, 3], [1, 2, 1, 3], [1 / 3, 1e-300, 2020, 1e22], n=5
    ),
    "years as weights": lambda: Graph.from_edges([0, 1], [1, 2], [1999, 2020]),
    "a plain loop": lambda: Graph.from_edges([0, 1], [1, 1]),
    "integer names": lambda: Graph.from_edges([10**15], [7], vertices=[10**15, 3, 7]),
    "special characters": lambda: Graph.from_edges(NAMES[:-1], NAMES[1:]),
    "special characters and isolated vertices": lambda: Graph.from_edges(
        NAMES[:3], NAMES[1:4], [1, 2, 3], vertices=NAMES
    ),
}


def get_nodes_and_edges(graph):
    pytest.importorskip("networkx")
    network = graph.to_networkx()
    return set(network), {frozenset((u, v)): w for u, v, w in network.edges(data="weight", default=1)}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["g.csv", "g.tsv", "g.txt", "g.csv.gz"])
@pytest.mark.parametrize("case", GRAPHS)
def test_edge_list_round_trip(case, name, tmp_path, monkeypatch):
    monkeypatch.setattr(table_writers, "_ARCS_PER_BLOCK", 100)
    graph = GRAPHS[case]()
    write_graph(graph, tmp_path / name)
    loaded = read_graph(tmp_path / name)
    assert get_nodes_and_edges(loaded) == get_nodes_and_edges(graph) and (loaded.csr.weights is None) == (
        graph.csr.weights is None
    )


def test_written_text(tmp_path, device):
    write_graph(Graph.from_edges([1, 2], [0, 1], device=device), tmp_path / "g.txt.gz")
    assert gzip.decompress((tmp_path / "g.txt.gz").read_bytes()) == b"# source target\n0 1\n1 2\n"
    write_labels(Partition({"#a": "x", "b,": "y", "c": "y"}), tmp_path / "p.csv")
    assert (tmp_path / "p.csv").read_text() == 'vertex,community\n"#a","x"\n"b,","y"\n"c","y"\n'
    write_labels(np.array([4, 4]), tmp_path / "p.tsv")
    assert (tmp_path / "p.tsv").read_text() == "vertex\tcommunity\n0\t4\n1\t4\n"


@pytest.mark.parametrize("names", [["a", "b\nc"], ["a", ""], [(1,), "(1,)"]])
def test_failure_preserves_the_existing_file(names, tmp_path):
    path = tmp_path / "g.csv"
    path.write_text("original")
    with pytest.raises(ValueError, match="Rename"):
        write_graph(Graph.from_edges(names[:1], names[1:], vertices=names), path)
    assert path.read_text() == "original" and list(tmp_path.iterdir()) == [path]
