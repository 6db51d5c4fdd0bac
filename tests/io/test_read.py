import csv
import gzip

import numpy as np
import pytest

from gpucd.io import read_graph

PATH = {(1, 2): 1, (2, 3): 1, (3, 10): 1}
WEIGHTED = {(1, 2): 0.5, (2, 3): 2, (3, 10): 1}
NAMED = {("ann", "bob"): 1, ("bob", "cy"): 1}


@pytest.fixture
def read_edges(tmp_path):
    """Return a function that reads file contents into {(name, name): weight}, each pair in vertex order."""

    def read_edges(contents, **options):
        path = tmp_path / "edges.txt"
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        graph = read_graph(path, **options)
        names = range(graph.n_vertices) if graph.names is None else graph.names.tolist()
        entries = graph.to_scipy().todok().items()
        return {(names[u], names[v]): weight for (u, v), weight in entries if u <= v}

    return read_edges


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 2\n2 3\n3 10\n", PATH),
        ("1\t2\r\n2\t3\r\n3\t10", PATH),
        ("\ufeff1,2\r2,3\r3,10\r", PATH),
        ("% sym\n\n  1   2 \n# 5 6\n2\t3\n \n3 10 # a bridge\n", PATH),
        ("1 2\n#5 6\n2 3\n3 10\n", PATH),
        (' 1 ; 2 ;\n;;\n"2";"3";\n3;10;\n', PATH),
        ("u v\n1 2\n2 3\n3 10\n", PATH),
        ("id1,id2\n1,2\n2,3\nid1,id2\n3,10\n", PATH),
        (",x,y\n0,1,2\n1,2,3\n2,3,10\n", PATH),
        ("1 2 {}\n2 3 {}\n3 10 {'color': 'red'}\n", PATH),
        ("1 2 0.5\n2 3 2\n3 10 1e0\n", WEIGHTED),
        ("1 2 0,5\n2 3 2,0\n3 10 1,0\n", WEIGHTED),
        ("1 2\t.5\n2 3\t2\n3 10\t1\n", WEIGHTED),
        ("sep=;\nRoads of 2020;;\n\nFROM;To;Weight\n1;2;0,5\n2;3;2\n3;10;1\n", WEIGHTED),
        ("Weight,Type,Target,Id,Source,Note\n0.5,U,2,0,1\n2,U,3,1,2,\n1,U,10,2,3,new\n", WEIGHTED),
        ("# weight source target\n0.5 1 2\n2 2 3\n1 3 10\n", WEIGHTED),
        ("1 2 {'weight': 0.5, 'a': 1}\n2 3 {'a': 1, 'weight': np.int64(2)}\n3 10 {}\n", WEIGHTED),
        ("ann bob\nbob cy\n", NAMED),
        ("#source,target\nann,bob\n# cy,dan\nbob,cy\n", NAMED),
        ("Node A,Node B\nann, bob\nbob ,cy\n", NAMED),
        ("source,target\nann,bob\nsource,target\nbob,cy\n", NAMED),
        ("node1 node2\nnode2 node3\n", {("node1", "node2"): 1, ("node2", "node3"): 1}),
        ("Lee, A\tKim, B\nKim, B\tWu, C\n", {("Kim, B", "Lee, A"): 1, ("Kim, B", "Wu, C"): 1}),
        ('"New York" Rome\nRome "#1"\n', {("New York", "Rome"): 1, ("#1", "Rome"): 1}),
        ("a b\n1 a\n", {("a", "b"): 1, ("1", "a"): 1}),
        ("007 7\n7 10\n", {("007", "7"): 1, ("7", "10"): 1}),
        (f"5 {10**17}\n5 6\n", {(5, 6): 1, (5, 10**17): 1}),
        (f"5 {10**20}\n", {("5", str(10**20)): 1}),
    ],
)
def test_edge_list_dialects(read_edges, text, expected):
    assert read_edges(text) == read_edges(gzip.compress(text.encode())) == expected


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_csv_module_names_round_trip(tmp_path, separator, quoting):
    names = ["007", "7", "NA", "nan", "José", "李", "a,b", "a;b", 'say "hi"', "O'Neil", "[b]", "{x}", "a # b"]
    with (path := tmp_path / "edges.csv").open("w", newline="", encoding="utf-8") as file:
        rows = [("source", "target"), *((name, "hub") for name in names)]
        csv.writer(file, delimiter=separator, quoting=quoting).writerows(rows)
    assert read_graph(path).names.tolist() == sorted([*names, "hub"])


