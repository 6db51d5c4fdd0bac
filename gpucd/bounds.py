"""Bounds on the distance to the truth of a candidate that optimizes a pair-counting quality.

The results are from chapter 8 of M. Gösgens, "A framework for community detection" (2020). They assume
that the candidate is at least as close to the graph as the truth is; see `assumption_holds`. The formulas
take numbers, or arrays that broadcast:

- `p_g`, the fraction of all pairs that are edges;
- `p_t`, the fraction of all pairs that are inside a true community;
- `mu`, the fraction of the edges that join two true communities.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gpucd import _metrics
from gpucd._utils.errors import Argument, InputError
from gpucd._utils.validation import check_choice
from gpucd.graph import UNDIRECTED, as_graph
from gpucd.partition import align_labels
from gpucd.qualities import Quality, get_quality, score
from gpucd.similarity import PAIR_INDICES, PairIndex

__all__ = [
    "Setting",
    "assumption_holds",
    "bound_from_correlation",
    "correlation_bound",
    "distance_bound",
    "is_sufficient",
    "measure",
    "mixing_threshold",
    "planted_rand_bound_helps",
    "rand_bound_helps",
    "sparse_limit",
    "truth_correlation",
]

_DISTANCES = ("correlation_distance", "jaccard_distance", "rand_distance")
_TOLERANCE = 1e-12


class Setting(NamedTuple):
    """The arguments of the bounds, as in ``correlation_bound(*setting)``.

    Attributes
    ----------
    p_g : float
        The fraction of all pairs that are edges.
    p_t : float
        The fraction of all pairs that are inside a true community.
    mu : float
        The fraction of the edges that join two true communities; NaN without edges.

    Examples
    --------
    >>> import gpucd
    >>> round(gpucd.bounds.correlation_bound(*gpucd.bounds.Setting(0.1, 0.1, 0.09)), 2)
    0.62
    """

    p_g: float
    p_t: float
    mu: float


def measure(graph: Any, truth: Any, *, device: str = "auto") -> Setting:
    """Measure the arguments of the bounds from an unweighted graph and its true labels.

    Parameters
    ----------
    graph : graph-like
        Any input that `Graph` accepts.
    truth : labels-like
        The true community of each vertex.
    device : str, default "auto"
        Where to run: ``"cpu"``, ``"cuda"``, ``"cuda:N"``, or ``"auto"`` for a Graph's own device.

    Returns
    -------
    Setting
        The values of `p_g`, `p_t` and `mu`.

    Raises
    ------
    ValueError
        If the graph is weighted or has fewer than 2 vertices, or `truth` does not match the vertices.

    Examples
    --------
    >>> import gpucd
    >>> graph = gpucd.Graph.from_edges([0, 0, 1, 3, 3, 4, 2], [1, 2, 2, 4, 5, 5, 3])
    >>> round(gpucd.bounds.measure(graph, list("aaabbb")).mu, 3)
    0.143
    """
    graph = as_graph(graph, device)
    graph.check_kind("bounds.measure", UNDIRECTED)
    if graph.is_weighted:
        error = InputError(Argument("graph"), " must be unweighted; got a weighted graph.")
        alternative = 'use bound_from_correlation(score(graph, truth, "correlation"))'
        raise error.add_remedy(f"Pass Graph(graph, weight=None), or {alternative}.", is_python_only=True)
    if (n := graph.n_vertices) < 2:
        raise InputError(f"The graph must have at least 2 vertices; got {n}.")
    labels, _ = align_labels(truth, graph)
    with graph.backend.activate():
        sizes = graph.backend.to_host(graph.backend.xp.bincount(labels))
    p_t = int((sizes * (sizes - 1)).sum()) / (n * (n - 1))
    return Setting(graph.n_arcs / (n * (n - 1)), p_t, _metrics.measure(graph, labels).mu)


def distance_bound(p_g: ArrayLike, p_t: ArrayLike, mu: ArrayLike, index: str = "correlation_distance") -> Any:
    """Compute the maximum distance between candidate and truth: twice that between graph and truth.

    Parameters
    ----------
    p_g : float or array-like
        The fraction of all pairs that are edges.
    p_t : float or array-like
        The fraction of all pairs that are inside a true community.
    mu : float or array-like
        The fraction of the edges that join two true communities.
    index : {"correlation_distance", "jaccard_distance", "rand_distance"}, default "correlation_distance"
        The distance.

    Returns
    -------
    float or numpy.ndarray
        The upper bound. A value of 1 or more is vacuous.

    Raises
    ------
    ValueError
        If `index` is not a distance, or no graph has this combination of values.

    References
    ----------
    .. [1] M. Gösgens, "A framework for community detection", master's thesis, Eindhoven University of
       Technology, 2020, Theorem 8.

    Examples
    --------
    >>> import gpucd
    >>> round(gpucd.bounds.distance_bound(0.1, 0.1, 0.2, "rand_distance"), 3)
    0.08
    """
    return _unwrap_scalar(2 * _evaluate_index(check_choice("index", index, _DISTANCES), p_g, p_t, mu))


def truth_correlation(p_g: ArrayLike, p_t: ArrayLike, mu: ArrayLike) -> Any:
    """Compute the correlation between the graph and the truth.

    Parameters
    ----------
    p_g : float or array-like
        The fraction of all pairs that are edges.
    p_t : float or array-like
        The fraction of all pairs that are inside a true community.
    mu : float or array-like
        The fraction of the edges that join two true communities.

    Returns
    -------
    float or numpy.ndarray
        The pair-counting correlation coefficient.

    Raises
    ------
    ValueError
        If an argument is outside [0, 1], or no graph has this combination of values.

    Examples
    --------
    >>> import gpucd
    >>> round(gpucd.bounds.truth_correlation(0.1, 0.1, 0.09), 3)
    0.9
    """
    return _unwrap_scalar(_evaluate_index("correlation", p_g, p_t, mu))


def correlation_bound(p_g: ArrayLike, p_t: ArrayLike, mu: ArrayLike) -> Any:
    """Compute the minimum correlation between the candidate and the truth.

    Parameters
    ----------
    p_g : float or array-like
        The fraction of all pairs that are edges.
    p_t : float or array-like
        The fraction of all pairs that are inside a true community.
    mu : float or array-like
        The fraction of the edges that join two true communities.

    Returns
    -------
    float or numpy.ndarray
        The lower bound, which is -1 unless ``mu < 1 - p_t``.

    Raises
    ------
    ValueError
        If an argument is outside [0, 1], or no graph has this combination of values.

    References
    ----------
    .. [1] M. Gösgens, "A framework for community detection", master's thesis, Eindhoven University of
       Technology, 2020, Theorem 9.

    Examples
    --------
    >>> import gpucd
    >>> round(gpucd.bounds.correlation_bound(p_g=6 / 97, p_t=6 / 97, mu=0.2), 3)
    0.238
    """
    return bound_from_correlation(truth_correlation(p_g, p_t, mu))


def bound_from_correlation(correlation: ArrayLike) -> Any:
    """Compute `correlation_bound` from the correlation of graph and truth. This form allows weights.

    Parameters
    ----------
    correlation : float or array-like
        The correlation between the graph and the truth, in [-1, 1].

    Returns
    -------
    float or numpy.ndarray
        ``2 * max(correlation, 0) ** 2 - 1``.

    Raises
    ------
    ValueError
        If an argument is out of range.

    References
    ----------
    .. [1] M. Gösgens, "A framework for community detection", master's thesis, Eindhoven University of
       Technology, 2020, Theorem 9.

    Examples
    --------
    >>> import gpucd
    >>> gpucd.bounds.bound_from_correlation(0.75)
    0.125
    """
    return _unwrap_scalar(2 * np.maximum(_check_range("correlation", correlation, -1, 1), 0) ** 2 - 1)


def sparse_limit(r: ArrayLike, mu: ArrayLike) -> Any:
    """Compute the limit of `correlation_bound` on large sparse graphs.

    Parameters
    ----------
    r : float or array-like
        The ratio ``p_t / p_g``.
    mu : float or array-like
        The fraction of the edges that join two true communities.

    Returns
    -------
    float or numpy.ndarray
        ``2 * (1 - mu) ** 2 / r - 1``. It is not a bound at any finite size.

    Raises
    ------
    ValueError
        If an argument is out of range.

    References
    ----------
    .. [1] M. Gösgens, "A framework for community detection", master's thesis, Eindhoven University of
       Technology, 2020, Corollary 1.

    Examples
    --------
    >>> import gpucd
    >>> gpucd.bounds.sparse_limit(r=1, mu=0.25)
    0.125
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        return _unwrap_scalar(2 * (1 - _check_range("mu", mu)) ** 2 / _check_range("r", r, 0, math.inf) - 1)


