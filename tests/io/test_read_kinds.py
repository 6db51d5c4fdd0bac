"""Files of other programs, read with directed=True or bipartite=True."""

import json

import numpy as np
import pandas as pd
import pytest
import scipy.io
from scipy import sparse

from gpucd import Graph, InputError, read_graph
from tests.io.test_write_kinds import describe_graph, sample_matrix

pytestmark = pytest.mark.filterwarnings("error")
BANNER = "%%MatrixMarket matrix coordinate "
GEXF_NODES = '<nodes><node id="1"/><node id="2"/><node id="3"/></nodes>'
GML = "node [ id 1 ] node [ id 2 ] node [ id 3 ] edge [ source 1 target 2 ] edge [ source 3 target 2 ] ]"
NODES_AND_LINKS = {"nodes": [{"id": 1}, {"id": 2}], "links": [{"source": 2, "target": 1}]}
ARCS, MIXED, BOTH = {(1, 2), (3, 2)}, {(1, 2), (3, 2), (2, 3)}, {(1, 2), (2, 1), (3, 2), (2, 3)}


@pytest.fixture
def read_text(tmp_path):
    def read_text(text, name="g", **options):
        (tmp_path / name).write_text(text)
        return read_graph(tmp_path / name, **options)

    return read_text


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("g", "1 2\n3 2\n", ARCS),
        ("g", "% asym unweighted\n1 2\n3 2\n", ARCS),
        ("g", "% sym unweighted\n1 2\n3 2\n", BOTH),
        ("g", "# Undirected graph: g.txt\n1 2\n2 1\n3 2\n", BOTH),
        ("g", "Source,Target,Type\n1,2,Directed\n3,2,Undirected\n", MIXED),
        ("g", "Source,Target,Type\n1,2,friend\n3,2,friend\n", ARCS),
        ("g", ",1,2,3,4\n1,0,1,0,0\n2,0,0,0,0\n3,0,1,0,0\n4,0,0,0,0\n", ARCS),
        ("g.adjlist", "1 2\n3 2\n", ARCS),
        ("g.sif", "1 pd 2\n3 pd 2\n", ARCS),
        ("g.graph", "3 2\n2\n1 3\n2\n", BOTH),
        ("g", f"{BANNER}pattern general\n3 3 3\n1 2\n3 2\n3 2\n", ARCS),
        ("g", f"{BANNER}pattern symmetric\n3 3 3\n2 1\n3 2\n3 3\n", BOTH | {(3, 3)}),
        ("g", "*Vertices 3\n*Arcs\n1 2\n*Edges\n3 2\n1 1\n", MIXED | {(1, 1)}),
        ("g", "*Vertices 3\n*Arcslist\n1 2\n*Edgeslist\n3 2\n", MIXED),
        ("g", "*Vertices 3\n*Matrix\n0 1 0\n0 0 0\n0 1 0\n", ARCS),
        ("g", "*Vertices 3 2\n*Matrix\n0\n1\n", {(2, 3), (3, 2)}),
        ("g", f"graph [ directed 1 {GML}", ARCS),
        ("g", f"graph [ {GML}", BOTH),
        ("g", json.dumps(NODES_AND_LINKS), {(2, 1)}),
        ("g", json.dumps(NODES_AND_LINKS | {"directed": False}), {(1, 2), (2, 1)}),
        *(
            ("g", f'<graphml><graph edgedefault="{default}">{edges}</graph></graphml>', MIXED)
            for default, edges in (
                ("directed", '<edge source="1" target="2"/><edge source="3" target="2" directed="false"/>'),
                ("undirected", '<edge source="1" target="2" directed="true"/><edge source="3" target="2"/>'),
            )
        ),
        (
            "g",
            f'<gexf><graph defaultedgetype="directed">{GEXF_NODES}<edges><edge source="1" target="2"/>'
            '<edge source="3" target="2" type="mutual"/></edges></graph></gexf>',
            MIXED,
        ),
    ],
)
def test_undirected_edges_become_two_arcs(read_text, name, text, expected):
    kind, _, _, edges = describe_graph(read_text(text, name, directed=True))
    assert (kind, edges) == ("directed", dict.fromkeys(expected, 1))
    assert read_text(text, name, duplicates="max").kind == "undirected"


