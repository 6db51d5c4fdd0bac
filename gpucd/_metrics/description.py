"""The statistics of a graph that a model of it should reproduce."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpucd._metrics.communities import compute_community_weights
from gpucd._metrics.figures import Figures
from gpucd.graph import UNDIRECTED, as_graph
from gpucd.partition import align_labels

MIN_TAIL_SIZE = 10
MAX_TAIL_CANDIDATES = 200
EXPONENTS = 1 + np.geomspace(0.05, 50, 1400)  # the likelihood is maximized over these


@dataclass(frozen=True)
class Description:
    """The result of `describe`. A field that needs labels is None without them, and an undefined one is NaN.

    Attributes
    ----------
    n_vertices, n_edges : int
        The size of the graph, excluding loops.
    density, mean_degree : float
        The fraction of pairs that are edges, and the mean number of neighbors.
    degree_exponent : float
        tau: the fraction of vertices with degree d falls as ``d ** -tau``.
    n_communities : int or None
        The number of communities.
    mixing : float or None
        mu: the fraction of the edges that lie between communities.
    r : float or None
        The number of pairs inside communities, divided by the number of edges.
    size_exponent : float or None
        gamma: the fraction of communities with s vertices falls as ``s ** -gamma``.
    interior_exponent : float or None
        alpha: the number of edges inside such a community grows as ``s ** (alpha + 1)``.
    exterior_exponent : float or None
        beta: the number of edges that leave it grows as ``s ** (beta + 1)``.
    """

    n_vertices: int
    n_edges: int
    density: float
    mean_degree: float
    degree_exponent: float
    n_communities: int | None = None
    mixing: float | None = None
    r: float | None = None
    size_exponent: float | None = None
    interior_exponent: float | None = None
    exterior_exponent: float | None = None


def describe(graph: Any, labels: Any = None, *, device: str = "auto") -> Description:
    """Measure the statistics that a model should share with a graph, ignoring weights and loops.

    Parameters
    ----------
    graph : graph-like
        Any input that `Graph` accepts.
    labels : labels-like, optional
        The community of each vertex.
    device : str, default "auto"
        Where to run: ``"cpu"``, ``"cuda"``, ``"cuda:N"``, or ``"auto"`` for a Graph's own device.

    Returns
    -------
    Description
        The statistics. A fitted exponent does not show that the distribution is a power law.

    Raises
    ------
    ValueError
        If `labels` does not match the vertices.

    References
    ----------
    .. [1] M. Gösgens, "A framework for community detection", master's thesis, Eindhoven University of
       Technology, 2020.

    Examples
    --------
    >>> import gpucd
    >>> graph = gpucd.Graph.from_edges([0, 0, 1, 3, 3, 4, 2], [1, 2, 2, 4, 5, 5, 3])
    >>> round(gpucd.describe(graph, list("aaabbb")).mixing, 3)
    0.143
    """
    graph = as_graph(graph, device)
    graph.check_kind("describe", UNDIRECTED)
    n, m, degrees = graph.n_vertices, graph.n_nonloop_edges, graph.degrees
    statistics = n, m, 2 * m / (n * (n - 1)) if n > 1 else math.nan, 2 * m / n if n else math.nan
    if labels is None:
        return Description(*statistics, _fit_tail_exponent(degrees))
    codes, count = align_labels(labels, graph)
    internal, cut = compute_community_weights(graph.drop_weights_and_loops(), codes, count)
    sizes = np.bincount(graph.backend.to_host(codes), minlength=count)
    _, mixing, r = map(float, Figures.from_counts(sizes, m, internal.sum() / 2))
    alpha, beta = (_fit_growth_exponent(sizes, edges) - 1 for edges in (internal, cut))
    exponents = _fit_tail_exponent(sizes), alpha, beta
    return Description(*statistics, _fit_tail_exponent(degrees), count, mixing, r, *exponents)


def _fit_tail_exponent(values: np.ndarray) -> float:
    """Fit a discrete power law by maximum likelihood, on the best tail by Kolmogorov-Smirnov distance."""
    from scipy.special import zeta

    distinct, counts = np.unique(values[values > 0], return_counts=True)
    tail_sizes = np.cumsum(counts[::-1])[::-1]
    mean_logs = np.cumsum((counts * np.log(distinct))[::-1])[::-1] / tail_sizes
    starts = np.flatnonzero(tail_sizes[:-2] >= MIN_TAIL_SIZE)[:MAX_TAIL_CANDIDATES]
    fits = []
    for start in starts:
        with np.errstate(divide="ignore", invalid="ignore"):
            totals = zeta(EXPONENTS, distinct[start])
            best = np.where(totals > 0, EXPONENTS * mean_logs[start] + np.log(totals), np.inf).argmin()
            fitted = zeta(EXPONENTS[best], distinct[start:]) / totals[best]
        fits.append((abs(fitted - tail_sizes[start:] / tail_sizes[start]).max(), EXPONENTS[best]))
    return round(float(min(fits)[1]), 2) if fits else math.nan


def _fit_growth_exponent(sizes: np.ndarray, edges: np.ndarray) -> float:
    """Return the log-log slope of the mean of `edges` against the sizes above 1."""
    distinct, size_indices, counts = np.unique(sizes, return_inverse=True, return_counts=True)
    means = np.bincount(size_indices, edges, len(distinct)) / counts
    is_valid = (distinct > 1) & (means > 0)
    if is_valid.sum() < 2:
        return math.nan
    log_sizes, log_means = np.log(distinct[is_valid]), np.log(means[is_valid])
    return float(np.polyfit(log_sizes, log_means, 1, w=np.sqrt(counts[is_valid]))[0])
