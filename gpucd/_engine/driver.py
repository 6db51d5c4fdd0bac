"""The engine's entry point, which repeats multilevel cycles."""

from __future__ import annotations

from itertools import count
from typing import NamedTuple

import numpy as np

from gpucd._backend.arrays import Array, PerJob
from gpucd._engine.annealing import anneal_jobs, find_weak_jobs
from gpucd._engine.config import Tuning
from gpucd._engine.search import Objective, Search
from gpucd._engine.solution import Solution
from gpucd._utils.progress import Report, ignore_progress, scale_progress, scale_progress_open_ended

UNTIL_STABLE = -1
MAX_PENALTY = 2.0**100  # exceeds every sum of edge weights, and its product with vertex weights is finite
# Simultaneous moves can cancel out. A cycle that fails so is repeated with twice the sub-rounds.
MAX_FAILURES = 6
# Until stable, ever more cycles would find ever smaller gains as a graph grows. So refinement ends after the
# first count, and after the second a cycle must gain this fraction of the edge weight.
MAX_REFINING_CYCLES, MAX_EXACT_CYCLES, STABLE_TOLERANCE = 8, 16, 1e-7
RECORDED_LEVELS = 2  # the initial capacity for contractions, in multiples of the finest level
TUNING = Tuning()


class Optimizer(NamedTuple):
    refines: bool  # Leiden does, Louvain does not
    iterations: int


def optimize(
    objective: Objective, optimizer: Optimizer, seeds: PerJob, initial_labels: Array | None, report: Report
) -> Solution:
    """Return the best solution that is found from `initial_labels`, or from singletons if those are None."""
    batch, search = objective.batch, Search(objective, seeds, initial_labels, TUNING)
    jobs = np.arange(batch.job_count if batch.arc_counts.any() else 0)
    until_stable = optimizer.iterations == UNTIL_STABLE
    # A cycle from singletons is Louvain's, and counts as one of Leiden's only where it has also refined.
    cycle_count = optimizer.iterations + (optimizer.refines and initial_labels is None)
    has_refined = np.zeros(batch.job_count, bool)
    for iteration in count():
        if not len(jobs):
            break
        if until_stable:
            step = scale_progress_open_ended(report, iteration, 4)
        else:
            low, high = min(iteration / cycle_count, 1), min((iteration + 1) / cycle_count, 1)
            step = scale_progress(report, low, high)
        from_singletons = search.best is None
        refines = optimizer.refines and not (until_stable and iteration > MAX_REFINING_CYCLES)
        options = {"iteration": iteration, "refines": refines, "until_convergence": until_stable}
        result = search.run_cycle(jobs, search.get_labels(jobs), scale_progress(step, 0, 0.8), **options)
        gains = search.keep_improvements(jobs, result.solution)
        has_refined[jobs] |= result.refined
        if from_singletons and refines and len(weak_jobs := find_weak_jobs(search, result.final_move_counts)):
            has_refined[anneal_jobs(search, weak_jobs, scale_progress(step, 0.8, 1))] = True

        # A cycle from singletons raises the penalty, so the absence of moves does not show convergence.
        may_improve = from_singletons | result.proposed
        failure_counts = np.where(gains > 0, 0, search.failure_counts[jobs] + may_improve)
        retries = may_improve if until_stable else failure_counts > iteration
        retries = retries & (failure_counts <= MAX_FAILURES)
        if iteration >= MAX_EXACT_CYCLES:
            retries &= gains > STABLE_TOLERANCE * batch.total_edge_weights[jobs]
        search.failure_counts[jobs] = np.minimum(failure_counts, MAX_FAILURES)
        jobs = jobs[retries | (iteration + 1 + has_refined[jobs] < cycle_count)]
        del result
    return search.get_solution()


def record_contractions(
    objective: Objective, optimizer: Optimizer, seed: int, initial_labels: Array | None
) -> list[Array]:
    """Return the contractions in the first cycle that `optimize` runs on a single job."""
    search, job = Search(objective, np.array([seed]), initial_labels, TUNING), np.array([0])
    n = objective.batch.level.vertex_count
    options = {
        "iteration": 0,
        "refines": optimizer.refines,
        "until_convergence": optimizer.iterations == UNTIL_STABLE,
    }
    length, capacity = RECORDED_LEVELS * n, 0
    while length > capacity:
        capacity = length
        result = search.run_cycle(
            job, search.get_labels(job), ignore_progress, contraction_capacity=capacity, **options
        )
        length = int(result.contraction_lengths[0])
    clusters, levels = result.contractions[:length], []
    while len(clusters):
        levels.append(clusters[:n])
        clusters, n = clusters[n:], int(levels[-1].max()) + 1
    return levels
