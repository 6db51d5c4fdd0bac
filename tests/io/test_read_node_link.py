"""Node-link JSON in the dialects of d3 and NetworkX."""

import json

import pytest

from gpucd import InputError, read_graph

pytestmark = pytest.mark.filterwarnings("error")
NODES = [{"id": "b"}, {"id": "a"}]
LINK = {"source": "b", "target": "a", "value": 2}


@pytest.fixture
def read_json(tmp_path):
    def read_json(document, **options):
        (tmp_path / "g").write_text(document if isinstance(document, str) else json.dumps(document, indent=1))
        return read_graph(tmp_path / "g", **options)

    return read_json


@pytest.mark.parametrize(
    ("node_key", "names", "source", "target"),
    [
        ("id", ["b", "a"], "b", "a"),
        ("id", ["b", "a"], 0, 1),
        ("id", ["b", "a"], {"id": "b", "x": 0.5}, {"id": "a"}),
        ("id", [7, 0], 7, 0),
        ("id", [(0, 1), (0, (2, "x"))], (0, 1), (0, (2, "x"))),
        ("name", ["b", "a"], 0, 1),
        ("name", ["b", "a"], "b", "a"),
    ],
)
def test_endpoints(read_json, node_key, names, source, target):
    nodes = [{node_key: name, "group": 1} for name in names]
    graph = read_json({"nodes": nodes, "links": [{"source": source, "target": target, "value": 2}]})
    assert graph.names.tolist() == names and graph.to_scipy().toarray().tolist() == [[0, 2], [2, 0]]


def test_missing_weight(read_json):
    document = {"nodes": NODES, "edges": [LINK | {"weight": 3, "cost": 5}, {"source": "a", "target": "a"}]}
    assert read_json(document | {"multigraph": False}).to_scipy().toarray().tolist() == [[0, 3], [3, 1]]
    with pytest.warns(UserWarning, match=r"no 'weight', such as \('a', 'a'\).*weight=None"):
        assert read_json(document).to_scipy().toarray().tolist() == [[0, 3], [3, 1]]
    assert read_json(document, weight=None).n_edges == 2


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"elements": {}}, "not a node-link graph"),
        ({"nodes": NODES, "links": [], "edges": []}, "one list of objects named 'links' or 'edges'"),
        ({"nodes": NODES * 2, "links": []}, "'b' is repeated"),
        ({"nodes": [{"id": 7}, {"id": "7"}], "links": []}, "both 7 and '7'"),
        ({"nodes": [{"id": 7}, {"id": 8}], "links": [{"source": 0, "target": 1}]}, "which no node has"),
        ({"nodes": NODES, "links": [{"source": -1, "target": 1}]}, "which no node has"),
        ({"nodes": NODES, "links": [{"from": "a", "to": "b"}]}, "'source' must be a string"),
        ({"nodes": NODES, "links": [LINK | {"value": None}]}, "is not a number"),
        ({"nodes": NODES, "links": [LINK | {"value": float("nan")}]}, "not finite"),
        ('{"nodes": [', "truncated or malformed.*line 1"),
        pytest.param('{"nodes": ' + "[" * 10**5, "nested too deeply", id="nesting"),
    ],
)
def test_invalid_files(read_json, document, message):
    with pytest.raises(InputError, match=message):
        read_json(document)
