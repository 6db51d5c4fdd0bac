"""Detection on one snapshot, which departs from the earlier communities only where the graph supports it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gpucd._backend.arrays import PerJob
from gpucd._engine import Objective, Solution, stack_graphs
from gpucd.detection import get_optimizer, solve
from gpucd.detection.objectives import optimize_anchored, optimize_scaled
from gpucd.graph import Graph
from gpucd.partition import Partition
from gpucd.qualities import QualityFunction
from gpucd.tracking.cuts import MIN_Z_SCORE, EarlierGraph, find_changed_cuts
from gpucd.tracking.gains import Gains, compute_noise_factor
from gpucd.tracking.overlaps import count_overlaps, find_cells, find_group_maxima
from gpucd.tracking.sizes import compute_majority_thresholds, compute_min_major_size

THRESHOLDS = MIN_Z_SCORE, 2.0, 1.0, 0.0  # of z-scores; each applies if the previous one lost too much
MAX_LOSS = 0.02  # of the objective of the cold run
MAX_ROUNDS = 4  # of tests and optimization, per threshold
# Two parts may be joined by chance only if the density between them, relative to that inside communities,
# and the fraction of their edges that joins them are at most these.
MAX_CHANCE_DENSITY, MAX_CHANCE_FRACTION = 0.25, 0.1


def detect_snapshot(
    graph: Graph,
    quality: QualityFunction,
    resolution: float,
    seeds: PerJob,
    earlier_ids: np.ndarray,
    history: Sequence[EarlierGraph],
) -> Partition:
    """Return the communities of `graph`. `earlier_ids` has the last id of each vertex, or -1 if it is new."""
    with graph.backend.activate():
        quality = quality.bind(stack_graphs([graph]), resolution)
        solution = solve(quality, get_optimizer("leiden"), seeds).solution
        objective = quality.linearize(solution) if graph.n_arcs else None
        if objective and np.isfinite(objective.penalties[0]):  # an index has no tangent at a trivial result
            solution = _WarmSearch(graph, objective, seeds, solution, earlier_ids, history).run()
        labels, value = quality.batch.rank_by_size(solution), float(quality.evaluate(solution)[0])
    return Partition.from_device(labels, int(solution.counts[0]), graph, value, None)


class _WarmSearch:
    """Alternates anchored runs, in which major communities cannot merge, with significant changes."""

    def __init__(
        self,
        graph: Graph,
        objective: Objective,
        seeds: PerJob,
        cold: Solution,
        earlier_ids: np.ndarray,
        history: Sequence[EarlierGraph],
    ) -> None:
        self._graph, self._objective, self._seeds, self._degrees = graph, objective, seeds, graph.degrees
        self._earlier_ids, self._history = earlier_ids, history
        self._cold, self._cold_labels = cold, self._get_labels(cold)
        self._min_size = compute_min_major_size(np.bincount(self._cold_labels))

    def run(self) -> Solution:
        """Return the first solution that loses at most MAX_LOSS, or else that of the cold run."""
        is_first, cold_value = (self._earlier_ids < 0).all(), self._evaluate(self._cold)
        start = self._cold if is_first else self._optimize(self._split_components(self._complete_labels()))
        solution = self._detach_chance_parts(start)
        if solution is self._cold:
            return solution
        for threshold in np.multiply(THRESHOLDS, compute_noise_factor(self._objective.batch)):
            for round_index in range(MAX_ROUNDS):
                labels, is_free = self._apply_changes(self._get_labels(solution), threshold)
                if round_index and len(is_free) == solution.counts[0] and not is_free.any():
                    break  # the first round runs regardless, to move the former anchors
                candidate = self._optimize(labels, is_free)
                if self._evaluate(candidate) <= self._evaluate(solution):
                    break
                solution = candidate
            if self._evaluate(solution) >= cold_value - MAX_LOSS * abs(cold_value):
                return solution
        return self._cold

    def _get_labels(self, solution: Solution) -> np.ndarray:
        return self._graph.backend.to_host(solution.labels)

    def _evaluate(self, solution: Solution) -> float:
        return float(solution.compute_objective(self._objective.penalties)[0])

    def _complete_labels(self) -> np.ndarray:
        """Give each new vertex the commonest id in its cold community, or a new id if most of that is new."""
        is_known, labels, sizes = self._earlier_ids >= 0, self._cold_labels, np.bincount(self._cold_labels)
        known_counts = np.bincount(labels[is_known], minlength=len(sizes))
        is_continued = known_counts > compute_majority_thresholds(sizes, known_counts)
        ids = np.where(is_continued, self._find_commonest_ids(labels), -1 - np.arange(len(sizes)))
        return np.unique(np.where(is_known, self._earlier_ids, ids[labels]), return_inverse=True)[1]

    def _split_components(self, labels: np.ndarray) -> np.ndarray:
        """Make each connected part a community, since an anchor holds only the part that it is in."""
        device_labels = self._graph.backend.to_device(labels.astype(np.int32))
        return self._get_labels(self._objective.batch.evaluate_labels(device_labels, split=True))

    def _find_commonest_ids(self, labels: np.ndarray) -> np.ndarray:
        """Return the commonest earlier id in each community, or -1 if all its vertices are new."""
        is_known = self._earlier_ids >= 0
        overlaps = count_overlaps(labels[is_known], self._earlier_ids[is_known])
        return np.append(overlaps.columns, -1)[
            find_group_maxima(overlaps.rows, overlaps.counts, labels.max() + 1)
        ]

    def _find_newcomers(self, labels: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """Return whether each cell consists mostly of vertices that have just joined its community."""
        is_known = self._earlier_ids >= 0
        is_member = is_known & (self._earlier_ids == self._find_commonest_ids(labels)[labels])
        thresholds = compute_majority_thresholds(np.bincount(cells), np.bincount(cells, is_known))
        return np.asarray(np.bincount(cells, is_member) <= thresholds)

    def _optimize(self, labels: np.ndarray, is_free: np.ndarray | np.bool_ = np.False_) -> Solution:
        """Anchor each major community, unless it is free, at a vertex of high degree in its largest cell."""
        (communities, _, cell_sizes), cells = find_cells(labels, self._cold_labels)
        sizes = np.bincount(labels)
        largest_cells = find_group_maxima(communities, cell_sizes, len(sizes))
        priorities = self._degrees + len(labels) * (self._earlier_ids >= 0)  # a new vertex may be misplaced
        anchors = find_group_maxima(cells, priorities, len(communities))[largest_cells]
        is_anchored = (sizes >= self._min_size) & ~is_free
        return optimize_anchored(self._objective, labels, anchors[is_anchored], self._seeds)

    def _detach_chance_parts(self, solution: Solution) -> Solution:
        """Detach the parts that only chance edges hold in their community, unless they were so before.

        Among many communities the penalty of a pair is worth only a few edges. A cold run then joins
        unrelated ones, which would hide births and splits, and cause a split when those edges vanish.
        """
        penalty = float(self._objective.penalties[0] * self._cold.pair_weight[0])
        if not 0 < penalty < (weight := MAX_CHANCE_DENSITY * float(self._cold.internal_weight[0])):
            return solution
        labels, parts = (
            self._get_labels(solution),
            optimize_scaled(self._objective, weight / penalty, self._seeds),
        )
        (communities, _, cell_sizes), cells = find_cells(labels, self._get_labels(parts))
        gains = Gains(self._graph, self._objective, cells, communities)
        is_detached = (gains.score_splits() > -MIN_Z_SCORE) & (cell_sizes >= self._min_size)
        is_detached &= np.bincount(labels)[communities] - cell_sizes >= self._min_size
        is_detached &= gains.cut_counts <= MAX_CHANCE_FRACTION * np.bincount(cells, self._degrees)
        is_newcomer = self._find_newcomers(labels, cells)
        if (is_detached & ~is_newcomer).any():
            is_detached &= is_newcomer | find_changed_cuts(self._graph, self._history, cells, communities)[0]
        return self._optimize(_detach(communities, is_detached)[0][cells]) if is_detached.any() else solution

    def _apply_changes(self, labels: np.ndarray, threshold: float) -> tuple[np.ndarray, np.ndarray]:
        """Return labels in which cells are detached to split or move, and which groups are free to merge."""
        (communities, _, _), cells = find_cells(labels, self._cold_labels)
        gains = Gains(self._graph, self._objective, cells, communities)
        thresholds, split_scores = (
            np.where(self._find_newcomers(labels, cells), 0, threshold),
            gains.score_splits(),
        )
        is_split, is_move = split_scores > thresholds, gains.score_moves() > thresholds
        if (is_uncertain := (split_scores > 0) & ~is_split).any():
            is_split |= is_uncertain & find_changed_cuts(self._graph, self._history, cells, communities)[0]
        is_free = ~is_split & (is_move | (gains.score_merges(np.bincount(labels)) > threshold)[communities])
        groups, first_cells = _detach(communities, is_split | is_move)
        return groups[cells], is_free[first_cells]


def _detach(communities: np.ndarray, is_detached: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the group of each cell if each detached one is alone, and the first cell of each group."""
    groups = np.where(is_detached, len(communities) + np.arange(len(communities)), communities)
    _, first_cells, groups = np.unique(groups, return_index=True, return_inverse=True)
    return groups, first_cells