def test_multi_block_file(tmp_path, monkeypatch):
    monkeypatch.setattr("gpucd.io.table._BLOCK_BYTES", 256)
    monkeypatch.setattr("gpucd.io.table.TextTable._split_with_regex", None)
    ids = np.random.default_rng(0).permutation(3000)[:1000].reshape(-1, 2)
    for id_format in ("%d", "v%04d"):
        np.savetxt(tmp_path / "edges", ids, id_format, header="source target")
        rows, columns = read_graph(tmp_path / "edges").to_scipy().nonzero()
        actual = np.sort(ids, axis=None)[np.column_stack([rows, columns])]
        assert set(map(frozenset, actual.tolist())) == set(map(frozenset, ids.tolist()))


@pytest.mark.parametrize(
    ("text", "message", "remedy", "expected"),
    [
        ("me,you\nann,bob\nbob,cy\n", "line 1: .*may be a header", {"source": "ME", "target": "you"}, NAMED),
        ("a b\nc d\n", "source=0", {"source": 0, "target": 1}, {("a", "b"): 1, ("c", "d"): 1}),
        ("from,to,year\n1,2,7\n", "line 1: .*'year' may or may not", {"weight": None}, {(1, 2): 1}),
        ("from,to,calls\n1,2,7\n", 'weight="calls"', {"weight": "calls"}, {(1, 2): 7}),
        ("calls,x,y\n7,a,b\n", "which of the columns", {"weight": "calls"}, {("a", "b"): 7}),
        ("# Src Dst Sign\n1 2 1\n", "'Sign' may or may not", {"weight": None}, {(1, 2): 1}),
        ("1 2 1082040961\n", "line 1: .*looks like timestamps", {"weight": 2}, {(1, 2): 1082040961}),
        (
            "1 2 3 1999\n",
            "line 1: cannot infer which of the columns 0 \\('1'\\), 1 ",
            {"weight": 2},
            {(1, 2): 3},
        ),
        ("1 2 friend\n", r"line 1: .* 2 \('friend'\)", {"source": 0, "target": 1}, {(1, 2): 1}),
        (
            "go to\nfrom to\n",
            "line 1: this could be",
            {"source": 0, "target": 1},
            {("go", "to"): 1, ("from", "to"): 1},
        ),
        ("1|2\n", "line 1: .*with sep", {"sep": "|"}, {(1, 2): 1}),
        (
            "1 2.0\n2 1\n",
            "line 1: '2.0' also",
            {"vertices": ["1", "2", "2.0"]},
            {("1", "2"): 1, ("1", "2.0"): 1},
        ),
        ("# nothing\n", "no edges", {"n": 3}, {}),
    ],
)
def test_ambiguous_files_and_their_remedies(read_edges, text, message, remedy, expected):
    with pytest.raises(ValueError, match=rf"edges\.txt: .*{message}"):
        read_edges(text)
    assert read_edges(text, **remedy) == expected


@pytest.mark.parametrize(
    ("contents", "options", "message"),
    [
        ("# c\n1 2\n\n2 3 x\n", {}, "line 4: '2 3 x' has 3 field"),
        ("1 2\r\n2 3\r\n3", {}, "line 3: '3' has 1 field"),
        ("source,target\na,b\nLee, Bo,c\n", {}, "line 3: .*quote any name"),
        ('source,target\na,"b\nc,d\n', {}, "line 2: the quotes"),
        ("source,target\na,b\n,c\n", {}, "line 3: an id is empty"),
        ("source,weight\na,1\n", {}, "which of the columns"),
        ("1 2 1\n\n2 3 -1\n", {}, "line 3: the weight '-1' is negative"),
        ("1 2 1\n2 3 nan\n", {}, "line 2: the weight 'nan'"),
        ("1,2,1\n2,3,\n", {}, "line 2: the weight ''"),
        ("1;2;5\n2;3;1,250\n", {}, "line 2: .*decimals or thousands"),
        ("1;2;0,5\n2;3;1.5\n", {}, "line 1: .*one kind of decimal mark"),
        ("1 2 {}\n2 3 5\n", {}, "line 2: '5' is not a dict"),
        ("1 2 {'a': 1}\n", {"weight": "b"}, "attribute 'b'"),
        ("1,2\n2,3\n3,NaN\n", {}, "line 3: 'NaN' occurs among integer ids"),
        ("1,2\n#REF!,3\n", {}, "line 2: '#REF!' may start a comment"),
        ("source,target\nann,#jazz\n#jazz,bob\n", {}, "line 3: '#jazz' may start a comment"),
        ("a Jos\u00e9\na Jose\u0301\n", {}, "line 2: .*spelled another way"),
        ("from,to\na,b c\na,b\xa0c\n", {}, "line 3: .*spelled another way"),
        ("4 5\n0 1\n1 2\n2 3\n3 0\n0 2\n", {}, "line 1: .*counts of vertices and edges"),
        ("0 1\n1 3\n", {"n": 3}, "line 2: '3' is not a vertex index in \\[0, 2\\]"),
        ("0 1\n1 x\n", {"n": 3}, "line 2: 'x' is not a vertex index"),
        ("0 1\n", {"n": 2**31}, "at most"),
        ("from,to\n1,2\n", {"weight": "w"}, "no column 'w'. The columns are 'from', 'to'"),
        ("1 2\n", {"source": 0, "target": 0}, "different columns"),
        ("1 2\n", {"source": 0}, "both"),
        ("1 2\n", {"sep": "::"}, "one punctuation mark"),
        ("a b\nb José\n".encode("latin-1"), {}, "line 2: .*UTF-8"),
        ("1 2\n".encode("utf-16-le"), {}, "line 1: .*UTF-8"),
        (gzip.compress(b"1 2\n" * 1000, mtime=0)[:-9], {}, "gzip data is truncated"),
        (b"PAR1\x15\x04", {}, "Parquet"),
        (b"PK\x03\x04\x14", {}, "npz"),
        ("% bip unweighted\n1 1\n", {}, "bipartite"),
    ],
)
def test_malformed_files_and_invalid_options(read_edges, contents, options, message):
    with pytest.raises(ValueError, match=message):
        read_edges(contents, **options)


