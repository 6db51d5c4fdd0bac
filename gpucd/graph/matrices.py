"""Conversion from and to adjacency matrices."""

from typing import Any

import numpy as np

from gpucd._backend import Backend, get_array_backend, is_cuda_array
from gpucd._backend.interchange import import_array, is_foreign_array
from gpucd._utils.errors import Argument, InputError
from gpucd.graph.csr import (
    Csr,
    EdgeRecords,
    GraphData,
    are_positive_and_finite,
    as_weights,
    check_vertex_count,
    drop_unit_weights,
)
from gpucd.graph.kinds import BIPARTITE, DIRECTED, UNDIRECTED
from gpucd.graph.merging import merge_biadjacency, merge_directed, merge_out_edges


def is_matrix(data: object) -> bool:
    is_dense = isinstance(data, np.ndarray) or is_cuda_array(data) or is_foreign_array(data)
    return is_dense or hasattr(data, "tocoo")


def convert_matrix(
    backend: Backend, matrix: Any, is_weighted: bool, symmetrize: str | None, kind: str
) -> GraphData:
    """Convert an adjacency matrix, or for a bipartite graph a biadjacency matrix."""
    matrix = import_array(matrix, backend.device)
    _check_shape(matrix.shape, kind)
    n = sum(matrix.shape) if kind == BIPARTITE else matrix.shape[0]
    check_vertex_count(backend, n)
    is_weighted = is_weighted and matrix.dtype.kind != "b"
    if kind == UNDIRECTED and getattr(matrix, "format", None) == "csr" and symmetrize != "sum":
        csr = _copy_if_canonical(backend, matrix, is_weighted)
        if csr is not None:
            return GraphData(csr)

    rows, columns, values = (backend.to_device(array) for array in _list_entries(matrix))
    if is_weighted:
        records = EdgeRecords(n, rows, columns, as_weights(backend, values), None)
    else:
        values = backend.to_float64(values) if values.dtype == np.float32 else values
        nonzero = backend.to_selector(values != 0)
        records = EdgeRecords(n, rows[nonzero], columns[nonzero], None, None)
    duplicates = "sum" if is_weighted else "max"
    if kind == BIPARTITE:
        return merge_biadjacency(backend, records, matrix.shape[0], duplicates)
    if kind == DIRECTED:
        return merge_out_edges(backend, records, duplicates)
    epsilon = float(np.finfo(matrix.dtype).eps) if is_weighted and matrix.dtype.kind == "f" else 0.0
    return GraphData(merge_directed(backend, records, symmetrize, duplicates, epsilon))


def _check_shape(shape: tuple[int, ...], kind: str) -> None:
    if kind == BIPARTITE and len(shape) != 2:
        raise InputError(f"A biadjacency matrix must have two dimensions; got shape {shape}.")
    if kind != BIPARTITE and (len(shape) != 2 or shape[0] != shape[1]):
        error = InputError(f"An adjacency matrix must be square; got shape {shape}.").add_remedy(
            "For a list of edges, use Graph.from_edges; for an edge_index, Graph.from_edges(*edge_index); "
            "for points, Graph.from_points.",
            is_python_only=True,
        )
        raise error.add_remedy("For a biadjacency matrix, pass ", Argument("bipartite", True), ".")


def _copy_if_canonical(backend: Backend, matrix: Any, is_weighted: bool) -> Csr | None:
    n_arcs = int(matrix.indptr[-1])
    weights = as_weights(backend, matrix.data[:n_arcs])
    if not are_positive_and_finite(weights):
        return None
    indptr = backend.to_device(matrix.indptr).astype(np.int64)
    indices = backend.to_device(matrix.indices[:n_arcs]).astype(np.int32)
    csr = Csr(indptr, indices, drop_unit_weights(weights) if is_weighted else None, None)
    if backend.is_canonical(*csr[:3]):
        return csr
    csr = _extract_loops(backend, csr)
    return csr if csr.loops is not None and backend.is_canonical(*csr[:3]) else None


def _extract_loops(backend: Backend, csr: Csr) -> Csr:
    """Move the diagonal entries into `loops`. Return `csr` if there are none or one is duplicated."""
    xp, (indptr, indices, weights, _) = backend.xp, csr
    is_loop = indices == csr.get_arc_sources(backend)
    loop_arcs = backend.to_selector(is_loop)
    loop_vertices = indices[loop_arcs]
    if len(loop_vertices) == 0 or (loop_vertices[1:] == loop_vertices[:-1]).any():
        return csr
    loops = xp.zeros(len(indptr) - 1)
    loops[loop_vertices] = 1.0 if weights is None else weights[loop_arcs]
    indptr[1:] -= xp.cumsum(loops > 0)
    nonloop = backend.to_selector(~is_loop)
    weights = None if weights is None else drop_unit_weights(weights[nonloop])
    return Csr(indptr, indices[nonloop], weights, loops)


def _list_entries(matrix: Any) -> tuple[Any, Any, Any]:
    if hasattr(matrix, "tocoo"):
        entries = matrix.tocoo(copy=False)
        return entries.row, entries.col, entries.data
    array_backend = get_array_backend(matrix)
    with array_backend.activate():
        dense = array_backend.xp.asarray(matrix)  # np.matrix would index to two dimensions
        # A GPU compares subnormal float32 values equal to zero. Entries of -0.0 are dropped later.
        rows, columns = array_backend.xp.nonzero(dense.view(np.int32) if dense.dtype == np.float32 else dense)
        values = dense[rows, columns]
        if values.dtype.kind in "Of" and (is_missing := values != values).any():
            row, column = (int(indices[int(is_missing.argmax())]) for indices in (rows, columns))
            remedy = "If a missing entry means no edge, replace it with 0."
            raise InputError(f"The edge ({row}, {column}) has weight nan.", remedy=remedy)
        return rows, columns, as_weights(array_backend, values) if values.dtype == object else values


def to_scipy(csr: Csr) -> Any:
    """Return a host CSR as a new `csr_array`, with the loops on its diagonal."""
    from scipy import sparse

    n = len(csr.indptr) - 1
    weights = np.ones(len(csr.indices)) if csr.weights is None else csr.weights
    indptr = csr.indptr.astype(np.int32) if len(csr.indices) < 2**31 else csr.indptr
    matrix = sparse.csr_array((weights, csr.indices, indptr), shape=(n, n), copy=True)
    return matrix if csr.loops is None else matrix + sparse.diags_array(csr.loops, format="csr")
