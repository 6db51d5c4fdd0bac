"""match_labels against SciPy's dense assignment, and on every form of labels."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linear_sum_assignment

import gpucd


@pytest.mark.parametrize("seed", range(60))
def test_the_overlap_is_maximal(seed):
    rng = np.random.default_rng(seed)
    n, counts = rng.integers(1, 300), rng.integers(1, 60, 2)
    current, previous = (rng.zipf(1.4, n) % k if seed % 2 else rng.integers(0, k, n) for k in counts)
    table = pd.crosstab(current, previous).to_numpy()
    matched = gpucd.match_labels(current, previous).to_numpy()
    assert (matched == previous).sum() == table[linear_sum_assignment(table, maximize=True)].sum()
    assert gpucd.Partition(matched).labels.tolist() == gpucd.Partition(current).labels.tolist()


@pytest.mark.parametrize("convert", [dict, pd.Series, gpucd.Partition])
def test_vertices_are_matched_by_name(convert):
    previous = convert({"gone": 9, "c": 4, "b": 7, "a": 7})
    current = [{"a", "b", "d"}, {"c"}, {"e"}]
    assert gpucd.match_labels(current, previous).to_dict() == {"a": 7, "b": 7, "c": 4, "d": 7, "e": 10}


def test_new_text_ids_are_unused():
    matched = gpucd.match_labels([0, 0, 1, 2, 3], ["x", "x", "x", "new_0", "x"])
    assert matched.tolist() == ["x", "x", "new_1", "new_0", "new_2"]


def test_a_missing_label_is_an_absent_vertex():
    previous = pd.Series([3, None, 5, 5], list("abcd"), "Int64")
    matched = gpucd.match_labels(pd.Series([1, 2, None, 0], list("abcd")), previous)
    assert matched.tolist() == [3, 6, pd.NA, 5]


def test_partitions_without_names_are_matched_by_index():
    assert gpucd.match_labels(gpucd.Partition([0, 1, 1, 1]), gpucd.Partition([8, 9])).tolist() == [8, 9, 9, 9]
    assert gpucd.match_labels([], []).tolist() == []


def test_labels_on_a_gpu_are_accepted(cuda):
    graph, truth = gpucd.models.RingOfCliques(3, 4).sample(seed=0, device=cuda)
    expected = truth.labels + 5
    assert gpucd.match_labels(gpucd.leiden(graph), expected).tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("current", "previous", "message"),
    [
        ([0, 1], [0, 1, 1], "2 and 3 entries"),
        ({7: 0}, {"7": 0}, "one type"),
        ([0, 1], [{"a"}, {"b"}], "no vertex order"),
        (gpucd.Partition([0, 1]), {"a": 0, "b": 1}, "only one of them has vertex names"),
    ],
)
def test_misaligned_labels_raise(current, previous, message):
    with pytest.raises(gpucd.InputError, match=message):
        gpucd.match_labels(current, previous)


def test_memory_is_linear_in_the_overlaps():
    vertices = np.arange(100_000)
    tracemalloc.start()
    matched = gpucd.match_labels(vertices // 5, (vertices + 2) // 5)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (matched == (vertices + 2) // 5).sum() == 60_000
    assert peak_bytes < 500 * len(vertices)
