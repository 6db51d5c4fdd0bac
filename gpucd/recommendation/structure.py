"""A test for community structure in a large graph, with far fewer null graphs than `assess` uses."""

from __future__ import annotations

import math

import numpy as np

from gpucd._utils.progress import Report
from gpucd._utils.seeds import spawn_seeds
from gpucd.assessment.geometry import build_skeleton, choose_null_model
from gpucd.assessment.null_model import MAX_EDGES, compare_with_null
from gpucd.assessment.result import MODULARITY_TOLERANCE
from gpucd.detection import leiden
from gpucd.graph import Graph
from gpucd.recommendation.scales import Scale

NULL_GRAPHS = 4


def estimate_structure_p_value(graph: Graph, seed: int, report: Report) -> float:
    """Run Student's test of the graph's modularity as one more sample from the null distribution.

    It assumes normality, which suits a sum over many edges. Returns NaN if the graph is too large to rewire,
    or if `assess` has no null model for it.
    """
    from scipy.special import stdtr

    if graph.n_nonloop_edges > MAX_EDGES:
        return math.nan
    graph_seeds, seeds = spawn_seeds(seed, 2 * NULL_GRAPHS + 2).reshape(2, -1)
    with graph.backend.activate():
        rng = np.random.default_rng(seed)
        skeleton = build_skeleton(graph, rng)
        labels = leiden(skeleton, seed=seed).labels
        if choose_null_model(skeleton, labels, rng) == "none":
            return math.nan
        observed, null_values = compare_with_null(graph, graph_seeds, seeds, report)
    standard_error = max(null_values.std(ddof=1) * math.sqrt(1 + 1 / NULL_GRAPHS), MODULARITY_TOLERANCE)
    return float(stdtr(NULL_GRAPHS - 1, (null_values.mean() - observed) / standard_error))


def bound_structure_p_value(scale: Scale) -> float:
    """Return about the probability that a random graph has communities that shorten its description as much.

    No code saves s nats with a probability above ``exp(-s)``, however the communities were found.
    """
    return math.exp(-max(scale.saving, 0))
