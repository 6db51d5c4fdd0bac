"""Formats other than edge lists, against files written by other libraries."""

import csv
import gzip
import struct
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io
from scipy import sparse

from gpucd import Graph, read_graph
from gpucd.io import native

VERSION_1 = Path(__file__).parents[1] / "data" / "version-1.gpucd"
MATRIX = np.array([[0, 0.1, 2, 0], [0.1, 3, 0, 0], [2, 0, 0, 0], [0, 0, 0, 0]])
BANNER = "%%MatrixMarket matrix coordinate "
GRAPHML = '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n<graph edgedefault="undirected">\n'


@pytest.fixture
def write_file(tmp_path):
    def write_file(name, contents):
        (tmp_path / name).write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return tmp_path / name

    return write_file


@pytest.mark.filterwarnings("ignore:.*record")
def test_published_files(shared_data):
    expected_errors = {"Hamrle1.mtx": "line 9: .* is negative"}
    with (shared_data / "formats" / "expected.tsv").open() as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if row["undirected_edges"] != "-"]
    assert len(rows) == 32
    for row in rows:
        path = shared_data / "formats" / row["file"]
        if path.name in expected_errors:
            with pytest.raises(ValueError, match=f"{path.name}: .*{expected_errors[path.name]}"):
                read_graph(path)
            continue
        graph, n_loops = read_graph(path), int(row["self_loops"])
        counts = graph.n_vertices, graph.n_edges - n_loops, np.count_nonzero(graph.to_scipy().diagonal())
        assert counts == (int(row["vertices"]), int(row["undirected_edges"]), n_loops), path.name
        for rule, column in (("sum", "total_weight"), ("max", "total_weight_dedup_max")):
            matrix = read_graph(path, duplicates=rule).to_scipy()
            assert (matrix.sum() + matrix.trace()) / 2 == pytest.approx(float(row[column])), path.name
    assert read_graph(shared_data / "formats" / "Hamrle1.mtx", weight=None).n_edges == 95


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", [np.array, sparse.coo_array])
@pytest.mark.parametrize("symmetry", ["general", "symmetric"])
def test_matrix_market_from_scipy(tmp_path, write_file, kind, symmetry):
    scipy.io.mmwrite(path := tmp_path / "g.mtx", kind(MATRIX), symmetry=symmetry)
    for variant in (path, write_file("unnamed", gzip.compress(path.read_bytes().replace(b"\n", b"\r\n")))):
        assert read_graph(variant).names.tolist() == [1, 2, 3, 4]
        assert (read_graph(variant).to_scipy().toarray() == MATRIX).all()
        assert (read_graph(variant, weight=None).to_scipy().toarray() == (MATRIX > 0)).all()


@pytest.mark.parametrize("file_format", ["csr", "csc", "coo", "dia", "bsr"])
def test_npz_from_scipy(tmp_path, file_format):
    sparse.save_npz(path := tmp_path / "g.npz", sparse.csr_array(MATRIX).asformat(file_format))
    assert (read_graph(path).to_scipy().toarray() == MATRIX).all()


def test_invalid_npz(tmp_path):
    path = tmp_path / "g.npz"
    for matrix, message in ((-MATRIX, r"edge \(0, 1\) is negative"), (MATRIX[:2], "square")):
        sparse.save_npz(path, sparse.csr_array(matrix))
        with pytest.raises(ValueError, match=message):
            read_graph(path)
    np.savez(path, format=np.array([print], object))
    with pytest.raises(ValueError, match="allow_pickle=False"):
        read_graph(path)
    np.savez(path, format="csr", shape=[2, 2], data=[1], indices=[0], indptr=[0, 10**6, 1])
    with pytest.raises(ValueError, match="corrupt"):
        read_graph(path)


def test_parquet_from_pandas(tmp_path, device):
    frame = pd.DataFrame({"calls": [2, 5], "To": ["NA", "007"], "From": ["é", "NA"]}, index=[8, 3])
    frame.astype({"To": "category"}).to_parquet(path := tmp_path / "edges")
    with pytest.raises(ValueError, match=r"edges: .*'calls' may or may not"):
        read_graph(path)
    graph = read_graph(path, weight="calls", vertices=["é", "NA", "007", "x"], device=device)
    assert graph.to_scipy().toarray()[1].tolist() == [2, 0, 5, 0]


