"""Modularity, whose vertex weights are the strengths."""

from __future__ import annotations

import numpy as np

from gpucd._backend.arrays import PerJob
from gpucd._engine import MAX_PENALTY, Objective, Solution
from gpucd.graph import BIPARTITE, DIRECTED, UNDIRECTED
from gpucd.qualities.base import QualityFunction, divide_or_zero
from gpucd.qualities.registry import register_quality


class Modularity(QualityFunction):
    """Newman and Girvan's; Leicht and Newman's for a directed graph, and Barber's for a bipartite one."""

    name = "modularity"
    kinds = UNDIRECTED, DIRECTED, BIPARTITE

    def prepare(self) -> None:
        self.resolutions = np.where(np.isnan(self.resolutions), 1, self.resolutions)
        self._volumes = 2.0 * (self.batch.total_edge_weights + self.batch.total_loop_weights)
        # The engine's penalty is the resolution over this.
        self._divisors = self._volumes
        if self.batch.kind != UNDIRECTED:
            self.batch = self.batch.with_strength_terms()
            self._divisors = divide_or_zero(self.batch.square_total_vertex_weights(), self._volumes)

    def linearize(self, solution: Solution | None = None) -> Objective:
        return Objective(
            self.batch, np.minimum(divide_or_zero(self.resolutions, self._divisors), MAX_PENALTY)
        )

    def evaluate(self, solution: Solution) -> PerJob:
        internal_volumes = 2.0 * (solution.internal_weight + self.batch.total_loop_weights)
        # With two terms, the vertex weights may be too coarse for a score.
        expected_coverage = self.batch.compute_exact_expected_coverage(solution)
        if expected_coverage is None:
            squared_volumes = 2 * solution.pair_weight + self.batch.sum_squared_vertex_weights()
            expected_coverage = divide_or_zero(squared_volumes, self._volumes * self._divisors)
        return divide_or_zero(internal_volumes, self._volumes) - self.resolutions * expected_coverage


register_quality(Modularity())
