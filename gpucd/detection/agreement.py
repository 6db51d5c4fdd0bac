"""Correlations among the runs on one graph, in time and memory that are linear in the number of runs."""

from __future__ import annotations

import math
from itertools import pairwise
from statistics import fmean

import numpy as np

from gpucd._backend import Array, Backend
from gpucd.similarity import compare_many

MAX_MEDOID_CANDIDATES = 32
MAX_GROUP_RUNS = 512
_BLOCK_PAIRS = 2**16


def find_medoid(backend: Backend, runs: Array) -> int:
    """Return the index of the row that correlates most with all `runs`, among evenly spaced candidates."""
    step = math.ceil(len(runs) / MAX_MEDOID_CANDIDATES)
    candidates = backend.xp.ascontiguousarray(runs[::step])
    return step * int(compare_many(candidates, runs, device=backend.device).sum(1).round(10).argmax())


def sum_correlations(backend: Backend, runs: Array) -> np.ndarray:
    """Return the sum of the correlations of each row of `runs` with all rows, including itself.

    The time is proportional to ``runs.size * min(runs.shape)``.
    """
    run_count, n = runs.shape
    if run_count > n and run_count**2 > _BLOCK_PAIRS:
        return _sum_inner_products(backend.to_host(runs))
    step = max(1, _BLOCK_PAIRS // run_count)
    blocks = (runs[start : start + step] for start in range(0, run_count, step))
    return np.concatenate([compare_many(block, runs, device=backend.device).sum(1) for block in blocks])


def compute_mean_correlation(backend: Backend, runs: Array) -> float:
    """Return the mean correlation between two distinct rows of `runs`.

    If both dimensions exceed MAX_GROUP_RUNS, only the pairs within groups of at most that many rows count.
    """
    count = len(runs)
    if min(runs.shape) > MAX_GROUP_RUNS:
        bounds = np.linspace(0, count, math.ceil(count / MAX_GROUP_RUNS) + 1).astype(int).tolist()
        return fmean(compute_mean_correlation(backend, runs[low:high]) for low, high in pairwise(bounds))
    if count**2 <= _BLOCK_PAIRS:
        return float(compare_many(runs, runs, device=backend.device)[np.triu_indices(count, 1)].mean())
    return min(1.0, float(sum_correlations(backend, runs).mean() - 1) / (count - 1))


def _sum_inner_products(runs: np.ndarray) -> np.ndarray:
    """Embed each run as a unit vector over vertex pairs, so that correlations are dot products."""
    distinct, inverse, counts = np.unique(runs, axis=0, return_inverse=True, return_counts=True)
    sources, targets = np.triu_indices(runs.shape[1], 1)
    pair_count = len(sources)

    def embed_run(run: np.ndarray) -> np.ndarray:
        is_internal = run.take(sources) == run.take(targets)
        internal_count = int(np.count_nonzero(is_internal))
        if internal_count in (0, pair_count):
            return np.full(pair_count, (1 if internal_count else -1) / math.sqrt(pair_count))
        norm = math.sqrt(internal_count * (pair_count - internal_count) / pair_count)
        return (is_internal - internal_count / pair_count) / norm

    total = sum(count * embed_run(run) for run, count in zip(distinct, counts, strict=True))
    return np.array([(embed_run(run) * total).sum() for run in distinct])[inverse.ravel()]
