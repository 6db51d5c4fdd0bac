"""GEXF as Gephi writes it."""

import pytest

from gpucd import read_graph

pytestmark = pytest.mark.filterwarnings("error")
GEXF = """<?xml version="1.0"?><gexf><graph>
<attributes class="node"><attribute id="0" title="weight"><default>9</default></attribute></attributes>
<attributes class="edge"><attribute id="0" title="calls"><default>4</default></attribute></attributes>
<nodes count="2"><node id="7" label="ann"><viz:size value="3"/></node><node id="3" label="bo"/></nodes>
<edges count="2"><edge source="7" target="3" weight="2.5"/>
<edge source="3" target="3"><attvalues><attvalue for="0" value="6"/></attvalues></edge></edges>
</graph></gexf>"""


def test_labels_weights_and_defaults(tmp_path):
    (path := tmp_path / "g").write_text(GEXF)
    assert read_graph(path).names.tolist() == ["ann", "bo"]
    assert read_graph(path).to_scipy().toarray().tolist() == [[0, 2.5], [2.5, 1]]
    assert read_graph(path, weight="calls").to_scipy().toarray().tolist() == [[0, 4], [4, 6]]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('<nodes count="2"', '<nodes count="3"', "declares '3' nodes"),
        ('<edges count="2"', '<edges count="1"', "declares '1' edges"),
        ('source="7"', 'source="8"', "which no node has"),
        ("2.5", "NaN", "not finite"),
        ('<viz:size value="3"/>', '<nodes><node id="1"/></nodes>', "line 4: <node> inside <node>"),
        ("</gexf>", "", "GEXF is truncated"),
    ],
)
def test_invalid_files(tmp_path, old, new, message):
    (path := tmp_path / "g").write_text(GEXF.replace(old, new))
    with pytest.raises(ValueError, match=message):
        read_graph(path)
