"""The pairs of vertices and the directions of the edges, for each kind of graph."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from gpucd._backend import Array
from gpucd.graph import Graph

# The mean squared z-score of the net flows is 1 for random directions. Beyond both margins it shows an order.
MIN_EXCESS_DISPERSION, MIN_EXCESS_DEVIATIONS = 0.25, 3


class JoinedPairs(NamedTuple):
    """Adjacent vertices, with the weight of the edge in each direction, or 0 if there is none."""

    sources: Array
    targets: Array
    forward: Array
    backward: Array

    def select(self, selector: Array) -> JoinedPairs:
        return JoinedPairs._make(array[selector] for array in self)


def count_joinable_pairs(graph: Graph, mask: np.ndarray) -> int:
    """Count the unordered pairs of the vertices in `mask` that an edge could join."""
    count = int(np.count_nonzero(mask))
    if graph.n_rows is None:
        return count * (count - 1) // 2
    row_count = int(np.count_nonzero(mask[: graph.n_rows]))
    return row_count * (count - row_count)


def has_two_sides(graph: Graph) -> bool:
    """Return whether the graph is bipartite, or directed without a vertex that is a source and a target."""
    if graph.out_csr is None:
        return graph.is_bipartite
    indptr, targets = graph.out_csr[:2]
    return not (indptr[1:] > indptr[:-1])[targets].any()


def list_joined_pairs(graph: Graph) -> JoinedPairs:
    """Return each adjacent pair once, with a forward edge. Bipartite edges lead from rows to columns."""
    xp, (sources, targets, weights) = graph.backend.xp, graph.list_edges()
    forward = xp.ones(len(sources)) if weights is None else weights
    if not graph.is_directed or not len(sources):
        return JoinedPairs(sources, targets, forward, xp.zeros(len(sources)))
    keys, reverse_keys = sources.astype(np.int64) << 32 | targets, targets.astype(np.int64) << 32 | sources
    reverse = xp.minimum(xp.searchsorted(keys, reverse_keys), len(keys) - 1)
    is_reciprocal = keys[reverse] == reverse_keys
    pairs = JoinedPairs(sources, targets, forward, xp.where(is_reciprocal, forward[reverse], 0.0))
    return pairs.select(graph.backend.to_selector(~is_reciprocal | (sources < targets)))


def list_cut_edges(graph: Graph, labels: Array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the source cluster, the target cluster and the weight of each cut edge, on the host."""
    backend, (sources, targets, weights) = graph.backend, graph.list_edges()
    with backend.activate():
        sources, targets = labels[sources], labels[targets]
        selector = backend.to_selector(sources != targets)
        sources, targets = backend.to_host(sources[selector]), backend.to_host(targets[selector])
        return (
            sources,
            targets,
            np.ones(len(sources)) if weights is None else backend.to_host(weights[selector]),
        )


def has_internal_order(graph: Graph, labels: np.ndarray) -> bool:
    """Return whether the edges inside communities lead from sources to sinks, as in an acyclic graph.

    An order explains a high directed modularity without communities: edges between the early and the late
    vertices are rarer than their degrees suggest. Communities that differ only in the direction of the
    edges between them have no such order inside.
    """
    sources, targets, forward, backward = map(graph.backend.to_host, list_joined_pairs(graph))
    flows = np.where(labels[sources] == labels[targets], forward - backward, 0)
    flows /= np.abs(flows).max(initial=0) or 1
    endpoints, flows = np.concatenate([sources, targets]), np.concatenate([flows, -flows])
    totals, variances = np.bincount(endpoints, flows), np.bincount(endpoints, flows**2)
    squared_scores = totals[variances > 0] ** 2 / variances[variances > 0]
    count = len(squared_scores)
    margin = max(MIN_EXCESS_DISPERSION * count, MIN_EXCESS_DEVIATIONS * math.sqrt(2 * count))
    return bool(squared_scores.sum() > count + margin)
