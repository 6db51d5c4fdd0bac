"""The test of modularity against rewired graphs, and its early stops."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from gpucd._metrics import drop_loops
from gpucd._utils.progress import Report, scale_progress
from gpucd.assessment.moments import WeightSums
from gpucd.assessment.null_model import FAST_OPTIMIZER, OPTIMIZER
from gpucd.assessment.oriented_null_model import build_null_model
from gpucd.assessment.p_values import DrawPlan, compute_p_values, convert_bound, draw_sequentially
from gpucd.graph import Graph

CONCENTRATED_EDGES = (
    20_000  # beyond this, modularity is concentrated enough for `bound_tail` to decide a test
)
LARGE_GRAPH_EDGES = 100_000  # beyond this, nothing is drawn where a bound decides a test
PROBE_GRAPHS = 2
PROBE_ALLOWANCE = 0.1  # more than default Leiden gains over FAST_OPTIMIZER on a random graph
FIRST_BATCH_GRAPHS = 12  # on a small graph


class ModularityTest(NamedTuple):
    null_modularities: np.ndarray
    null_p_value: float
    structure_p_value: float


def bound_tail(gap: float, edge_count: float, draw_count: int) -> float:
    """Bound the probability that a null graph's modularity exceeds the mean of `draw_count` others by `gap`.

    A swap changes the modularity of any partition by at most ``2 / edge_count``, so Azuma's inequality
    applies.
    """
    return math.exp(-(max(gap, 0) ** 2) * edge_count / (8 * (1 + 1 / draw_count)))


def run_modularity_test(
    graph: Graph,
    statistics: np.ndarray,
    cluster_p_value: float,
    plan: DrawPlan,
    seeds: np.ndarray,
    report: Report,
) -> ModularityTest:
    """Test `statistics`: the capped modularity of the labels, and that of the search on the graph.

    `cluster_p_value` is the smallest of the clusters. `seeds` has a row for rewiring and one for detection,
    each with ``plan.max_count + 1`` entries.
    """
    p_values = np.full(2, convert_bound(cluster_p_value))
    if plan.is_sequential and graph.n_nonloop_edges > LARGE_GRAPH_EDGES and p_values[0] <= plan.alpha:
        return ModularityTest(np.empty(0), *p_values.tolist())
    model = build_null_model(graph, int(seeds[0, 0]))
    if model.is_constant:
        return ModularityTest(np.full(plan.max_count, statistics[1]), 1.0, 1.0)
    graph_seeds, search_seeds = seeds[:, 1:]

    def sample(jobs: slice, step: Report) -> np.ndarray:
        return model.sample_modularities(graph_seeds[jobs], search_seeds[jobs], step)

    def conclude(draws: np.ndarray) -> ModularityTest:
        """Report the rank where it suffices, since it needs fewer assumptions than the bounds."""
        rank_p_values = compute_p_values(draws, statistics)
        results = np.where(rank_p_values <= plan.alpha, rank_p_values, np.minimum(rank_p_values, p_values))
        return ModularityTest(draws, *results.tolist())

    if not (plan.is_sequential and graph.n_nonloop_edges > CONCENTRATED_EDGES):
        return conclude(draw_sequentially(sample, statistics[1], plan, FIRST_BATCH_GRAPHS, report))

    sums = WeightSums.from_graph(drop_loops(graph))
    edge_count, probes = sums.total**2 / sums.squared_total, slice(min(PROBE_GRAPHS, plan.max_count))
    for stage, (optimizer, allowance) in enumerate(((FAST_OPTIMIZER, PROBE_ALLOWANCE), (OPTIMIZER, 0))):
        step = scale_progress(report, stage / 4, (stage + 1) / 4)
        draws = model.sample_modularities(graph_seeds[probes], search_seeds[probes], step, optimizer)
        bounds = [bound_tail(gap, edge_count, len(draws)) for gap in statistics - draws.mean() - allowance]
        p_values = np.minimum(p_values, list(map(convert_bound, bounds)))
        if ((p_values <= plan.alpha) | (statistics <= draws.min())).all():
            return ModularityTest(draws, *p_values.tolist())

    def resume(jobs: slice, step: Report) -> np.ndarray:
        return draws if jobs.start == 0 else sample(jobs, step)

    undecided = statistics[p_values > plan.alpha].max()
    return conclude(draw_sequentially(resume, undecided, plan, len(draws), scale_progress(report, 0.5, 1)))
