"""The input and the result of `Graph.from_points`."""

import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse

import gpucd
from gpucd import Graph

POINTS = np.random.default_rng(0).integers(-60, 60, (30, 3)).astype(np.float64)
NAMES = [f"point {index}" for index in range(30)]


def assert_same_edges(actual, expected):
    assert (actual.to_scipy() != expected.to_scipy()).nnz == 0


def test_edges_are_the_unweighted_union_of_the_neighbor_lists(device):
    graph = Graph.from_points([[0], [1], [3], [7]], k=1, device=device)
    assert graph.device.startswith(device) and graph.kind == "undirected" and graph.names is None
    np.testing.assert_array_equal(graph.to_scipy().toarray(), np.eye(4, k=1) + np.eye(4, k=-1))


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        np.ma.array,
        pd.DataFrame,
        lambda points: pd.DataFrame(points).convert_dtypes(),
        lambda points: pd.DataFrame(points).astype(object),
        lambda points: pa.table(dict(zip("xyz", points.T, strict=True))),
        lambda points: pytest.importorskip("polars").DataFrame(points),
        lambda points: np.repeat(points, 2, axis=1)[:, ::2],
        *(lambda points, dtype=dtype: points.astype(dtype) for dtype in ("i1", "i8", "f2", ">f4", "g", "O")),
    ],
)
def test_input_types_give_the_same_graph(convert):
    graph = Graph.from_points(convert(POINTS), 4)
    assert_same_edges(graph, Graph.from_points(POINTS, 4))
    np.testing.assert_array_equal(graph.points, POINTS)
    assert graph.names is None


@pytest.mark.parametrize("target", ["cpu", "cuda"])
def test_cupy_input(cuda, target):
    import cupy

    graph = Graph.from_points(cupy.asarray(POINTS.T.astype(np.float32)).T, 4, device=target)
    assert_same_edges(graph, Graph.from_points(POINTS, 4, device="cpu"))
    assert isinstance(graph.points, np.ndarray) and graph.points.dtype == np.float32


def test_names_come_from_the_argument_or_the_index():
    frame = pd.DataFrame(POINTS, NAMES)
    assert Graph.from_points(frame).names.tolist() == NAMES
    assert Graph.from_points(frame, names=NAMES[::-1]).names.tolist() == NAMES[::-1]
    assert Graph.from_points(pd.DataFrame(POINTS)[5:]).names.tolist() == list(range(5, 30))


def test_points_are_a_read_only_copy():
    points = POINTS.copy()
    graph = Graph.from_points(points, metric="cosine")
    np.testing.assert_array_equal(points, POINTS)
    points[:] = 0
    np.testing.assert_array_equal(graph.points, POINTS)
    assert not graph.points.flags.writeable


def test_points_survive_copies(device):
    graph = Graph.from_points(POINTS, 4, "cosine", device="cpu")
    for copy in graph.to(device), Graph(graph, None, device=device), pickle.loads(pickle.dumps(graph)):
        np.testing.assert_array_equal(copy.points, POINTS)
        assert copy.point_set[1:] == (4, "cosine") and not copy.points.flags.writeable


def test_a_subgraph_has_its_points_and_a_file_has_none(tmp_path):
    graph = Graph.from_points(POINTS, 4, names=NAMES)
    np.testing.assert_array_equal(graph.get_subgraph(NAMES[::-3]).points, POINTS[2::3])
    gpucd.write_graph(graph, tmp_path / "points.gpucd")
    stored = gpucd.read_graph(tmp_path / "points.gpucd")
    assert_same_edges(stored, graph)
    assert stored.points is None


@pytest.mark.parametrize(
    ("points", "options", "message"),
    [
        (POINTS, {"k": 30}, "less than the number of points, 30.*k=29"),
        (POINTS, {"k": 0}, "k must be an integer"),
        (POINTS, {"metric": "cosin"}, "Did you mean 'cosine'"),  # codespell:ignore
        (POINTS, {"names": NAMES[1:]}, "29 entries for 30 rows"),
        (POINTS, {"names": set(NAMES)}, "row order"),
        (POINTS[:, 0], {}, "matrix of one column"),
        (POINTS[:1], {}, "at least 2 points"),
        (POINTS[:, :0], {}, r"shape \(30, 0\)"),
        (POINTS.reshape(10, 3, 3), {}, "shape"),
        (POINTS * 1j, {}, "complex"),
        (POINTS.astype(str), {}, "matrix of numbers"),
        ([[1, 2], [3]], {}, "matrix of numbers"),
        ("points.csv", {}, "matrix of numbers"),
        ([[1, None], [3, 4]], {"k": 1}, "vertex 0"),
        ([[1, 2], [3, np.inf]], {"k": 1, "names": ["a", "b"]}, "finite.*vertex 'b'"),
        (np.ma.masked_equal([[1, 2], [3, 4]], 4), {"k": 1}, "finite.*vertex 1"),
        (pd.DataFrame({"x": pd.array([1, None])}), {"k": 1}, "finite.*vertex 1"),
        ([[1, 2], [0, 0]], {"k": 1, "metric": "cosine"}, "vertex 1.*cosine"),
        (scipy.sparse.csr_array(POINTS), {}, "sparse"),
        (pd.DataFrame(POINTS).assign(label=NAMES), {}, "non-numeric.*'label'"),
        (pd.DataFrame(POINTS).assign(group=pd.Categorical(range(30))), {}, "non-numeric.*'group'"),
        (pd.DataFrame(POINTS, ["a"] * 30), {}, "'a' is repeated.*reset_index"),
    ],
)
def test_invalid_arguments_raise(points, options, message):
    with pytest.raises(gpucd.InputError, match=message):
        Graph.from_points(points, **options)


def test_too_many_neighbors_raise_before_allocating():
    with pytest.raises(MemoryError, match="nearest neighbors of 1,000,000 points"):
        Graph.from_points(np.zeros((10**6, 1)), k=10**6 - 1)
