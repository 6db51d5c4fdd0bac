"""The mean degree, mixing rate and pair ratio of a graph with its communities."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from gpucd._metrics.communities import compute_community_weights, count_side_sizes
from gpucd.graph import as_graph
from gpucd.partition import align_labels


class Figures(NamedTuple):
    """The result of `measure`.

    Attributes
    ----------
    degree : float
        The mean degree, which counts the in-edges and the out-edges of a directed graph.
    mu : float
        The fraction of the edges that join two communities; NaN without edges.
    r : float
        The number of pairs inside communities, divided by the number of edges; NaN without edges. Pairs
        are ordered in a directed graph, and have a row and a column in a bipartite one.
    """

    degree: Any
    mu: Any
    r: Any

    @classmethod
    @np.errstate(over="ignore")  # r is infinite where the expected edge count is subnormal
    def from_counts(
        cls, sizes: np.ndarray, edge_counts: Any, internal_edge_counts: Any, pair_count: Any = None
    ) -> Figures:
        """Compute the figures of one or more graphs with these community sizes. For internal use.

        `pair_count` is the number of pairs inside the communities, by default that of an undirected graph.
        """
        divisor = np.where(edge_counts > 0, edge_counts, np.nan)
        mixing = (edge_counts - internal_edge_counts) / divisor
        pair_count = (sizes * (sizes - 1) // 2).sum() if pair_count is None else pair_count
        return cls(2 * edge_counts / max(sizes.sum(), 1), mixing, pair_count / divisor)


def measure(graph: Any, truth: Any) -> Figures:
    """Measure the mean degree, mixing rate and pair ratio of a graph, ignoring weights and loops.

    Parameters
    ----------
    graph : graph-like
        Any input that `Graph` accepts.
    truth : labels-like
        The community of each vertex.

    Returns
    -------
    Figures
        The values of this graph, as opposed to a model's expected values.

    Raises
    ------
    ValueError
        If `truth` does not match the vertices.

    Examples
    --------
    >>> import gpucd
    >>> gpucd.models.measure(gpucd.Graph.from_edges([0, 1, 2], [1, 2, 3]), [0, 0, 1, 1]).degree
    1.5
    """
    graph = as_graph(graph)
    if graph.n_vertices == 0:
        return Figures(0.0, np.nan, np.nan)
    labels, count = align_labels(truth, graph)
    with graph.backend.activate():
        sizes = graph.backend.to_host(graph.backend.xp.bincount(labels))
        if graph.is_directed:
            sources, targets, _ = graph.list_edges()
            internal_count: float = int(graph.backend.xp.count_nonzero(labels[sources] == labels[targets]))
            pair_count = (sizes * (sizes - 1)).sum()
        else:
            internal_count = (
                compute_community_weights(graph.drop_weights_and_loops(), labels, count).internal.sum() / 2
            )
            pair_count = (
                count_side_sizes(graph, labels, count).prod(axis=0).sum() if graph.is_bipartite else None
            )
    return Figures._make(
        map(float, Figures.from_counts(sizes, graph.n_nonloop_edges, internal_count, pair_count))
    )
