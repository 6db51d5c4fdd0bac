"""Adjacency matrices in Matrix Market, .npz, .mat and Pajek files."""

from itertools import product

import numpy as np
import pytest
import scipy.io
from scipy import sparse

from gpucd import Graph, InputError, read_graph, write_graph
from tests.io.test_read_formats import MATRIX

pytestmark = pytest.mark.filterwarnings("error::gpucd._utils.errors.InputWarning")


def save_csr_members(path, matrix, prefix="adj_", **other_members):
    csr = sparse.csr_array(matrix)
    members = {prefix + name: getattr(csr, name) for name in ("data", "indices", "indptr", "shape")}
    np.savez(path, **members, **other_members)


def save_pajek_matrix(path, matrix):
    np.savetxt(path, matrix, header=f"*Vertices {len(matrix)}\n*Matrix", comments="")


SAVERS = {
    "sparse.mtx": lambda path, matrix: scipy.io.mmwrite(path, sparse.coo_array(matrix), symmetry="general"),
    "dense.mtx": lambda path, matrix: scipy.io.mmwrite(path, matrix, symmetry="general"),
    "scipy.npz": lambda path, matrix: sparse.save_npz(path, sparse.csr_array(matrix)),
    "members.npz": save_csr_members,
    "dotted.npz": lambda path, matrix: save_csr_members(path, matrix, "adj_matrix.", labels=[{}]),
    "sparse.mat": lambda path, matrix: scipy.io.savemat(path, {"A": sparse.csc_array(matrix), "k": 3}),
    "dense.mat": lambda path, matrix: scipy.io.savemat(path, {"W": matrix}, do_compression=True),
    "version-4.mat": lambda path, matrix: scipy.io.savemat(path, {"W": matrix}, format="4"),
    "suitesparse.mat": lambda path, matrix: scipy.io.savemat(
        path, {"Problem": {"title": "t", "A": sparse.csc_array(matrix), "Zeros": np.eye(4), "id": 7}}
    ),
    "matrix.net": save_pajek_matrix,
}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", SAVERS)
def test_rounding_does_not_double_the_weights(tmp_path, name, dtype):
    matrix = MATRIX.astype(dtype)
    matrix[0, 1] = np.nextafter(matrix[0, 1], dtype(1))
    SAVERS[name](path := tmp_path / name, matrix)
    expected = Graph(matrix).to_scipy().toarray()
    np.testing.assert_allclose(read_graph(path).to_scipy().toarray(), expected, rtol=1e-7)
    assert (read_graph(path, weight=None).to_scipy().toarray() == (MATRIX > 0)).all()


@pytest.mark.parametrize("name", SAVERS)
def test_asymmetric_matrix_is_read_as_arcs(tmp_path, name):
    SAVERS[name](path := tmp_path / name, matrix := np.array([[0, 2.0, 0], [3, 0, 0], [1, 0, 4]]))
    with pytest.warns(UserWarning, match="added"):
        assert (read_graph(path).to_scipy() != Graph(matrix, symmetrize="sum").to_scipy()).nnz == 0
    assert (
        read_graph(path, duplicates="max").to_scipy() != Graph(matrix, symmetrize="max").to_scipy()
    ).nnz == 0


def test_repeated_entries_are_summed_as_in_scipy(tmp_path, device):
    matrix = sparse.coo_array(([1, 2, 3, 5, 5], ([0, 0, 1, 1, 1], [1, 1, 0, 1, 1])))
    scipy.io.mmwrite(tmp_path / "g.mtx", matrix, symmetry="general")
    sparse.save_npz(tmp_path / "g.npz", matrix)
    for path in tmp_path.iterdir():
        assert read_graph(path, device=device).to_scipy().toarray().tolist() == [[0, 3], [3, 10]]


def test_node_names_in_npz(tmp_path):
    save_csr_members(path := tmp_path / "g.npz", MATRIX, node_names=list("dcba"))
    assert read_graph(path).names.tolist() == list("dcba")
    save_csr_members(path, MATRIX, node_names=list("dc"))
    with pytest.raises(InputError, match="node_names has shape"):
        read_graph(path)


def test_matrix_selection_in_mat(tmp_path):
    scipy.io.savemat(path := tmp_path / "g.mat", {"A": MATRIX, "xy": np.ones((4, 2)), "s": {"B": np.eye(2)}})
    with pytest.raises(InputError, match=r"2 square matrices: 0 'A', 1 's.B'.*network=0"):
        read_graph(path)
    assert [read_graph(path, network=network).n_vertices for network in (0, "A", 1, "s.B")] == [4, 4, 2, 2]


def test_invalid_mat(tmp_path):
    path = tmp_path / "g.mat"
    for variables, message in (
        ({"xy": np.ones((4, 2))}, r"none of the variables \['xy'\]"),
        ({"Problem": {"A": np.ones((4, 2)), "B": MATRIX}}, "must be square"),
        ({"A": -MATRIX}, "negative"),
    ):
        scipy.io.savemat(path, variables)
        with pytest.raises(InputError, match=message):
            read_graph(path)
    for data, message in ((path.read_bytes()[:-9], "truncated"), (b"MATLAB 7.3 MAT-file", "-v7")):
        path.write_bytes(data)
        with pytest.raises(InputError, match=message):
            read_graph(path)


def test_corrupt_mat_does_not_crash_scipy(tmp_path, monkeypatch):
    """Replace the low byte of each word, which includes every type code and size."""
    monkeypatch.setattr("gpucd._backend.cpu.CpuBackend.get_free_bytes", lambda _: 2**24)
    scipy.io.savemat(path := tmp_path / "g.mat", {"Problem": {"title": "t", "A": sparse.csc_array(MATRIX)}})
    data, error_count = path.read_bytes(), 0
    for offset, value in product(range(128, len(data), 4), (0, 14, 200)):
        path.write_bytes(data[:offset] + bytes([value]) + data[offset + 1 :])
        try:
            assert read_graph(path, duplicates="max").n_vertices == 4
        except InputError:
            error_count += 1
    assert error_count > 100


@pytest.mark.parametrize(("name", "first_id"), [("g.mtx", 1), ("g.graph", 1), ("g.npz", 0)])
def test_integer_names_select_the_row(tmp_path, name, first_id):
    names = np.array([2, 0, 1]) + first_id
    write_graph(Graph.from_edges(names[:2], names[1:], [5, 7], vertices=names), tmp_path / name)
    assert read_graph(tmp_path / name).to_scipy().toarray().tolist() == [[0, 7, 5], [7, 0, 0], [5, 0, 0]]
    with pytest.warns(UserWarning, match=f"numbered from {first_id}"):
        write_graph(Graph(np.eye(3)[::-1] * [1, 0, 1], names=np.arange(3) + 1 - first_id), tmp_path / name)
