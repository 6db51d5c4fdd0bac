from collections import Counter, defaultdict

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from gpucd._backend import select_backend
from gpucd.graph import MAX_VERTICES, Graph


def get_edges(graph):
    """Return {(u, v): weight} for u <= v, after checking every invariant of the CSR."""
    indptr, indices, weights, loops = graph.to("cpu").csr
    assert (indptr.dtype, indices.dtype) == (np.int64, np.int32)
    assert weights is None or (weights.dtype == np.float64 and (weights > 0).all() and (weights != 1).any())
    assert loops is None or (loops.dtype == np.float64 and len(loops) == graph.n_vertices and loops.any())
    rows = np.repeat(np.arange(graph.n_vertices), np.diff(indptr))
    pairs = list(zip(rows.tolist(), indices.tolist(), strict=True))
    assert pairs == sorted(set(pairs))
    arcs = dict(zip(pairs, [1] * len(pairs) if weights is None else weights.tolist(), strict=True))
    assert all(u != v and arcs[v, u] == weight for (u, v), weight in arcs.items())
    edges = {(u, v): weight for (u, v), weight in arcs.items() if u < v}
    edges |= {(v, v): weight for v, weight in enumerate([] if loops is None else loops) if weight}
    assert graph.n_edges == len(edges)
    return edges


def sum_ascending(values):
    total = 0.0
    for value in sorted(values):
        total += value
    return total


@pytest.mark.filterwarnings("ignore:.*record")
@pytest.mark.parametrize("duplicates", [None, "sum", "max"])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_random_records_match_reference_merge(device, duplicates, is_weighted):
    rng = np.random.default_rng(0)
    for n, m in [(1, 3), (2, 400), (7, 60), (40, 90), (300, 200)]:
        src, dst = rng.integers(n, size=(2, m))
        weights = rng.lognormal(0, 8, m) * (rng.random(m) < 0.9) if is_weighted else np.ones(m)
        groups = defaultdict(list)
        for u, v, weight in zip(src, dst, weights, strict=True):
            groups[min(u, v), max(u, v)].append(weight)
        combine = sum_ascending if duplicates == "sum" or (is_weighted and duplicates is None) else max
        expected = {pair: combine(group) for pair, group in groups.items() if any(group)}
        for order in (rng.permutation(m), np.lexsort((np.maximum(src, dst), np.minimum(src, dst)))):
            ordered_weights = weights[order] if is_weighted else None
            graph = Graph.from_edges(src[order], dst[order], ordered_weights, n, duplicates, device)
            assert get_edges(graph) == expected


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("loop_record_count", [1, 2])
def test_symmetric_edge_list_yields_each_edge_once(device, loop_record_count):
    records = [(0, 1, 2), (2, 1, 3), (1, 0, 2), (1, 2, 3)] + [(2, 2, 5)] * loop_record_count
    columns = list(zip(*records, strict=True))
    assert get_edges(Graph.from_edges(*columns, device=device)) == {(0, 1): 2, (1, 2): 3, (2, 2): 5}
    assert get_edges(Graph.from_edges(*columns[:2], device=device)) == {(0, 1): 1, (1, 2): 1, (2, 2): 1}
    summed = Graph.from_edges(*columns, duplicates="sum", device=device)
    assert get_edges(summed) == {(0, 1): 4, (1, 2): 6, (2, 2): 5 * loop_record_count}


@pytest.mark.parametrize(
    ("columns", "expected", "message"),
    [
        (([0, 0, 0, 1], [1, 1, 1, 0]), {(0, 1): 1}, "^2 record.*one edge"),
        (([0, 1], [1, 0], [2, 3]), {(0, 1): 5}, "^1 record.*added up"),
        (([0, 1, 1], [1, 0, 2], [2, 2, 3]), {(0, 1): 4, (1, 2): 3}, "^1 record.*added up"),
        (([0, 0, 1, 1], [1, 1, 0, 0], [2, 3, 3, 2]), {(0, 1): 5}, "^1 record.*added up"),
    ],
)
def test_other_duplicates_warn_by_default(device, columns, expected, message):
    with pytest.warns(UserWarning, match=message) as caught:
        assert get_edges(Graph.from_edges(*columns, device=device)) == expected
    assert caught[0].filename == __file__


def test_graphs_without_edges(device):
    assert Graph.from_edges([], [], device=device).n_vertices == 0
    for graph in (
        Graph.from_edges([], [], [], n=2, device=device),
        Graph.from_edges([], [], vertices=["a", "b"], device=device),
        Graph.from_edges([0], [1], [0], device=device),
    ):
        assert (graph.n_vertices, get_edges(graph)) == (2, {})


def test_ids_whose_product_overflows_32_bits(device):
    graph = Graph.from_edges([99_999, 99_997], [99_998, 99_999], n=100_000, device=device)
    assert get_edges(graph) == {(99_997, 99_999): 1, (99_998, 99_999): 1}


@pytest.mark.parametrize(
    "column",
    [
        tuple,
        lambda values: np.array(values, np.uint8),
        lambda values: np.array(values, np.uint64),
        lambda values: np.array(values, object),
        lambda values: np.repeat(values, 2)[::2],
        lambda values: pd.Series(values, index=[9, 4, 6], dtype="Int32"),
        pa.array,
        lambda values: pa.chunked_array([values[:1], values[1:]]),
    ],
)
def test_column_types(device, column):
    graph = Graph.from_edges(column([0, 2, 3]), column([1, 1, 3]), column([4, 5, 6]), device=device)
    assert (graph.names, get_edges(graph)) == (None, {(0, 1): 4, (1, 2): 5, (3, 3): 6})