def mixing_threshold(p_g: ArrayLike, p_t: ArrayLike) -> Any:
    """Compute the `mu` below which `correlation_bound` guarantees a result better than random.

    Parameters
    ----------
    p_g : float or array-like
        The fraction of all pairs that are edges.
    p_t : float or array-like
        The fraction of all pairs that are inside a true community.

    Returns
    -------
    float or numpy.ndarray
        The threshold. If it is negative, no `mu` gives that guarantee.

    Raises
    ------
    ValueError
        If an argument is out of range.

    References
    ----------
    .. [1] M. Gösgens, "A framework for community detection", master's thesis, Eindhoven University of
       Technology, 2020, section 8.3.

    Examples
    --------
    >>> import gpucd
    >>> round(gpucd.bounds.mixing_threshold(0.1, 0.1), 3)
    0.264
    """
    p_g, p_t = _check_range("p_g", p_g), _check_range("p_t", p_t)
    with np.errstate(divide="ignore", invalid="ignore"):
        return _unwrap_scalar(1 - p_t - np.sqrt(p_t * (1 - p_t) * (1 - p_g) / (2 * p_g)))


def rand_bound_helps(p_g: ArrayLike, p_t: ArrayLike, mu: ArrayLike) -> Any:
    """Test whether the bound on the Rand distance is below the distance of the all-singletons partition.

    Parameters
    ----------
    p_g : float or array-like
        The fraction of all pairs that are edges.
    p_t : float or array-like
        The fraction of all pairs that are inside a true community.
    mu : float or array-like
        The fraction of the edges that join two true communities.

    Returns
    -------
    bool or numpy.ndarray
        Whether the bound is informative.

    Raises
    ------
    ValueError
        If an argument is outside [0, 1], or no graph has this combination of values.

    References
    ----------
    .. [1] M. Gösgens, "A framework for community detection", master's thesis, Eindhoven University of
       Technology, 2020, section 8.2.

    Examples
    --------
    >>> import gpucd
    >>> gpucd.bounds.rand_bound_helps(0.1, 0.1, 0.2)
    True
    """
    bound = distance_bound(p_g, p_t, mu, "rand_distance")
    return _unwrap_scalar(bound < _check_range("p_t", p_t) * (1 - _TOLERANCE))


