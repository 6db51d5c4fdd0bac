"""Operations in which CuPy differs from NumPy: boolean masks, float atomics, subnormals and `repeat`."""

import numpy as np
import pytest
import scipy.sparse

import gpucd
from gpucd import Graph, Partition, models
from gpucd._backend import select_backend
from gpucd.assessment.null_model import NullModel
from tests.emulator.fake_cupy import machine
from tests.graphs import build_planted

SUBNORMAL = np.float32(1e-42)
VERTEX_COUNT = 40
CLIQUE_WITH_LOOPS = np.arange(1.0, VERTEX_COUNT + 1)[:, None] + np.arange(VERTEX_COUNT)
ROWS, COLUMNS = np.indices((VERTEX_COUNT, VERTEX_COUNT)).reshape(2, -1)
BUILDERS = {
    "csr_with_loops": lambda device: Graph(scipy.sparse.csr_array(CLIQUE_WITH_LOOPS), device=device),
    "dense": lambda device: Graph(CLIQUE_WITH_LOOPS, device=device),
    "dense_unweighted": lambda device: Graph(CLIQUE_WITH_LOOPS, weight=None, device=device),
    "mirrored": lambda device: Graph.from_edges(ROWS, COLUMNS, device=device),
    "mirrored_weighted": lambda device: Graph.from_edges(ROWS, COLUMNS, ROWS + COLUMNS + 1, device=device),
    "stub_matching": lambda device: models.ConfigurationModel([20] * VERTEX_COUNT).sample(0, device)[0],
    "caveman": lambda device: models.RelaxedCaveman([VERTEX_COUNT // 2] * 2, 0.5).sample(0, device)[0],
}


def assert_same_graph(actual, expected):
    for actual_array, expected_array in zip(actual.to("cpu").csr, expected.csr, strict=True):
        np.testing.assert_array_equal(actual_array, expected_array)


@pytest.mark.parametrize("name", BUILDERS)
def test_no_boolean_mask_selects_more_items_than_there_are_vertices(cuda, monkeypatch, name):
    monkeypatch.setattr(machine, "MAX_MASK_COUNT", VERTEX_COUNT + 1)
    graph = BUILDERS[name](cuda)
    assert_same_graph(graph, BUILDERS[name]("cpu"))
    with graph.backend.activate():
        NullModel(graph, 0)


@pytest.mark.gpu_scale
def test_selector_supports_more_than_2_to_the_31_items(cuda):
    backend, count = select_backend(cuda), 2**31 + 5
    if not backend.can_allocate(14 * count):
        pytest.skip("needs 30 GB of GPU memory")
    with backend.activate():
        values = backend.repeat_by_offsets(
            backend.to_device(np.array([0, 7, 9], np.uint8)),
            backend.to_device(np.array([0, 1, count - 1, count])),
            count,
        )
        selected = values[backend.to_selector(values != 0)]
        assert len(selected) == count - 1 and selected[-2:].tolist() == [7, 9]


def test_weighted_scores_are_reproducible(cuda):
    graph, labels = build_planted(3000, 1500, 6, 0.3, weights="real", device=cuda)
    scores = {gpucd.score(graph, labels, "conductance") for _ in range(8)}
    assert len(scores) == 1
    assert scores.pop() == pytest.approx(gpucd.score(graph.to("cpu"), labels, "conductance"), abs=1e-12)


def test_float_sums_handle_empty_and_large_communities(device):
    backend, rng = select_backend(device), np.random.default_rng(0)
    labels = rng.permutation(np.repeat(np.arange(6, dtype=np.int32), [0, 1024, 2500, 0, 1, 0]))
    values = rng.random((2, len(labels)))
    with backend.activate():
        sums = backend.sum_floats_by_label(backend.to_device(labels), backend.to_device(values), 6)
    np.testing.assert_allclose(backend.to_host(sums), [np.bincount(labels, row, 6) for row in values], 1e-13)


def test_widening_float32_is_exact(device):
    backend = select_backend(device)
    bits = np.array([0, 1, 2, 0x7FFFFF, 0x800000, 0x3F800001, 0x7F7FFFFF, 0x7F800000], np.uint32)
    values = np.concatenate([bits, bits | 0x80000000]).view(np.float32).repeat(2)
    with backend.activate():
        widened = backend.to_float64(backend.to_device(values)[::2])
    assert backend.to_host(widened).tobytes() == values[::2].astype(np.float64).tobytes()


@pytest.mark.parametrize("weight", ["weight", None])
@pytest.mark.parametrize("matrix_format", ["numpy", "scipy_coo", "cupy", "cupy_csr", "cupy_coo"])
def test_subnormal_matrix_entries_are_edges(cuda, matrix_format, weight):
    from cupyx.scipy import sparse

    dense = np.array([[0, SUBNORMAL, -0.0], [SUBNORMAL, 0, 1], [-0.0, 1, 0]], np.float32)
    matrix = {
        "numpy": np.asarray,
        "scipy_coo": scipy.sparse.coo_array,
        "cupy": select_backend(cuda).to_device,
        "cupy_csr": lambda dense: sparse.csr_matrix(scipy.sparse.csr_matrix(dense)),
        "cupy_coo": lambda dense: sparse.coo_matrix(scipy.sparse.coo_matrix(dense)),
    }[matrix_format](dense)
    graph = Graph(matrix, weight, device=cuda)
    assert graph.n_edges == 2
    assert_same_graph(graph, Graph(dense, weight, device="cpu"))


def test_subnormal_columns_are_read_as_on_the_cpu(cuda):
    values = np.array([1, 2, 3], np.float32) * SUBNORMAL
    device_values = select_backend(cuda).to_device(values)
    graph, expected = (
        Graph.from_edges([0, 1, 2], [1, 2, 0], weights, device=device)
        for weights, device in ((device_values, cuda), (values, "cpu"))
    )
    assert_same_graph(graph, expected)
    quality = gpucd.Quality(values)
    assert gpucd.score(graph, [0, 0, 1], quality) == pytest.approx(gpucd.score(expected, [0, 0, 1], quality))
    with pytest.raises(ValueError, match="finite and non-negative"):
        Graph.from_edges([0, 1, 2], [1, 2, 0], select_backend(cuda).to_device(-values), device=cuda)
    with pytest.raises(ValueError, match="an integer or a string"):
        Partition(device_values)


@pytest.mark.parametrize("dtype", [bool, np.int32, np.int64, np.float64])
@pytest.mark.parametrize("counts", [[], [0, 0], [0, 3, 0, 0, 2000, 1, 0]])
def test_repeat_by_offsets_equals_numpy_repeat(device, dtype, counts):
    backend, values = select_backend(device), (np.arange(len(counts)) % 3 - 1).astype(dtype)
    offsets = np.cumsum([0, *counts])
    with backend.activate():
        repeated = backend.repeat_by_offsets(
            backend.to_device(values), backend.to_device(offsets), sum(counts)
        )
    np.testing.assert_array_equal(backend.to_host(repeated), values.repeat(np.diff(offsets)), strict=True)


def test_repeat_by_offsets_allocates_only_its_result(cuda, emulator):
    backend = select_backend(cuda)
    values, offsets = backend.to_device(np.arange(2, dtype=np.int32)), backend.to_device(np.arange(3) * 4096)
    baseline = machine.pool.used_bytes()
    emulator.reset()
    backend.repeat_by_offsets(values, offsets, 8192)
    assert emulator.syncs == 0 and emulator.peak_bytes - baseline <= 4 * 8192
    backend.xp.repeat(values, backend.xp.diff(offsets))
    assert emulator.syncs == 2 and emulator.peak_bytes - baseline >= 16 * 8192


def test_arcs_are_never_expanded_with_cupy_repeat(cuda, monkeypatch):
    xp, repeat = select_backend(cuda).xp, select_backend(cuda).xp.repeat

    def repeat_by_scalar(values, repeats):
        assert isinstance(repeats, int)
        return repeat(values, repeats)

    monkeypatch.setattr(xp, "repeat", repeat_by_scalar)
    labels = np.arange(VERTEX_COUNT) % 2
    *_, graph = (build(cuda) for build in BUILDERS.values())
    gpucd.compare(graph, graph)
    gpucd.consensus(graph, [labels, labels])
    gpucd.heuristic_latitude(graph, labels, "jaccard")
    with graph.backend.activate():
        NullModel(graph, 0)
