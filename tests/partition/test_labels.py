import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from gpucd import InputError
from gpucd.graph import Graph
from gpucd.partition import Partition, align_labels, align_values

SHUFFLED = {"d": "y", "b": "y", "a": "x", "c": "z"}


@pytest.fixture
def graph(device):
    return Graph.from_edges(list("abc"), list("bcd"), device=device)


@pytest.mark.parametrize(
    "labels",
    [
        list("xyzy"),
        np.array([-5, 2**40, 0, 2**40]),
        [2**70, 1, 2**70 + 1, 1],
        np.array([3.0, 1, 2, 1]),
        pa.array(list("xyzy")),
        Partition(list("xyzy")),
        SHUFFLED,
        pd.Series(SHUFFLED),
        pd.Series(SHUFFLED, dtype="category"),
        Partition(SHUFFLED),
    ],
)
def test_label_types(graph, labels):
    codes, count = align_labels(labels, graph)
    assert (graph.backend.to_host(codes).tolist(), codes.dtype, count) == ([1, 0, 2, 0], np.int32, 3)


def test_unnamed_vertices_are_matched_by_index():
    graph = Graph.from_edges([0, 1], [1, 2])
    assert align_labels(pd.Series(list("xyy"), index=[2, 0, 1]), graph)[0].tolist() == [0, 0, 1]
    with pytest.raises(ValueError, match="There is '0', which is not 0"):
        align_labels({"0": 1, "1": 1, "2": 2}, graph)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0, 1, 2], "3 entries for 4 vertices"),
        (Partition([0, 1]), "2 entries for 4 vertices"),
        (np.zeros((4, 1)), "one-dimensional"),
        ({"a": 0, "b": 0, "d": 1}, "lacks 1 of the 4 vertices, such as 'c'"),
        (pd.Series([0, 0, 1, 1]), "such as 'a'.*by position"),
        (SHUFFLED | {"e": "x"}, "no vertex has, such as 'e'"),
        (pd.Series(range(5), index=list("abcdb")), "'b' is repeated"),
        (np.array([0, np.nan, 1, 1]), "got nan at index 1"),
        (np.ma.array([0, 1, 1, 1], mask=[0, 1, 0, 0]), "missing value"),
        ([0, 0.5, 1, 1], "got 0.5 at index 1"),
        (["x", "x", None, "y"], r"missing value \(None\) at position 2"),
        (["x", "x", np.nan, "y"], r"missing value \(nan\)"),
        ([7, "7", 1, 1], "both 7 and '7'"),
    ],
)
def test_invalid_labels_raise(graph, labels, message):
    with pytest.raises(ValueError, match=message):
        align_labels(labels, graph)


@pytest.mark.parametrize(
    ("labels", "ending"), [({"a": 0}, "'b'. Add them."), (SHUFFLED | {"e": "x"}, "'e'. Drop them.")]
)
def test_name_mismatch_omits_python_remedies_in_other_interfaces(graph, labels, ending):
    with pytest.raises(InputError) as caught:
        align_labels(labels, graph, "initial")
    assert caught.value.parameter == "initial"
    assert caught.value.format_message(lambda argument: f"--{argument.name}").endswith(ending)


def test_results_do_not_share_memory_with_inputs(graph):
    partition = Partition(graph.backend.to_device(np.int32([0, 0, 1, 1])))
    align_labels(partition, graph)[0][:] = 9
    align_values(partition.device_labels, graph, "mask")[:] = 9
    assert partition.labels.tolist() == [0, 0, 1, 1]


def test_device_labels_are_not_copied_to_host(cuda, emulator):
    graph = Graph.from_edges([], [], vertices=np.arange(2000), device=cuda)
    labels = graph.backend.xp.arange(2000) % 7
    emulator.reset()
    for variant in (labels, Partition(labels), Partition(labels, names=np.arange(2000)[::-1])):
        assert align_labels(variant, graph)[1] == 7
    align_values(labels * 0.5, graph, "weights")
    assert emulator.bytes_to_host < 500


def test_values_keep_their_dtype(graph):
    mask = align_values({"d": True, "c": False, "b": False, "a": False}, graph, "fixed")
    assert mask.dtype == bool and graph.backend.to_host(mask).tolist() == [False, False, False, True]
    assert graph.backend.to_host(align_values([1, 2.5, 3, 4], graph, "sizes")).tolist() == [1, 2.5, 3, 4]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([1, 2, np.inf, 4], "sizes must be finite; got inf for the vertex 'c'"),
        ([1, None, 3, 4], "sizes has a missing value"),
        ([1, "2", 3, 4], "only numbers; got '2'"),
        ([1], "sizes has 1 entries"),
    ],
)
def test_invalid_values_raise(graph, values, message):
    with pytest.raises(ValueError, match=message):
        align_values(values, graph, "sizes")
