"""Monte Carlo p-values, their sequential form, and their combination with analytic bounds."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gpucd._utils.progress import Report, scale_progress

# A bound that stands in for draws is multiplied by this, so that it adds at most 0.1% to the test's level.
BOUND_MULTIPLIER = 1000
MIN_P_VALUE = 1e-12  # a smaller bound would claim more precision than the null models have
TOLERANCE = 1e-12  # a modularity or separation this close to a draw ties with it


class DrawPlan(NamedTuple):
    """The maximum number of null graphs, and whether fewer may decide the test at the level `alpha`."""

    max_count: int
    alpha: float
    is_sequential: bool


def compute_p_values(draws: np.ndarray, observed: Any, tolerance: float = TOLERANCE) -> np.ndarray:
    """Return the Monte Carlo p-value of each of `observed`, which counts as one draw."""
    return (1 + len(draws) - np.searchsorted(np.sort(draws), observed - tolerance)) / (1 + len(draws))


def compute_p_value(draws: np.ndarray, observed: float, tolerance: float = TOLERANCE) -> float:
    """Return the Monte Carlo p-value of `observed`; NaN without draws."""
    return float(compute_p_values(draws, observed, tolerance)) if len(draws) else math.nan


def convert_bound(bound: float) -> float:
    """Return the p-value that a tail `bound` establishes beside a Monte Carlo test of the same hypothesis."""
    return min(max(BOUND_MULTIPLIER * bound, MIN_P_VALUE), 1.0)


def draw_sequentially(
    sample: Callable[[slice, Report], np.ndarray],
    observed: float,
    plan: DrawPlan,
    first_count: int,
    report: Report,
) -> np.ndarray:
    """Return ``sample(slice(plan.max_count))``, up to the draw that rules out a significant `observed`.

    This is the rule of Besag and Clifford, under which `compute_p_value` stays valid. The statistic is the
    last column of a draw. Batches double from `first_count` draws, and do not affect the result.
    """
    max_exceedances = math.floor(plan.alpha * (plan.max_count + 1) + 1e-9) if plan.is_sequential else math.inf
    batches: list[np.ndarray] = []
    start = 0
    while True:
        stop = min(max(2 * start, first_count), plan.max_count) if plan.is_sequential else plan.max_count
        batches.append(
            sample(slice(start, stop), scale_progress(report, start / plan.max_count, stop / plan.max_count))
        )
        draws, start = np.concatenate(batches), stop
        exceedance_counts = np.cumsum(draws.reshape(stop, -1)[:, -1] >= observed - TOLERANCE)
        if stop == plan.max_count or exceedance_counts[-1] >= max_exceedances:
            return draws[: np.searchsorted(exceedance_counts, max_exceedances) + 1]