@pytest.mark.parametrize("file_format", ["gml", "graphml", "pajek"])
def test_markup_from_networkx(tmp_path, write_file, file_format):
    nx = pytest.importorskip("networkx")
    names = ["José", "007", "Lee, A & B", "NA" if file_format == "pajek" else 'NA "&amp;" &#38; <']
    network = nx.relabel_nodes(nx.from_numpy_array(MATRIX), dict(enumerate(names)))
    getattr(nx, f"write_{file_format}")(network, path := tmp_path / "g")
    for variant in (
        path,
        write_file("compressed", gzip.compress(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r"))),
    ):
        graph = read_graph(variant)
        assert graph.names.tolist() == names and (graph.to_scipy().toarray() == MATRIX).all()
    assert read_graph(path, weight=None).csr.weights is None
    with pytest.raises(ValueError, match="no edge has the attribute 'cost'"):
        read_graph(path, weight="cost")


def test_names_and_weights_in_markup(tmp_path, write_file):
    igraph = pytest.importorskip("igraph")
    igraph_graph = igraph.Graph([(0, 1)], vertex_attrs={"name": ["a", "b"]}, edge_attrs={"cost": [4]})
    igraph_graph.write_graphml(str(tmp_path / "g"))
    graph = read_graph(tmp_path / "g", weight="cost")
    assert graph.names.tolist() == ["a", "b"] and graph.to_scipy()[0, 1] == 4
    assert read_graph(write_file("g", "*Vertices 3\n*Edges\n1 2\n")).names.tolist() == [1, 2, 3]
    nodes = 'graph [ node [ id 7 label "x" graphics [ x 1 ] ] node [ id 3 label "x" ] '
    path = write_file("g", nodes + "edge [ source 7 target 3 value 2 ] edge [ source 3 target 3 value 1 ] ]")
    with pytest.warns(UserWarning) as caught:
        graph = read_graph(path)
    assert graph.names.tolist() == [7, 3] and graph.to_scipy().toarray().tolist() == [[0, 2], [2, 1]]
    assert [(warning.filename, str(warning.message)[:9]) for warning in caught] == [(__file__, "2 node(s)")]


@pytest.mark.parametrize("name", ["g.graph", "g.txt"])
@pytest.mark.parametrize(
    "text",
    [
        "4 2 1\n2 5 3 2\n1 5\n1 2\n\n",
        "% c\r\n 4 2 111 2\r\n1 7 7 2 5  3 2 \r\n% c\r\n1 7 7 1 5\r\n1 7 7 1 2\r\n1 7 7",
    ],
)
def test_metis_with_and_without_its_suffix(write_file, name, text):
    matrix = read_graph(write_file(name, text)).to_scipy().toarray()
    assert matrix.tolist() == [[0, 5, 2, 0], [5, 0, 0, 0], [2, 0, 0, 0], [0, 0, 0, 0]]


def test_metis_that_is_also_an_edge_list(write_file):
    ring = "4 4\n2 4\n1 3\n2 4\n1 3\n"
    with pytest.raises(ValueError, match="valid METIS file and a valid edge list"):
        read_graph(write_file("g.txt", ring))
    assert read_graph(write_file("g.txt", ring), source=0, target=1, duplicates="max").n_edges == 3
    assert read_graph(write_file("g.graph", ring)).n_edges == 4


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.mtx", "1 2\n", "line 1: expected the Matrix Market banner"),
        ("g", BANNER + "complex general\n1 1 0\n", "line 1: .*real, integer or pattern"),
        ("g", BANNER + "real skew-symmetric\n1 1 0\n", "general or symmetric"),
        ("g", BANNER + "pattern general\n2 3 0\n", "line 2: .*square"),
        ("g", BANNER + "pattern general\n2 2 2\n1 2\n", "line 2 declares 2 entries, but there are 1"),
        ("g", BANNER + "pattern general\n2 2 2\n1 2\n0 1\n", "line 4: '0' is not a row or column"),
        ("g", BANNER + "pattern general\n2 2 1\n1 2 5\n", "line 3: .*3 field"),
        ("g", BANNER + "real general\n2 2 2\n1 2 1\n2 1 x\n", "line 4: the weight 'x'"),
        ("g", BANNER + "integer general\n% 2 2 3\n1 2 1\n", "commented size line declares 3"),
        ("g.graph", "a b\n", "line 1: a METIS file must start"),
        ("g.graph", "9 1\n2\n1\n", "line 1 declares 9 METIS vertices"),
        ("g.graph", "3 2\n2 3\n1\n", "line 1 declares 2 METIS edges"),
        ("g.graph", "2 1\n2\n1\n1\n", "line 4: there are more lines"),
        ("g.graph", "2 1\n1\n% c\n0\n", "line 4: 0 is not a vertex index"),
        ("g.graph", "2 1\n2\nx\n", "line 3: 'x' is not a number"),
        ("g.graph", "2 1 1\n2 1\n1\n", "line 3: 1 number"),
        ("g.graph", "2 1 1\n2 1\n1 2\n", "line 2: the edge to 2 has no reverse entry"),
        ("g.graph", "3 1\n\n3\n1\n", "line 4: the edge to 1 has no reverse entry"),
        ("g", "graph [\nnode [ id 1 ]\nnode [", "GML is truncated or malformed.*line 3"),
        ("g", "graph [ node [ id 1 ] edge [ source 1 target 1 weight -2 ] ]", r"edge \(1, 1\) is negative"),
        ("g", GRAPHML + "<node id=", "GraphML is truncated or malformed.*line 3"),
        ("g", GRAPHML + "<hyperedge/></graph></graphml>", "line 3: a hyperedge"),
        ("g", GRAPHML + "</graph><graph/></graphml>", "line 3: a second or nested graph"),
        ("g", '<!DOCTYPE g [<!ENTITY a "b">]>' + GRAPHML, "line 1: an entity declaration"),
        ("g", "*Vertices 2\n*Edges\n1 x\n", "Pajek is truncated or malformed.*line 3"),
        ("g.gpucd", "1 2\n", "no header"),
        ("g.parquet", "", "Parquet data is truncated"),
    ],
)
def test_malformed_files(write_file, name, text, message):
    with pytest.raises(ValueError, match=f"{name}: .*{message}"):
        read_graph(write_file(name, text))


