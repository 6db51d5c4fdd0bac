"""GraphML as other programs write it."""

import pytest

from gpucd import read_graph

pytestmark = pytest.mark.filterwarnings("error")
NODES = '<node id="a"/><node id="b"/>'
EDGE = '<edge source="a" target="b"><data key="w">{}</data></edge>'
KEY = '<key id="w" for="edge" attr.name="weight"/>'


@pytest.fixture
def read_graphml(tmp_path):
    def read_graphml(keys, body, graph_attributes="", **options):
        (tmp_path / "g").write_text(f"<graphml>{keys}<graph {graph_attributes}>{body}</graph></graphml>")
        return read_graph(tmp_path / "g", **options)

    return read_graphml


@pytest.mark.parametrize("text", ["2.5", "\n 2.5 ", "0x1.4p+1", "<![CDATA[2.5]]>"])
@pytest.mark.parametrize(
    "key",
    [
        KEY,
        '<key id="w" for="all" attr.name="Weight" attr.type="double"/>',
        '<key id="w" attr.name="weight" attr.type="string"/>',
        '<key id="w" for="edge" attr.name="value" attr.type="float"/>',
        '<key id="w" for="edge"/>',
        KEY + '<key id="w" for="node" attr.name="size"/><key id="p" for="node" attr.type="vector_float"/>',
    ],
)
def test_weight_keys(read_graphml, key, text):
    assert read_graphml(key, NODES + EDGE.format(text)).to_scipy()[0, 1] == 2.5


def test_default_weight_and_graph_data(read_graphml):
    key = '<key id="w" attr.name="weight"><default>3</default></key>'
    body = '<edge source="b" target="b"/><data key="w">9</data>' + EDGE.format(2) + NODES
    graph = read_graphml(key, body, 'parse.nodes="2" parse.edges="2"')
    assert graph.names.tolist() == ["a", "b"] and graph.to_scipy().toarray().tolist() == [[0, 2], [2, 3]]


def test_yed_labels(read_graphml):
    node = (
        '<node id="n{}"><data key="d6"><y:ShapeNode>\n<y:NodeLabel hasText="false"/>'
        "<y:NodeLabel>{}<y:LabelModel>\n<y:SmartNodeLabelModel/></y:LabelModel>\n</y:NodeLabel>"
        "</y:ShapeNode></data></node>"
    )
    body = node.format(0, "A &amp; B") + node.format(4, "bo") + '<edge source="n0" target="n4"/>'
    graph = read_graphml('<key id="d6" for="node" yfiles.type="nodegraphics"/>', body)
    assert graph.names.tolist() == ["A & B", "bo"] and graph.n_edges == 1


def test_cytoscape_names(read_graphml):
    keys = "".join(
        f'<key id="{name}" for="{domain}" attr.name="{name}"/>'
        for name in ("SUID", "name")
        for domain in ("node", "edge", "graph")
    )
    node = '<node id="{0}"><data key="SUID">{0}</data><data key="name">{1}</data></node>'
    body = '<data key="name">network</data>' + node.format(72, "ann") + node.format(61, "bo")
    assert read_graphml(keys, body).names.tolist() == ["ann", "bo"]


@pytest.mark.parametrize(
    ("body", "graph_attributes", "message"),
    [
        (NODES, 'parse.nodes="3"', "declares '3' nodes, but there are 2"),
        (NODES, 'parse.edges="1"', "declares '1' edges, but there are 0"),
        (NODES * 2, "", "line 1: the node id 'a' is repeated"),
        ('<edge source="a"/>', "", "line 1: the attribute 'target' is missing"),
        (NODES + KEY, "", "Move it before"),
    ],
)
def test_invalid_structure(read_graphml, body, graph_attributes, message):
    with pytest.raises(ValueError, match=message):
        read_graphml(KEY, body, graph_attributes)


@pytest.mark.parametrize("text", ["NaN", "", "1_0", "-1", "INF", '1</data><data key="w">2'])
def test_invalid_weights(read_graphml, text):
    with pytest.raises(ValueError, match="weight=None"):
        read_graphml(KEY, NODES + EDGE.format(text))
    assert read_graphml(KEY, NODES + EDGE.format(text), weight=None).n_edges == 1
