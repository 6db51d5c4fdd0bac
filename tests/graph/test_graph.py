import pickle
import weakref

import numpy as np
import pytest
from scipy import sparse

from gpucd import detect_many, leiden
from gpucd._backend import select_backend
from gpucd.graph import AsymmetricMatrixError, Graph, as_graph
from tests.graph.test_graph_edges import get_edges


def create_random_matrix(seed, n=12):
    rng = np.random.default_rng(seed)
    return rng.integers(1, 9, (n, n)) * (rng.random((n, n)) < 0.3)


def get_upper_entries(dense):
    return {(u, v): dense[u, v] for u, v in zip(*np.nonzero(np.triu(dense)), strict=True)}


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize(
    "matrix_type",
    [
        np.array,
        np.matrix,
        sparse.csr_array,
        sparse.csr_matrix,
        sparse.csc_array,
        sparse.coo_array,
        sparse.lil_array,
    ],
)
@pytest.mark.parametrize("dtype", [bool, np.int8, np.float32, np.float64])
@pytest.mark.parametrize("has_loops", [False, True])
def test_matrix_types(device, matrix_type, dtype, has_loops):
    upper = np.triu(create_random_matrix(1), 0 if has_loops else 1)
    dense = np.maximum(upper, upper.T).astype(dtype)
    graph = Graph(matrix_type(dense), device=device)
    assert get_edges(graph) == get_upper_entries(dense)
    assert np.array_equal(graph.to_scipy().toarray(), dense)
    assert get_edges(Graph(matrix_type(dense), weight=None, device=device)) == get_upper_entries(dense != 0)


def test_cupy_matrix(cuda, device):
    dense = create_random_matrix(2) + create_random_matrix(2).T
    assert get_edges(Graph(select_backend(cuda).to_device(dense), device=device)) == get_upper_entries(dense)


@pytest.mark.parametrize("seed", range(3))
def test_symmetrize(device, seed):
    dense = create_random_matrix(seed)
    matrix = sparse.csr_array(dense)
    with pytest.raises(AsymmetricMatrixError, match=r'not symmetric.*symmetrize="sum"'):
        Graph(matrix, device=device)
    summed = dense + dense.T - np.diag(dense.diagonal())
    assert get_edges(Graph(matrix, symmetrize="sum", device=device)) == get_upper_entries(summed)
    assert get_edges(Graph(matrix, symmetrize="max", device=device)) == get_upper_entries(
        np.maximum(dense, dense.T)
    )


def test_single_asymmetric_entry_is_detected(device):
    dense = np.array([[0, 1, 2, 0], [1, 0, 0, 0], [2, 0, 0, 3], [0, 0, 3, 0]])
    for u, v in np.argwhere(~np.eye(4, dtype=bool)):
        for value in {0, 9} - {dense[u, v]}:
            changed = dense.copy()
            changed[u, v] = value
            with pytest.raises(ValueError, match=rf"entry \({u}, {v}\) is {value}\.0"):
                Graph(sparse.csr_array(changed), device=device)


@pytest.mark.parametrize(
    ("data", "indices", "indptr", "expected"),
    [
        ([2, 1, 1, 2], [2, 1, 0, 0], [0, 2, 3, 4], {(0, 1): 1, (0, 2): 2}),
        ([1, 1, 1, 1], [1, 1, 0, 0], [0, 2, 4, 4], {(0, 1): 2}),
        ([0, 5, 0, 5], [1, 2, 0, 0], [0, 2, 3, 4], {(0, 2): 5}),
    ],
    ids=["unsorted", "repeated", "stored zeros"],
)
def test_noncanonical_csr(device, data, indices, indptr, expected):
    matrix = sparse.csr_array((data, indices, indptr), shape=(3, 3))
    assert get_edges(Graph(matrix, device=device)) == expected
    assert (matrix.data.tolist(), matrix.indices.tolist()) == (data, indices)


def test_a_canonical_csr_is_copied_without_sorting(device, monkeypatch):
    monkeypatch.setattr(select_backend(device), "sort_pairs", None)
    matrix = sparse.csr_array([[0, 2.0, 3], [2, 0, 0], [3, 0, 0]])
    graph = Graph(matrix, device=device)
    graph.to_scipy().data[:] = matrix.data[:] = matrix.indices[:] = 0
    assert get_edges(graph) == {(0, 1): 2, (0, 2): 3}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_symmetry_check_tolerates_rounding(device, dtype):
    larger = np.nextafter(dtype(0.3), dtype(1))
    assert get_edges(Graph(np.array([[0, 0.3], [larger, 0]], dtype), device=device)) == {
        (0, 1): float(larger)
    }
    with pytest.raises(ValueError, match="not symmetric"):
        Graph(np.array([[0, 0.3], [0.3001, 0]], dtype), device=device)


@pytest.mark.parametrize(
    ("data", "options", "error", "message"),
    [
        (np.ones((3, 2)), {}, ValueError, "square.*from_edges"),
        (sparse.csr_array([[0, -1], [-1, 0]]), {}, ValueError, r"\(0, 1\) has weight -1"),
        (np.array([[0, 1], [1, np.nan]]), {}, ValueError, r"\(1, 1\) has weight nan"),
        (np.eye(2), {"weight": "length"}, ValueError, "no edge attributes"),
        (np.eye(2), {"symmetrize": "mean"}, ValueError, "symmetrize must be one of sum, max; got 'mean'"),
        ([[0, 1], [1, 0]], {}, TypeError, "from_edges"),
        ("edges.csv", {}, TypeError, "read_graph"),
    ],
)
def test_invalid_input_raises(device, data, options, error, message):
    with pytest.raises(error, match=message):
        Graph(data, device=device, **options)


