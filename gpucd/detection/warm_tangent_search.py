"""Optimizes a nonlinear quality on large graphs by one short series of warm-started runs."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gpucd._backend.arrays import Array, PerJob
from gpucd._engine import Objective, Optimizer, Solution, optimize
from gpucd._utils.progress import Report, scale_progress_open_ended
from gpucd._utils.seeds import offset_seeds
from gpucd.detection.warm_start import LOUVAIN
from gpucd.qualities import QualityFunction

# A *_FRACTION is a penalty, as a position in the range from the density to the weighted mean edge weight.
START_FRACTION = 0.15  # below a typical final tangent, since splitting communities ends higher than merging
DISSOLVED_START_FRACTION = 0.18  # before a dissolving run, since denser communities leave better cliques
MAX_OVERSHOOT_FRACTION = 0.48
# Here a vertex needs edges to over half of its community, so sparse communities dissolve into cliques.
DISSOLVING_FRACTION = 0.51
MIN_CLIQUE_FRACTION = 0.485  # the tangent is about half the density inside communities, so 0.5 for cliques
# From this mean degree on, better communities grow from those cliques, and a cycle is relatively cheap.
MIN_DENSE_DEGREE = 7
MAX_RESTART_FRACTION = 0.085  # the first run misses communities whose tangent is lower
# Multiples of the tangent penalty. A run above it and then one below it escape from a local optimum.
OVERSHOOT, UNDERSHOOT, RESTART = 1.2, 0.8, 0.4
PAIR_ELASTICITY = 0.7  # the pairs inside communities are about proportional to penalty ** -PAIR_ELASTICITY
EXTRAPOLATION_STEPS = 12
MAX_EXTRAPOLATION = 1.6  # as a multiple of the first tangent
STRAIGHT_TOLERANCE = 0.01  # on the relative change of the tangent
# With more communities per vertex the levels barely shrink and a cycle costs twice as much, so fewer run.
MAX_COMMUNITIES_PER_VERTEX = 0.5
MAX_FINAL_RUNS = 8
MAX_SECANT_FACTOR = 4
MAX_PENALTY_RATIO = 1.2  # between a run's penalty and the next one, once converged


class WarmTangentSearch:
    """A series for each job. A job's current solution may be worse than its best one."""

    _current: Solution
    _best: Solution

    def __init__(
        self,
        quality: QualityFunction,
        optimizer: Optimizer,
        seeds: PerJob,
        labels: Array | None,
        report: Report,
    ) -> None:
        batch = quality.batch
        self._quality, self._optimizer, self._seeds = quality, optimizer, seeds
        self._initial_labels, self._report = labels, report
        self._backend, self._all_jobs = batch.backend, np.arange(batch.job_count)
        self._step = 0  # also counts the steps that a job skips, so its seeds do not depend on the batch
        self._densities = batch.total_edge_weights / batch.pair_counts
        mean_weights = batch.sum_squared_edge_weights().astype(np.float64) / batch.total_edge_weights
        self._weight_ranges = mean_weights - self._densities
        self._is_dense = batch.arc_counts >= MIN_DENSE_DEGREE * batch.vertex_counts
        self._is_straight = self._has_straight_contours()
        dissolves = self._is_dense & ~self._is_straight
        start_fractions = np.where(dissolves, DISSOLVED_START_FRACTION, START_FRACTION)
        self._start_penalties = self._scale_penalties(start_fractions)

    def run(self) -> Solution:
        batch, all_jobs = self._quality.batch, self._all_jobs
        self._current = self._optimize(all_jobs, self._start_penalties, LOUVAIN, self._initial_labels)
        self._best = self._current.take(self._backend, all_jobs)
        tangents, is_straight = self._get_tangents(self._current), self._is_straight
        estimates = np.clip(self._extrapolate_tangents(), tangents, MAX_EXTRAPOLATION * tangents)
        is_cheap = self._current.counts <= MAX_COMMUNITIES_PER_VERTEX * batch.vertex_counts

        is_too_fine = is_straight & (tangents < self._start_penalties)
        low_penalties = self._densities + RESTART * (tangents - self._densities)
        self._restart(is_too_fine, low_penalties, always_adopts=True)
        high_penalties = OVERSHOOT * np.where(is_too_fine, tangents, estimates)
        self._advance(is_straight & is_cheap, high_penalties, self._optimizer)
        has_spare_run = is_straight & is_cheap & self._is_dense & ~is_too_fine
        self._advance(has_spare_run, self._get_tangents(self._current), self._optimizer)
        has_restarted = self._oscillate(~is_straight, is_cheap, estimates)

        if self._initial_labels is not None:
            initial = batch.evaluate_labels(self._initial_labels, split=True)
            self._adopt(all_jobs, initial, always_adopts=False)
        has_run = is_cheap | is_too_fine | has_restarted
        self._converge(np.where(has_run, self._get_tangents(self._current), estimates), tangents)
        return self._best

    def _oscillate(self, mask: PerJob, is_cheap: PerJob, estimates: PerJob) -> PerJob:
        """Run above and below the estimated tangents. Return a mask of the jobs that adopted a restart."""
        batch = self._quality.batch
        penalties = np.where(
            self._is_dense,
            self._scale_penalties(DISSOLVING_FRACTION),
            np.minimum(OVERSHOOT * estimates, self._scale_penalties(MAX_OVERSHOOT_FRACTION)),
        )
        self._advance(mask & is_cheap, np.maximum(penalties, estimates), LOUVAIN)
        # No partition with a higher correlation has a lower tangent than one with an equal correlation and
        # no edge between communities.
        coverages = self._best.internal_weight / batch.total_edge_weights
        min_tangents = self._densities + coverages * (self._get_tangents(self._best) - self._densities)
        may_be_coarser = mask & (min_tangents < self._scale_penalties(MAX_RESTART_FRACTION))
        has_restarted = self._restart(may_be_coarser, min_tangents, always_adopts=False)
        # An adopted restart was already below the tangent. Small exact cliques converge in one final run.
        tangents = self._get_tangents(self._current)
        has_small_cliques = may_be_coarser & (tangents >= self._scale_penalties(MIN_CLIQUE_FRACTION))
        self._advance(mask & is_cheap & ~has_restarted & ~has_small_cliques, UNDERSHOOT * tangents, LOUVAIN)
        return has_restarted

    def _converge(self, penalties: PerJob, first_tangents: PerJob) -> None:
        """Run from `penalties` on, while each run is the best one and the penalty still changes."""
        is_active, compute_scores = self._all_jobs >= 0, self._quality.compute_signed_scores
        first_gaps = np.log(first_tangents / self._start_penalties)
        for _ in range(MAX_FINAL_RUNS):
            self._advance(is_active, penalties, self._optimizer)
            gaps = np.log(self._get_tangents(self._current) / penalties)
            # With heavy-tailed weights the tangent stays a little above the penalty over a wide range, so a
            # rising series takes a secant step toward a gap of 0.
            distances = np.log(penalties / self._start_penalties)
            is_rising = (distances > 0) & (gaps > 0) & (gaps < first_gaps)
            factors = distances / np.where(is_rising, first_gaps - gaps, np.inf)
            log_steps = gaps * factors.clip(1, MAX_SECANT_FACTOR)
            is_active &= abs(log_steps) > np.log(MAX_PENALTY_RATIO)
            is_active &= compute_scores(self._current) >= compute_scores(self._best)
            penalties = penalties * np.exp(log_steps)

    def _advance(self, mask: PerJob, penalties: PerJob, optimizer: Optimizer) -> None:
        """Run the jobs in `mask` from their current solutions."""
        self._step += 1
        if len(jobs := self._all_jobs[mask]):
            solution = self._optimize(jobs, penalties, optimizer, self._current.labels)
            self._adopt(jobs, solution, always_adopts=True)

    def _restart(self, mask: PerJob, penalties: PerJob, always_adopts: bool) -> PerJob:
        """Run the jobs in `mask` from the initial labels, and return a mask of those that adopted it."""
        self._step += 1
        has_adopted = np.zeros(len(mask), bool)
        if len(jobs := self._all_jobs[mask]):
            solution = self._optimize(jobs, penalties, LOUVAIN, self._initial_labels)
            has_adopted[jobs] = self._adopt(jobs, solution, always_adopts)
        return has_adopted

    def _optimize(
        self, jobs: PerJob, penalties: PerJob, optimizer: Optimizer, labels: Array | None
    ) -> Solution:
        """Run `jobs`. `penalties` and `labels` cover all jobs."""
        batch, seeds = self._quality.batch, offset_seeds(self._seeds[jobs], self._step)
        labels = None if labels is None else batch.take_vertices(labels, jobs)
        report = scale_progress_open_ended(self._report, self._step, 3)
        return optimize(Objective(batch.take(jobs), penalties[jobs]), optimizer, seeds, labels, report)

    def _adopt(self, jobs: PerJob, solution: Solution, always_adopts: bool) -> PerJob:
        """Replace the best and current solutions where `solution` is better. Return the adoption mask."""
        scores = self._quality.take(jobs).compute_signed_scores(solution)
        is_best = scores > self._quality.compute_signed_scores(self._best)[jobs]
        is_adopted = always_adopts | (scores > self._quality.compute_signed_scores(self._current)[jobs])
        self._best.update(self._backend, jobs, solution.take(self._backend, np.arange(len(jobs))), is_best)
        self._current.update(self._backend, jobs, solution, is_adopted)
        return is_adopted

    def _scale_penalties(self, fraction: float | PerJob) -> PerJob:
        return self._densities + fraction * self._weight_ranges

    def _get_tangents(self, solution: Solution) -> PerJob:
        """Return the tangent penalties, or the density where there is none, as for a trivial partition."""
        penalties = self._quality.linearize(solution).penalties
        return np.where(penalties > 0, penalties, self._densities)

    def _has_straight_contours(self) -> PerJob:
        """Return whether the tangent is constant along itself, as for the Jaccard and Rand indices.

        A series then has one fixed point. The correlation's contours are curved, and it may have several.
        """
        batch = self._quality.batch
        # Only the sums matter. These are typical of a first run.
        internal_weight = batch.total_edge_weights / 2
        pair_weight = internal_weight / self._scale_penalties(2 * START_FRACTION)
        solution = batch.build_solution_from_sums(internal_weight, pair_weight)
        tangents, change = self._get_tangents(solution), pair_weight / 4
        internal_weight, pair_weight = internal_weight - tangents * change, pair_weight - change
        shifted = replace(solution, internal_weight=internal_weight.clip(0), pair_weight=pair_weight)
        return abs(self._get_tangents(shifted) - tangents) <= STRAIGHT_TOLERANCE * tangents

    def _extrapolate_tangents(self) -> PerJob:
        """Estimate the penalties at which the series converges, if they exceed those of its first run.

        The series is simulated on sums alone: the pair weight follows PAIR_ELASTICITY, and the internal
        weight changes by the penalty for each pair.
        """
        solution, penalties = self._current, self._start_penalties
        estimates = penalties
        for _ in range(EXTRAPOLATION_STEPS):
            pair_weight = solution.pair_weight * (penalties / estimates) ** PAIR_ELASTICITY
            change = penalties * solution.pair_weight - estimates * pair_weight
            internal_weight = solution.internal_weight + PAIR_ELASTICITY / (1 - PAIR_ELASTICITY) * change
            simulated = replace(solution, internal_weight=internal_weight.clip(0), pair_weight=pair_weight)
            estimates = np.maximum(np.sqrt(estimates * self._get_tangents(simulated)), penalties)
        return estimates
