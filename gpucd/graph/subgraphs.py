"""Induced subgraphs."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from gpucd._backend import Backend
from gpucd._backend.interchange import to_pandas
from gpucd._utils.errors import Argument, InputError
from gpucd.graph.csr import GraphData
from gpucd.graph.kinds import join_side_names
from gpucd.graph.names import (
    as_names,
    as_read_only,
    as_vector,
    describe_type_mismatch,
    find_names,
    get_item,
    match_names,
)
from gpucd.graph.objects import is_library_instance


def find_vertices(vertices: Any, get_names_like: Callable[[np.ndarray | None], np.ndarray]) -> np.ndarray:
    """Return the ascending indices of the `vertices` argument of `Graph.get_subgraph`."""
    vertices = to_pandas(vertices)
    values = as_vector(vertices.values() if isinstance(vertices, Mapping) else vertices, "vertices", "cpu")
    if values.dtype != bool:
        if isinstance(vertices, Mapping):
            raise InputError(Argument("vertices"), " must have boolean values if it is a dict.")
        indices = find_names(values, names := get_names_like(values))
        if (indices < 0).any():
            missing = get_item(values, int(indices.argmin()))
            remedy = describe_type_mismatch(missing, names)
            raise InputError(Argument("vertices"), f" has {missing!r}, which is not a vertex.", remedy=remedy)
        return np.unique(indices)
    if isinstance(vertices, Mapping) or is_library_instance(vertices, "pandas.Series"):
        mask_names = as_names(list(vertices.keys()), "vertices")
        values = values[match_names(get_names_like(mask_names), mask_names, "vertices")]
    if len(values) != (n := len(get_names_like(None))):
        raise InputError(Argument("vertices"), f" is a mask of {len(values):,} entries for {n:,} vertices.")
    return np.flatnonzero(values)


def select_vertices(backend: Backend, data: GraphData, indices: np.ndarray) -> GraphData:
    """Return the subgraph of the ascending host `indices`. Without names, they become the names."""
    n_rows = None if data.n_rows is None else int(np.searchsorted(indices, data.n_rows))
    names: np.ndarray | None = as_read_only(indices if data.names is None else data.names[indices])
    if n_rows is not None and data.names is None:
        names = join_side_names(
            indices[:n_rows], n_rows, indices[n_rows:] - data.n_rows, len(indices) - n_rows
        )
    point_set = data.point_set and data.point_set.select_rows(indices)
    with backend.activate():
        vertices = backend.to_device(indices)
        return data.map_csr(lambda csr: csr.select_vertices(backend, vertices))._replace(
            names=names, n_rows=n_rows, point_set=point_set
        )