@pytest.mark.parametrize("kind", ["directed", "bipartite"])
@pytest.mark.parametrize("suffix", ["mtx", "array.mtx", "npz", "mat", "txt"])
def test_matrices_match_the_constructor(suffix, kind, tmp_path):
    matrix, path = sample_matrix((9, 9) if kind == "directed" else (6, 11), True), tmp_path / f"g.{suffix}"
    {
        "mtx": lambda: scipy.io.mmwrite(path, sparse.coo_array(matrix), precision=17),
        "array.mtx": lambda: scipy.io.mmwrite(path, matrix, precision=17),
        "npz": lambda: sparse.save_npz(path, sparse.csc_array(matrix)),
        "mat": lambda: scipy.io.savemat(path, {"A": matrix, "labels": np.arange(6)}),
        "txt": lambda: np.savetxt(path, matrix),
    }[suffix]()
    for weight, expected in (("auto", matrix), (None, matrix > 0)):
        graph = read_graph(path, weight=weight, **{kind: True})
        assert graph.kind == kind and np.array_equal(graph.to_scipy().toarray(), expected)
    if kind == "bipartite" and suffix != "txt":
        with pytest.raises(InputError, match="For a biadjacency matrix, pass bipartite=True"):
            read_graph(path)


def test_matrix_market_variants(read_text):
    graph = read_text(f"{BANNER}real symmetric\n2 2 2\n1 1 3\n2 1 5\n", bipartite=True)
    assert describe_graph(graph)[3] == {(1, 1): 3, (2, 1): 5, (1, 2): 5}
    with pytest.raises(InputError, match=r"line 3: '3' is not a row or column index in \[1, 2\]"):
        read_text(f"{BANNER}pattern general\n3 2 1\n1 3\n", bipartite=True)
    with pytest.raises(InputError, match="To keep the directions, pass directed=True"):
        read_text(f"{BANNER}real general\n2 2 2\n1 2 3\n2 1 5\n")


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("1 1\n1 2\n2 1\n", {}, {(1, 1): 1, (1, 2): 1, (2, 1): 1}),
        ("customer,product\n1,1\n2,1\n", {}, {(1, 1): 1, (2, 1): 1}),
        ("customer,product\n1,tea\n2,1\n3,007\n", {}, {(1, "tea"): 1, (2, "1"): 1, (3, "007"): 1}),
        ("ann,tea\nbo,tea\ntea,Ann\n", {}, {("ann", "tea"): 1, ("bo", "tea"): 1, ("tea", "Ann"): 1}),
        ("ann,1,5\nbo,2,3\n", {}, {("ann", 1): 5, ("bo", 2): 3}),
        ("1 2 5\n2 1 5\n3 2 2\n", {}, {(1, 2): 5, (2, 1): 5, (3, 2): 2}),
        ("user,item,weight\n1,0,2\n2,1,0\n", {}, {(1, 0): 2}),
        (",user,item\n0,5,7\n1,5,0\n", {}, {(5, 7): 1, (5, 0): 1}),
        (",0,1,2\n0,5,7,2\n1,5,8,3\n", {}, {(5, 7): 2, (5, 8): 3}),
        (
            "u,i,stars\n1,1,4\n2,1,5\n",
            {"source": "u", "target": "i", "weight": "stars"},
            {(1, 1): 4, (2, 1): 5},
        ),
        ("% bip unweighted\n% 3 2 2\n1 1\n1 2\n2 1\n", {}, {(1, 1): 1, (1, 2): 1, (2, 1): 1}),
        ("% bip posweighted\n1 1 1\n1 2 3\n", {}, {(1, 1): 1, (1, 2): 3}),
        ("*Vertices 3 1\n*Edges\n1 2\n3 1 2\n", {}, {(1, 2): 1, (1, 3): 2}),
        ('*Vertices 3 2\n1 "a"\n2 "b"\n3 "a"\n*Matrix\n2\n3\n', {}, {("a", "a"): 2, ("b", "a"): 3}),
        ("*Vertices 3\n*Bipartite 3\n1 3\n2 3\n", {}, {(1, 3): 1, (2, 3): 1}),
    ],
)
def test_the_sides_have_separate_names(read_text, text, options, expected):
    kind, _, _, edges = describe_graph(read_text(text, bipartite=True, **options))
    assert (kind, edges) == ("bipartite", expected)