def test_inputs_are_neither_modified_nor_retained(device):
    backend = select_backend(device)
    inputs = np.int32([2, 1, 0]), np.int32([3, 2, 1]), np.array([7.0, 6, 5])
    columns = [backend.to_device(column.copy()) for column in inputs]
    graph = Graph.from_edges(*columns, device=device)
    for column, original in zip(columns, inputs, strict=True):
        assert np.array_equal(backend.to_host(column), original)
        column[:] = 0
    assert get_edges(graph) == {(0, 1): 5, (1, 2): 6, (2, 3): 7}


def test_device_columns_stay_on_the_device(cuda, emulator):
    endpoints = select_backend(cuda).xp.arange(5000)
    Graph.from_edges(endpoints[:-1], endpoints[1:], endpoints[1:], device=cuda)
    assert emulator.bytes_to_host < 500


@pytest.mark.parametrize("column", [list, np.array, pd.Series, pd.Categorical, pa.array])
def test_names_are_sorted(device, column):
    graph = Graph.from_edges(column(["b", "é", "NA"]), column(["a", "b", "b"]), device=device)
    assert graph.names.tolist() == ["NA", "a", "b", "é"]
    assert get_edges(graph) == {(0, 2): 1, (1, 2): 1, (2, 3): 1}


@pytest.mark.parametrize(
    ("src", "dst", "names"),
    [
        (["10", "007"], ["9", "7"], ["007", "7", "9", "10"]),
        ([(1, 0), (0, 1)], [(0, 0), (0, 0)], [(0, 0), (0, 1), (1, 0)]),
        ([2, 1], ["x", "x"], [1, 2, "x"]),
        ([2**70, 1], [2**70 + 1, 1], [1, 2**70, 2**70 + 1]),
    ],
)
def test_unusual_names_are_preserved(src, dst, names):
    graph = Graph.from_edges(src, dst)
    assert graph.names.tolist() == names
    actual = Counter(frozenset((names[u], names[v])) for u, v in get_edges(graph))
    assert actual == Counter(map(frozenset, zip(src, dst, strict=True)))


def test_vertices_set_order_and_isolated_vertices(device):
    graph = Graph.from_edges([70001, 70009], [70005, 70005], vertices=[70009, 3, 70005, 70001], device=device)
    assert graph.names.tolist() == [70009, 3, 70005, 70001]
    assert get_edges(graph) == {(0, 2): 1, (2, 3): 1}


@pytest.mark.parametrize("weight", [-1, np.nan, np.inf, None])
def test_invalid_weight_error_identifies_edge(device, weight):
    with pytest.raises(ValueError, match=r"\('b', 'c'\) has weight .* finite and non-negative"):
        Graph.from_edges(["a", "b"], ["b", "c"], [1, weight], device=device)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"src": [0, -1]}, r"\(-1, 2\) is out of range"),
        ({"n": 2}, r"\(1, 2\) is out of range.*n=2"),
        ({"src": [0, 2**32], "n": 3}, "out of range"),
        ({"src": [0, 6], "dst": [6, 0]}, "unused.*vertices.*n=7"),
        ({"src": [0, 2**60]}, "unused"),
        ({"src": [0]}, "dst must have the length of src, 1; got 2"),
        ({"weight": [1]}, "weight must have the length of src, 2; got 1"),
        ({"weight": ["x", 1]}, "real numbers.*'x'"),
        ({"weight": np.array([1j, 1])}, "real numbers"),
        ({"src": [0, 0], "dst": [1, 1], "weight": [1e308] * 2, "duplicates": "sum"}, "infinity"),
        ({"src": np.zeros((2, 1), int)}, "one-dimensional"),
        ({"src": ["a", None]}, "missing value .* position 1"),
        ({"src": pd.array([0, None])}, "missing value"),
        ({"src": ["1", "a"]}, "both 1 and '1'"),
        ({"src": ["a", "b"], "n": 3}, "omit n to use them as names"),
        ({"vertices": [0, 1]}, "ends at 2"),
        ({"vertices": ["0", "1", "2"]}, "'0', which is not 0"),
        ({"vertices": [0, 1, 2, 1]}, "1 is repeated"),
        ({"vertices": [0, 1, 2], "n": 3}, "not both"),
        ({"duplicates": "min"}, "duplicates must be one of sum, max; got 'min'"),
        ({"n": -1}, "n must be an integer >= 0; got -1"),
        ({"n": MAX_VERTICES + 1}, "at most 1,073,741,824"),
    ],
)
def test_invalid_arguments_raise(device, arguments, message):
    with pytest.raises(ValueError, match=message):
        Graph.from_edges(**{"src": [0, 1], "dst": [1, 2], "device": device} | arguments)


def test_vertex_count_exceeding_memory_raises(device, monkeypatch):
    monkeypatch.setattr(select_backend(device), "can_allocate", lambda byte_count: byte_count <= 10**9)
    with pytest.raises(MemoryError, match="1,000,000,000 vertices would take"):
        Graph.from_edges([0], [1], n=10**9, device=device)