def planted_rand_bound_helps(k: ArrayLike, size: ArrayLike, p_in: ArrayLike, p_out: ArrayLike) -> Any:
    """Evaluate `rand_bound_helps` at the expected values of a planted partition with equal sizes.

    Parameters
    ----------
    k : int or array-like
        The number of communities.
    size : int or array-like
        The size of each community, at least 2.
    p_in, p_out : float or array-like
        The edge probability inside and between communities.

    Returns
    -------
    bool or numpy.ndarray
        Whether the bound is informative.

    Raises
    ------
    ValueError
        If an argument is out of range.

    References
    ----------
    .. [1] M. Gösgens, "A framework for community detection", master's thesis, Eindhoven University of
       Technology, 2020, section 8.2.

    Examples
    --------
    >>> import gpucd
    >>> gpucd.bounds.planted_rand_bound_helps(10, 10, 0.8, 0.02)
    True
    """
    k, size = _check_range("k", k, 1, math.inf), _check_range("size", size, 2, math.inf)
    p_in, p_out = _check_range("p_in", p_in), _check_range("p_out", p_out)
    return _unwrap_scalar(p_in > 0.5 + (k - 1) * size / (size - 1) * p_out)


def is_sufficient(
    candidate_quality: ArrayLike, truth_quality: ArrayLike, lower_is_better: bool = False
) -> Any:
    """Test whether the candidate's quality is at least as good as the truth's, up to rounding.

    Parameters
    ----------
    candidate_quality, truth_quality : float or array-like
        The scores of the candidate and of the truth.
    lower_is_better : bool, default False
        True if the quality is a distance.

    Returns
    -------
    bool or numpy.ndarray
        The result, which is False where a score is NaN.

    References
    ----------
    .. [1] M. Gösgens, "A framework for community detection", master's thesis, Eindhoven University of
       Technology, 2020, section 7.1.

    Examples
    --------
    >>> import gpucd
    >>> gpucd.bounds.is_sufficient(0.3, 0.1 + 0.2)
    True
    """
    candidate, truth = np.asarray(candidate_quality, float), np.asarray(truth_quality, float)
    gain = truth - candidate if lower_is_better else candidate - truth
    return _unwrap_scalar(gain >= -_TOLERANCE * np.maximum(abs(truth), 1))