def test_names_that_differ_in_letter_case(read_edges):
    with pytest.warns(UserWarning, match="only in letter case, such as 'Bob' and 'BOB'"):
        assert read_edges("from,to\nBob,ann\nann,BOB\n") == {("Bob", "ann"): 1, ("BOB", "ann"): 1}


def test_declared_vertices(tmp_path, device):
    (path := tmp_path / "edges").write_text("3 1\n1 3\n")
    numbered = read_graph(path, n=5, duplicates="sum", device=device)
    assert (numbered.names, numbered.n_vertices, numbered.to_scipy()[1, 3]) == (None, 5, 2)
    assert numbered.device.startswith(device)
    for vertices in ([3, 9, 1], ["3", "x", "1"]):
        named = read_graph(path, vertices=vertices, device=device)
        assert (named.names.tolist(), named.to_scipy()[0, 2]) == (vertices, 1)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        (",0,1\n0,1,2\n1,2,3\n2,3,10\n", {}, PATH),
        (",0,1,2\n0,1,2,0.5\n1,2,3,2.0\n2,3,10,1.0\n", {}, WEIGHTED),
        ("0,1\nann,bob\nbob,cy\n", {}, NAMED),
        ("0,1\n1,2\n0,1\n", {"source": "0", "target": "1", "duplicates": "sum"}, {(0, 1): 1, (1, 2): 1}),
        ("0,1\n5,6\n", {"source": 0, "target": 1}, {(0, 1): 1, (5, 6): 1}),
        ("0 1\n5 6\n", {}, {(0, 1): 1, (5, 6): 1}),
    ],
)
@pytest.mark.filterwarnings("error")
def test_numbered_header(read_edges, text, options, expected):
    assert read_edges(text, **options) == expected


def test_ambiguous_numbered_header(read_edges):
    for text in ("0,1\n5,6\n6,7\n", "0,1,2\n0,1,5\n1,2,5\n", "0,1,2\n0,2,0.5\n1,2,1.0\n", "0,1\n5,a\n5,b\n"):
        with pytest.raises(ValueError, match=r"line 1: .*header of column numbers"):
            read_edges(text)
    with pytest.warns(UserWarning, match="read as an edge, but '0,1' may be a header") as caught:
        assert read_edges("0,1\n1,2\n") == {(0, 1): 1, (1, 2): 1}
    assert caught[0].filename == __file__


@pytest.mark.parametrize("vertex_id", ["07", "0xFFFFF", "-7", "-0", "+7", str(2**31)])
@pytest.mark.parametrize("line_ending", ["\n", "\r\n", "\r"])
def test_noncanonical_integer_ids_are_preserved(read_edges, vertex_id, line_ending):
    edges = read_edges(line_ending.join(["1 2", f"2 {vertex_id}", f"{vertex_id} 7", ""]), source=0, target=1)
    assert {str(name) for edge in edges for name in edge} == {"1", "2", "7", vertex_id}


@pytest.mark.parametrize(
    "text", ["# c\n10 9\n0 100\n\n", "10\t9\t1\r\n0\t100\t1.0\r\n", "to,from\n10,9\n0,100"]
)
def test_plain_integers_use_the_integer_parser(read_edges, monkeypatch, text):
    monkeypatch.setattr("gpucd.io.table.TextTable._split_unquoted", None)
    assert read_edges(text) == {(9, 10): 1, (0, 100): 1}
