"""Graph files that have the communities as a vertex attribute."""

import json
import warnings
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from gpucd import Graph, InputError, Partition, leiden, read_graph, read_labels, write_graph
from gpucd.io import lines
from tests.io.test_write import GRAPHS, get_nodes_and_edges

pytestmark = pytest.mark.filterwarnings("error")
SUFFIXES = ["gexf", "graphml", "gml", "json", "cyjs"]
NAMES = ["007", "a & <b>", 'Lee, "Bo"', "José 😀", "=1+1", "100%s", "isolated"]
LABELS = {
    "integers": [5, 5, -1, -1, -1, 0, 5],
    "large integers": [2**40, 2**40, 1, 1, 1, 2, 2],
    "text": ["<T&B>", "<T&B>", 'say "é"', "%s", "%s", "two\nlines", " padded "],
    "digits as text": ["7", "7", "07", "1", "1", "1", "2"],
}


def build_graph(device="cpu"):
    weights = [1e-30, 2, 1 / 3, 1e22, 1, 4]
    return Graph.from_edges(NAMES[:6], [*NAMES[1:6], NAMES[5]], weights, vertices=NAMES, device=device)


def read_with_networkx(path):
    nx = pytest.importorskip("networkx")
    if path.suffix == ".json":
        return nx.node_link_graph(json.loads(path.read_text()), edges="edges")
    if path.suffix == ".cyjs":
        return nx.cytoscape_graph(json.loads(path.read_text()))
    return getattr(nx, f"read_{path.suffix[1:]}")(path)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("case", LABELS)
def test_networkx_and_gpucd_read_the_communities(case, suffix, tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "_LINES_PER_BLOCK", 3)
    graph, expected = build_graph(), dict(zip(NAMES, LABELS[case], strict=True))
    write_graph(graph, path := tmp_path / f"g.{suffix}", labels=LABELS[case])
    network = read_with_networkx(path)
    assert dict(network.nodes(data="community")) == expected
    for loaded in (Graph(network), read_graph(path)):
        assert get_nodes_and_edges(loaded) == get_nodes_and_edges(graph)
    assert read_labels(path).to_series().to_dict() == expected
    assert read_labels(path, graph, label="community").to_series().tolist() == LABELS[case]


@pytest.mark.parametrize("suffix", ["graphml", "gml", "paj"])
def test_igraph_reads_the_output(suffix, tmp_path):
    igraph = pytest.importorskip("igraph")
    graph = Graph.from_edges(["a & b", "007"], ["007", "c"], [1e-30, 2], vertices=["a & b", "007", "c"])
    write_graph(graph, path := tmp_path / f"g.{suffix}", labels=[3, 3, 0])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # igraph skips Pajek's partitions
        loaded = igraph.Graph.Read(str(path), "pajek" if suffix == "paj" else suffix)
    assert loaded.get_edgelist() == [(0, 1), (1, 2)] and loaded.es["weight"] == [1e-30, 2]
    assert loaded.vs["label" if suffix == "gml" else "name"] == ["a & b", "007", "c"]
    assert suffix == "paj" or loaded.vs["community"] == [3, 3, 0]


def test_gexf_has_the_structure_of_version_1_2(tmp_path):
    write_graph(build_graph(), tmp_path / "g.gexf", labels=LABELS["integers"])
    root = ElementTree.parse(tmp_path / "g.gexf").getroot()
    assert (root.tag, root.attrib) == ("{http://www.gexf.net/1.2draft}gexf", {"version": "1.2"})
    attributes, nodes, edges = root[0]
    assert attributes.attrib == {"class": "node"}
    assert [a.attrib for a in attributes] == [{"id": "community", "title": "community", "type": "integer"}]
    assert [node.get("label") for node in nodes] == NAMES and nodes.get("count") == "7"
    assert len({edge.attrib["id"] for edge in edges}) == int(edges.get("count")) == 6


