"""Conversion of sets of vertices and igraph clusterings to one label per vertex."""

from collections.abc import Collection, Mapping, Set
from itertools import chain
from typing import Any

import numpy as np

from gpucd.graph.names import argsort_names, as_names, as_read_only, as_vector, build_error
from gpucd.graph.objects import is_library_instance, read_igraph_names


def is_clustering(data: object) -> bool:
    return is_library_instance(data, "igraph.Clustering")


def read_clustering(clustering: Any, parameter: str) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the membership of an igraph clustering, and the vertex names of its graph or None."""
    names = read_igraph_names(clustering.graph) if hasattr(clustering, "graph") else None
    return as_vector(clustering.membership, parameter), names


def is_collection_of(data: Any, item_types: type | tuple[type, ...]) -> bool:
    """Return whether `data` is an unkeyed collection whose first item is one of `item_types`."""
    if isinstance(data, np.ndarray):
        return data.ndim == 1 and data.size > 0 and isinstance(data[0], item_types)
    is_unkeyed = isinstance(data, Collection) and not (isinstance(data, Mapping) or hasattr(data, "shape"))
    return is_unkeyed and isinstance(next(iter(data), None), item_types)


def read_vertex_sets(communities: Any, parameter: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the index of each vertex's set, and the vertex names in sorted order."""
    for members in communities:
        if not isinstance(members, Set):
            raise build_error(
                parameter, f" must contain only sets or only labels; got a set and {members!r}."
            )
    names = as_names(list(chain.from_iterable(communities)), parameter)
    labels = np.repeat(np.arange(len(communities)), list(map(len, communities)))
    order = np.argsort(names) if names.dtype.kind in "iu" else argsort_names(names)
    return labels[order], as_read_only(names[order])


def check_unambiguous(labels: Any, parameter: str) -> None:
    """Raise if `labels` has no order, or may be a list of communities or of edges."""
    if isinstance(labels, (set, frozenset)):
        remedy = "Pass one label per vertex, or a list with one set per community."
        raise build_error(parameter, " must be a partition; got a single set.", remedy)
    if is_library_instance(labels, "igraph.Cover"):
        remedy = "Pass a VertexClustering, or a list of disjoint sets."
        raise build_error(parameter, " must be a partition; got an igraph cover.", remedy)
    if isinstance(labels, Mapping) or is_library_instance(labels, "pandas.Series"):
        _check_keyed_communities(labels, parameter)
    if is_collection_of(labels, (tuple, list)) and len(set(map(repr, labels))) == len(labels):
        remedy = "For communities, convert each to a set. For edges, pass Graph(edges)."
        raise build_error(parameter, " must contain integers or strings; got distinct sequences.", remedy)


def _check_keyed_communities(labels: Any, parameter: str) -> None:
    """Raise if the values are distinct collections, as in a mapping from each community to its vertices."""
    values = labels.values() if isinstance(labels, Mapping) else labels
    if isinstance(next(iter(values), None), (Set, tuple, list)) and len(set(map(repr, values))) == len(
        values
    ):
        remedy = "For communities, pass a list with one set per community."
        raise build_error(parameter, " must map vertices to labels; got distinct collections.", remedy)
