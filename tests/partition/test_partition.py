import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from gpucd import densities, leiden
from gpucd._backend import select_backend
from gpucd.graph import Graph
from gpucd.partition import Partition


@pytest.mark.parametrize("seed", range(5))
def test_numbering_is_by_size_then_smallest_vertex(device, seed):
    labels = (np.random.default_rng(seed).integers(-6, 6, 30) * 10**17).tolist()
    ranked = Counter(labels).most_common()  # ties stay in order of appearance
    expected = [[label for label, _ in ranked].index(label) for label in labels]
    for input_labels in (
        select_backend(device).to_device(np.array(labels)),
        list(map(str, labels)),
        np.array(labels, float),
    ):
        partition = Partition(input_labels)
        assert partition.labels.dtype == np.int32 and partition.labels.tolist() == expected
        assert partition.sizes.tolist() == [size for _, size in ranked]
        assert (len(partition), partition.n_communities, partition.quality) == (30, len(ranked), None)


def test_conversions_use_vertex_names():
    partition = Partition({"c": "x", "a": "y", "b": "y"})
    assert partition.communities() == [{"a", "b"}, {"c"}]
    expected = pd.Series(list("xyy"), pd.Index(list("cab"), object, name="vertex"), name="community")
    pd.testing.assert_series_equal(partition.to_series(), expected)
    assert Partition(partition, names=list("abc")).labels.tolist() == [0, 0, 1]
    assert Partition([5, 3, 3]).communities() == [{1, 2}, {0}]
    assert Partition([0, 1], names=[(0, 0), (0, 1)]).to_series().index.tolist() == [(0, 0), (0, 1)]


def test_empty_partition():
    partition = Partition([])
    assert (partition.n_communities, partition.communities(), len(partition.to_series())) == (0, [], 0)


def test_labels_are_copied_and_read_only():
    input_labels = np.int32([0, 0, 1])
    partition = Partition(input_labels)
    input_labels[:] = np.array(partition)[:] = 7
    assert np.asarray(partition).tolist() == [0, 0, 1]
    with pytest.raises(ValueError, match="read-only"):
        partition.labels[0] = 1


def test_invalid_names_raise():
    with pytest.raises(ValueError, match="2 entries for 3 vertices"):
        Partition([0, 1], names=list("abc"))
    with pytest.raises(ValueError, match="'a' is repeated"):
        Partition([0, 1], names=list("aa"))


def test_levels_are_computed_once_on_demand_and_pickled(device):
    graph = Graph.from_edges(["a", "b"], ["b", "c"], device=device)
    calls = []

    def compute_levels():
        calls.append(None)
        return [np.int32([0, 1, 2]), np.int32([0, 0, 1])]

    partition = Partition.from_device(
        graph.backend.to_device(np.int32([0, 0, 1])), 2, graph, 0.25, compute_levels
    )
    assert repr(partition) == "<Partition: 3 vertices in 2 communities, quality 0.25>"
    assert not calls
    copy = pickle.loads(pickle.dumps(partition))
    assert np.array_equal(copy.levels, [[0, 1, 2], [0, 0, 1]]) and np.array_equal(
        partition.levels, copy.levels
    )
    assert (len(calls), copy.quality, copy.communities()) == (1, 0.25, [{"a", "b"}, {"c"}])
    assert np.array_equal(Partition([4, 4, 2]).levels, [[0, 0, 1]])


@pytest.mark.parametrize("reference", [b"gpucd.graph.core\n_restore", b"gpucd.partition\nPartition"])
def test_names_in_stored_pickles_resolve(reference):
    assert callable(pickle.loads(b"c" + reference + b"\n."))  # the GLOBAL and STOP opcodes


def test_label_lookup_by_vertex():
    assert Partition({"ann": "x", "bo": "y", "cy": "y"})["ann"] == "x"
    assert Partition({2: "x", 0: "y", 1: "y"})[2] == "x"
    assert Partition({(0, 1): "x", (1, 0): "x"})[0, 1] == "x"
    assert Partition(list("xyy"))[0] == "x"
    assert Partition([{"ann"}, {"bo", "cy"}])["ann"] == 1
    with pytest.raises(KeyError):
        Partition(list("xyy"))["ann"]
    with pytest.raises(TypeError, match="not iterable"):
        list(Partition({"ann": 0}))


def test_assignment_to_a_table_raises():
    partition, frame = Partition({"a": "x", "b": "y"}), pd.DataFrame({"age": [1, 2]}, index=["b", "a"])
    for assign in (
        lambda: frame.__setitem__("c", partition),
        lambda: frame.loc.__setitem__((slice(None), "c"), partition),
        lambda: frame.assign(c=partition),
        lambda: pd.DataFrame({"age": [1, 2], "c": partition}),
        lambda: pd.Series(partition),
    ):
        with pytest.raises(TypeError, match="to_series"):
            assign()
    assert frame.assign(c=partition.to_series())["c"].tolist() == ["y", "x"]


def test_community_names_survive_reordering_and_pickling(device):
    partition = Partition(select_backend(device).to_device(np.array([7, 7, 3, 3, 3])), names=list("abcde"))
    for copy in (Partition(partition, names=list("edcba")), pickle.loads(pickle.dumps(partition))):
        assert copy.to_series().to_dict() == {"a": 7, "b": 7, "c": 3, "d": 3, "e": 3}


@pytest.mark.parametrize(("left", "right", "new"), [("sales", "hr", "new_0"), (7, 0, 1)])
def test_pinned_labels_keep_their_values(device, left, right, new):
    graph = Graph.from_edges(list("aabddeggh"), list("bcceffhii"), device=device)
    fixed = {name: name in "af" for name in graph.names}
    for initial in ({"a": left, "f": right}, Partition({"f": right, "a": left})):
        partition = leiden(graph, initial=initial, fixed=fixed)
        assert partition.to_series().tolist() == [left] * 3 + [right] * 3 + [new] * 3
        assert densities(graph, partition, missing="drop").cluster_names.tolist() == [left, right, new]
