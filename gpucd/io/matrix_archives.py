"""Readers of adjacency matrices in NumPy's .npz archives and MATLAB's .mat files."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from io import BytesIO
from typing import Any
from zipfile import ZipFile

import numpy as np

from gpucd._backend.memory import check_host_memory
from gpucd._utils.errors import InputError
from gpucd.io.mat_elements import decompress_and_validate
from gpucd.io.parsed_graph import (
    BIADJACENCY_REMEDY,
    NETWORK_REMEDY,
    ParsedGraph,
    SizeCheck,
    build_biadjacency,
    check_matrix_shape,
    check_weights,
    select_object,
)
from gpucd.io.records import build_names
from gpucd.io.remedies import SUFFIX_REMEDY
from gpucd.io.sides import MATRIX_MARKER, build_sides_error

_CSR_PREFIXES = ("adj_", "adj_matrix.", "")
_CSR_MEMBERS = ("data", "indices", "indptr", "shape")
_SUITESPARSE_MATRIX = "Problem.A"


@contextmanager
def _convert_errors(expected: str, remedy: str) -> Iterator[None]:
    try:
        yield
    except (MemoryError, InputError):
        raise
    except Exception as error:  # zipfile, zlib, NumPy and SciPy raise unrelated types
        problem = f"the file is not {expected}, or is truncated or corrupt ({error})."
        raise InputError(problem, remedy=remedy) from None


def parse_npz(data: bytes, use_weights: bool, check_size: SizeCheck, is_bipartite: bool) -> ParsedGraph:
    from scipy import sparse

    remedy = "Save a matrix with scipy.sparse.save_npz; unzip any other archive."
    with _convert_errors("a sparse matrix in the .npz format", remedy):
        check_host_memory(sum(member.file_size for member in ZipFile(BytesIO(data)).infolist()), "the matrix")
        archive = np.load(BytesIO(data), allow_pickle=False)
        if MATRIX_MARKER in archive and not is_bipartite:
            raise build_sides_error()
        prefix = next((prefix for prefix in _CSR_PREFIXES if f"{prefix}indptr" in archive), None)
        if prefix is None or "format" in archive:
            matrix = sparse.load_npz(BytesIO(data))  # never unpickles
        else:
            values, indices, indptr, shape = (archive[prefix + member] for member in _CSR_MEMBERS)
            matrix = sparse.csr_array((values, indices, indptr), shape=tuple(shape))
        parsed = _list_entries(matrix, use_weights, check_size, is_bipartite)
        return parsed if is_bipartite else parsed._replace(names=_read_node_names(archive, matrix.shape[0]))


def _read_node_names(archive: Mapping[str, np.ndarray], n: int) -> np.ndarray | None:
    try:
        labels = archive["node_names"].astype(str)
    except (KeyError, ValueError):  # absent, or pickled
        return None
    if labels.shape != (n,):
        raise InputError(f"node_names has shape {labels.shape}, but there are {n:,} vertices.")
    labels_by_vertex = {vertex: label for vertex, label in enumerate(labels.tolist()) if label}
    return build_names(list(map(str, range(n))), labels_by_vertex)


def parse_mat(
    data: bytes, use_weights: bool, check_size: SizeCheck, network: str | int | None, is_bipartite: bool
) -> ParsedGraph:
    from scipy import io

    if data.startswith(b"MATLAB 7.3"):
        raise InputError("the MAT format 7.3 is not supported.", remedy="Save it with MATLAB's option -v7.")
    with _convert_errors("in MATLAB's .mat format", SUFFIX_REMEDY):
        variables = dict(_list_variables(io.loadmat(BytesIO(decompress_and_validate(data)))))
        if network is None and _SUITESPARSE_MATRIX in variables:
            return _list_entries(variables[_SUITESPARSE_MATRIX], use_weights, check_size, is_bipartite)
        shapes = {name: value.shape for name, value in variables.items() if _is_real_matrix(value)}
        matrices = [name for name, shape in shapes.items() if min(shape) > 1]
        names = [name for name in matrices if is_bipartite or len(set(shapes[name])) == 1]
        adjective = "" if is_bipartite else "square "
        if not names:
            problem = f"none of the variables {list(variables)[:20]} is a {adjective}real matrix."
            raise InputError(problem, remedy=BIADJACENCY_REMEDY if matrices else ())
        name = names[select_object(names, network, f"{adjective}matrices", NETWORK_REMEDY)]
        return _list_entries(variables[name], use_weights, check_size, is_bipartite)


def _list_variables(variables: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yield the arrays and the fields of scalar structs, by name."""
    for name, value in variables.items():
        if isinstance(value, np.ndarray) and value.dtype.names and value.size == 1:
            yield from ((f"{name}.{field}", value[field].item()) for field in value.dtype.names)
        elif not name.startswith("__"):
            yield name, value


def _is_real_matrix(matrix: Any) -> bool:
    return len(getattr(matrix, "shape", ())) == 2 and matrix.dtype.kind in "biuf"


def _list_entries(matrix: Any, use_weights: bool, check_size: SizeCheck, is_bipartite: bool) -> ParsedGraph:
    from scipy import sparse

    if not _is_real_matrix(matrix):
        raise InputError(
            f"the matrix must be two-dimensional and real; got {matrix.shape} of {matrix.dtype}."
        )
    check_matrix_shape(matrix.shape, is_bipartite, check_size)
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
    if isinstance(matrix, np.ndarray):
        matrix = matrix.astype(matrix.dtype.newbyteorder("="), copy=False)
    entries = sparse.coo_array(matrix)
    is_nonzero = entries.data != 0
    has_weights = use_weights and matrix.dtype.kind != "b"
    weights = entries.data[is_nonzero].astype(np.float64) if has_weights else None
    epsilon = float(np.finfo(matrix.dtype).eps) if matrix.dtype.kind == "f" else 0.0
    parsed = ParsedGraph(entries.row[is_nonzero], entries.col[is_nonzero], weights, matrix_epsilon=epsilon)
    parsed = (
        build_biadjacency(parsed, matrix.shape, None, None)
        if is_bipartite
        else parsed._replace(n=matrix.shape[0])
    )
    check_weights(parsed)
    return parsed