def test_every_form_of_labels_is_aligned(tmp_path, device):
    graph, path = build_graph(device), tmp_path / "g.gexf.gz"
    expected = dict(zip(NAMES, LABELS["integers"], strict=True))
    reverse = dict(reversed(expected.items()))
    for labels in (reverse, pd.Series(reverse), Partition(reverse), np.array(LABELS["integers"], float)):
        write_graph(graph, path, labels=labels)
        assert read_labels(path).to_series().to_dict() == expected
    partition = leiden(graph)
    for labels in (partition, partition.communities()):
        write_graph(graph, path, labels=labels)
        assert read_labels(path).to_series().equals(partition.to_series().astype(np.int64))
    with pytest.raises(InputError, match="labels is matched by name, and lacks 6"):
        write_graph(graph, path, labels={"007": 0})
    with pytest.raises(InputError, match="Rename that community"):
        write_graph(graph, path, labels=["\x01"] * 7)


@pytest.mark.parametrize("suffix", [*SUFFIXES, "paj"])
@pytest.mark.parametrize("names", [None, ["3", "1", "2"], [(0, 1), (1, 0), (1, 1)]])
def test_labels_match_the_graph_that_was_written(names, suffix, tmp_path):
    graph = Graph(GRAPHS["no edges"]().to_scipy(), names=names)
    write_graph(graph, tmp_path / f"g.{suffix}", labels=[4, 0, 0])
    assert read_labels(tmp_path / f"g.{suffix}", graph).to_series().tolist() == [4, 0, 0]


def test_pajek_numbers_named_communities(tmp_path):
    with pytest.warns(UserWarning, match="does not store community names"):
        write_graph(GRAPHS["no edges"](), tmp_path / "g.paj", labels=["x", "y", "y"])
    assert read_labels(tmp_path / "g.paj").to_series().tolist() == [2, 1, 1]


@pytest.mark.parametrize(
    ("suffix", "file_format"),
    [("csv", "edge list"), ("net", "Pajek .net"), ("mtx", "Matrix Market"), ("gpucd", "native")],
)
def test_other_formats_refuse_labels(suffix, file_format, tmp_path):
    with pytest.raises(InputError, match=f"the {file_format} format does not store labels.*gexf"):
        write_graph(build_graph(), tmp_path / f"g.{suffix}", labels=LABELS["text"])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", ["gexf", "graphml", "gml"])
def test_labels_of_files_from_networkx(suffix, tmp_path):
    nx = pytest.importorskip("networkx")
    network, path = nx.karate_club_graph(), tmp_path / f"g.{suffix}"
    write = getattr(nx, f"write_{suffix}")
    write(network, path)
    with pytest.raises(InputError, match=r"cannot infer which node attribute.*'club'.*with label"):
        read_labels(path)
    assert read_labels(path, label="club").to_series().to_dict() == dict(network.nodes(data="club"))
    nx.set_node_attributes(network, {vertex: vertex % 3 for vertex in range(1, 34)}, "modularity_class")
    write(network, path)
    with pytest.raises(InputError, match=r"1 node\(s\) have no 'modularity_class', such as 0"):
        read_labels(path)
    if suffix != "gml":
        network.graph["node_default"] = {"modularity_class": 0}
        write(network, path)
        assert read_labels(path).to_series().tolist() == [vertex % 3 for vertex in range(34)]


def test_cytoscape_json_of_other_programs(tmp_path):
    nx = pytest.importorskip("networkx")
    network, path = nx.karate_club_graph(), tmp_path / "g.cyjs"
    path.write_text(json.dumps(nx.cytoscape_data(network)))
    assert get_nodes_and_edges(read_graph(path)) == get_nodes_and_edges(Graph(network))
    nodes = [{"data": {"id": str(suid), "SUID": suid, "name": name}} for suid, name in ((61, "a"), (62, "b"))]
    edges = [{"data": {"id": "70", "source": "61", "target": "62"}}]
    path.write_text(json.dumps({"elements": {"nodes": nodes, "edges": edges}}))
    assert get_nodes_and_edges(read_graph(path)) == ({"a", "b"}, {frozenset("ab"): 1})
