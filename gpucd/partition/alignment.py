"""Alignment of per-vertex input with the vertices of a graph.

Input that has vertex names, such as a Series or a list of sets, is matched by name, and other input by
position.
"""

from itertools import count
from typing import Any

import numpy as np

from gpucd._backend import Array
from gpucd.graph import Graph
from gpucd.graph.names import (
    add_sides,
    as_read_only,
    as_vector,
    build_error,
    check_name_types,
    factorize,
    find_names,
    get_item,
)
from gpucd.partition.core import (
    Partition,
    find_representatives,
    renumber_labels,
    select_original_labels,
    split_labels,
    split_names,
    to_vertex_order,
)


def align_labels(labels: Any, graph: Graph, parameter: str = "labels") -> tuple[Array, int]:
    """Return new canonical int32 labels on the graph's device, and the number of communities."""
    values = _read_labels(labels, graph, parameter)
    if isinstance(labels, Partition) and values is labels.device_labels:
        with graph.backend.activate():
            return graph.backend.to_device(values).copy(), labels.n_communities
    return renumber_labels(graph.backend, values, parameter)


def align_initial_labels(initial: Any, graph: Graph) -> Array:
    """Return the codes of `align_labels`, with a singleton community for each vertex that `initial` lacks."""
    backend, n = graph.backend, graph.n_vertices
    values, names = split_labels(initial, "initial", graph.device)
    if isinstance(initial, Partition) and names is None and graph.names is None and len(values) < n:
        names = np.arange(len(values))
    if names is not None and len(names) < n:
        vertex_names = graph.get_names_like(names)
        names = add_sides(names, vertex_names)
        new_names = vertex_names[find_names(vertex_names, names) < 0]
        check_name_types(new_names, names, "initial")
        codes, n_communities = renumber_labels(backend, values, "initial")
        with backend.activate():
            singletons = backend.xp.arange(n_communities, n_communities + len(new_names), dtype=np.int32)
            values = backend.xp.concatenate([codes, singletons])
        names = np.concatenate([names, new_names], dtype=None if names.dtype == new_names.dtype else object)
    return renumber_labels(backend, to_graph_order(values, names, graph, "initial"), "initial")[0]


def align_labels_with_names(labels: Any, graph: Graph) -> tuple[Array, np.ndarray]:
    """Return the codes of `align_labels`, and the original label of each code."""
    values = _read_labels(labels, graph, "labels")
    if isinstance(labels, Partition) and values is labels.device_labels:
        return align_labels(labels, graph)[0], labels.get_original_labels(np.arange(labels.n_communities))
    codes, n_communities = renumber_labels(graph.backend, values, "labels")
    representatives = find_representatives(graph.backend, codes, n_communities)
    return codes, select_original_labels(labels, values, representatives)


def name_pinned_communities(partition: Partition, initial: Any, is_pinned: Array, graph: Graph) -> None:
    """Name each community that has a pinned vertex by its `initial` label, and the others by unused ones."""
    values, names = split_labels(initial, "initial", graph.device)
    pinned = np.flatnonzero(graph.backend.to_host(is_pinned))
    indices = pinned if names is None else find_names(graph.get_names_like(names)[pinned], names)
    is_labeled = (indices >= 0) & (indices < len(values))
    communities, first = np.unique(partition.labels[pinned[is_labeled]], return_index=True)
    if len(communities) == 0:
        return
    labels = select_original_labels(initial, values, np.arange(len(values)))
    pinned_labels, used = labels[indices[is_labeled][first]].tolist(), set(labels.tolist())
    has_text = any(isinstance(label, str) for label in used)
    unused = (label for i in count() if (label := f"new_{i}" if has_text else i) not in used)
    label_by_community = dict(zip(communities.tolist(), pinned_labels, strict=True))
    community_names = [
        label_by_community[community] if community in label_by_community else next(unused)
        for community in range(partition.n_communities)
    ]
    partition.community_names = as_read_only(as_vector(community_names, "initial"))


def align_values(values: Any, graph: Graph, parameter: str) -> Array:
    """Return a new array of booleans or finite numbers on the graph's device. float32 becomes float64."""
    values, names = split_names(values, parameter, graph.device)
    values = to_graph_order(values, names, graph, parameter)
    if values.dtype.kind not in "biuf":
        _, unique_values = factorize(values, parameter)
        example = next((value for value in unique_values if isinstance(value, str)), unique_values[0])
        raise build_error(parameter, f" must contain only booleans or only numbers; got {example!r}.")
    backend = graph.backend
    with backend.activate():
        values = backend.to_device(values)
        values = backend.to_float64(values) if values.dtype == np.float32 else values.copy()
        if values.dtype.kind == "f" and not (is_finite := backend.xp.isfinite(values)).all():
            vertex = int(is_finite.argmin())
            name = vertex if graph.names is None else get_item(graph.names, vertex)
            problem = f" must be finite; got {get_item(values, vertex)} for the vertex {name!r}."
            raise build_error(parameter, problem)
    return values


def to_graph_order(values: Array, names: np.ndarray | None, graph: Graph, parameter: str) -> Array:
    vertex_names = None if names is None else graph.get_names_like(names)
    return to_vertex_order(values, names, graph.n_vertices, vertex_names, parameter)


def _read_labels(data: Any, graph: Graph, parameter: str) -> Array:
    values, names = split_labels(data, parameter, graph.device)
    return to_graph_order(values, names, graph, parameter)
