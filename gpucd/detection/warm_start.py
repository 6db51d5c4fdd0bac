"""Selects the jobs whose searches continue from earlier runs instead of repeating them from singletons."""

from __future__ import annotations

from gpucd._backend.arrays import PerJob
from gpucd._engine import UNTIL_STABLE, Batch, Optimizer

MAX_COLD_ARCS = 100_000
LOUVAIN = Optimizer(refines=False, iterations=1)  # one cycle, for the intermediate runs


def starts_warm(batch: Batch, optimizer: Optimizer) -> PerJob:
    """Return a mask of the large jobs. With UNTIL_STABLE the caller prefers quality to time, so none is."""
    return (batch.arc_counts > MAX_COLD_ARCS) & (optimizer.iterations != UNTIL_STABLE)
