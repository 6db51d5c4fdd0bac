"""The one entry point for optimizing a quality on a batch."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gpucd._backend.arrays import Array, PerJob
from gpucd._engine import Optimizer, Solution, merge_small_communities, optimize
from gpucd._utils.progress import Report, ignore_progress
from gpucd.detection.count_search import search_count
from gpucd.detection.optimizers import Partitioner
from gpucd.detection.tangent_search import TangentSearch
from gpucd.qualities import QualityFunction


class SolverResult(NamedTuple):
    solution: Solution
    values: PerJob  # of the quality
    # The arguments of the first cycle, which defines the hierarchy.
    penalties: PerJob
    seeds: PerJob


def solve(
    quality: QualityFunction,
    optimizer: Optimizer | Partitioner,
    seeds: PerJob,
    report: Report = ignore_progress,
    labels: Array | None = None,
    n_communities: int | None = None,
    min_size: int = 1,
) -> SolverResult:
    """Optimize a bound quality from `labels`. `n_communities` needs a linear quality and a single job."""
    objective = quality.linearize()
    penalties = objective.penalties
    if isinstance(optimizer, Partitioner):
        solution = optimizer.run(quality.batch, seeds, report)
    elif n_communities is not None:
        solution, penalty, seed = search_count(objective, n_communities, optimizer, seeds[0], labels, report)
        penalties, seeds = np.array([penalty]), np.array([seed])
    elif quality.is_linear:
        solution = optimize(objective, optimizer, seeds, labels, report)
    else:
        solution = TangentSearch(quality, optimizer, labels).run(seeds, report)
    if min_size > 1:
        _enforce_min_size(quality, solution, min_size)
    return SolverResult(solution, quality.evaluate(solution), penalties, seeds)


def _enforce_min_size(quality: QualityFunction, solution: Solution, min_size: int) -> None:
    """Merge the small communities of each job of `solution` in place."""
    batch, penalties = quality.linearize(solution)
    penalties = np.where(np.isnan(penalties), quality.linearize().penalties, penalties)
    for job in np.arange(batch.job_count).reshape(-1, 1):
        job_solution = solution.take(batch.backend, job)
        merged = merge_small_communities(batch.take(job), job_solution, min_size, penalties[job[0]])
        solution.update(batch.backend, job, merged, np.array([True]))