@pytest.mark.parametrize("n", [0, 3])
def test_empty_matrices(device, n):
    for matrix in (np.zeros((n, n)), sparse.csr_array((n, n))):
        graph = Graph(matrix, device=device)
        assert (graph.n_vertices, graph.n_edges, graph.to_scipy().shape) == (n, 0, (n, n))


def test_networkx_round_trip(device):
    nx = pytest.importorskip("networkx")
    original = nx.les_miserables_graph()
    original.add_edge("Javert", "Javert", weight=2.5)
    original.add_node(("a", "tuple"))
    graph = Graph(original, device=device)
    assert graph.names.tolist() == list(original)
    assert np.array_equal(graph.to_scipy().toarray(), nx.to_numpy_array(original))
    assert nx.utils.graphs_equal(graph.to_networkx(), original)


def test_networkx_parallel_and_directed_edges(device):
    nx = pytest.importorskip("networkx")
    edges = [(0, 1, {"cost": 2}), (0, 1, {}), (1, 0, {"cost": 5}), (1, 1, {"cost": 4})]
    multigraph, directed = nx.MultiGraph(edges), nx.MultiDiGraph(edges)
    assert get_edges(Graph(multigraph, device=device)) == {(0, 1): 3, (1, 1): 1}
    assert get_edges(Graph(multigraph, "cost", device=device)) == {(0, 1): 8, (1, 1): 4}
    assert get_edges(Graph(directed, "cost", "max", device)) == {(0, 1): 5, (1, 1): 4}
    assert get_edges(Graph(directed, None, "sum", device)) == {(0, 1): 3, (1, 1): 1}
    with pytest.raises(ValueError, match=r"directed.*symmetrize="):
        Graph(directed, directed=False)
    with pytest.raises(ValueError, match="symmetrize does not apply to an undirected graph"):
        Graph(multigraph, symmetrize="sum")
    with pytest.raises(ValueError, match="attribute 'cots'"):
        Graph(multigraph, "cots")


def test_igraph_round_trip(device):
    igraph = pytest.importorskip("igraph")
    original = igraph.Graph(4, [(0, 1), (1, 0), (2, 2)], edge_attrs={"weight": [2, 3, 4]})
    assert Graph(original).names is None
    original.vs["name"] = list("dcba")
    restored = Graph(original, device=device).to_igraph()
    assert (restored.vs["name"], restored.get_edgelist(), restored.es["weight"]) == (
        list("dcba"),
        [(0, 1), (2, 2)],
        [5, 4],
    )


def test_graph_moves_only_to_explicit_device(cuda):
    graph = Graph.from_edges(["a", "b"], ["b", "b"], [2, 3], device=cuda)
    assert as_graph(graph) is as_graph(graph, cuda) is graph
    assert Graph(graph).device == "cuda:0"
    moved = as_graph(graph, "cpu")
    assert (moved.device, moved.names.tolist()) == ("cpu", ["a", "b"])
    assert get_edges(moved.to(cuda)) == {(0, 1): 2, (1, 1): 3}
    assert get_edges(Graph(graph, weight=None)) == {(0, 1): 1, (1, 1): 1}


def test_repr_pickling_and_immutability(device):
    graph = Graph.from_edges(["a", "b"], ["b", "b"], [2, 3], device=device)
    assert repr(graph) == f"<Graph: 2 vertices, 2 edges, weighted, on {graph.device}>"
    copy = pickle.loads(pickle.dumps(graph))
    assert (get_edges(copy), copy.names.tolist()) == (get_edges(graph), ["a", "b"])
    assert copy not in weakref.WeakSet([graph])
    with pytest.raises(AttributeError, match="immutable"):
        graph.names = None
    with pytest.raises(ValueError, match="read-only"):
        copy.names[0] = "z"


def test_remedy_for_an_asymmetric_matrix_names_the_constructor():
    matrix = np.triu(np.ones((3, 3)), 1)
    with pytest.raises(AsymmetricMatrixError, match=r'symmetrize="sum".*pass gpucd.Graph\(data, ...\)'):
        leiden(matrix)
    assert leiden(Graph(matrix, symmetrize="sum")).n_communities == 1


def test_names_of_a_matrix(device):
    graph = Graph(np.array([[0, 2, 0], [2, 0, 0], [0, 0, 0]]), names=["cy", "ann", "bo"], device=device)
    assert list(graph.to_networkx().edges(data="weight")) == [("cy", "ann", 2)]
    assert Graph(graph.to_scipy(), names=[7, 5, 6]).names.tolist() == [7, 5, 6]


@pytest.mark.parametrize(
    ("data", "names", "message"),
    [
        (np.eye(2), ["a"], "1 entries for 2 rows"),
        (np.eye(2), ["a", "a"], "repeated"),
        (np.eye(2), {"a", "b"}, "row order"),
        ([(0, 1)], ["a", "b"], "applies only to"),
        ([(0, 1), (0, 1, 2, 3)], None, "at index 1"),
    ],
)
def test_invalid_names_and_edge_tuples_raise(data, names, message):
    with pytest.raises(ValueError, match=message):
        Graph(data, names=names)


def test_edge_tuples(device):
    edges = [(1, 2, 2.5), (2, 3), (3, 9, {"weight": 4, "cost": 5})]
    for weight, expected in (("weight", [2.5, 1, 4]), ("cost", [1, 1, 5]), (None, [1, 1, 1])):
        graph = Graph(edges, weight, device=device)
        assert graph.names.tolist() == [1, 2, 3, 9]
        assert graph.to_scipy().diagonal(1).tolist() == expected
    assert [result.communities() for result in detect_many(edges, device=device)] == [[{1, 2}, {3, 9}]]
