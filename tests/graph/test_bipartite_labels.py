"""Matching of labels with the vertices of a bipartite graph."""

import numpy as np
import pytest

from gpucd import Graph, compare, leiden, read_graph, read_labels, score, write_graph, write_labels
from gpucd._utils.errors import InputError

MATRIX = np.array([[1, 1, 0, 0], [1, 1, 0, 0], [0, 1, 1, 1]])


def test_unnamed_partition_is_matched_by_side_after_rows_are_appended(device):
    graph = Graph(MATRIX, bipartite=True, device=device)
    grown = Graph(np.vstack([MATRIX, [0, 0, 1, 1]]), bipartite=True, device=device)
    found = leiden(graph)
    continued = leiden(grown, initial=found, fixed=np.arange(8) != 3)
    assert [continued["column", index] for index in range(4)] == found.column_labels.tolist()
    assert score(grown, found, missing="drop") == pytest.approx(found.quality)
    assert compare(found, continued, missing="drop") == pytest.approx(1)


def test_unnamed_partition_does_not_fit_the_transpose():
    found, transpose = leiden(Graph(MATRIX, bipartite=True)), Graph(MATRIX.T, bipartite=True)
    with pytest.raises(InputError, match="lacks 1 of the 7"):
        score(transpose, found)
    with pytest.raises(InputError, match="lacks 1 of the 7"):
        compare(leiden(transpose), found)


def test_unnamed_partition_matches_its_file_and_its_subgraph(tmp_path):
    graph, kept = Graph(MATRIX, bipartite=True), [0, 2, 3, 4, 6]
    found, subgraph = leiden(graph), graph.get_subgraph(kept)
    write_labels(found, tmp_path / "labels.csv")
    assert compare(read_labels(tmp_path / "labels.csv"), found) == pytest.approx(1)
    assert score(subgraph, found, missing="drop") == score(subgraph, found.labels[kept])
    inner = leiden(subgraph)
    assert compare(found, inner, missing="drop") == compare(found.labels[kept], inner.labels)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({"1": 0, 2: 0, 4: 1}, "one type"),
        ({("row", "1"): 0, ("row", 2): 0, ("column", 4): 1}, "one type"),
        ({1: 0, ("row", 1): 1, 4: 1}, "with and without its side"),
    ],
)
def test_inconsistent_names_raise(labels, message):
    graph = Graph(MATRIX, bipartite=True, names=([1, 2, 3], [3, 4, 5, 6]))
    with pytest.raises(InputError, match=message):
        score(graph, labels, missing="drop")
    with pytest.raises(InputError, match=message):
        compare(leiden(graph), labels, missing="drop")
    with pytest.raises(InputError, match=message):
        leiden(graph, initial=labels)


def test_name_on_the_other_side_is_no_type_mismatch():
    graph = Graph(MATRIX, bipartite=True, names=(["1", "2", "3"], [1, 2, 3, 4]))
    assert score(graph, {1: 0, 2: 0, "1": 0}, missing="drop") == pytest.approx(0)


@pytest.mark.parametrize("suffix", ["gexf", "gml", "json", "paj"])
@pytest.mark.parametrize(("last_row", "expected"), [("c", "a"), ("w", "row:a")])
def test_undirected_copy_is_written_with_plain_names(suffix, last_row, expected, tmp_path):
    graph = Graph(MATRIX, bipartite=True, names=(["a", "b", last_row], list("wxyz"))).to_undirected()
    found, path = leiden(graph), tmp_path / f"graph.{suffix}"
    write_graph(graph, path, labels=found)
    assert read_graph(path).names[0] == expected
    np.testing.assert_array_equal(read_labels(path, graph).labels, found.labels)
