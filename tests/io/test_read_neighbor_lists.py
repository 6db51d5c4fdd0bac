"""Adjacency lists and SIF."""

import pytest

from gpucd import InputError, read_graph

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    ("name", "text", "sep"),
    [
        ("g.adjlist", "#script.py\n# GMT\n# \nb a C#  # comment\n\nd\n", None),
        ("g.adjlist", "a\tb\r\nb\ta\tC#\r\nC#\tb\r\nd\t\r\n", None),
        ("g.adjlist", "b, a, C#\nd,,\n", ","),
        ("g.sif", "b pp a  C#\nd\nb pp a\n", None),
        ("g.sif", "source\tinteraction\ttarget\na\tinteracts with\tb\nC#\tpd\tb\n\nd\t\t\n", None),
    ],
)
def test_dialects(tmp_path, name, text, sep):
    (tmp_path / name).write_bytes(text.encode())
    network = read_graph(tmp_path / name, sep=sep).to_networkx()
    assert list(network) == ["C#", "a", "b", "d"] and list(network.edges) == [("C#", "b"), ("a", "b")]


@pytest.mark.parametrize(
    ("text", "sep", "names"),
    [
        ("1,2,10\n", ",", [1, 2, 10]),
        ("a b\tc\n", "\t", ["a b", "c"]),
        ("3\t1 2\n", " ", [1, 2, 3]),
    ],
)
def test_ambiguous_separator(tmp_path, text, sep, names):
    (path := tmp_path / "g.adjlist").write_text(text)
    with pytest.raises(InputError) as caught:
        read_graph(path)
    assert f"pass sep={sep!r}" in str(caught.value)
    assert read_graph(path, sep=sep).names.tolist() == names


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.adjlist", "# c\n\na b\n#jazz a\n", "line 4: '#jazz a' may start with a name"),
        ("g.adjlist", "a 1\nb {'weight': 2}\n", "line 2: .*edge attributes"),
        ("g.adjlist", "1: 2 3\n", "line 1: .*colon"),
        ("g.adjlist", "# c\n", "no vertices"),
        ("g.sif", "a pp b\nb c\n", "line 2: expected a source"),
        ("g.sif", "source interaction target score\na pp b 1\n", "no attribute columns"),
    ],
)
def test_invalid_files(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        read_graph(tmp_path / name)
