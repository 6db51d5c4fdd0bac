"""Reaches a requested number of communities on a large graph, by a few runs and merges of their result."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gpucd._backend import Array
from gpucd._engine import MAX_PENALTY, Batch, Objective, Optimizer, Solution, merge_communities, optimize
from gpucd._utils.progress import Report, scale_progress, scale_progress_open_ended
from gpucd._utils.seeds import offset_seeds
from gpucd.detection.warm_start import LOUVAIN

MAX_PROBES = 4  # exceeded only until one has enough communities
AIMED_RATIO, MAX_RATIO = 1.15, 1.5  # of a probe's count to the target
MAX_PLATEAU_RATIO = 1.05  # between the counts of consecutive probes
COUNT_ELASTICITY = 0.6  # the count is about proportional to penalty ** COUNT_ELASTICITY
MAX_STRIDE = 16.0  # the factor between penalties, where the count barely changes with them
# Merges are rated at this fraction of the target's penalty, but not below the default one. Lower values gain
# quality at the default penalty, and leave smaller fragments.
MERGE_PENALTY_FRACTION = 0.5


class Probe(NamedTuple):
    penalty: float
    solution: Solution
    net_count: int  # of communities, with all components but one subtracted


def search_count_warm(
    objective: Objective,
    target: int,
    component_count: int,
    optimizer: Optimizer,
    seed: int,
    initial_labels: Array | None,
    report: Report,
) -> tuple[Solution, float]:
    """Return a solution of a single job with the count nearest to `target`, and its penalty."""
    batch, default_penalty = objective.batch, float(objective.penalties[0]) or 1.0
    net_target = max(target - component_count, 0) + 1

    def run_probe(penalty: float, index: int, is_fast: bool) -> Probe:
        step = scale_progress_open_ended(scale_progress(report, 0, 0.8), index, 2)
        seeds = offset_seeds(np.array([seed]), index)
        probed = Objective(batch, np.array([penalty]))
        solution = optimize(probed, LOUVAIN if is_fast else optimizer, seeds, initial_labels, step)
        return Probe(penalty, solution, int(solution.counts[0]) - component_count + 1)

    lower, upper = _bracket_count(run_probe, default_penalty, net_target)
    penalty, solution, _ = upper
    if solution.counts[0] <= target:
        return solution, penalty
    if lower is None:
        # Refinement at the default penalty would undo the merges, so there only vertices move.
        steps = [(penalty * math.sqrt(net_target / upper.net_count), optimizer), (penalty, LOUVAIN)]
    elif upper.net_count > MAX_RATIO * net_target:  # the count jumps, as where planted blocks disintegrate
        penalty, solution = lower.penalty, _detach_parts(batch, lower.solution, solution, target)
        steps = [(penalty, LOUVAIN)]
    else:
        penalty = _interpolate_penalty(lower, upper, net_target)
        steps = [(penalty, optimizer)]

    merge_penalty = max(default_penalty, MERGE_PENALTY_FRACTION * penalty)
    best = merge_communities(batch, solution, target, merge_penalty)
    for index, (step_penalty, step_optimizer) in enumerate(steps):
        # With one pinned vertex in each community, a run cannot lower their count.
        anchored = Objective(batch.with_pinned(_pin_each_community(batch, best)), np.array([step_penalty]))
        seeds = offset_seeds(np.array([seed]), -1 - index)
        step = scale_progress(report, 0.8 + 0.1 * index, 0.9 + 0.1 * index)
        solution = optimize(anchored, step_optimizer, seeds, best.labels, step)
        candidates = best, merge_communities(batch, solution, target, merge_penalty)
        best = max(candidates, key=lambda each: (-each.counts[0], each.compute_objective(default_penalty)[0]))
    return best, penalty


def _bracket_count(
    run_probe: Callable[[float, int, bool], Probe], penalty: float, target: int
) -> tuple[Probe | None, Probe]:
    """Probe from `penalty` upward. Return the last probe below `target`, if any, and the nearest one above.

    If no penalty reaches `target`, the second probe is that at MAX_PENALTY.
    """
    lower: Probe | None = None
    upper, probe_count, is_fast = None, 0, False
    while True:
        previous, probe, probe_count = lower, run_probe(penalty, probe_count, is_fast), probe_count + 1
        # Beyond a plateau of the count, communities disintegrate, and refining them is slow and useless.
        is_fast |= previous is not None and probe.net_count < MAX_PLATEAU_RATIO * previous.net_count
        if probe.net_count < target and penalty < MAX_PENALTY:
            lower = probe
        elif upper is None or probe.net_count < upper.net_count:
            upper = probe
        if upper is None:
            max_log_stride = math.log(MAX_STRIDE) * 2 ** max(probe_count + 1 - MAX_PROBES, 0)
            log_stride = min(_estimate_log_stride(previous, probe, AIMED_RATIO * target), max_log_stride)
            penalty = min(penalty * math.exp(min(log_stride, math.log(MAX_PENALTY))), MAX_PENALTY)
        elif lower is None or upper.net_count <= MAX_RATIO * target or probe_count >= MAX_PROBES:
            return lower, upper
        else:
            # Refining a probe inside the bracket may take a second cycle and gains little after the merges.
            penalty, is_fast = _interpolate_penalty(lower, upper, AIMED_RATIO * target), True


def _estimate_log_stride(previous: Probe | None, probe: Probe, count: float) -> float:
    """Return the logarithm of the factor on the penalty of `probe` at which a power law gives `count`."""
    elasticity = COUNT_ELASTICITY
    if previous is not None:
        elasticity = math.log(probe.net_count / previous.net_count) / math.log(
            probe.penalty / previous.penalty
        )
    return math.log(count / probe.net_count) / elasticity if elasticity > 0 else math.inf


def _interpolate_penalty(lower: Probe, upper: Probe, count: float) -> float:
    return upper.penalty * math.exp(_estimate_log_stride(lower, upper, count))


def _detach_parts(batch: Batch, coarse: Solution, fine: Solution, target: int) -> Solution:
    """Return `coarse` with at least `target` communities, by detaching its smallest overlaps with `fine`."""
    backend, count = batch.backend, int(coarse.counts[0])
    keys = backend.to_host(coarse.labels).astype(np.int64) << 31 | backend.to_host(fine.labels)
    keys, parts, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    part_labels, descending = (keys >> 31).astype(np.int32), np.argsort(-sizes, kind="stable")
    largest_positions = np.unique(part_labels[descending], return_index=True)[1]
    detached = np.delete(descending, largest_positions)[count - target :]
    part_labels[detached] = np.arange(count, target)
    return batch.evaluate_labels(backend.to_device(part_labels[parts]), split=True)


def _pin_each_community(batch: Batch, solution: Solution) -> Array:
    """Return the pinned mask, extended by the vertex of highest degree in each community that has none."""
    backend = batch.backend
    labels, degrees = backend.to_host(solution.labels), backend.to_host(batch.degrees)
    pinned = np.zeros(len(labels), np.uint8) if batch.pinned is None else backend.to_host(batch.pinned).copy()
    keys = np.zeros(solution.counts[0], np.int64)
    np.maximum.at(keys, labels, (pinned.astype(np.int64) << 31 | degrees) << 31 | np.arange(len(labels)))
    pinned[keys & (2**31 - 1)] = 1
    return backend.to_device(pinned)