def test_an_edge_list_that_starts_like_a_matrix(read_text):
    text = "".join(f"user{user} {item} 1\n" for item in range(3) for user in range(150))
    assert read_text(text, bipartite=True).to_scipy().toarray().tolist() == [[1, 1, 1]] * 150


def test_counts_and_names_are_pairs(read_text):
    assert read_text("0 0\n1 0\n", bipartite=True, n=(3, 2)).to_scipy().toarray().tolist() == [
        [1, 0],
        [1, 0],
        [0, 0],
    ]
    graph = read_text("1 1\n2 1\n", bipartite=True, vertices=([2, 1], ["x", "1"]))
    assert describe_graph(graph) == ("bipartite", {1, 2}, {"1", "x"}, {(1, "1"): 1, (2, "1"): 1})
    with pytest.raises(InputError, match=r"line 2: '2' is not a vertex index in \[0, 1\]"):
        read_text("2 0\n0 2\n", bipartite=True, n=(3, 2))
    with pytest.raises(InputError, match="n must be a pair"):
        read_text("0 0\n", bipartite=True, n=3)


@pytest.mark.parametrize("row_count", [4, 150])
@pytest.mark.parametrize("column_count", [2, 4, 12])
@pytest.mark.parametrize(("row_prefix", "column_prefix"), [("", ""), ("c", ""), ("", "p"), ("c", "p")])
def test_crosstabs(row_prefix, column_prefix, row_count, column_count, tmp_path):
    rng = np.random.default_rng(0)
    ids = [np.arange(1, count + 1) for count in (row_count, column_count)]
    counts = rng.integers(1, 4, (row_count, column_count)) * (np.add.outer(*ids) % 2)
    rows, columns = (
        [f"{prefix}{i}" if prefix else i for i in side]
        for prefix, side in zip((row_prefix, column_prefix), ids, strict=True)
    )
    table = pd.DataFrame(counts, pd.Index(rows, name="customer"), pd.Index(columns, name="product"))
    expected = describe_graph(Graph(table, bipartite=True))
    for variant in (table, table.rename_axis(None), table.replace(0, np.nan)):
        variant.to_csv(tmp_path / "g.csv")
        assert describe_graph(read_graph(tmp_path / "g.csv", bipartite=True)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('"tea" "jam"\n"ann" 1 0\n"bo" 2 3\n', {("ann", "tea"): 1, ("bo", "tea"): 2, ("bo", "jam"): 3}),
        (
            ",tea,jam\nann,1,4\nbo,2,3\n",
            {("ann", "tea"): 1, ("ann", "jam"): 4, ("bo", "tea"): 2, ("bo", "jam"): 3},
        ),
        ("tea,jam,egg\n1,0,0\n1,0,1\n0,0,0\n", {(0, "tea"): 1, (1, "tea"): 1, (1, "egg"): 1}),
        ("ann,1,0,0\nbo,0,0,1\n", {("ann", 0): 1, ("bo", 2): 1}),
        ("0,1,2,3\n0,0,5,0\n2,0,0,0\n", {(0, 2): 5, (1, 0): 2}),
        ("1 0 0\n0 0 1\n", {(0, 0): 1, (1, 2): 1}),
    ],
)
def test_other_layouts_of_a_biadjacency_matrix(read_text, text, expected):
    assert describe_graph(read_text(text, bipartite=True))[3] == expected


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g", "user,item,stars\n1,7,4\n2,8,5\n3,7,1\n", "cannot infer.*source.*leave the first cell empty"),
        ("g", "user,item,stars,time\n1,0,4,9\n1,1,5,9\n2,1,1,9\n", "cannot infer"),
        ("g", ",user,item,stars\n0,1,7,4\n1,2,8,5\n", "cannot infer"),
        ("g", "1 2 3 4 5 6 7 8 9 10\n11 12 13 14\n15 16 17\n", "cannot infer"),
        ("g", "1 1 5 881250949\n1 2 3 891717742\n", "cannot infer"),
        ("g", "customer,product\nann,tea\nbo,tea\n", 'may be a header.*source="customer"'),
        ("g", ",a,a,b\nann,1,0,0\nbo,0,1,0\n", "the header: the vertex 'a' is repeated"),
        ("g", ",a,b,c\nann,1,0,0\nbo,0,-1,0\n", "negative"),
        ("g", "*Vertices 2\n*Edges\n1 2\n", "needs a two-mode network"),
        ("g", "*Vertices 3 2\n*Edges\n1 2\n", "not bipartite"),
        ("g", f"graph [ {GML}", "needs one of the node attributes"),
        ("g", "graph [ node [ id 1 type 0 ] node [ id 2 ] ]", "the node '2' has no 'type'"),
        ("g", "graph [ node [ id 1 type 0 ] node [ id 2 type 1 ] node [ id 3 type 2 ] ]", "two values"),
        ("g.graph", "2 1\n2\n1\n", "bipartite does not apply to the METIS format"),
        ("g.adjlist", "1 2\n", "bipartite does not apply to the adjacency list format"),
    ],
)
def test_invalid_or_ambiguous_bipartite_files(read_text, name, text, message):
    with pytest.raises(InputError, match=message):
        read_text(text, name, bipartite=True)


