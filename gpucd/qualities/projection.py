"""The qualities of the projection method."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from gpucd._engine import MAX_PENALTY
from gpucd._utils.validation import check_choice, check_real
from gpucd.graph import UNDIRECTED
from gpucd.qualities.potts import Potts
from gpucd.qualities.queries import NEIGHBORHOOD_QUERIES, QUERIES, get_query
from gpucd.qualities.registry import convert_quality


@dataclass(frozen=True)
class Projection:
    """A quality of the projection method: the sum of a query over the pairs inside communities.

    Parameters
    ----------
    query : {"adjacency", "cpm", "modularity", "common_neighbours", "jaccard"}, default "adjacency"
        The value that each pair of vertices contributes.
    latitude : float, default pi / 2
        The granularity in radians, from 0 for singletons to pi for connected components, both excluded.
        It replaces the resolution. See `heuristic_latitude`.

    Raises
    ------
    ValueError
        If `query` is unknown or `latitude` is out of range.

    References
    ----------
    .. [1] M. Gösgens, R. van der Hofstad and N. Litvak, "The projection method: a unified formalism for
       community detection", Frontiers in Complex Systems 2, 2024.

    Examples
    --------
    >>> import gpucd
    >>> graph = gpucd.Graph.from_edges([0, 0, 1, 3, 3, 4, 2], [1, 2, 2, 4, 5, 5, 3])
    >>> gpucd.leiden(graph, gpucd.Projection("jaccard", 1.5)).n_communities
    2
    """

    query: str = "adjacency"
    latitude: float = math.pi / 2

    def __post_init__(self) -> None:
        check_choice("query", self.query, QUERIES)
        latitude = check_real("latitude", self.latitude, 0, math.pi, excludes_low=True, excludes_high=True)
        object.__setattr__(self, "latitude", latitude)

    @property
    def name(self) -> str:
        """The query and the latitude, as they appear in the name of a `Method`."""
        return f"{self.query} at latitude {self.latitude:.6g}"


@convert_quality.register(Projection)
class ProjectedQuery(Potts):
    """The latitude sets the penalty, and loops are ignored."""

    kinds = (UNDIRECTED,)
    has_resolution = False

    def __init__(self, projection: Projection) -> None:
        self._projection, self.name = projection, projection.name

    def prepare(self) -> None:
        batch, name = self.batch, self._projection.query
        queries = [get_query(graph, name) for graph in batch.get_graphs()]
        if name in NEIGHBORHOOD_QUERIES:
            weights, totals = [query.weights for query in queries], [query.total for query in queries]
            batch = batch.with_arc_weights(weights, totals)
        self.batch = batch if name == "modularity" else batch.unit_weight_batch
        self._exponents, self._loop_weights = batch.exponents, 0 * batch.total_loop_weights
        penalties = [query.compute_penalty(self._projection.latitude) for query in queries]
        self._default_penalties = np.minimum(penalties, MAX_PENALTY)[batch.graph_indices]