@pytest.mark.parametrize(
    "options", [{"sep": ","}, {"n": 2}, {"vertices": [1]}, {"weight": 2}, {"source": 0, "target": 1}]
)
def test_options_that_do_not_apply(write_file, options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} does not apply to the METIS format"):
        read_graph(write_file("g.graph", "2 1\n2\n1\n"), **options)


def patch_header(data, offset, struct_format, value):
    header = bytearray(data[:40])
    struct.pack_into(struct_format, header, offset, value)
    return bytes(header) + struct.pack("<I", zlib.crc32(header)) + data[44:]


@pytest.mark.parametrize(
    ("n", "error", "message"), [(10**12, ValueError, "at most"), (10**9, MemoryError, "would take")]
)
def test_too_many_declared_vertices(tmp_path, write_file, monkeypatch, n, error, message):
    monkeypatch.setattr("gpucd._backend.cpu.CpuBackend.get_free_bytes", lambda _: 10**9)
    sparse.save_npz(tmp_path / "g.npz", sparse.coo_array((n, n)))
    for path in (
        tmp_path / "g.npz",
        write_file("g.mtx", f"{BANNER}pattern general\n{n} {n} 0\n"),
        write_file("g.graph", f"{n} 0\n"),
        write_file("g.net", f"*Vertices {n}\n"),
        write_file("g.gpucd", patch_header(VERSION_1.read_bytes(), 16, "<Q", n)),
    ):
        with pytest.raises(error, match=f"{path.name}: .*{message}"):
            read_graph(path)


def test_version_1_of_the_native_format_opens(write_file, device):
    """Every release must pass this with the file as it is."""
    for path in (VERSION_1, write_file("compressed", gzip.compress(VERSION_1.read_bytes()))):
        graph = read_graph(path, device=device)
        assert graph.names.tolist() == ["007", "José", 7, ("a", 1)] and graph.device.startswith(device)
        assert (graph.to_scipy().toarray() == MATRIX).all()
    assert (read_graph(VERSION_1, weight=None, device=device).to_scipy().toarray() == (MATRIX > 0)).all()
    integers = read_graph(VERSION_1.with_name("version-1-integers.gpucd"), device=device)
    assert integers.names.tolist() == [10**15, -3] and integers.to_scipy().toarray().tolist() == [
        [0, 1],
        [1, 0],
    ]


def test_native_file_corruption_is_detected(write_file):
    data = VERSION_1.read_bytes()
    for position in range(len(data)):
        flipped = data[:position] + bytes([data[position] ^ 4]) + data[position + 1 :]
        for corrupted in (data[:position], flipped):
            with pytest.raises(ValueError, match=r"corrupt|Upgrade"):
                read_graph(write_file("g.gpucd", corrupted))
    with pytest.raises(ValueError, match=r"got 3\. Upgrade"):
        read_graph(write_file("g.gpucd", patch_header(data, 8, "<I", 3)))


def test_native_arrays_are_bounds_checked(tmp_path):
    graph = Graph(MATRIX)
    with (tmp_path / "g").open("wb") as output_file:
        native.write_native(
            Graph.from_csr(graph.csr._replace(indices=graph.csr.indices + 2), graph.backend), output_file
        )
    with pytest.raises(ValueError, match="not a graph"):
        read_graph(tmp_path / "g")