def test_the_keywords_exclude_each_other(read_text):
    with pytest.raises(InputError, match="not both"):
        read_text("1 2\n", directed=True, bipartite=True)


@pytest.mark.parametrize("suffix", ["gml", "graphml", "gexf", "json"])
@pytest.mark.parametrize(("attribute", "values"), [("bipartite", (0, 1)), ("type", ("woman", "event"))])
def test_sides_from_networkx(attribute, values, suffix, tmp_path):
    nx = pytest.importorskip("networkx")
    davis, network, path = nx.davis_southern_women_graph(), nx.Graph(), tmp_path / f"g.{suffix}"
    nodes = sorted(davis.nodes(data="bipartite"))  # interleaves the sides
    network.add_nodes_from((node, {attribute: values[side]}) for node, side in nodes)
    network.add_edges_from(davis.edges)
    if suffix == "json":
        path.write_text(json.dumps(nx.node_link_data(network, edges="edges")))
    else:
        getattr(nx, f"write_{suffix}")(network, path)
    assert describe_graph(read_graph(path, bipartite=True)) == describe_graph(Graph(davis, bipartite=True))


@pytest.mark.parametrize("suffix", ["gml", "graphml"])
def test_sides_from_igraph_may_repeat_a_name(suffix, tmp_path):
    igraph = pytest.importorskip("igraph")
    network = igraph.Graph.Bipartite([True, False, False], [(0, 1), (0, 2)])
    network.vs["name"], network.vs["type"] = (
        ["a", "a", "b"],
        [1, 0, 0] if suffix == "gml" else [True, False, False],
    )
    network.write(str(path := tmp_path / f"g.{suffix}"))
    assert describe_graph(read_graph(path, bipartite=True))[1:] == (
        {"a", "b"},
        {"a"},
        {("a", "a"): 1, ("b", "a"): 1},
    )
