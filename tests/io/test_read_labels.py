import gzip

import numpy as np
import pytest

from gpucd import Graph, read_graph
from gpucd.io.labels import read_labels


@pytest.fixture
def write_file(tmp_path):
    def write_file(text):
        (tmp_path / "labels").write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / "labels"

    return write_file


@pytest.mark.parametrize(
    "text",
    [
        "NA 5\n007 7\né 7.0\n",
        "\ufeffvertex,community\r\n007,x\r\né,x\r\nNA,y\r\n",
        "# comment\nCluster;Node\nx;é\ny;NA\n\nx;007\n",
        "who\tdepartment\n007\t1\nNA\t2\né\t1",
        ",name,age,label\n0,007,30,a\n1,NA,31,b\n2,é,32,a\n",
        "Teams of 2020;\n\nNode;Label\n007;x\nNA;y\né;x\n",
        f"NA 5\n007 1e{'9' * 25}\né 1e{'9' * 25}\n",
        ",0\n007,0\nNA,1\né,0\n",
        "0,1\nNA,1\n007,0\né,0\n",
        "NA 5\n007 7\né \uff17\n",
        gzip.compress("NA 5\n007 7\né 7\n".encode(), mtime=0),
    ],
)
def test_label_file_dialects(write_file, text):
    graph = Graph.from_edges(["007", "NA"], ["NA", "é"])
    partition = read_labels(write_file(text), graph)
    assert partition.labels.tolist() == [0, 1, 0] and partition.names.tolist() == ["007", "NA", "é"]


def test_names_have_the_type_of_the_graphs_names(write_file):
    path = write_file("2 a\n0 b\n1 a\n")
    assert read_labels(path).names.tolist() == [2, 0, 1]
    for graph in (Graph.from_edges([0, 1], [1, 2]), Graph.from_edges(["0", "1"], ["1", "2"])):
        assert read_labels(path, graph).labels.tolist() == [1, 0, 0]
    assert read_labels(write_file("a 0 9\na 1 8\n"), vertex=2, label=0).communities() == [{8, 9}]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0 1\n1 1\n", "lacks 1 of the 3 vertices, such as 2\\. Add them\\.$"),
        ("0 1\n1 1\n2 1\nx 1\n", "no vertex has, such as 'x'"),
        ("0 1\n1 1\n2 1\n1 2\n", "line 4: labels overlap: 1 vertices .* such as 1"),
        ("0 1\n1 NaN\n2 1\n", "line 2: the label 'NaN' is missing"),
        ("0,1\n1,\n2,1\n", "line 2"),
        ("0 1\n1 0.5\n2 1\n", "line 2: .* not an integer"),
        ("0\n1\n1\n1\n", "4 labels for 3 vertices.*n=4"),
        ("0\n\n1\n1\n", "line 2 is empty"),
        ("NA\n0\n1\n1\n", "line 1: 'NA' is a missing label"),
        ("0 1 2\n1 1 2\n2 1 1\n", "with vertex and label"),
        ("# nothing\n", "no labels"),
        ('";"\n', "no labels"),
        ("vertex,community\n,1\n,1\n,2\n", "line 2: a name is empty"),
        ("vertex,community\n0,\n1,\n2,\n", "line 2"),
        ("0,1\n1,#DIV/0!\n2,1\n", "line 2: the label '#DIV/0!' is missing"),
        ("Who,Where\nvertex,label\n0,1\n", "line 2 looks like the header"),
    ],
)
def test_invalid_label_files(write_file, text, message):
    with pytest.raises(ValueError, match="labels: .*" + message):
        read_labels(write_file(text), Graph.from_edges([0, 1], [1, 2]))


def test_real_files(shared_data):
    formats = shared_data / "formats"
    for edges, labels, count in [
        ("email-Eu-core.txt", "email-Eu-core-department-labels.txt", 42),
        ("network.dat", "community.dat", 5),
    ]:
        assert read_labels(formats / labels, read_graph(formats / edges)).n_communities == count
    with pytest.raises(ValueError, match="overlap: 2,179 vertices"):
        read_labels(formats / "amazon-1.90.cmty.txt")
    for path in (shared_data / "truth").glob("*.labels.gz"):
        expected = np.loadtxt(path, int)
        assert sorted(read_labels(path).sizes) == sorted(np.unique(expected, return_counts=True)[1])
