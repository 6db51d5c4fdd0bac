"""The exactness and the cost of the nearest-neighbor search."""

import importlib
import signal
import threading
from fractions import Fraction

import numpy as np
import pytest

import gpucd
from gpucd._backend import select_backend
from gpucd._backend.threads import submit_task
from gpucd.graph import neighbors, tiles


def find_neighbors(points, k, device, metric="euclidean"):
    backend = select_backend(device)
    with backend.activate():
        return np.sort(backend.to_host(neighbors.find_neighbors(backend, points, k, metric)))


def select_smallest(distances, k):
    np.fill_diagonal(distances, np.inf)
    return np.sort(np.argsort(distances, kind="stable")[:, :k])


def compute_float_distances(points):
    """Return all squared distances in the documented summation order, after scaling by a power of two."""
    points = np.ldexp(points.astype(np.float64), 490 - np.frexp(float(abs(points).max()))[1])
    sums = np.zeros((4, len(points), len(points)))
    for index, column in enumerate(points.T):
        sums[index % 4] += np.subtract.outer(column, column) ** 2
    return (sums[0] + sums[1]) + (sums[2] + sums[3])


def add_outliers(points, magnitude):
    points[::37] *= magnitude
    return points


def normalize(points):
    return points / np.linalg.norm(points, axis=1, keepdims=True)


FAMILIES = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "float32": lambda rng, shape: rng.normal(size=shape).astype(np.float32),
    "offset": lambda rng, shape: 1e12 + rng.normal(size=shape),
    "distant clusters": lambda rng, shape: 1e9 * rng.integers(3, size=(shape[0], 1)) + rng.normal(size=shape),
    "filter precision": lambda rng, shape: 1e3 * rng.integers(9, size=(shape[0], 1)) + rng.normal(size=shape),
    "outliers": lambda rng, shape: add_outliers(rng.normal(size=shape), 1e7),
    "extreme outliers": lambda rng, shape: add_outliers(rng.normal(size=shape), 1e250),
    "column scales": lambda rng, shape: rng.normal(size=shape) * 10.0 ** rng.integers(-20, 20, shape[1]),
    "row scales": lambda rng, shape: rng.normal(size=shape) * 10.0 ** rng.integers(-60, 60, (shape[0], 1)),
    "lattice": lambda rng, shape: rng.integers(3, size=shape) * 1.0,
    "rounded lattice": lambda rng, shape: rng.integers(4, size=shape) * 0.1,
    "near ties": lambda rng, shape: rng.integers(3, size=shape) + 1e-9 * rng.normal(size=shape),
    "duplicates": lambda rng, shape: rng.normal(size=shape)[rng.geometric(0.1, shape[0]) % shape[0]],
    "signed zeros": lambda rng, shape: rng.choice([0.0, -0.0], shape),
    "huge": lambda rng, shape: rng.uniform(-1, 1, shape) * 1.7e308,
    "subnormal": lambda rng, shape: rng.normal(size=shape) * 1e-320,
    "subnormal float32": lambda rng, shape: (rng.normal(size=shape) * 1e-42).astype(np.float32),
}


@pytest.mark.parametrize("family", FAMILIES)
def test_search_equals_float64_brute_force(family, device):
    rng = np.random.default_rng(list(FAMILIES).index(family))
    cases = [(rng.integers(257, 300), rng.choice([2, 3, 6]), rng.integers(1, 8))]
    if device == "cpu":
        cases += [(700, 1, 3), (641, 3, 15), (384, 37, 15), (300, 8, 140)]
    for point_count, dimension, k in cases:
        points = FAMILIES[family](rng, (point_count, dimension))
        expected = select_smallest(compute_float_distances(points), k)
        np.testing.assert_array_equal(find_neighbors(points, int(k), device), expected)


@pytest.mark.parametrize(
    ("point_count", "dimension", "k"), [(2, 1, 1), (128, 32, 2), (129, 67, 3), (131, 2, 130), (650, 2, 4)]
)
def test_partial_tiles_and_chunks(point_count, dimension, k, device):
    points = np.random.default_rng(0).normal(size=(point_count, dimension))
    expected = select_smallest(compute_float_distances(points), k)
    np.testing.assert_array_equal(find_neighbors(points, k, device), expected)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("family", ["normal", "distant clusters", "row scales", "huge"])
