"""The choice among the rows of a resolution profile."""

from __future__ import annotations

import numpy as np

from gpucd.partition import Partition
from gpucd.similarity import compare_many

_WINDOW = np.linspace(-1, 1, 5)  # in octaves of the resolution
_WINDOW_TOLERANCE = 0.25  # how far a sample may lie outside the profile's range
_COMPARED_DECIMALS = 9  # the devices' scores differ by rounding


def choose_row(
    resolutions: np.ndarray, partitions: list[Partition], stabilities: np.ndarray, modularities: np.ndarray
) -> int:
    """Return the row with the highest modularity x stability x persistence, preferring nontrivial ones."""
    rows = np.flatnonzero([1 < partition.n_communities < len(partition) for partition in partitions])
    if not len(rows):
        return int(modularities.round(_COMPARED_DECIMALS).argmax())
    stabilities = np.nan_to_num(stabilities, nan=1).clip(0)  # a single run has no stability
    weights = modularities.clip(0)
    scores = weights * stabilities * _compute_persistences(resolutions, partitions, stabilities, weights)
    keys = -np.round([modularities[rows], scores[rows]], _COMPARED_DECIMALS)
    return int(rows[np.lexsort(keys)[0]])


def _compute_persistences(
    resolutions: np.ndarray, partitions: list[Partition], stabilities: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Return each row's weighted mean correlation with the rows from half to twice its resolution.

    The window has a fixed number of samples, so the result barely depends on the spacing of `resolutions`.
    A row's correlation with itself is its stability.
    """
    octaves = np.log2(resolutions)
    samples = octaves[:, None] + _WINDOW
    neighbors = np.searchsorted((octaves[:-1] + octaves[1:]) / 2, samples)
    is_in_range = abs(samples - samples.clip(octaves[0], octaves[-1])) <= _WINDOW_TOLERANCE
    sample_weights = weights[neighbors] * is_in_range
    correlations = stabilities[neighbors]
    rows, columns = np.nonzero((neighbors != np.arange(len(octaves))[:, None]) & (sample_weights > 0))
    if len(rows):
        first, second = ([partitions[row] for row in side] for side in (rows, neighbors[rows, columns]))
        device = partitions[0].backend.device
        correlations[rows, columns] = compare_many(first, second, paired=True, device=device)
    totals = sample_weights.sum(axis=1)
    return (sample_weights * correlations).sum(axis=1) / np.where(totals > 0, totals, 1)
