"""Writers of Parquet and of the matrix formats."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from gpucd._utils.errors import InputError, InputWarning, warn
from gpucd.graph import Graph
from gpucd.graph.kinds import UNDIRECTED
from gpucd.io import native
from gpucd.io.lines import format_names, write_lines
from gpucd.io.sides import EDGE_TITLES, MATRIX_MARKER

ONE_BASED_FORMATS = ("Matrix Market", "METIS")


def get_side_names(graph: Graph) -> list[tuple[np.ndarray | None, int]]:
    """Return the names and the count of the rows and of the columns, or else once of all vertices."""
    if graph.n_rows is None:
        return [(graph.names, graph.n_vertices)]
    return [(graph.row_names, graph.n_rows), (graph.column_names, graph.n_vertices - graph.n_rows)]


def _convert_to_matrix(graph: Graph, file_format: str) -> Any:
    """Return the matrix of `to_scipy`. If the names are the format's numbers, each vertex gets its own."""
    matrix, first_id = graph.to_scipy(), int(file_format in ONE_BASED_FORMATS)
    axes = [names for names, _ in get_side_names(graph) if names is not None]
    if not all(
        names.dtype.kind in "iu" and np.array_equal(np.sort(names) - first_id, np.arange(len(names)))
        for names in axes
    ):
        problem = (
            f"The {file_format} format does not store names: "
            f"the vertices are numbered from {first_id}, in the order of graph.names."
        )
        warn(InputWarning(problem, remedy="To keep the names, write a .gpucd, .graphml or .csv file."))
    elif any((names[1:] < names[:-1]).any() for names in axes):
        return matrix[np.argsort(axes[0])][:, np.argsort(axes[-1])].sorted_indices()
    return matrix


def list_edges(graph: Graph) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Return the edges, self-loops included, in row order. The weights are None if all are 1."""
    entries = graph.to_scipy().tocoo()
    selector = entries.row <= entries.col if graph.kind == UNDIRECTED else slice(None)
    weights = None if (entries.data == 1).all() else entries.data[selector]
    return entries.row[selector], entries.col[selector] + (graph.n_rows or 0), weights


def list_isolated_vertices(graph: Graph) -> tuple[np.ndarray, np.ndarray]:
    """Return the sources and the targets of the edges of weight 0 that declare the isolated vertices."""
    loops = graph.to("cpu").csr.loops
    isolated = np.flatnonzero((graph.degrees == 0) & (True if loops is None else loops == 0))
    if graph.n_rows is None:
        return isolated, isolated
    if len(isolated) and graph.n_rows in (0, graph.n_vertices):
        problem = "An edge list cannot represent a bipartite graph with an empty side."
        raise InputError(problem, remedy="Write a .gpucd or .graphml file.")
    is_row = isolated < graph.n_rows
    return np.where(is_row, isolated, 0), np.where(is_row, graph.n_rows, isolated)


def build_parquet_ids(names: np.ndarray | None, n: int, noun: str = "vertex") -> Any:
    import pyarrow as pa

    if names is None:
        return pa.array(np.arange(n))
    return pa.array(names if names.dtype.kind in "iu" else format_names(names, r"\0", "to Parquet", noun))


def write_parquet_table(columns: dict[str, Any], file: Any) -> None:
    import pyarrow as pa
    from pyarrow import parquet

    parquet.write_table(pa.table(columns), file, write_page_checksum=True)


def _write_parquet(graph: Graph, file: Any) -> None:
    ids = [build_parquet_ids(*side) for side in get_side_names(graph)]
    sources, targets, weights = list_edges(graph)
    if len((isolated := list_isolated_vertices(graph))[0]):
        weights = np.append(np.ones(len(sources)) if weights is None else weights, np.zeros(len(isolated[0])))
        sources, targets = map(np.append, (sources, targets), isolated)
    source, target = EDGE_TITLES if graph.is_bipartite else ("source", "target")
    columns = {source: ids[0].take(sources), target: ids[-1].take(targets - (graph.n_rows or 0))}
    write_parquet_table(columns if weights is None else columns | {"weight": weights}, file)


def _write_npz(graph: Graph, file: Any) -> None:
    """Write the arrays of `scipy.sparse.save_npz`, which cannot add the marker."""
    matrix = _convert_to_matrix(graph, "npz")
    arrays = {name: getattr(matrix, name) for name in ("indices", "indptr", "shape", "data")}
    np.savez(
        file, **arrays, format=b"csr", _is_array=True, **({MATRIX_MARKER: True} if graph.is_bipartite else {})
    )


def _write_matrix_market(graph: Graph, file: Any) -> None:
    from scipy import io

    matrix = _convert_to_matrix(graph, "Matrix Market")
    field = "pattern" if (matrix.data == 1).all() else "real"
    symmetry = "symmetric" if graph.kind == UNDIRECTED else "general"
    io.mmwrite(file, matrix, MATRIX_MARKER * graph.is_bipartite, field=field, symmetry=symmetry)


def _write_metis(graph: Graph, file: Any) -> None:
    graph.check_kind("The METIS format", UNDIRECTED)
    matrix = _convert_to_matrix(graph, "METIS")
    weights = matrix.data
    if graph.csr.loops is not None or ((weights != np.floor(weights)) | (weights >= 2**63)).any():
        raise InputError("METIS supports no loops, and only integer weights. Write a .mtx or .gpucd file.")
    is_weighted = graph.is_weighted
    numbers = np.column_stack([matrix.indices + 1, weights.astype(np.int64)][: 1 + is_weighted])
    rows = (" ".join(map(str, numbers[low:high].ravel().tolist())) for low, high in pairwise(matrix.indptr))
    write_lines(file, [f"{graph.n_vertices} {graph.n_edges}{' 1' * is_weighted}"], rows)


WRITERS: dict[str, Callable[[Graph, Any], None]] = {
    "native": native.write_native,
    "Parquet": _write_parquet,
    "npz": _write_npz,
    "Matrix Market": _write_matrix_market,
    "METIS": _write_metis,
}
