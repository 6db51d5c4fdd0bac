"""Optimizes a nonlinear quality by series of runs, each on the tangent objective at the last result."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gpucd._backend.arrays import Array, PerJob
from gpucd._engine import UNTIL_STABLE, Objective, Optimizer, Solution, optimize
from gpucd._utils.progress import Report, scale_progress, scale_progress_open_ended
from gpucd._utils.seeds import offset_seeds
from gpucd.detection.warm_start import starts_warm
from gpucd.detection.warm_tangent_search import WarmTangentSearch
from gpucd.qualities import QualityFunction

MAX_RUNS = 12  # in one series
RELATIVE_TOLERANCE = 1e-6  # a series ends on a smaller gain


class TangentSearch(NamedTuple):
    quality: QualityFunction
    optimizer: Optimizer
    initial_labels: Array | None

    def run(self, seeds: PerJob, report: Report) -> Solution:
        """Return the best solution of each job. Its own size selects its search, in any batch."""
        batch = self.quality.batch
        is_warm = starts_warm(batch, self.optimizer)
        if not is_warm.any():
            return self._run_all_series(seeds, report)
        if is_warm.all():
            return WarmTangentSearch(self.quality, self.optimizer, seeds, self.initial_labels, report).run()
        best = batch.evaluate_labels(batch.backend.xp.zeros(int(batch.vertex_counts.sum()), np.int32))
        for index, jobs in enumerate(map(np.flatnonzero, (is_warm, ~is_warm))):
            labels = None if self.initial_labels is None else batch.take_vertices(self.initial_labels, jobs)
            search = TangentSearch(self.quality.take(jobs), self.optimizer, labels)
            solution = search.run(seeds[jobs], scale_progress(report, index / 2, (index + 1) / 2))
            best.update(batch.backend, jobs, solution, jobs >= 0)
        return best

    def _run_all_series(self, seeds: PerJob, report: Report) -> Solution:
        """Return the best of the series from a high, a low and the tangent penalty, and from the labels."""
        quality, batch = self.quality, self.quality.batch
        all_jobs = np.arange(batch.job_count)
        densities = batch.total_edge_weights / np.maximum(batch.pair_counts, 1)

        def run_series(jobs: PerJob, penalties: PerJob, seeds: PerJob, low: float, high: float) -> Solution:
            subset, step = quality.take(jobs), scale_progress(report, low, high)
            labels = None if self.initial_labels is None else batch.take_vertices(self.initial_labels, jobs)
            objective = Objective(subset.batch, penalties[jobs])
            solution = optimize(objective, self.optimizer, seeds[jobs], labels, scale_progress(step, 0, 0.3))
            return self._ascend(subset, solution, seeds[jobs], scale_progress(step, 0.3, 1))

        def update_best(jobs: PerJob, candidate: Solution) -> None:
            scores = quality.take(jobs).compute_signed_scores(candidate)
            best.update(batch.backend, jobs, candidate, scores > quality.compute_signed_scores(best)[jobs])

        best = run_series(all_jobs, quality.linearize().penalties, seeds, 0, 0.3)
        update_best(all_jobs, run_series(all_jobs, 2 * densities, seeds, 0.3, 0.6))
        # A run from a partition keeps its coarse structure, so one more series restarts at the best tangent.
        tangent_penalties = np.nan_to_num(quality.linearize(best).penalties)
        restart_seeds = offset_seeds(seeds, MAX_RUNS + 1)
        update_best(all_jobs, run_series(all_jobs, tangent_penalties, restart_seeds, 0.6, 0.9))
        if len(trivial_jobs := all_jobs[(best.pair_weight == 0) | (best.counts == 1)]):
            update_best(trivial_jobs, run_series(trivial_jobs, densities, seeds, 0.9, 0.95))
        if self.initial_labels is not None:
            initial = batch.evaluate_labels(self.initial_labels, split=True)
            update_best(all_jobs, self._ascend(quality, initial, seeds, scale_progress(report, 0.95, 1)))
        return best

    def _ascend(self, quality: QualityFunction, best: Solution, seeds: PerJob, report: Report) -> Solution:
        """Improve each job of `best` while the tangent objective at it leads to a better solution."""
        batch = quality.batch
        active_jobs = np.arange(batch.job_count)
        tolerance = RELATIVE_TOLERANCE * (self.optimizer.iterations != UNTIL_STABLE)
        for run in range(MAX_RUNS):
            penalties = quality.linearize(best).penalties
            active_jobs = active_jobs[~np.isnan(penalties[active_jobs])]
            if not len(active_jobs):
                break
            subset = quality.take(active_jobs)
            objective = Objective(subset.batch, penalties[active_jobs])
            run_seeds = offset_seeds(seeds[active_jobs], run + 1)
            labels = batch.take_vertices(best.labels, active_jobs)
            step = scale_progress_open_ended(report, run, 3)
            solution = optimize(objective, self.optimizer, run_seeds, labels, step)
            before = quality.compute_signed_scores(best)[active_jobs]
            after = subset.compute_signed_scores(solution)
            best.update(batch.backend, active_jobs, solution, after > before)
            active_jobs = active_jobs[after - before > tolerance * abs(after)]
        return best
