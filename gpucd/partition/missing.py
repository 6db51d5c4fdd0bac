"""Restriction of a graph to the vertices that have a label, for ``missing="drop"``."""

from typing import Any

import numpy as np

from gpucd._backend import Array, get_array_backend
from gpucd._utils.errors import Argument, InputError
from gpucd._utils.validation import check_choice
from gpucd.graph import Graph
from gpucd.graph.names import check_name_types, find_names
from gpucd.partition.core import Partition, split_labels, to_vertex_order


def find_labeled(values: Array) -> np.ndarray:
    """Return a host mask of the `values` that are not NaN, None or another missing value of pandas."""
    if values.dtype.kind in "biu":
        return np.ones(values.shape[-1], bool)
    import pandas as pd

    return np.asarray(pd.notna(get_array_backend(values).to_host(values)))


def drop_unlabeled(graph: Graph, labels: Any, missing: str) -> tuple[Graph, Any, np.ndarray | None]:
    """Return the subgraph of the labeled vertices, its labels, and their indices or None if all are kept."""
    if check_choice("missing", missing, ("raise", "drop")) == "raise":
        return graph, labels, None
    values, names = split_labels(labels, "labels", graph.device)
    indices = np.arange(graph.n_vertices)
    vertex_names = graph.get_names_like(names)
    if names is None:
        values = to_vertex_order(values, None, graph.n_vertices, graph.names, "labels")
    else:
        indices = find_names(vertex_names, names)
        check_name_types(vertex_names[indices < 0], names, "labels")
    kept = np.flatnonzero(np.append(find_labeled(values), False)[indices])  # the index -1 selects False
    if graph.n_vertices and not len(kept):
        raise InputError(Argument("labels"), " has no label for any vertex of the graph.")
    array_backend = get_array_backend(values)
    with array_backend.activate():
        values = values[array_backend.to_device(indices[kept])]
    if isinstance(labels, Partition) and labels.community_names is not None:
        values = labels.community_names[array_backend.to_host(values)]
    if len(kept) == graph.n_vertices:
        return graph, values, None
    return graph.select_vertices(kept), values, kept
