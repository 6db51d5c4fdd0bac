"""Seeded random graphs, written and read by gpucd, NetworkX, igraph and SciPy."""

import json
import random
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io
from scipy import sparse

from gpucd import Graph, read_graph, write_graph

nx, igraph = pytest.importorskip("networkx"), pytest.importorskip("igraph")
pytestmark = pytest.mark.filterwarnings("error::gpucd._utils.errors.InputWarning")

SEEDS = range(8)
PREFIXES = ["é", "a b", "A & B", "<", "00", "#", "[", "*", "%", "😀", "a,b;", "n", "NA", "'", "-"]
ESCAPED_PREFIXES = [*PREFIXES, '"', "\\", "&amp;", "&#38;", " ", "=", "]]>", "\u2028", "\t"]
WEIGHTS = [1, 7, 0.125, 2.5e-20, 1e20]  # integers mixed with floats
EXTREME_WEIGHTS = [*WEIGHTS, 1 / 3, 5e-324, 1.7976931348623157e308]


def sample_network(seed, prefixes, weights, has_loops=True):
    """Return a graph with isolated vertices. Every fourth is unweighted. Without prefixes, ids are 1 to n."""
    rng = random.Random(seed)
    n = rng.randint(4, 30)
    names = [f"{rng.choice(prefixes)}{i}" if prefixes else i + 1 for i in range(n)]
    network, connected = nx.empty_graph(names), rng.sample(names, n - rng.randint(1, 2))
    for _ in range(2 * n):
        u, v = rng.choices(connected, k=2) if has_loops else rng.sample(connected, 2)
        network.add_edge(u, v, **({"weight": rng.choice(weights)} if weights and seed % 4 else {}))
    return network


def list_contents(network):
    edges = network.edges(data="weight", default=1)
    return set(network), {frozenset((u, v)): float(weight) for u, v, weight in edges}


def write_with_igraph(network, path):
    graph = igraph.Graph.from_networkx(network, vertex_attr_hashable="name")
    if path.suffix == ".net":
        graph.vs["id"] = graph.vs["name"]
    graph.write(str(path))


def read_with_igraph(path):
    graph = igraph.read(str(path))
    attribute = {".gml": "label", ".graphml": "id", ".net": "name"}[path.suffix]
    return graph.to_networkx(vertex_attr_hashable=attribute)


def write_node_link(network, path):
    path.write_text(json.dumps(nx.node_link_data(network, edges=path.stem)))


def write_sif(network, path):
    lines = [f"{u}\tbinds to\t{v}" for u, v in network.edges] + list(nx.isolates(network))
    path.write_text("\n".join(lines), "utf-8")


def read_table(path):
    """Read an edge table with pandas. A record of weight 0 is an isolated vertex."""
    options = {"sep": {".csv": ",", ".tsv": "\t", ".txt": " "}.get(path.suffix), "keep_default_na": False}
    options |= {"dtype": str}
    frame = pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path, **options)
    network = nx.empty_graph([*frame["source"], *frame["target"]])
    records = zip(frame["source"], frame["target"], map(float, frame["weight"]), strict=True)
    network.add_weighted_edges_from(record for record in records if record[2])
    return network


def read_metis(path):
    header, *lines = Path(path).read_text().splitlines()
    network, stride = nx.empty_graph(range(1, len(lines) + 1)), len(header.split()) - 1
    for vertex, line in enumerate(lines, 1):
        for entry in np.array(line.split(), int).reshape(-1, stride).tolist():
            network.add_edge(vertex, entry[0], weight=entry[1] if stride == 2 else 1)
    assert header.split()[:2] == [str(len(network)), str(network.number_of_edges())]
    return network


def convert_matrix(matrix):
    return nx.convert_node_labels_to_integers(nx.from_scipy_sparse_array(sparse.csr_array(matrix)), 1)


