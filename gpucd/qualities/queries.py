"""The geometry of the projection method: a query is a vector with one entry for each pair of vertices.

Every query here is ``w_uv - penalty * a_u * a_v``. Its latitude follows from a few means over all pairs,
and those from sums over the edges and the vertices.
"""

from __future__ import annotations

import math
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from gpucd._backend import Array
from gpucd._engine import quantize_graph, quantize_rows
from gpucd.graph import Graph

NEIGHBORHOOD_QUERIES = ("common_neighbours", "jaccard")
QUERIES = ("adjacency", "cpm", "modularity", *NEIGHBORHOOD_QUERIES)


class Query(NamedTuple):
    """Moments in fixed-point units. P is ``a_u * a_v``, and R is ``w - neutral_penalty * P``, with mean 0."""

    weights: Array | None  # int64 for each arc, where they are not the graph's own
    total: int  # of w over the edges
    neutral_penalty: float = 0.0
    mean_p: float = 0.0
    mean_pp: float = 0.0
    mean_rp: float = 0.0
    mean_rr: float = 0.0

    def compute_penalty(self, latitude: float) -> float:
        """Return the penalty that puts the query at `latitude`; 0 or infinity outside the reachable range."""
        cosine = math.sin(math.pi / 2 - latitude)  # exactly 0 on the equator
        residual = self.mean_p**2 - cosine**2 * self.mean_pp
        discriminant = (cosine * self.mean_rp) ** 2 + self.mean_rr * residual
        divisor = cosine * self.mean_rp + math.sqrt(discriminant) if discriminant > 0 else 0
        if divisor <= 0:
            return self.neutral_penalty if cosine == 0 else math.inf if cosine > 0 else 0.0
        return max(self.neutral_penalty + cosine * self.mean_rr / divisor, 0.0)


_queries: WeakKeyDictionary[Graph, dict[str, Query]] = WeakKeyDictionary()


def get_query(graph: Graph, name: str) -> Query:
    """Return the query, cached for the lifetime of the graph. The graph's device must be active."""
    cache = _queries.setdefault(graph, {})
    if name not in cache:
        cache[name] = _compute_query(graph, name)
    return cache[name]


def _compute_query(graph: Graph, name: str) -> Query:
    backend, xp, (indptr, indices, *_) = graph.backend, graph.backend.xp, graph.csr
    if not graph.n_arcs:
        return Query(xp.empty(0, np.int64) if name in NEIGHBORHOOD_QUERIES else None, 0)
    quantized = quantize_graph(graph)
    weights = xp.ones(graph.n_arcs) if quantized.weights is None else quantized.weights.astype(np.float64)
    integers, total = None, quantized.total_edge_weight
    if name in NEIGHBORHOOD_QUERIES:
        integers, arc_total = quantize_rows(backend, indptr, weights * _compute_overlaps(graph, name))
        weights, total = integers.astype(np.float64), arc_total // 2

    def sum_rows(values: Array) -> np.ndarray:
        """Sum the non-empty rows, in the same order on every device."""
        return backend.to_host(backend.sum_segments(values, xp.unique(indptr)))

    pair_count = graph.n_vertices * (graph.n_vertices - 1) / 2
    mean_w, mean_ww = total / pair_count, sum_rows(weights * weights).sum() / (2 * pair_count)
    mean_p, mean_pp, mean_wp = 1.0, 1.0, mean_w
    if name == "modularity":
        strengths = xp.diff(indptr) if quantized.strengths is None else quantized.strengths
        strengths = strengths.astype(np.float64)
        a = backend.to_host(strengths)
        mean_p, mean_pp = ((power[1:] * np.cumsum(power[:-1])).sum() / pair_count for power in (a, a * a))
        mean_wp = (a[graph.degrees > 0] * sum_rows(weights * strengths[indices])).sum() / (2 * pair_count)
    neutral_penalty = mean_w / mean_p
    mean_rp = mean_wp - neutral_penalty * mean_pp
    mean_rr = max(mean_ww - neutral_penalty * (mean_wp + mean_rp), 0)
    return Query(integers, total, *map(float, (neutral_penalty, mean_p, mean_pp, mean_rp, mean_rr)))


def _compute_overlaps(graph: Graph, name: str) -> Array:
    """Return, for each arc, the overlap of the closed neighborhoods of its ends, which includes both ends."""
    backend, (indptr, indices, *_) = graph.backend, graph.csr
    common_counts = backend.count_common_neighbors(indptr, indices).astype(np.float64) + 2
    if name == "common_neighbours":
        return common_counts
    degrees = backend.xp.diff(indptr)
    source_degrees = backend.repeat_by_offsets(degrees, indptr, len(indices))
    return common_counts / (source_degrees + degrees[indices] + 2 - common_counts)
