"""Further cycles for the jobs whose first cycle found little more structure than a random graph has.

Such a result is a poor local optimum with too many communities. Folding them into a few groups, and moves
that may lose weight, escape from it.
"""

from __future__ import annotations

import numpy as np

from gpucd._backend import Backend
from gpucd._backend.arrays import Array, PerJob, compute_offsets
from gpucd._engine.batch import Batch
from gpucd._engine.search import Search
from gpucd._engine.solution import Solution
from gpucd._utils.progress import Report, ignore_progress, scale_progress, scale_progress_open_ended

# A random graph of mean degree d has a modularity near 1 / sqrt(d). A job is weak if its objective is below
# this multiple of that, and if more than the fraction below of its vertices still moved after uncoarsening.
MAX_SIGNAL = 2.0
MIN_MOVED_FRACTION = 0.08
MIN_VERTICES = 500
MAX_RESOLUTION = 2.0  # beyond it communities are small, and contraction finds them
GROUP_COUNT = 12  # after folding, at the resolution of modularity
FOLDING_THRESHOLD = 0.02  # the convergence threshold of the moves after folding
# Where mean(a ** 2) / mean(a) ** 2 of the vertex weights a is higher, annealing gains little for its cost.
MAX_SKEW = 8.0
ANNEALING_SWEEPS = 12
MIN_GAIN = 0.004  # of the total edge weight, for a further annealing cycle
# Above this multiple of a random graph's modularity, communities have emerged and are worth splitting.
MIN_EMERGED_SIGNAL, MIN_SPLIT_GAIN = 1.25, 0.001
MAX_CYCLES = 8
FIRST_ITERATION = -2  # these cycles count down from here, which keeps their hash keys distinct


def _get_active_sizes(batch: Batch, solution: Solution) -> PerJob:
    """Return about the number of vertices that have arcs."""
    return np.maximum(batch.vertex_counts - solution.counts, 1)


def _compute_signals(search: Search) -> PerJob:
    """Return each job's objective as a multiple of a random graph's."""
    batch, best = search.batch, search.get_solution()
    mean_degrees = batch.arc_counts / _get_active_sizes(batch, best)
    return (
        best.compute_objective(search.penalties)
        * np.sqrt(mean_degrees)
        / np.maximum(batch.total_edge_weights, 1)
    )


def find_weak_jobs(search: Search, final_move_counts: PerJob) -> PerJob:
    """Return the indices of the weak jobs, after a cycle from singletons."""
    sizes = _get_active_sizes(search.batch, search.get_solution())
    is_unsettled = (final_move_counts > MIN_MOVED_FRACTION * sizes) & (sizes >= MIN_VERTICES)
    return np.flatnonzero(is_unsettled & (_compute_signals(search) < MAX_SIGNAL))


def anneal_jobs(search: Search, jobs: PerJob, report: Report) -> PerJob:
    """Improve the weak `jobs`, and return those that had a cycle with refinement."""
    batch, best = search.batch, search.get_solution()
    weak_batch, edge_weights = batch.take(jobs), batch.total_edge_weights
    squared_totals = weak_batch.square_total_vertex_weights()
    sizes = _get_active_sizes(batch, best)[jobs]
    resolutions = search.penalties[jobs] * squared_totals / (2.0 * edge_weights[jobs])  # as in modularity
    is_coarse = resolutions <= MAX_RESOLUTION
    is_skewed = weak_batch.compute_vertex_weight_skews(sizes) >= MAX_SKEW
    annealed_jobs = jobs[is_coarse & ~is_skewed]
    group_counts = np.maximum(np.rint(GROUP_COUNT * resolutions), 2)
    is_folded = is_coarse & (group_counts < best.counts[jobs])
    if is_folded.any():
        _fold_communities(search, jobs[is_folded], group_counts[is_folded].astype(np.int64))

    _repeat_annealing(search, annealed_jobs, scale_progress(report, 0, 0.8), splits=False)
    # Where communities have emerged, one group may contain several of them.
    emerged_jobs = annealed_jobs[_compute_signals(search)[annealed_jobs] > MIN_EMERGED_SIGNAL]
    _repeat_annealing(search, emerged_jobs, scale_progress(report, 0.8, 1), splits=True)
    return annealed_jobs


def _repeat_annealing(search: Search, jobs: PerJob, report: Report, splits: bool) -> None:
    """Run annealing cycles on each of `jobs` while they gain enough.

    With `splits`, a cycle starts from halves of the communities, and merges those that do not diverge.
    """
    batch, min_gain = search.batch, MIN_SPLIT_GAIN if splits else MIN_GAIN
    for index in range(MAX_CYCLES):
        if not len(jobs):
            break
        step = scale_progress_open_ended(report, index, 2)
        labels = search.get_labels(jobs)
        if splits:
            sizes = batch.vertex_counts[jobs]
            parities = batch.backend.copy_ranges(None, 0 * sizes, sizes) & 1
            labels = _wrap_labels(batch.backend, 2 * _rank_by_size(search, jobs) + parities, sizes, sizes)
        iteration = FIRST_ITERATION - 1 - index - MAX_CYCLES * splits
        options = {"iteration": iteration, "refines": True, "annealing_sweeps": ANNEALING_SWEEPS}
        gains = search.keep_improvements(jobs, search.run_cycle(jobs, labels, step, **options).solution)
        jobs = jobs[gains > min_gain * batch.total_edge_weights[jobs]]


def _rank_by_size(search: Search, jobs: PerJob) -> Array:
    return search.batch.take(jobs).rank_by_size(search.get_solution().take(search.batch.backend, jobs))


def _wrap_labels(backend: Backend, labels: Array, sizes: PerJob, divisors: PerJob) -> Array:
    """Return `labels` modulo the divisor of their job, given the jobs' `sizes`."""
    return labels % backend.copy_ranges(0 * labels, compute_offsets(sizes)[:-1], sizes, divisors)


def _fold_communities(search: Search, jobs: PerJob, group_counts: PerJob) -> None:
    """Assign each job's communities to groups of similar size, move vertices, and keep any improvement."""
    batch = search.batch
    labels = _wrap_labels(batch.backend, _rank_by_size(search, jobs), batch.vertex_counts[jobs], group_counts)
    tuning = search.tuning._replace(convergence_threshold=FOLDING_THRESHOLD)
    options = {"tuning": tuning, "iteration": FIRST_ITERATION, "contracts": False}
    search.keep_improvements(jobs, search.run_cycle(jobs, labels, ignore_progress, **options).solution)
