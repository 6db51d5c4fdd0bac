"""The gains of splits, moves and merges, in standard deviations of the sampling noise of the edges.

The unit of change is a cell: the intersection of a tracked community with one of a run from scratch.
"""

from __future__ import annotations

import math

import numpy as np

from gpucd._engine import Batch, Objective
from gpucd.graph import Graph
from gpucd.tracking.cuts import list_links, sum_integers

# The limit on the factor by which unequal weights raise the variance. It is that of exponential weights, so
# that a few heavy edges do not hide the changes elsewhere.
MAX_DISPERSION = 2


def compute_noise_factor(batch: Batch) -> float:
    """Return the factor by which z-scores, which assume equal weights within a cut, are too large."""
    squares, total = int(batch.sum_squared_edge_weights()[0]), int(batch.total_edge_weights[0])
    return math.sqrt(min(squares * int(batch.arc_counts[0] // 2) / max(total * total, 1), MAX_DISPERSION))


class Gains:
    """The z-scores of the changes to one partition."""

    def __init__(
        self, graph: Graph, objective: Objective, cells: np.ndarray, communities: np.ndarray
    ) -> None:
        """Take the cell of each vertex, and the community of each cell."""
        self._objective, self._communities, count = objective, communities, len(communities)
        self._cell_totals = sum_integers(cells, graph.backend.to_host(objective.batch.vertex_weights), count)
        self._totals = sum_integers(communities, self._cell_totals, int(communities.max()) + 1)
        links = list_links(graph, objective.batch, cells)
        links = links.contract(links.sources, communities[links.targets])  # from cells to communities
        is_internal = communities[links.sources] == links.targets
        internal, self._external = links.select(is_internal), links.select(~is_internal)
        # Between each cell and the rest of its community:
        self._cut_weights, self.cut_counts = internal.sum_by_group(internal.sources, count)
        rest_totals = self._totals[communities] - self._cell_totals
        self._cut_penalties = objective.compute_pair_penalties(self._cell_totals, rest_totals)

    def score_splits(self) -> np.ndarray:
        """Return the z-score of making each cell a community, which is -inf if it is one."""
        z_scores = -_compute_z_scores(self._cut_weights, self.cut_counts, self._cut_penalties)
        return np.where(self.cut_counts > 0, z_scores, -np.inf)

    def score_moves(self) -> np.ndarray:
        """Return the best z-score of moving each cell from the rest of its community to another one."""
        cells, targets, weights, counts = self._external.select(self.cut_counts[self._external.sources] > 0)
        gains = weights - self._objective.compute_pair_penalties(
            self._cell_totals[cells], self._totals[targets]
        )
        cut_weights, cut_counts = self._cut_weights[cells], self.cut_counts[cells]
        variances = weights.astype(float) ** 2 / counts + cut_weights.astype(float) ** 2 / cut_counts
        z_scores = (gains - cut_weights + self._cut_penalties[cells]) / np.sqrt(variances.clip(1))
        return _find_maxima(cells[gains > 0], z_scores[gains > 0], len(self._communities))

    def score_merges(self, sizes: np.ndarray) -> np.ndarray:
        """Return the best z-score of merging each community into a larger one."""
        links = self._external.contract(self._communities[self._external.sources], self._external.targets)
        ranks = np.argsort(np.argsort(sizes, kind="stable"))
        sources, targets, weights, counts = links.select(ranks[links.sources] < ranks[links.targets])
        penalties = self._objective.compute_pair_penalties(self._totals[sources], self._totals[targets])
        return _find_maxima(sources, _compute_z_scores(weights, counts, penalties), len(sizes))


def _compute_z_scores(weights: np.ndarray, counts: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """Return the standard deviations by which the `weights`, each of `counts` edges, exceed the penalties."""
    return np.asarray(2 * np.sqrt(counts) * (1 - np.sqrt(penalties / weights.clip(1))))


def _find_maxima(groups: np.ndarray, values: np.ndarray, group_count: int) -> np.ndarray:
    maxima = np.full(group_count, -np.inf)
    np.maximum.at(maxima, groups, values)
    return maxima
