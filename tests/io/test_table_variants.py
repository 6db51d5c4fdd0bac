"""Small tables saved in other ways give the clean result or an InputError, and never another result."""

import random
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from gpucd import Graph, InputError, read_graph, read_labels, write_labels
from gpucd.io import syntax
from tests.io.test_read_fuzz import ROUNDS, SEED, mutate_bytes
from tests.io.test_table_advice import EDGES, TRIANGLES, format_edges, get_edges

PEOPLE = ["ann", "bob", "cy", "dan", "éva", "flo"]
BRIDGE = dict.fromkeys(EDGES, 1)
MATRIX = Graph.from_edges(*zip(*EDGES, strict=True)).to_scipy().toarray()


@pytest.fixture
def write_file(tmp_path):
    def write_file(text):
        (tmp_path / "table").write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / "table"

    return write_file


def save_variant(rng, rows, headers):
    """Return a table in a random dialect, and whether it has only features that must be accepted."""
    separator, quote = rng.choice(",;\t "), rng.choice(["", "", '"'])
    title, total = (rng.choice([None] * 4 + marks) for marks in (
        ["Network 2020", "My network", "Friends", "Survey of 2020", "Year,2020"], ["Total", "TOTAL", "Sum"],
    ))  # fmt: skip
    header = rng.choice([*headers, None])
    case = rng.choice([str, str.upper, str.title])

    def format_row(row):
        return separator.join(f"{quote}{field}{quote}" for field in row)

    lines = list(map(format_row, rows + ([[total] + [len(rows)] * (len(rows[0]) - 1)] if total else [])))
    header_lines = [] if header is None else [format_row(map(case, header))]
    if rng.random() < 0.3:  # two concatenated files
        index = rng.randrange(1, len(rows))
        lines[index : index + 1] = ("\ufeff" + "\n".join([*header_lines, lines[index]])).split("\n")
    lines = ([title] if title else []) + header_lines + lines
    for _ in range(rng.randrange(3)):
        lines.insert(rng.randint(0, len(lines)), rng.choice(["", " ", separator, "# a note", "% note"]))
    newline = rng.choice(["\n", "\r\n", "\r"])
    text = rng.choice(["", "\ufeff"]) + newline.join(lines) + rng.choice(["", newline])
    return text, not title and not total and header is not headers[-1]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(2))
