"""Construction of a graph from columns of endpoints."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from gpucd._backend import Array, Backend, get_array_backend, is_cuda_array
from gpucd._utils.errors import Argument, InputError
from gpucd._utils.validation import check_integer
from gpucd.graph.csr import EdgeRecords, GraphData, as_weights, check_merge_rule, check_vertex_count
from gpucd.graph.kinds import BIPARTITE, DIRECTED, UNDIRECTED, join_side_names, split_sides
from gpucd.graph.merging import merge_out_edges, merge_undirected
from gpucd.graph.names import (
    argsort_names,
    as_names,
    as_read_only,
    as_vector,
    check_consistent_types,
    describe_type_mismatch,
    factorize,
    find_names,
    get_item,
)

# The endpoints that share one set of vertices: both columns, or one column of a bipartite graph.
_Columns = list[Array]


def convert_edge_list(
    backend: Backend,
    src: Any,
    dst: Any,
    weight: Any,
    duplicates: str | None,
    n: Any = None,
    vertices: Any = None,
    integers_are_names: bool = False,
    kind: str = UNDIRECTED,
) -> GraphData:
    """Build a graph of the given `kind`. For a bipartite one, `n` and `vertices` have an entry per side."""
    check_merge_rule("duplicates", duplicates)
    sources, targets = as_vector(src, "src", backend.device), as_vector(dst, "dst", backend.device)
    weights = None if weight is None else as_vector(weight, "weight", backend.device)
    for parameter, column in (("dst", targets), ("weight", weights)):
        if column is not None and len(column) != len(sources):
            problem = f" must have the length of src, {len(sources):,}; got {len(column):,}."
            raise InputError(Argument(parameter), problem)
    if len(sources) == 0:
        sources = targets = np.empty(0, np.int32)

    with backend.activate():
        n_rows, index_endpoints = None, partial(_index_endpoints, backend, integers_are_names)
        if kind == BIPARTITE:
            rows, columns = zip(split_sides("n", n), split_sides("vertices", vertices), strict=True)
            (sources,), n_rows, row_names = index_endpoints({"src": sources}, *rows)
            (targets,), n_columns, column_names = index_endpoints({"dst": targets}, *columns)
            check_vertex_count(backend, n := n_rows + n_columns)
            targets, names = targets + n_rows, join_side_names(row_names, n_rows, column_names, n_columns)
        else:
            (sources, targets), n, names = index_endpoints({"src": sources, "dst": targets}, n, vertices)
        weights = None if weights is None else as_weights(backend, weights)
        records = EdgeRecords(n, sources, targets, weights, names)
        if kind == DIRECTED:
            return merge_out_edges(backend, records, duplicates, may_be_log=integers_are_names)
        csr = merge_undirected(backend, records, duplicates, may_be_log=integers_are_names)
        return GraphData(csr, names, n_rows=n_rows)


def _index_endpoints(
    backend: Backend, integers_are_names: bool, endpoints: dict[str, Array], n: int | None, vertices: Any
) -> tuple[_Columns, int, np.ndarray | None]:
    """Return the columns of `endpoints` as int32 indices on the device, the vertex count and the names."""
    if n is not None and vertices is not None:
        raise InputError("Pass ", Argument("n"), " or ", Argument("vertices"), ", not both.")
    columns = list(endpoints.values())
    if vertices is not None:
        names = as_names(vertices, "vertices")
        columns = [_find_vertex_indices(backend, column, names) for column in columns]
    elif n is not None or (not integers_are_names and all(ids.dtype.kind in "iu" for ids in columns)):
        names, columns = None, [_as_vertex_indices(backend, ids, name) for name, ids in endpoints.items()]
    elif all(map(_has_device_integers, columns)):
        columns, names = _index_names_on_device(backend, columns)
    else:
        columns, names = _index_names_on_host(list(endpoints), list(map(_to_host, columns)))
    n = count_vertices(backend, columns, n) if names is None else len(names)
    check_vertex_count(backend, n)
    return [backend.to_device(column).astype(np.int32, copy=False) for column in columns], n, names


def is_edge_tuple_list(data: object) -> bool:
    """Return whether `data` is a list that starts with a tuple. A list of lists may be a matrix."""
    return isinstance(data, list) and len(data) > 0 and isinstance(data[0], tuple)


def split_edge_tuples(edges: list[Any], weight: str | None) -> tuple[list[Any], list[Any], list[Any] | None]:
    """Return the columns of ``(u, v)``, ``(u, v, weight)`` or ``(u, v, attributes)`` tuples."""
    for index, edge in enumerate(edges):
        if not isinstance(edge, tuple) or len(edge) not in (2, 3):
            raise InputError(f"An edge must be (u, v) or (u, v, weight); got {edge!r} at index {index}.")
    sources, targets = [edge[0] for edge in edges], [edge[1] for edge in edges]
    if weight is None:
        return sources, targets, None
    attributes = (
        {} if len(edge) == 2 else edge[2] if isinstance(edge[2], Mapping) else {"weight": edge[2]}
        for edge in edges
    )
    values = [edge_attributes.get(weight) for edge_attributes in attributes]
    if any(value is not None for value in values):
        return sources, targets, [1 if value is None else value for value in values]
    if weight != "weight":
        remedy = "Select another attribute, or pass ", Argument("weight", None), "."
        raise InputError(f"No edge has the attribute {weight!r}.", remedy=remedy)
    return sources, targets, None


def _to_host(array: Array) -> np.ndarray:
    return get_array_backend(array).to_host(array)


def _as_vertex_indices(backend: Backend, endpoints: Array, parameter: str) -> Array:
    if endpoints.dtype.kind not in "iu":
        actual = f"{endpoints.dtype} values such as {get_item(endpoints, 0)!r}"
        problem = " must contain integers if ", Argument("n"), f" is given; got {actual}."
        remedy = "Convert them to integers, or omit ", Argument("n"), " to use them as names."
        raise InputError(Argument(parameter), *problem, remedy=remedy)
    return backend.to_device(endpoints)


def count_vertices(backend: Backend, columns: _Columns, n: int | None) -> int:
    """Return `n`, or by default the largest endpoint plus one, after validating the endpoints."""
    n = None if n is None else check_integer("n", n, 0)
    if len(columns[0]) == 0:
        return n or 0
    smallest, largest = _compute_min_max(columns)
    if smallest < 0 or (n is not None and largest >= n):
        invalid_id = smallest if smallest < 0 else largest
        edge = int(((columns[0] == invalid_id) | (columns[-1] == invalid_id)).argmax())
        bound = ("at least 0",) if smallest < 0 else ("less than ", Argument("n", n))
        ends = tuple(get_item(column, edge) for column in columns)
        problem = f"The edge {ends}" if len(ends) == 2 else f"The endpoint {invalid_id} at index {edge}"
        problem += " is out of range: vertex indices must be "
        error = InputError(problem, *bound, ".", remedy="Correct the edge.")
        raise error.add_remedy("To use the IDs as names, list them all in ", Argument("vertices"), ".")
    if n is not None:
        return n
    xp, is_sparse = backend.xp, largest >= 4 * len(columns[0])  # avoids allocating a mask for a huge index
    if is_sparse or 2 * int(xp.count_nonzero(_mark_used_vertices(xp, columns, largest))) <= largest:
        count = (
            (Argument("n", largest + 1),) if len(columns) == 2 else ("both sides' counts as ", Argument("n"))
        )
        raise InputError(
            f"Most of the vertex indices up to {largest:,} are unused.",
            remedy=("If the IDs are names, list them all in ", Argument("vertices"), "."),
        ).add_remedy("If the unused indices are isolated vertices, pass ", *count, ".")
    return largest + 1


def _compute_min_max(columns: _Columns) -> tuple[int, int]:
    return min(int(column.min()) for column in columns), max(int(column.max()) for column in columns)


def _mark_used_vertices(xp: Any, columns: _Columns, largest: int) -> Array:
    is_used = xp.zeros(largest + 1, bool)
    for column in columns:
        is_used[column] = True
    return is_used


def _has_device_integers(array: Array) -> bool:
    return is_cuda_array(array) and _fits_int64(array)


def _fits_int64(array: Array) -> bool:
    return array.dtype.kind in "iu" and np.can_cast(array.dtype, np.int64)


def _index_names_on_device(backend: Backend, columns: _Columns) -> tuple[_Columns, np.ndarray]:
    """Run `_index_names_on_host` for integer columns on a GPU, copying only the names to the host."""
    xp, columns = backend.xp, list(map(backend.to_device, columns))
    names = xp.unique(xp.concatenate([xp.unique(column).astype(np.int64) for column in columns]))
    columns = [xp.searchsorted(names, column).astype(np.int32) for column in columns]
    return columns, as_read_only(backend.to_host(names))


def _find_vertex_indices(backend: Backend, endpoints: Array, names: np.ndarray) -> Array:
    if _has_device_integers(endpoints) and _fits_int64(names) and len(names):
        order = np.argsort(names).astype(np.int32)
        endpoints = backend.to_device(endpoints)
        sorted_names = backend.to_device(names[order].astype(np.int64))
        ranks = backend.xp.searchsorted(sorted_names[:-1], endpoints)
        if (sorted_names[ranks] == endpoints).all():  # otherwise the host path reports the missing vertex
            return backend.to_device(order)[ranks]
    endpoints = _to_host(endpoints)
    indices = find_names(endpoints, names)
    if len(indices) and indices.min() < 0:
        invalid_id = get_item(endpoints, int(indices.argmin()))
        error = InputError(f"An edge ends at {invalid_id!r}, which ", Argument("vertices"), " does not list.")
        raise error.add_remedy(describe_type_mismatch(invalid_id, names) or "Add it, or drop its edges.")
    return indices


def _index_names_on_host(parameters: list[str], columns: _Columns) -> tuple[_Columns, np.ndarray]:
    """Return the columns as indices into their sorted unique values, and those values."""
    if all(column.dtype.kind in "iu" for column in columns) and len(columns[0]):
        smallest, largest = _compute_min_max(columns)
        if smallest >= 0 and largest < 8 * len(columns[0]):  # dense enough for a lookup table
            is_used = _mark_used_vertices(np, columns, largest)
            if not is_used.all():
                indices = np.cumsum(is_used, dtype=np.int32) - 1
                columns = [indices[column] for column in columns]
            return columns, as_read_only(np.flatnonzero(is_used))
    column_codes, column_names = zip(*map(factorize, columns, parameters), strict=True)
    common_dtype = column_names[0].dtype if column_names[0].dtype == column_names[-1].dtype else object
    codes, names = factorize(np.concatenate(column_names, dtype=common_dtype), " and ".join(parameters))
    check_consistent_types(names, " and ".join(parameters))
    if names.dtype.kind == "i":
        names = names.astype(np.int64, copy=False)
    order = argsort_names(names)
    column_indices = np.split(np.argsort(order).astype(np.int32)[codes], [len(column_names[0])])
    return list(map(np.take, column_indices, column_codes)), as_read_only(names[order])
