"""Significance tests of a clustering."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from gpucd._metrics import compute_community_weights, count_components
from gpucd._utils.errors import Argument, InputError
from gpucd._utils.progress import Progress, scale_progress, track_progress
from gpucd._utils.seeds import Seed, draw_seed, spawn_seeds
from gpucd._utils.validation import check_boolean, check_integer, check_real
from gpucd.assessment.density import Densities, densities
from gpucd.assessment.density_test import run_density_test
from gpucd.assessment.modularity_test import CONCENTRATED_EDGES, LARGE_GRAPH_EDGES
from gpucd.assessment.null_model import MAX_EDGES
from gpucd.assessment.null_test import run_null_test
from gpucd.assessment.orientation import list_cut_edges
from gpucd.assessment.p_values import DrawPlan
from gpucd.assessment.points import align_points
from gpucd.assessment.result import Assessment
from gpucd.graph import DIRECTED, UNDIRECTED, as_graph
from gpucd.partition import drop_unlabeled
from gpucd.qualities import get_quality, score

DEFAULT_NULL_GRAPHS, LARGE_GRAPH_NULL_GRAPHS = 99, 19
DEFAULT_SHUFFLES, LARGE_GRAPH_SHUFFLES = 999, 199
MIN_TAIL_DRAWS = 5  # the default draw count makes alpha * (count + 1) at least this
MAX_DRAWS = 10**7


def assess(
    graph: Any,
    labels: Any,
    fitted: bool = True,
    seed: Seed = 0,
    *,
    points: Any = None,
    alpha: float = 0.05,
    shuffles: int | None = None,
    null_graphs: int | None = None,
    singletons: str = "exclude",
    missing: str = "raise",
    progress: Progress = None,
    device: str = "auto",
) -> Assessment:
    """Test whether a clustering is better than chance.

    The density test checks that clusters are denser inside than between, by more than under shuffled labels.
    Labels that an algorithm fitted to the graph pass that test even on pure noise, so they must also beat
    random graphs of the same kind: rewired graphs, or for a neighbor graph those of one group of points.
    Each cluster gets a p-value of its own. Rewiring keeps the in-, out- and reciprocal degrees of a directed
    graph, and the sides of a bipartite one.

    Parameters
    ----------
    graph : graph-like
        Any input that `Graph` accepts.
    labels : labels-like
        A Partition, Series or dict is matched by name; an array or list by position.
    fitted : bool, default True
        False for labels that were not derived from the graph, such as departments. The density test then
        decides alone.
    seed : int, numpy.random.Generator or None, default 0
        One seed gives the same result on every device. None uses fresh entropy.
    points : array-like or DataFrame, optional
        The points of a nearest-neighbor graph, one row per vertex. The random graphs are then those of one
        Gaussian with the same principal variances. A DataFrame is matched by its index. By default the
        points of a graph from `Graph.from_points`, whose `k` and `metric` the random graphs also have.
    alpha : float, default 0.05
        The significance level.
    shuffles : int, optional
        The number of label permutations. By default 999, or at most 199 above 100,000 edges; more for small
        `alpha`.
    null_graphs : int, optional
        The number of random graphs. By default at most 99, or 19 above 20,000 edges; more for small `alpha`.
        A given number is drawn in full. With ``fitted=False``, 0 skips the random-graph test.
    singletons : {"exclude", "zero"}, default "exclude"
        Whether a cluster of one vertex is omitted from the mean density or counts as 0.
    missing : {"raise", "drop"}, default "raise"
        If `labels` lacks vertices, has other names or contains NaN or None, whether to raise or to use the
        subgraph of the labeled vertices.
    progress : bool or callable, optional
        True for a progress bar, or a function that receives the completed fraction.
    device : str, default "auto"
        Where to run: ``"cpu"``, ``"cuda"``, ``"cuda:N"``, or ``"auto"`` for a Graph's own device.

    Returns
    -------
    Assessment
        The verdict, p-values, scores and per-cluster statistics. Print it for a report.

    Raises
    ------
    ValueError
        If an argument is invalid, or `shuffles` or `null_graphs` is too small to reach `alpha`.

    References
    ----------
    .. [1] P. Miasnikof, "Clustering quality", lecture at the 7th Winter School on Data Analytics, 2022.

    Examples
    --------
    >>> import gpucd
    >>> graph = gpucd.Graph.from_edges([0, 0, 1, 3, 3, 4, 2], [1, 2, 2, 4, 5, 5, 3])
    >>> round(gpucd.assess(graph, list("aaabbb")).gamma, 4)
    0.8889
    """
    fitted = check_boolean("fitted", fitted)
    alpha = check_real("alpha", alpha, 0, 1, excludes_low=True, excludes_high=True)
    graph = as_graph(graph, device)
    if points is not None:
        graph.check_kind("assess with points", UNDIRECTED, DIRECTED)
    point_set = graph.point_set if points is None else align_points(points, graph)
    graph, labels, kept = drop_unlabeled(graph, labels, missing)
    if point_set is not None and kept is not None:
        point_set = point_set.select_rows(kept)
    edge_count = graph.n_nonloop_edges
    is_sequential = shuffles is None and edge_count > LARGE_GRAPH_EDGES
    default_shuffles = DEFAULT_SHUFFLES if edge_count <= LARGE_GRAPH_EDGES else LARGE_GRAPH_SHUFFLES
    shuffles = _get_draw_count("shuffles", shuffles, default_shuffles, alpha)
    plan = _plan_null_graphs(null_graphs, fitted, alpha, edge_count)
    if points is not None and not plan.max_count:
        raise InputError(
            Argument("points"), " does not apply with ", Argument("null_graphs", 0), ".", remedy="Omit one."
        )
    base_seed, counts = draw_seed(seed), (shuffles, plan.max_count + 1, plan.max_count + 1)
    shuffle_seeds, *null_seeds = (spawn_seeds([base_seed, i], count) for i, count in enumerate(counts))

    observed = densities(graph, labels, singletons=singletons)
    with track_progress(progress, "Assessing") as report, graph.backend.activate():
        split = 0.05 if plan.max_count else 1  # the density test's fraction of the progress
        scores = _compute_scores(observed)
        density_test = run_density_test(
            observed, shuffle_seeds, is_sequential, scale_progress(report, 0, split)
        )
        step = scale_progress(report, split, 1)
        null_test = run_null_test(
            observed, scores["modularity"], fitted, point_set, plan, np.array(null_seeds), step
        )
    fields = vars(observed) | scores | density_test._asdict() | null_test._asdict()
    return Assessment(**fields, fitted=fitted, alpha=alpha)


def _plan_null_graphs(null_graphs: Any, fitted: bool, alpha: float, edge_count: int) -> DrawPlan:
    if null_graphs == 0 and fitted:
        remedy = "For labels that were not derived from the graph, pass ", Argument("fitted", False), "."
        problem = " must be positive for fitted labels; got 0."
        raise InputError(Argument("null_graphs"), problem, remedy=remedy)
    if null_graphs == 0:
        return DrawPlan(0, alpha, False)
    count = _get_draw_count("null_graphs", null_graphs, DEFAULT_NULL_GRAPHS, alpha)
    if edge_count > MAX_EDGES:
        problem = f"The null model supports at most {MAX_EDGES:,} edges; got {edge_count:,}."
        raise InputError(problem, remedy="Assess a subgraph.")
    if null_graphs is None and edge_count > CONCENTRATED_EDGES:
        count = max(LARGE_GRAPH_NULL_GRAPHS, math.ceil(1 / alpha) - 1)
    return DrawPlan(count, alpha, null_graphs is None)


def _get_draw_count(name: str, requested: Any, default: int, alpha: float) -> int:
    """Validate the argument `name`, or choose a count that resolves `alpha` if it is None."""
    if requested is None:
        if MIN_TAIL_DRAWS / alpha > MAX_DRAWS:
            problem = f" needs over {MAX_DRAWS:,} random draws."
            raise InputError(Argument("alpha", alpha), problem, remedy="Use a larger level.")
        return max(default, math.ceil(MIN_TAIL_DRAWS / alpha) - 1)
    count = check_integer(name, requested, 1, MAX_DRAWS)
    if 1 / (count + 1) > alpha:
        problem = f" gives p-values of at least 1/{count + 1}, so nothing could be significant at "
        remedy = "Increase or omit ", Argument(name), "."
        raise InputError(Argument(name, count), problem, Argument("alpha", alpha), ".", remedy=remedy)
    return count


def _compute_scores(observed: Densities) -> dict[str, Any]:
    graph, labels, k = observed.graph, observed.partition.device_labels, observed.n_clusters
    weights = compute_community_weights(graph, labels, k)
    internal, volumes = weights.internal, weights.volumes
    total = float(volumes.sum()) or math.nan
    internal_edges = internal / total * graph.n_edges  # in units of the mean edge weight
    out_volumes = volumes  # twice the weight of the edges that start in each cluster
    if graph.kind != UNDIRECTED and weights.cut.any():
        sources, _, cut_weights = list_cut_edges(graph, labels)
        out_cuts = np.bincount(sources, cut_weights / cut_weights.max(), k)
        out_volumes = internal + out_cuts * (weights.cut.sum() / out_cuts.sum())
    return {
        **{
            name: score(graph, observed.partition, name)
            if graph.kind in get_quality(name).kinds
            else math.nan
            for name in ("modularity", "cpm", "correlation")
        },
        "coverage": float(internal.sum()) / total,
        "gini_simpson": 1 - float(np.square(volumes / total).sum()),
        "conductance": weights.min_conductance,
        "conductances": weights.conductances,
        "parts": count_components(graph, labels, k),
        "too_small": (weights.cut > 0) & (internal_edges + 1 < math.sqrt(graph.n_edges / 2) - 1e-9),
        "too_large": (internal > 0)
        & (internal * total <= out_volumes * (2 * volumes - out_volumes) * (1 + 1e-12)),
    }