def test_edge_table_variants(write_file, seed):
    rng = random.Random(f"{seed}{SEED}")
    for _ in range(ROUNDS):
        names, width = rng.choice([PEOPLE, range(1, 7), range(100, 700, 100)]), rng.choice([2, 3])
        rows = [[names[u], names[v], rng.choice([1, 2, 5, 0.5])][:width] for u, v in rng.sample(EDGES, 7)]
        headers = [["source", "target", "weight"], ["node1", "node2", "w"], ["who", "whom", "weight"]]
        text, must_read = save_variant(rng, rows, [header[:width] for header in headers])
        try:
            graph = read_graph(write_file(text))
        except InputError:
            assert not must_read, text
            continue
        expected = Graph(list(map(tuple, rows)))
        assert graph.names.tolist() == expected.names.tolist(), text
        assert (graph.to_scipy() != expected.to_scipy()).nnz == 0, text


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(2))
def test_label_table_variants(write_file, seed):
    rng = random.Random(f"{seed}{SEED}")
    for _ in range(ROUNDS):
        names, labels = rng.choice([PEOPLE, range(1, 7)]), rng.choice([[7, 3], ["sales", "hr"]])
        rows = [[names[v], labels[v // 3]] for v in rng.sample(range(6), 6)]
        headers = [["node", "label"], ["name", "department"], ["id", "cluster"], ["employee", "team"]]
        text, must_read = save_variant(rng, rows, headers)
        graph = rng.choice([None, Graph([(names[u], names[v]) for u, v in EDGES])])
        try:
            assert read_labels(write_file(text), graph).to_series().to_dict() == dict(rows), text
        except InputError:
            assert not must_read, text


@pytest.mark.parametrize("suffix", ["csv", "tsv", "csv.gz", "parquet"])
def test_labels_round_trip(tmp_path, suffix):
    rng, path = random.Random(suffix + SEED), tmp_path / f"labels.{suffix}"
    words = ["sales", "NA", "#jazz", "@ann", "'=x", 'a "b", c', " p ", "007", "Total", "vertex", "community"]
    words += ["café", "cafe\u0301", "1.5", "#N/A", "1.23457E+17", "a;b", "a\tb", "label", "%", "-1", "{}"]
    pools = [words, [0, 1, 3, 7, 10**17, 2020], [*range(-3, 4), 2**62]]
    for _ in range(ROUNDS // 4):
        names = rng.sample(rng.choice(pools[:2]), rng.randint(1, 6))
        values = rng.sample(rng.choice(pools), 3)
        labels = {name: rng.choice(values) for name in names}
        write_labels(labels, path)
        assert read_labels(path).to_series().to_dict() == labels


def test_escaped_names_survive_pandas(tmp_path):
    labels, path = {"@ann": "=x", "bob": "y", "-cy": "=x"}, tmp_path / "labels.csv"
    write_labels(labels, path)
    pd.read_csv(path).to_csv(path, index=False)
    assert read_labels(path).to_series().to_dict() == labels


@pytest.mark.parametrize(
    ("header", "template"),
    [
        ("Id,Label,modularity_class", "{v},Person {v},{c}"),
        ("Id,Label,timeset,modularity_class", "{v},,,{c}"),
        ("Label,modularity_class", "{v},{c}"),
        ("# cluster node", "{c} {v}"),
        ('"name" "club"', '"1{v}" {v} "c{c}"'),
        ('"x"', '"{v}" {c}'),
        ("label", "{c}"),
    ],
)
def test_label_columns(write_file, header, template):
    path = write_file("\n".join([header, *(template.format(v=v, c=v // 3) for v in range(6))]))
    assert read_labels(path).communities() == read_labels(path, Graph(EDGES)).communities() == TRIANGLES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ann,0\n#jazz,0\nbob,1\n", "line 2: '#jazz' may start a comment"),
        ("#jazz,0\nann,0\nbob,1\n", "line 1: '#jazz' may start a comment"),
        ('"name","club"\n"ann","x"\n"bob",NA\n', "line 3: the unquoted 'NA'"),
        ("ann,café\nbob,cafe\u0301\n", "line 2: .*spelled another way"),
        ("ann,a b\nbob,a\xa0b\ncy,a b\n", "line 2: .*spelled another way"),
        ("1.23457E+17,0\n5,0\n", "line 1: .*spreadsheet has rounded"),
        ("ann,1.23457E+17\nbob,0\n", "line 1: .*spreadsheet has rounded"),
        ("ann,x\nbob,x\ncy,#N/A\n", "line 3: '#N/A' is a missing value"),
        ("id,label,cluster\n1,a,x\n2,a,y\n", "which of the columns 'id', 'label', 'cluster'"),
        ("Id,Label\n1,Ann\n2,Bob\n3,Cy\n", "which of the columns"),
    ],
)
def test_misleading_label_tables_raise(write_file, text, message):
    with pytest.raises(InputError, match=message):
        read_labels(write_file(text))


@pytest.mark.parametrize("names", [PEOPLE, [1, 2, 3, 10, 20, 30]])
def test_unnamed_labels_need_a_vertex_order(write_file, names):
    path = write_file("0\n0\n0\n1\n1\n1\n")
    with pytest.raises(InputError, match="do not define their order"):
        read_labels(path, Graph([(names[u], names[v]) for u, v in EDGES]))
    assert read_labels(path, Graph([(u + 1, v + 1) for u, v in EDGES])).communities()[0] == {1, 2, 3}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('"from","to"\n"a","b"\n"b",NA\n', "line 3: the unquoted 'NA'"),
        ("1.23457E+17,5\n1.23457E+17,6\n5,6\n", "line 1: .*spreadsheet has rounded"),
        ("a\tb\nb\t\\N\n", "line 2: .* is a missing value"),
        ("0 1 2\n1 2\n2 3\n3 4 5\n4 5\n", "weights or neighbors"),
        ("0 1 2.5\n1 2 0.5\n2 3", "line 3: .*truncated"),
        ("6 7\n" + format_edges("{u} {v} 2.5"), "line 1: .*counts of vertices and edges"),
        ("".join(f"{i} {i + 1} {3 + i * i}.5\n" for i in range(12)), "timestamps"),
        (format_edges("{i} {u} {v}"), "source=1 and target=2"),
        (format_edges("{u} {v} 1{i}0.5"), "timestamps"),
        ("0,1,0,1,1\n1,0,1,0,0\n1,1,0,0,1\n", "must be square"),
        ("Year,2020\nann,bob,2\nbob,cy,1\n", "line 1: .*may be a header"),
        ("who,whom\nann,bob\nwho,whom\nbob,cy\n", "line 1: .*may be a header"),
        ("from,to,from\n1,2,3\n", "which of the columns"),
    ],
)
def test_misleading_edge_tables_raise(write_file, text, message):
    with pytest.raises(InputError, match=message):
        read_graph(write_file(text))


@pytest.mark.parametrize(
    "text",
    [
        format_edges('"1{i}" {u} {v}', '"from" "to"\n'),
        format_edges('"1{i}" "p{u}" "p{v}"', '"V1" "V2"\n'),
        format_edges("{u} {v} 1", "# Weight of edges\n"),
        format_edges("{u},{v}" + "," * 1000),
        format_edges("{u},{v}" + "," * 16_381 + '"x"', "from,to" + "," * 16_381 + "note\n"),
        format_edges("," * 5000 + '"{u}",{v}', "," * 5000 + "from,to\n"),
    ],
    ids=["R", "R without titles", "prose comment", "empty cells", "stray cell", "leading empty cells"],
)
def test_row_names_and_wide_rows(write_file, text, monkeypatch):
    build_pattern, column_counts = syntax.Syntax.build_record_pattern, []
    monkeypatch.setattr(
        syntax.Syntax, "build_record_pattern", lambda *a: column_counts.append(a[1]) or build_pattern(*a)
    )
    assert get_edges(read_graph(write_file(text))) == BRIDGE
    assert max(column_counts, default=0) <= 3  # a pattern per cell would have quadratic cost


@pytest.mark.parametrize("separator", " ,")
@pytest.mark.parametrize(("header", "count"), [("", 3), ("", 150), ("from to weight\n", 3)])
def test_weights_on_only_some_lines(write_file, separator, header, count):
    text = header + "".join(f"{i} {i + 1}\n" for i in range(1, count)) + "0 1 2.5\n0 2\n"
    path = write_file(text.replace(" ", separator))
    expected = {(i, i + 1): 1 for i in range(count)} | {(0, 2): 1}
    assert get_edges(read_graph(path)) == expected | {(0, 1): 2.5}
    assert get_edges(read_graph(path, weight=None)) == expected


@pytest.mark.parametrize("n", [3, 6, 120])
@pytest.mark.parametrize("has_header", [False, True])
@pytest.mark.parametrize("has_index", [False, True])
@pytest.mark.parametrize("scale", [1, 0.25])
def test_adjacency_matrix_from_pandas(write_file, n, has_header, has_index, scale):
    matrix, names = np.kron(np.eye(20), MATRIX * scale)[:n, :n], [f"v{n - i}" for i in range(n)]
    frame = pd.DataFrame(matrix, names, names).astype(type(scale))
    path = write_file(frame.to_csv(header=has_header, index=has_index))
    graph = read_graph(path)
    assert (graph.to_scipy().toarray() == matrix).all()
    assert graph.names.tolist() == names if has_header or has_index else graph.names is None
    assert (read_graph(path, weight=None).to_scipy().toarray() == (matrix > 0)).all()


def test_encoding(write_file):
    for encoding in ("cp1252", "utf-16", "utf-8-sig"):
        path = write_file("name,club\néva,café\n".encode(encoding))
        assert read_labels(path, encoding=encoding)["éva"] == "café"
    for encoding, message in (("ascii", "not valid ascii"), ("hex", "must name a text encoding")):
        with pytest.raises(InputError, match=message):
            read_graph(path, encoding=encoding)


def test_workbooks(tmp_path):
    pytest.importorskip("openpyxl")
    frame, path = pd.DataFrame(EDGES, columns=["From", "To"]), tmp_path / "table.xlsx"
    frame.to_excel(path, startrow=2)
    assert get_edges(read_graph(path)) == BRIDGE
    labels = {"NA": "a;b", "007": "c d", "#x": "a;b"}
    pd.DataFrame({"name": list(labels), "team": list(labels.values())}).to_excel(path, index=False)
    assert read_labels(path).to_series().to_dict() == labels
    (frame * 10**17).to_excel(path, index=False)
    with pytest.raises(InputError, match="has rounded"):
        read_graph(path)
    with pd.ExcelWriter(path) as writer:
        frame.to_excel(writer, sheet_name="old"), frame.to_excel(writer, sheet_name="new")
    with pytest.raises(InputError, match=r"one sheet must have data; got \['old', 'new'\]"):
        read_graph(path)


def test_directory_of_parquet_parts(tmp_path):
    with pytest.raises(InputError, match="no Parquet parts"):
        read_graph(tmp_path)
    parquet.write_to_dataset(pa.table(pd.DataFrame(EDGES, columns=["src", "dst"])), tmp_path, ["src"])
    (tmp_path / "_SUCCESS").touch()
    assert get_edges(read_graph(tmp_path)) == BRIDGE
    (tmp_path / "notes.txt").write_text("1 2\n")
    with pytest.raises(InputError, match=r"notes\.txt: the Parquet data"):
        read_graph(tmp_path)


@pytest.mark.parametrize("read", [read_graph, read_labels])
def test_parquet_text_is_measured_before_decoding(tmp_path, read):
    column = pa.DictionaryArray.from_arrays(np.zeros(10**6, np.int32), ["x" * 10**6])  # 1 TB as text
    parquet.write_table(pa.table({"a": column, "b": column}), path := tmp_path / "table", store_schema=False)
    with pytest.raises(MemoryError, match="the text of the table"):
        read(path)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "text",
    [
        '"from" "to"\n"1" "a" "b"\n"2" "b" NA\n',
        ",a,b,c\na,0,1,2\nb,1,0,\nc,2,0,0\n",
        "0 1 1 0\n1 0 1 0\n1 1 0 1\n0 0 1 0\n",
        "1 2\n2 3 0.5\n3 4\n# i j time\n",
        "Id,Label,class\n1,a,x\n2,b,x\nTotal,2,\n",
        "from,to" + "," * 70 + 'x\n"a",b\nb,c\n',
    ],
)
def test_mutated_tables_raise_only_input_errors(write_file, text):
    rng = random.Random(text + SEED)
    graph_options = [
        {},
        {},
        {"weight": None},
        {"weight": 2},
        {"source": 1, "target": 2},
        {"sep": ","},
        {"n": 9},
    ]
    label_options = [{}, {}, {"vertex": 0, "label": 1}, {"graph": Graph([("a", "b")])}]
    for _ in range(ROUNDS):
        path = write_file(data := mutate_bytes(text.encode(), rng))
        with suppress(InputError):
            graph = read_graph(path, **rng.choice(graph_options))
            assert graph.backend.is_canonical(*graph.csr[:3]), data
        with suppress(InputError):
            assert 0 < len(read_labels(path, **rng.choice(label_options))) <= len(data.splitlines()), data
