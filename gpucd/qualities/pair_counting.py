"""Pair-counting indices as qualities: the index between a graph's edges and a partition's pairs.

An index depends on a partition only through n11 and the number of pairs inside communities. Near one
partition it is therefore equivalent to the constant Potts model, with the ratio of its two partial
derivatives as the resolution.
"""

from __future__ import annotations

import numpy as np

from gpucd._backend.arrays import PerJob
from gpucd._engine import Objective, Solution
from gpucd._utils.errors import Argument, InputError
from gpucd.qualities.base import QualityFunction
from gpucd.qualities.registry import convert_quality, register_quality
from gpucd.similarity import PAIR_INDICES, PairIndex

RELATIVE_STEP = 1e-4  # of a finite difference, relative to the smaller of the edge count and the pair count

_PEARSON_INDICES = (PAIR_INDICES["correlation"], PAIR_INDICES["correlation_distance"])


@convert_quality.register(PairIndex)
class PairCountingQuality(QualityFunction):
    has_resolution = is_linear = False

    def __init__(self, index: PairIndex) -> None:
        self._index, self.name = index, index.name
        self.lower_is_better, self.is_optimizable = index.lower_is_better, index.optimisable

    def prepare(self) -> None:
        batch = self.batch = self.batch.with_precise_edge_weights().unit_weight_batch
        needs_check = batch.arc_weights is not None and self._index not in _PEARSON_INDICES
        if needs_check and any(graph.is_weighted for graph in batch.get_graphs()):
            raise InputError(
                f"The quality {self.name!r} counts edges, so it needs an unweighted graph.",
                remedy=("Use ", Argument("quality", "correlation"), "."),
            ).add_remedy("Or build the graph with ", Argument("weight", None), ".")
        self._squared_weights = batch.sum_squared_edge_weights()

    def evaluate(self, solution: Solution) -> PerJob:
        return self._index(*self._count_pairs(solution))

    def _count_pairs(self, solution: Solution) -> list[PerJob]:
        """Return n11, n10, n01 and n00.

        Weights are scaled so that their sum equals the sum of their squares, as it does for weights of 1.
        The correlation of the counts is then Pearson's, between the pairs' weights and their membership.
        """
        internal, internal_pairs = solution.internal_weight, solution.pair_weight.astype(np.int64)
        total, pairs = self.batch.total_edge_weights, self.batch.pair_counts
        if self.batch.arc_weights is None:
            nonedges = internal_pairs - internal
            return [internal, total - internal, nonedges, pairs - total - nonedges]
        internal, internal_pairs, total, pairs = np.array([internal, internal_pairs, total, pairs], object)
        squares = np.maximum(self._squared_weights, 1)
        n11, n10 = internal * total, (total - internal) * total
        counts = n11, n10, internal_pairs * squares - n11, (pairs - internal_pairs) * squares - n10
        return [(count / squares).astype(np.float64) for count in counts]

    @np.errstate(divide="ignore", invalid="ignore")
    def linearize(self, solution: Solution | None = None) -> Objective:
        batch = self.batch
        if solution is None:  # half of the mean edge weight
            return Objective(batch, batch.total_edge_weights / np.maximum(batch.arc_counts, 1))
        if self._index in _PEARSON_INDICES:
            density = batch.total_edge_weights / batch.pair_counts
            fraction = solution.pair_weight / batch.pair_counts
            excess = solution.compute_objective(density)
            penalties = density + excess * (1 - 2 * fraction) / (2 * solution.pair_weight * (1 - fraction))
        else:
            penalties = self._estimate_penalties(*self._count_pairs(solution))
        return Objective(batch, np.where(np.isfinite(penalties), np.maximum(penalties, 0), np.nan))

    def _estimate_penalties(self, a: PerJob, b: PerJob, c: PerJob, d: PerJob) -> PerJob:
        """Differentiate numerically: the gain from one more internal edge, and the loss from one non-edge."""
        index, sign = self._index, -1 if self.lower_is_better else 1
        step = RELATIVE_STEP * np.maximum(np.minimum(a + b, a + c), 1)
        up, down = np.minimum(step, b), np.minimum(step, a)
        gain = sign * (index(a + up, b - up, c, d) - index(a - down, b + down, c, d)) / (up + down)
        up, down = np.minimum(step, d), np.minimum(step, c)
        loss = sign * (index(a, b, c - down, d + down) - index(a, b, c + up, d - up)) / (up + down)
        return np.where(gain + loss > 0, loss / (gain + loss), np.nan)


for _index in PAIR_INDICES.values():
    register_quality(PairCountingQuality(_index))
