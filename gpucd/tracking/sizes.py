"""The thresholds that separate communities from fragments, and a majority from a remnant."""

from __future__ import annotations

import numpy as np

MAJOR_SIZE = 10  # a community of this many vertices is always major
LARGE_FRACTION = 0.25  # of the typical size, from which a community is large, and so is major too


def compute_min_large_size(sizes: np.ndarray) -> float:
    """Return the size from which a community is comparable with the typical one."""
    sizes = sizes[sizes > 1].astype(np.int64)
    typical_size = (sizes * sizes).sum() / max(sizes.sum(), 1)  # the mean over the vertices
    return max(float(LARGE_FRACTION * typical_size), 2)


def compute_min_major_size(sizes: np.ndarray) -> float:
    """Return the size below which a community is a fragment, which merges freely and has no events."""
    return min(compute_min_large_size(sizes), MAJOR_SIZE)


def compute_majority_thresholds(sizes: np.ndarray, shared_counts: np.ndarray) -> np.ndarray:
    """Return the count that a majority of each community exceeds.

    A community has `shared_counts` vertices that are also in the other snapshot. If that is fewer than the
    overall turnover predicts, the prediction is used, so that a few remaining vertices are no majority.
    """
    return np.maximum(shared_counts, sizes * (shared_counts.sum() / max(sizes.sum(), 1))) / 2
