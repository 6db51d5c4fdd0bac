"""Louvain runs on the objective of a single job, for callers that adjust its penalty or pin vertices."""

from __future__ import annotations

import numpy as np

from gpucd._backend.arrays import PerJob
from gpucd._engine import Objective, Optimizer, Solution, optimize
from gpucd._utils.progress import ignore_progress

_LOUVAIN = Optimizer(refines=False, iterations=1)


def optimize_scaled(objective: Objective, penalty_factor: float, seeds: PerJob) -> Solution:
    """Run from singletons, with the penalty multiplied by `penalty_factor`."""
    scaled = objective._replace(penalties=objective.penalties * penalty_factor)
    return optimize(scaled, _LOUVAIN, seeds, None, ignore_progress)


def optimize_anchored(
    objective: Objective, labels: np.ndarray, anchors: np.ndarray, seeds: PerJob
) -> Solution:
    """Run from the host `labels`, without merging two communities that each have a vertex in `anchors`."""
    batch, pinned = objective.batch, np.zeros(len(labels), np.uint8)
    pinned[anchors] = 1
    anchored = objective._replace(batch=batch.with_pinned(batch.backend.to_device(pinned)))
    initial_labels = batch.backend.to_device(labels.astype(np.int32))
    return optimize(anchored, _LOUVAIN, seeds, initial_labels, ignore_progress)
