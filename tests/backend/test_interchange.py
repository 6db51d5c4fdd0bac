"""Arrays of torch, JAX, cuDF and PyTorch Geometric. Mocks run anywhere; the libraries need a real GPU."""

import importlib
import sys

import numpy as np
import pandas as pd
import pytest

import gpucd
from gpucd import Graph, Partition, _backend, models
from gpucd._backend import select_backend
from gpucd.experiments.identity import compute_digest
from tests import foreign_arrays
from tests.emulator.fake_cupy import machine
from tests.emulator.host import has_gpu
from tests.foreign_arrays import CudaInterfaceArray, DlpackArray

VERTEX_COUNT = 300
SOURCES = np.arange(VERTEX_COUNT).repeat(3)
TARGETS = (SOURCES + np.tile([1, 2, 7], VERTEX_COUNT)) % VERTEX_COUNT
WEIGHTS = (1 + np.arange(3 * VERTEX_COUNT) % 4).astype(np.float32)
POINTS = np.random.default_rng(0).integers(-60, 60, (30, 3)).astype(np.float32)
LABELS, OTHER_LABELS = np.arange(VERTEX_COUNT) // 30, np.arange(VERTEX_COUNT) // 50
EDGE_INDEX = np.array([[*SOURCES, *TARGETS], [*TARGETS, *SOURCES]])
MAX_SCALAR_BYTES = 600  # below the size of any of these columns


def import_on_gpu(name):
    if not has_gpu():
        pytest.skip("needs a real GPU")
    return pytest.importorskip(name)