def assumption_holds(
    graph: Any,
    truth: Any,
    candidate: Any,
    quality: str | Quality | PairIndex = "correlation",
    resolution: float | None = None,
    *,
    device: str = "auto",
) -> bool:
    """Test whether the candidate fits the graph at least as well as the truth, as the bounds assume.

    Parameters
    ----------
    graph : graph-like
        Any input that `Graph` accepts.
    truth : labels-like
        The true community of each vertex.
    candidate : labels-like
        The detected communities.
    quality : str, Quality or PairIndex, default "correlation"
        Any quality that `score` accepts.
    resolution : float, optional
        The resolution of `quality`, if it has one.
    device : str, default "auto"
        Where to run: ``"cpu"``, ``"cuda"``, ``"cuda:N"``, or ``"auto"`` for a Graph's own device.

    Returns
    -------
    bool
        `is_sufficient` of the two scores.

    Raises
    ------
    ValueError
        If `quality` or `resolution` is invalid, or the labels do not match the vertices.

    References
    ----------
    .. [1] M. Gösgens, "A framework for community detection", master's thesis, Eindhoven University of
       Technology, 2020, Assumption 1.

    Examples
    --------
    >>> import gpucd
    >>> graph, truth = gpucd.models.RingOfCliques(4, 5).sample(seed=0)
    >>> gpucd.bounds.assumption_holds(graph, truth, gpucd.leiden(graph, "correlation"))
    True
    """
    graph = as_graph(graph, device)
    lower_is_better = get_quality(quality, for_optimization=False).lower_is_better
    scores = [score(graph, labels, quality, resolution) for labels in (candidate, truth)]
    return is_sufficient(scores[0], scores[1], lower_is_better)


def _evaluate_index(name: str, p_g: ArrayLike, p_t: ArrayLike, mu: ArrayLike) -> np.ndarray:
    p_g, p_t, mu = np.broadcast_arrays(*map(_check_range, ("p_g", "p_t", "mu"), (p_g, p_t, mu)))
    inter = np.where(p_g == 0, 0, mu * p_g)  # the fraction of all pairs that are edges between communities
    fractions = np.array([p_g - inter, inter, p_t - (p_g - inter), 1 - p_t - inter])
    if (invalid := (fractions < -_TOLERANCE).any(axis=0)).any():
        values = f"p_g={p_g[invalid][0]:g}, p_t={p_t[invalid][0]:g} and mu={mu[invalid][0]:g}"
        raise InputError(
            f"No graph has {values}: (1 - mu) * p_g must be <= p_t, and mu * p_g must be <= 1 - p_t."
        ).add_remedy("Use the values that measure(graph, truth) returns.", is_python_only=True)
    return np.where(np.isnan(fractions).any(axis=0), np.nan, PAIR_INDICES[name](*np.maximum(fractions, 0)))


def _check_range(name: str, values: ArrayLike, low: float = 0, high: float = 1) -> np.ndarray:
    """Return `values` as a float array, or raise if any is outside [low, high]. NaN is accepted."""
    array = np.asarray(values, np.float64)
    is_outside = (array < low) | (array > high)
    if is_outside.any():
        raise InputError(Argument(name), f" must be in [{low}, {high}]; got {array[is_outside][0]:g}.")
    return array


def _unwrap_scalar(values: Any) -> Any:
    return values.item() if values.ndim == 0 else values