@pytest.mark.parametrize(
    ("name", "write", "prefixes", "weights"),
    [
        ("g.graphml", nx.write_graphml, ESCAPED_PREFIXES, EXTREME_WEIGHTS),
        ("g.gml", nx.write_gml, ESCAPED_PREFIXES, EXTREME_WEIGHTS),
        ("g.gexf", nx.write_gexf, ESCAPED_PREFIXES, EXTREME_WEIGHTS),
        ("g.net", nx.write_pajek, PREFIXES, EXTREME_WEIGHTS),
        ("links.json", write_node_link, ESCAPED_PREFIXES, EXTREME_WEIGHTS),
        ("edges.json", write_node_link, None, EXTREME_WEIGHTS),
        ("g.adjlist", nx.write_adjlist, ["é", "00", "C#", "%", "*", '"', "\xa0"], None),
        ("g.adjlist.gz", nx.write_adjlist, None, None),
        ("g.sif", write_sif, PREFIXES, None),
        ("g.graphml", write_with_igraph, ESCAPED_PREFIXES, WEIGHTS),
        ("g.gml", write_with_igraph, [*PREFIXES, '"'], WEIGHTS),
        ("g.net", write_with_igraph, [*PREFIXES, '"'], WEIGHTS),
    ],
)
def test_gpucd_reads_other_writers(tmp_path, monkeypatch, name, write, prefixes, weights):
    for seed in SEEDS:
        write(network := sample_network(seed, prefixes, weights), tmp_path / name)
        with monkeypatch.context() as patch:
            patch.setitem(sys.modules, "igraph", None)
            actual = read_graph(tmp_path / name).to_networkx()
        assert list_contents(actual) == list_contents(network), seed
        assert weights is None or list(actual) == list(network), seed


@pytest.mark.parametrize(
    ("name", "read", "prefixes", "weights"),
    [
        ("g.graphml", nx.read_graphml, [*ESCAPED_PREFIXES, "\r\n"], EXTREME_WEIGHTS),
        ("g.gml", nx.read_gml, [*ESCAPED_PREFIXES, "\r\n"], EXTREME_WEIGHTS),
        ("g.net", nx.read_pajek, PREFIXES, EXTREME_WEIGHTS),
        (
            "g.graphml",
            read_with_igraph,
            [prefix for prefix in ESCAPED_PREFIXES if "&" not in prefix],
            WEIGHTS,
        ),
        ("g.gml", read_with_igraph, [*filter(str.isascii, PREFIXES), '"'], WEIGHTS),
        ("g.net", read_with_igraph, PREFIXES, WEIGHTS),
        ("g.parquet", read_table, ESCAPED_PREFIXES, EXTREME_WEIGHTS),
        *((f"g.{suffix}", read_table, [*PREFIXES, '"'], EXTREME_WEIGHTS) for suffix in ("csv", "tsv", "txt")),
        ("g.mtx", lambda path: convert_matrix(scipy.io.mmread(path)), None, EXTREME_WEIGHTS),
        ("g.graph", read_metis, None, [1, 7, 2**40]),
    ],
)
def test_other_readers_read_gpucd(tmp_path, name, read, prefixes, weights):
    for seed in SEEDS:
        network = sample_network(seed, prefixes, weights, has_loops=name != "g.graph")
        write_graph(network, tmp_path / name)
        assert list_contents(read(tmp_path / name)) == list_contents(network), seed


@pytest.mark.parametrize(
    ("name", "prefixes"),
    [
        *((f"g.{suffix}", ESCAPED_PREFIXES) for suffix in ("gpucd", "parquet", "csv", "tsv.gz", "txt")),
        *((f"g.{suffix}", [*ESCAPED_PREFIXES, "\r\n"]) for suffix in ("gml", "graphml")),
        ("g.net", [*PREFIXES, " ", "\u2028"]),
        *((f"g.{suffix}", None) for suffix in ("gpucd", "csv", "gml", "graphml", "net", "mtx", "graph")),
    ],
)
def test_gpucd_reads_its_output(tmp_path, name, prefixes):
    is_metis = name == "g.graph"
    for seed in SEEDS:
        network = sample_network(seed, prefixes, [1, 7] if is_metis else EXTREME_WEIGHTS, not is_metis)
        graph = Graph(network)
        for _ in range(2):
            write_graph(graph, tmp_path / name)
            graph = read_graph(tmp_path / name)
            assert list_contents(graph.to_networkx()) == list_contents(network), seed


def test_npz_round_trip(tmp_path):
    for seed in SEEDS:
        matrix = nx.to_scipy_sparse_array(sample_network(seed, None, WEIGHTS), dtype=float)
        write_graph(matrix, path := tmp_path / "g.npz")
        assert (sparse.load_npz(path) != matrix).nnz == (read_graph(path).to_scipy() != matrix).nnz == 0