@pytest.fixture(autouse=True)
def use_cuda_by_default(request, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if "cuda" in request.fixturenames:
        monkeypatch.setenv("GPUCD_DEVICE", "cuda")


@pytest.fixture(params=["cuda_interface", "dlpack", "torch", "jax"])
def convert(request, cuda):
    """Return a function that uploads a NumPy array as another library's GPU array."""
    if request.param == "torch":
        torch = import_on_gpu("torch")
        return lambda values: torch.tensor(values, device="cuda")
    if request.param == "jax":
        jax = import_on_gpu("jax")
        return lambda values: jax.device_put(values, jax.devices("cuda")[0])
    return {"cuda_interface": CudaInterfaceArray, "dlpack": DlpackArray}[request.param]


@pytest.fixture(params=["mock", "real"])
def cudf(request, cuda, monkeypatch):
    if request.param == "real":
        return import_on_gpu("cudf")
    monkeypatch.setitem(sys.modules, "cudf", foreign_arrays.cudf)
    return foreign_arrays.cudf


@pytest.fixture
def torch_device(device):
    """Return the device of real torch tensors. CPU tensors are tested as input for either device."""
    pytest.importorskip("torch")
    return "cuda" if device == "cuda" and has_gpu() else "cpu"


@pytest.fixture(scope="module")
def expected():
    return Graph.from_edges(SOURCES, TARGETS, WEIGHTS, device="cpu")


def assert_same_graph(actual, expected):
    for actual_array, expected_array in zip(actual.to("cpu").csr, expected.csr, strict=True):
        np.testing.assert_array_equal(actual_array, expected_array)
    np.testing.assert_array_equal(actual.names, expected.names)


@pytest.mark.parametrize("destination", ["cuda", "cpu"])
def test_columns_and_matrices(convert, expected, destination):
    columns = map(convert, (SOURCES, TARGETS, WEIGHTS))
    assert_same_graph(Graph.from_edges(*columns, device=destination), expected)
    matrix = convert(expected.to_scipy().toarray().astype(np.float32))
    assert_same_graph(Graph(matrix, device=destination), expected)
    assert gpucd.score(matrix, LABELS, device=destination) == pytest.approx(gpucd.score(expected, LABELS))


@pytest.mark.parametrize("destination", ["cuda", "cpu"])
def test_labels_masks_and_vertex_weights(convert, expected, destination):
    def detect(graph, convert):
        quality = gpucd.Quality(convert(WEIGHTS[:VERTEX_COUNT]))
        return gpucd.leiden(graph, quality, initial=convert(LABELS), fixed=convert(LABELS < 2)).labels

    graph, runs = expected.to(destination), np.stack([LABELS, LABELS, OTHER_LABELS])
    np.testing.assert_array_equal(detect(graph, convert), detect(expected, np.asarray))
    assert gpucd.densities(graph, convert(LABELS)).n_clusters == 10
    assert gpucd.consensus(graph, convert(runs)).partition.n_communities == 10


def test_comparisons(convert):
    runs = np.stack([LABELS, OTHER_LABELS])
    scores = gpucd.compare_many(runs, runs, device="cpu")
    assert gpucd.compare(convert(LABELS), convert(OTHER_LABELS)) == pytest.approx(scores[0, 1])
    np.testing.assert_allclose(gpucd.compare_many(convert(runs), [convert(row) for row in runs]), scores)
    ranking = gpucd.rank_candidates(convert(LABELS), convert(runs), "correlation")
    np.testing.assert_allclose(ranking.scores, scores[:1])


def test_names_and_model_parameters(convert):
    assert Partition([0, 1], names=convert(np.array([7, 5]))).names.tolist() == [7, 5]
    sizes, edges, degrees = np.array([2, 2]), np.array([[0, 1]]), np.array([1, 1, 1, 1])
    model = models.HierarchicalConfigurationModel
    assert model(*map(convert, (sizes, edges, degrees))) == model(sizes, edges, degrees)
    assert compute_digest(gpucd.Quality(convert(LABELS))) != compute_digest(
        gpucd.Quality(convert(OTHER_LABELS))
    )


def test_the_import_is_a_view(convert):
    from gpucd._backend.interchange import import_array

    array = convert(LABELS)
    pointer = getattr(array, "_array", array).__cuda_array_interface__["data"][0]
    assert import_array(array).data.ptr == pointer
    assert Partition(array).backend.device == "cuda:0"


@pytest.mark.parametrize("mock", [CudaInterfaceArray, DlpackArray])
def test_imported_arrays_are_not_copied_to_the_host(emulator, mock):
    sources, targets, weights, labels = map(mock, (SOURCES, TARGETS, WEIGHTS, LABELS))
    emulator.reset()
    graph = Graph.from_edges(sources, targets, weights)
    Graph.from_edges(sources, targets, vertices=np.arange(VERTEX_COUNT)[::-1])
    gpucd.score(graph, labels, gpucd.Quality(labels))
    gpucd.compare(labels, labels)
    assert emulator.bytes_to_host < MAX_SCALAR_BYTES


def test_integer_names_are_looked_up_on_the_device(convert):
    sources, targets, names = 3 * SOURCES - 5, 3 * TARGETS - 5, 3 * np.arange(VERTEX_COUNT + 1)[::-1] - 5
    graph = Graph.from_edges(convert(sources), convert(targets), vertices=names)
    assert_same_graph(graph, Graph.from_edges(sources, targets, vertices=names, device="cpu"))
    for unlisted in (-6, 0, 10**6):
        with pytest.raises(ValueError, match=f"ends at {unlisted}, which vertices does not list"):
            Graph.from_edges(convert(np.array([unlisted])), convert(np.array([1])), vertices=names)
    endpoint = convert(np.array([4]))
    assert Graph.from_edges(endpoint, endpoint, vertices=[4]).n_edges == 1


@pytest.mark.parametrize("per_thread", [False, True])
def test_columns_are_accepted_on_any_stream(convert, expected, per_thread):
    streams = importlib.import_module("cupy").cuda.Stream
    with streams.ptds if per_thread else streams(non_blocking=True):
        assert_same_graph(Graph.from_edges(*map(convert, (SOURCES, TARGETS, WEIGHTS))), expected)


def test_an_array_does_not_select_the_device(emulator, expected):
    columns = [DlpackArray(column, "cuda:1") for column in (SOURCES, TARGETS, WEIGHTS)]
    graph = Graph.from_edges(*columns)
    assert graph.device == "cuda:0"
    assert_same_graph(graph, expected)


def test_gpu_arrays_still_work_where_gpucd_cannot_use_the_gpu(emulator, monkeypatch, expected):
    columns = [DlpackArray(column) for column in (SOURCES, TARGETS, WEIGHTS)]
    labels, matrix = map(select_backend("cuda").to_device, (LABELS, expected.to_scipy().toarray()))
    monkeypatch.delenv("GPUCD_DEVICE")
    monkeypatch.setattr(_backend, "_selections", {})
    monkeypatch.setattr(_backend, "_has_visible_gpu", lambda: False)
    monkeypatch.setattr(machine, "COMPUTE_CAPABILITY", (6, 0))
    assert_same_graph(Graph.from_edges(*columns), expected)
    assert_same_graph(Graph(matrix), expected)
    assert Partition(labels).n_communities == 10 and gpucd.compare(labels, labels) == pytest.approx(1)


@pytest.mark.parametrize("destination", ["cuda", "cpu"])
def test_cudf_columns_and_tables(cudf, expected, destination):
    columns = map(cudf.Series, (SOURCES, TARGETS, WEIGHTS))
    assert_same_graph(Graph.from_edges(*columns, device=destination), expected)
    table = {"source": 5 * SOURCES - 9, "target": (5 * TARGETS - 9).astype(np.int32), "weight": WEIGHTS}
    assert_same_graph(
        Graph(cudf.DataFrame(table), device=destination), Graph(pd.DataFrame(table), device="cpu")
    )
    assert Graph.from_edges(cudf.Series(["a"]), cudf.Series(["b"]), device=destination).n_edges == 1


def test_a_cudf_table_sends_only_its_names_to_the_host(cudf, emulator):
    table = cudf.DataFrame({"source": SOURCES, "target": TARGETS, "weight": WEIGHTS})
    emulator.reset()
    gpucd.score(Graph(table), cudf.Series(LABELS))
    assert emulator.bytes_to_host < 8 * VERTEX_COUNT + MAX_SCALAR_BYTES


def test_a_cudf_series_is_matched_by_name(cudf, expected):
    order = np.random.default_rng(0).permutation(VERTEX_COUNT)
    series = cudf.Series(LABELS[order], index=order)
    assert gpucd.score(expected.to("cuda"), series) == pytest.approx(gpucd.score(expected, LABELS))
    assert gpucd.compare(Partition(LABELS, names=np.arange(VERTEX_COUNT)), series) == pytest.approx(1)
    ranking = gpucd.rank_candidates(LABELS, cudf.DataFrame({"a": OTHER_LABELS, "b": LABELS}), "correlation")
    assert ranking.ranks.to_numpy().tolist() == [[2, 1]]


def test_cudf_nulls_are_missing_values(cudf):
    with pytest.raises(ValueError, match="src has a missing value"):
        Graph.from_edges(cudf.Series([0, None]), cudf.Series([1, 2]))
    with pytest.raises(ValueError, match="'source' has 1 missing value"):
        Graph(cudf.DataFrame({"source": [0, None, 1], "target": [1, 2, 3]}))


def test_points_of_other_libraries(convert):
    assert_same_graph(Graph.from_points(convert(POINTS), 4), Graph.from_points(POINTS, 4, device="cpu"))


def test_points_in_a_cudf_frame(cudf):
    names = np.arange(len(POINTS)) + 100
    expected = Graph.from_points(POINTS, 4, names=names, device="cpu")
    assert_same_graph(Graph.from_points(cudf.DataFrame(POINTS, index=names), 4), expected)


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_torch_points_may_require_gradients(torch_device, device, dtype):
    import torch

    points = torch.tensor(POINTS, device=torch_device, dtype=getattr(torch, dtype), requires_grad=True)
    assert_same_graph(Graph.from_points(points, 4, device=device), Graph.from_points(POINTS, 4, device="cpu"))
    with pytest.raises(ValueError, match="sparse"):
        Graph.from_points(points.detach().float().to_sparse(), 4)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_torch_weights_may_require_gradients(torch_device, device, expected, dtype):
    import torch

    weights = torch.tensor(WEIGHTS, device=torch_device, dtype=getattr(torch, dtype), requires_grad=True)
    endpoints = torch.tensor(np.column_stack([SOURCES, TARGETS]), device=torch_device)
    assert_same_graph(Graph.from_edges(endpoints[:, 0], endpoints[:, 1], weights, device=device), expected)


def test_pending_torch_work_is_awaited(cuda):
    torch = import_on_gpu("torch")
    with torch.cuda.stream(torch.cuda.Stream()):
        labels = torch.zeros(VERTEX_COUNT, dtype=torch.int64, device="cuda")
        increments = torch.arange(VERTEX_COUNT, device="cuda")
        Partition(labels + increments)  # compiles the kernels
        torch.cuda._sleep(1 << 29)
        labels += increments
        assert Partition(labels).n_communities == VERTEX_COUNT


@pytest.mark.parametrize("wrap", [False, True])
def test_pytorch_geometric(torch_device, device, expected, wrap):
    geometric = pytest.importorskip("torch_geometric")
    import torch

    edge_index = torch.tensor(EDGE_INDEX, device=torch_device)
    edge_index = geometric.EdgeIndex(edge_index) if wrap else edge_index
    weights = torch.tensor(np.tile(WEIGHTS, 2), device=torch_device)
    assert_same_graph(Graph.from_edges(*edge_index, weights, device=device), expected)
    data = geometric.data.Data(edge_index=edge_index, edge_weight=weights, num_nodes=VERTEX_COUNT)
    assert_same_graph(Graph(data, device=device), expected)
    assert gpucd.detect_many(data, device=device)[0].quality == pytest.approx(gpucd.leiden(expected).quality)


class MockData(dict):
    __getattr__ = dict.get


def test_geometric_data_follows_the_rules_of_a_matrix(cuda, monkeypatch, expected):
    monkeypatch.setitem(sys.modules, "torch_geometric.data", MockData(Data=MockData))
    data = MockData(edge_index=DlpackArray(EDGE_INDEX), num_nodes=VERTEX_COUNT + 2)
    assert (Graph(data).n_vertices, Graph(data).n_edges, Graph(data).csr.weights) == (
        VERTEX_COUNT + 2,
        3 * VERTEX_COUNT,
        None,
    )
    data.update(num_nodes=VERTEX_COUNT, edge_attr=DlpackArray(np.tile(WEIGHTS, 2)[:, None]))
    assert_same_graph(Graph(data, "edge_attr"), expected)
    one_direction = MockData(edge_index=DlpackArray([SOURCES, TARGETS]), edge_weight=DlpackArray(WEIGHTS))
    assert_same_graph(Graph(one_direction, symmetrize="max"), expected)
    for invalid, weight, message in [
        (one_direction, "weight", "not symmetric"),
        (data, "length", "no attribute 'length'"),
        (MockData(data, num_nodes=5), None, "out of range"),
        (MockData(data, edge_weight=DlpackArray(WEIGHTS)), "weight", "edge_weight has 900 entries"),
        (MockData(), None, "needs an edge_index"),
    ]:
        with pytest.raises(ValueError, match=message):
            Graph(invalid, weight)