def test_search_equals_rational_arithmetic(family, metric):
    points = FAMILIES[family](np.random.default_rng(1), (40, 3))
    if family == "row scales" and metric == "euclidean":
        points = normalize(points) * 10.0 ** (np.arange(40)[:, None] / 5)  # distances that float64 resolves
    exact = np.vectorize(Fraction, [object])(points)
    products = exact @ exact.T
    norms = products.diagonal()
    if metric == "cosine":
        distances = -products * abs(products) / np.outer(norms, norms)
    else:
        distances = np.add.outer(norms, norms) - 2 * products
    np.testing.assert_array_equal(find_neighbors(points, 5, "cpu", metric), select_smallest(distances, 5))


@pytest.mark.parametrize(("metric", "dimension"), [("euclidean", 2), ("euclidean", 50), ("cosine", 20)])
def test_graph_equals_that_of_scikit_learn(metric, dimension):
    kneighbors_graph = pytest.importorskip("sklearn.neighbors").kneighbors_graph
    points = np.random.default_rng(2).normal(size=(3000, dimension))
    expected = kneighbors_graph(points, 15, metric=metric)
    actual = gpucd.Graph.from_points(points, metric=metric).to_scipy()
    assert (actual != expected.maximum(expected.T)).nnz == 0


def test_cosine_ties_of_parallel_vectors_go_by_index(device):
    directions = np.array([[3.0, 1, 7], [-2, 5, 1]])
    points = directions[np.arange(40) % 2] * np.arange(1, 41)[:, None]
    expected = select_smallest(1.0 * (np.subtract.outer(np.arange(40), np.arange(40)) % 2), 3)
    np.testing.assert_array_equal(find_neighbors(points, 3, device, "cosine"), expected)


def test_devices_round_cosine_ties_alike(cuda):
    points = np.random.default_rng(3).integers(1, 5, (200, 5)) * 1.0
    np.testing.assert_array_equal(*(find_neighbors(points, 6, device, "cosine") for device in ("cpu", cuda)))


def test_several_launches_equal_the_cpu(cuda, monkeypatch):
    launcher = importlib.import_module("gpucd._backend.cuda.neighbors")
    monkeypatch.setattr(launcher, "PRODUCTS_PER_LAUNCH", 1)
    monkeypatch.setattr(launcher.load("neighbors"), "count_resident_blocks", lambda *_: 2)
    points = np.random.default_rng(4).normal(size=(600, 1))
    np.testing.assert_array_equal(find_neighbors(points, 2, cuda), find_neighbors(points, 2, "cpu"))


def test_thread_count_does_not_matter(monkeypatch):
    points, results = np.random.default_rng(5).integers(4, size=(5000, 7)) * 0.1, []
    for thread_count in ("1", "5"):
        monkeypatch.setenv("GPUCD_THREADS", thread_count)
        results.append(find_neighbors(points, 10, "cpu"))
    np.testing.assert_array_equal(*results)


def test_result_depends_on_neither_the_hash_nor_the_filter(monkeypatch):
    points = FAMILIES["duplicates"](np.random.default_rng(6), (400, 4))
    monkeypatch.setattr(neighbors, "_hash_rows", lambda _, rows: (rows[:, 0] > 0).astype(np.uint64))
    monkeypatch.setattr(tiles, "MAX_FILTER_DIMENSION", 3)
    expected = select_smallest(compute_float_distances(points), 2)
    np.testing.assert_array_equal(find_neighbors(points, 2, "cpu"), expected)


def test_duplicates_are_not_searched(monkeypatch):
    counts = []

    def record_count(backend, coordinates, indices):
        counts.append(len(indices))
        return tiles.build_tiles(backend, coordinates, indices)

    monkeypatch.setattr(neighbors, "build_tiles", record_count)
    gpucd.Graph.from_points(np.random.default_rng(7).integers(2, size=(20_000, 3)), k=4)
    assert counts == [8 * 5]


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs POSIX signals")
def test_ctrl_c_stops_the_search(monkeypatch):
    gpucd.Graph.from_points(np.eye(3), k=1)
    backend, heaps = select_backend("cpu"), []
    search = backend.search_neighbors
    timer = threading.Timer(0.05, signal.pthread_kill, (threading.main_thread().ident, signal.SIGINT))

    def interrupt_search(point_tiles, distances, indices):
        heaps.append(distances)
        timer.start()
        search(point_tiles, distances, indices)

    monkeypatch.setattr(backend, "search_neighbors", interrupt_search)
    monkeypatch.setenv("GPUCD_THREADS", "2")
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            gpucd.Graph.from_points(np.random.default_rng(8).random((100_000, 30), np.float32))
    finally:
        signal.signal(signal.SIGINT, handler)
    submit_task(int).result()  # runs once a thread has left the search
    assert np.isinf(heaps[0]).mean() > 0.5
