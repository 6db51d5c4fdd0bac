"""GML ids, labels, structure and memory use."""

import tracemalloc

import pytest

from gpucd import read_graph

pytestmark = pytest.mark.filterwarnings("error")
NODES = "node [ id 1 ] node [ id 2 ] "


@pytest.fixture
def read_gml(tmp_path):
    def read_gml(body, **options):
        (tmp_path / "g").write_text(f"graph [ {body} ]")
        return read_graph(tmp_path / "g", **options)

    return read_gml


def test_large_ids_are_exact(read_gml):
    u, v = 2**53, 2**53 + 1
    graph = read_gml(f"edge [ source {u} target +0{v} ] # comment ]\nnode [ id {v} ] node [ id {u} ]")
    assert graph.names.tolist() == [v, u] and graph.to_scipy()[0, 1] == 1


@pytest.mark.parametrize(("label", "expected"), [("ann", ["ann", "2"]), ("2", ["2", "id:2"])])
def test_missing_label_keeps_the_others(read_gml, label, expected):
    with pytest.warns(UserWarning, match="1 node"):
        assert read_gml(f'node [ id 1 label "{label}" ] node [ id 2 ]').names.tolist() == expected


@pytest.mark.parametrize("value", ["NAN", "+INF", '""', '"x"', "[ a 1 ]", "1 weight 2"])
def test_invalid_weights(read_gml, value):
    body = f"{NODES} edge [ source 1 target 2 weight {value} ]"
    with pytest.raises(ValueError, match="weight=None"):
        read_gml(body)
    assert read_gml(body, weight=None).n_edges == 1


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (NODES + "]\ngraph [", "line 2: a second or nested graph"),
        (NODES + "] edge [ source 1 target 2", "directly inside the graph"),
        (NODES + "edge [ source 1 target 3 ]", "node id '3', which no node has"),
        (NODES + "edge [ source 1 ]", "one value of 'target'; got 0"),
        ('node [ id 1 label "&#55296;" ]', "not a Unicode character"),
        (NODES * 2, "node id '1' is repeated"),
        ('node [ id 1 label "a ]', "expected a key and a value"),
    ],
)
def test_invalid_structure(read_gml, body, message):
    with pytest.raises(ValueError, match=message):
        read_gml(body)


def test_memory_is_linear_in_distinct_keys(read_gml):
    read_gml(NODES + "edge [ source 1 target 2 ]")  # imports and compiles
    body = " ".join(f"node [ id {i} k{i} 1 ] edge [ source 0 target {i} k{i} 1 ]" for i in range(3000))
    tracemalloc.start()
    try:
        assert read_gml(body).n_vertices == 3000
        assert tracemalloc.get_traced_memory()[1] < 100 * len(body)
    finally:
        tracemalloc.stop()
