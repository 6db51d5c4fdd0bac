"""The projection method's heuristic for the latitude."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from gpucd._backend.interchange import import_array
from gpucd._engine import stack_graphs
from gpucd._utils.errors import InputError
from gpucd.graph import UNDIRECTED, Graph, as_graph, is_graph
from gpucd.partition import align_labels
from gpucd.qualities.projection import ProjectedQuery, Projection
from gpucd.qualities.queries import get_query


def heuristic_latitude(graphs: Any, truths: Any, query: str = "adjacency", *, device: str = "auto") -> float:
    """Estimate the latitude at which a `Projection` finds communities of the true granularity.

    Parameters
    ----------
    graphs : graph-like or sequence of graph-like
        Training graphs, such as samples of a model that resembles the graph of interest.
    truths : labels-like or sequence of labels-like
        The true labels of each graph.
    query : str, default "adjacency"
        The query of the `Projection`.
    device : str, default "auto"
        Where to run: ``"cpu"``, ``"cuda"``, ``"cuda:N"``, or ``"auto"`` for a Graph's own device.

    Returns
    -------
    float
        The latitude in radians.

    Raises
    ------
    ValueError
        If the numbers of graphs and truths differ, or every truth is trivial.

    References
    ----------
    .. [1] M. Gösgens, R. van der Hofstad and N. Litvak, "The projection method: a unified formalism for
       community detection", Frontiers in Complex Systems 2, 2024.

    Examples
    --------
    >>> import gpucd
    >>> graph = gpucd.Graph.from_edges([0, 0, 1, 3, 3, 4, 2], [1, 2, 2, 4, 5, 5, 3])
    >>> round(gpucd.heuristic_latitude(graph, list("aaabbb")), 3)
    1.452
    """
    projection = Projection(query)
    if is_graph(graphs):
        graphs, truths = [graphs], [truths]
    else:
        graphs, truths = list(graphs), list(import_array(truths, device))
    if len(graphs) != len(truths) or not graphs:
        raise InputError(f"Pass one or more graphs and as many truths; got {len(graphs)} and {len(truths)}.")
    pairs = zip(graphs, truths, strict=True)
    angles = [_compute_angles(as_graph(graph, device), truth, projection) for graph, truth in pairs]
    if not any(angles):
        problem = "A latitude needs a truth that joins some pairs but not all, on a graph whose pairs differ."
        raise InputError(problem, remedy="Train on other graphs.")
    latitude, meridian = np.mean(list(filter(None, angles)), axis=0)
    return math.acos(math.cos(latitude) * math.cos(meridian) / (1 + math.sin(latitude) * math.sin(meridian)))


def _compute_angles(graph: Graph, truth: Any, projection: Projection) -> tuple[float, float] | None:
    """Return the truth's latitude and the angle between its meridian and the query's, if they are defined."""
    graph.check_kind("heuristic_latitude", UNDIRECTED)
    backend, pair_count = graph.backend, graph.n_vertices * (graph.n_vertices - 1) / 2
    labels, count = align_labels(truth, graph, "truths")
    with backend.activate():
        query = get_query(graph, projection.query)
        if not 1 < count < graph.n_vertices or query.mean_rr == 0:
            return None
        solution = ProjectedQuery(projection).bind(stack_graphs([graph])).batch.evaluate_labels(labels)
        sizes = backend.to_host(backend.xp.bincount(labels))
    fraction = float((sizes * (sizes - 1) // 2).sum()) / pair_count
    covariance = float(solution.compute_objective(query.neutral_penalty)[0])
    correlation = covariance / (pair_count * math.sqrt(query.mean_rr * fraction * (1 - fraction)))
    return math.acos(1 - 2 * fraction), math.acos(min(max(correlation, -1), 1))
