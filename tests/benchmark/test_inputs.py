"""The generated graphs of `gpucd benchmark` are what the manual says they are."""

import numpy as np
import pytest
from scipy.spatial import KDTree

from gpucd._backend import select_backend
from gpucd.benchmark import inputs
from gpucd.benchmark.workloads import SHAPES


@pytest.mark.parametrize("shape", SHAPES)
def test_each_device_generates_the_same_graph(cuda, shape):
    actual, expected = (SHAPES[shape](20_000, device).to_scipy() for device in (cuda, "cpu"))
    assert np.array_equal(actual.indptr, expected.indptr) and np.array_equal(actual.indices, expected.indices)
    assert np.allclose(actual.data, expected.data, rtol=1e-14, atol=0)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_edge_count_is_near_the_nominal_size(shape):
    assert 75_000 < SHAPES[shape](100_000, "cpu").n_edges < 102_000  # R-MAT repeats a fifth of its draws


def test_shuffling_only_renumbers_the_planted_graph():
    ordered, shuffled = (SHAPES[shape](100_000, "cpu").to_scipy() for shape in ("planted", "shuffled"))
    assert sorted(np.diff(ordered.indptr)) == sorted(np.diff(shuffled.indptr))
    for matrix, expected_fraction in ((ordered, 0.7), (shuffled, 0.01)):
        rows, columns = matrix.nonzero()
        assert np.mean(rows // 100 == columns // 100) == pytest.approx(expected_fraction, abs=0.02)


def test_rmat_has_the_quadrant_probabilities_of_graph500():
    matrix = inputs.create_rmat_graph(100_000).to_scipy()
    degrees = np.diff(matrix.indptr)
    # Each bit of an endpoint is set with probability 0.19 + 0.05, or slightly more after duplicates merge.
    for bit in range(len(degrees).bit_length() - 1):
        assert 0.24 < degrees[np.arange(len(degrees)) >> bit & 1 == 1].sum() / degrees.sum() < 0.27


@pytest.mark.parametrize("side", [9, 40])
@pytest.mark.parametrize("in_corners", [False, True])
def test_the_nearest_neighbors_are_exact(device, side, in_corners):
    backend, rng, width = select_backend(device), np.random.default_rng(0), inputs._CELL_WIDTH
    shape = 2, side * side
    offsets = rng.choice([0, width - 1], shape) if in_corners else rng.integers(width, size=shape)
    points = (np.array(np.divmod(np.arange(side * side), side)) * width + offsets).T
    expected = KDTree(points, boxsize=side * width).query(points, inputs.NEIGHBOR_COUNT + 1)[0][5:, 1:] ** 2
    device_arrays = inputs.find_nearest_neighbors(backend.to_device(offsets), side, 5, side * side, device)
    neighbors, squared_distances = map(backend.to_host, device_arrays)
    assert np.array_equal(squared_distances, expected.round())
    differences = np.abs(points[neighbors] - points[5:, None])
    assert np.array_equal(
        (np.minimum(differences, side * width - differences) ** 2).sum(2), squared_distances
    )


def test_the_knn_graph_does_not_depend_on_the_chunk_size(monkeypatch):
    expected = inputs.create_knn_graph(5000).to_scipy()
    monkeypatch.setattr(inputs, "_POINTS_PER_CHUNK", 100)
    assert (inputs.create_knn_graph(5000).to_scipy() != expected).nnz == 0
    assert np.diff(expected.indptr).min() >= inputs.NEIGHBOR_COUNT
    assert expected.data.min() == pytest.approx(np.exp(-1)) and expected.data.max() <= 1
