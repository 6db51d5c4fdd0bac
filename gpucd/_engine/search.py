"""The best solution of each job so far, and the cycles that improve it."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from gpucd._backend.arrays import Array, PerJob
from gpucd._engine.batch import Batch
from gpucd._engine.config import CycleConfig, CycleResult, Tuning
from gpucd._engine.devices import get_device_engine
from gpucd._engine.solution import Solution
from gpucd._engine.terms import multiply_weights
from gpucd._utils.progress import Report


class Objective(NamedTuple):
    """For each job, the sum of ``w_uv - penalty * a_u * a_v`` over the pairs inside communities.

    With vertex weights of two terms, the product is ``a_u * b_v + b_u * a_v``.
    """

    batch: Batch  # has the edge weights w and the vertex weights a
    penalties: PerJob

    def compute_pair_penalties(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Return a single job's penalty between groups of vertices, given the sums of their weights."""
        return self.penalties[0] * multiply_weights(first, second, self.batch.level.term_count)


class Search:
    """Runs cycles on the jobs of an objective. `best` is None until the first cycle from singletons."""

    def __init__(
        self, objective: Objective, seeds: PerJob, initial_labels: Array | None, tuning: Tuning
    ) -> None:
        self.batch, self.penalties = objective
        self.seeds, self.tuning = seeds, tuning
        self.failure_counts = np.zeros(self.batch.job_count, np.int64)
        self.best = None if initial_labels is None else self.batch.evaluate_labels(initial_labels, split=True)

    def get_labels(self, jobs: PerJob) -> Array | None:
        return None if self.best is None else self.batch.take_vertices(self.best.labels, jobs)

    def get_solution(self) -> Solution:
        if self.best is None:
            sizes = self.batch.vertex_counts
            labels = self.batch.backend.copy_ranges(None, 0 * sizes, sizes)
            self.best = Solution(self.batch.level.offsets, labels, sizes.copy(), 0 * sizes, 0.0 * sizes)
        return self.best

    def run_cycle(self, jobs: PerJob, labels: Array | None, report: Report, **options: Any) -> CycleResult:
        """Run a cycle on `jobs` from their `labels`. `options` are fields of CycleConfig."""
        batch = self.batch.take(jobs)
        columns = self.penalties[jobs], self.seeds[jobs], self.failure_counts[jobs], batch.total_edge_weights
        options.setdefault("tuning", self.tuning)
        config = CycleConfig(*columns, **options)
        report(0.0)
        result = get_device_engine(batch.backend).run_cycle(batch.level, labels, config, report)
        report(1.0)
        return result

    def keep_improvements(self, jobs: PerJob, solution: Solution) -> PerJob:
        """Take over each job of `solution` that is better, and return the objective's changes."""
        gains = solution.compute_objective(self.penalties[jobs])  # singletons have the objective 0
        if self.best is None and (gains > 0).all():
            self.best = solution
        else:
            gains -= self.get_solution().compute_objective(self.penalties)[jobs]
            self.get_solution().update(self.batch.backend, jobs, solution, gains > 0)
        return gains
