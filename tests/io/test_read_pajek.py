"""Pajek networks, projects and Infomap's dialect."""

import pytest

from gpucd import Graph, InputError, read_graph, read_labels

pytestmark = pytest.mark.filterwarnings("error")
VERTICES = '*Vertices 3\n1 "a b" 0.1 0.2\n2 c\n3 "d"\n'
EDGES = "*Edges\n1 2 2\n1 3\n"
PARTITION = "*Partition p.clu\n*Vertices 3\n1\n1\n2\n\n"


@pytest.fixture
def read_text(tmp_path):
    def read_text(text, **options):
        (tmp_path / "g").write_text(text)
        return read_graph(tmp_path / "g", **options)

    return read_text


@pytest.mark.parametrize(
    "text",
    [
        VERTICES + "\n*Edges\n\n1 2 2\n \n% comment\n1 3\n\x1a",
        PARTITION + "*Network n\n" + VERTICES + EDGES + "*Vector v\n*Vertices 3\n0.5\n1\n2\n",
        VERTICES + '*Arcs :1 "likes"\n1 2 2 c Blue\n*Arcs\n2: 3 1 l "x"\n',
        VERTICES.replace('" 0.1', '"0.1') + EDGES,
        VERTICES + "*Arcs\n1 2 2\n*Edgeslist\n3 1\n2\n",
        VERTICES + "*Matrix\n0 2\n1\n\n2 0 0\n1 0 0\n",
        VERTICES.replace("3", "3 1", 1) + "*Matrix\n2 1\n",
        "# Infomap\n" + VERTICES.replace(" 3", "", 1) + "*Links 2\n# source target\n1 2 2\n1 3 1\n",
        '*Vertices 3\n0 "a b"\n9 "d"\n1 "c"\n*Edges\n0 1 2\n0 9\n',
    ],
)
def test_dialects(read_text, text):
    graph = read_text(text)
    assert graph.names.tolist() == ["a b", "c", "d"]
    assert graph.to_scipy().toarray().tolist() == [[0, 2, 1], [2, 0, 0], [1, 0, 0]]
    assert read_text(text, weight=None).to_scipy().sum() == 4


def test_missing_label_keeps_the_others(read_text):
    with pytest.warns(UserWarning, match="1 node"):
        assert read_text('*Vertices 3\n3 "c"\n1 "a"\n').names.tolist() == ["a", "2", "c"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (VERTICES + "*Edges 3\n1 2\n", "declares '3' edges, but there are 1"),
        (VERTICES + "*Matrix\n0 1 1\n", "declares '9' matrix entries"),
        (VERTICES + "*Edges\n1 4\n", "vertex 4 is not among the 3"),
        (VERTICES + "*Edges\n0 1\n", "vertex 0 is not among the 3"),
        (VERTICES + "*Edges\n1\n", "line 6: an edge requires two"),
        (VERTICES + "*Edges\n1 2 NA\n", "line 6: the weight 'NA'"),
        (VERTICES + "*Edges\n1 2 nan\n", "not finite"),
        (VERTICES + EDGES + VERTICES, "has 2 networks"),
        (VERTICES + "*States\n", r"\*states is not supported"),
        (VERTICES + "3 e\n", "vertex 3 is repeated"),
        ('*Vertices 1\n1 "a\n', "no closing quote"),
        ("*Partition p\n" + VERTICES + EDGES, "outside a network"),
        (PARTITION, "no network"),
    ],
)
def test_invalid_files(read_text, text, message):
    with pytest.raises(ValueError, match=message):
        read_text(text)


PROJECT = (
    f"{PARTITION}*Network trade 1990.net [1-Mode]\n{VERTICES}{EDGES}"
    "*Network ties\n*Vertices 2\n*Arcs\n1 2\n*Partition roles\n*Vertices 3\n5\n6\n6\n"
)


def test_network_selection(read_text):
    with pytest.raises(InputError, match=r"2 networks: 0 'trade 1990.net \[1-Mode\]', 1 'ties'.*network=0"):
        read_text(PROJECT)
    for network in (0, "trade 1990.net [1-Mode]"):
        assert read_text(PROJECT, network=network).names.tolist() == ["a b", "c", "d"]
    for network in (1, "ties"):
        assert read_text(PROJECT, network=network).names.tolist() == [1, 2]
    for network in (2, -1, True, "roles"):
        with pytest.raises(InputError, match="must identify one of the file's 2 networks"):
            read_text(PROJECT, network=network)
    with pytest.raises(InputError, match="network does not apply to the edge list format"):
        read_text("1 2\n", network=0)


@pytest.mark.parametrize(
    "text",
    [
        "*Vertices 3\n1\n1\n2\n",
        "% comment\r\n*vertices   3 1\r\n  0\r\n\r\n  0\r\n  9999998\r\n\x1a",
        PARTITION,
    ],
)
def test_partitions(tmp_path, read_text, text):
    (path := tmp_path / "p.clu").write_bytes(text.encode())
    assert read_labels(path).names.tolist() == [1, 2, 3]
    for graph in (None, read_text('*Vertices 3\n1 "3"\n2 "1"\n3 "2"\n'), Graph.from_edges([0], [2], n=3)):
        assert read_labels(path, graph).labels.tolist() == [0, 0, 1]
    with pytest.raises(InputError, match="3 labels for 2 vertices"):
        read_labels(path, Graph.from_edges([0], [1]))


def test_partition_of_a_project_has_the_names_of_its_network(tmp_path):
    (path := tmp_path / "p.paj").write_text(
        VERTICES + EDGES + PARTITION + "*Vector v\n*Vertices 3\n0.5\n1\n2\n"
    )
    for graph in (None, read_graph(path), Graph.from_edges(["c"], ["d"], vertices=["d", "c", "a b"])):
        assert read_labels(path, graph).communities() == [{"a b", "c"}, {"d"}]
    assert read_labels(path, Graph.from_edges([0], [2], n=3)).labels.tolist() == [0, 0, 1]


def test_partition_selection(tmp_path):
    (path := tmp_path / "p.paj").write_text(PROJECT)
    with pytest.raises(InputError, match=r"2 partitions: 0 'p.clu', 1 'roles'.*pass label=0"):
        read_labels(path)
    assert read_labels(path, label=0).labels.tolist() == [0, 0, 1]
    assert read_labels(path, label="roles").labels.tolist() == [1, 0, 0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("*Vertices 3\n1\n2\n", "declares '3' vertices, but there are 2"),
        ("*Vertices 2\n1\n0.5\n", "line 3: expected one cluster number"),
        ("*Vertices 2\n1 1\n2 1\n", "line 2: .*delete the \\*Vertices line"),
        (VERTICES + EDGES, "no partition"),
    ],
)
def test_invalid_partitions(tmp_path, text, message):
    (path := tmp_path / "p.clu").write_text(text)
    with pytest.raises(InputError, match=message):
        read_labels(path)
