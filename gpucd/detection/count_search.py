"""The search for a penalty that gives a requested number of communities."""

from __future__ import annotations

import math

import numpy as np

from gpucd._backend import Array
from gpucd._engine import MAX_PENALTY, Objective, Optimizer, Solution, optimize, split_to_fit
from gpucd._utils.errors import InputWarning, warn
from gpucd._utils.progress import Report, scale_progress, scale_progress_open_ended
from gpucd._utils.seeds import offset_seeds
from gpucd.detection.components import Components, find_components
from gpucd.detection.warm_count_search import search_count_warm
from gpucd.detection.warm_start import starts_warm

MAX_ROUNDS = 16
MIN_PENALTY_RATIO = 1.02  # closer penalties differ by chance alone, so further rounds vary the seed instead
MIN_PENALTY = 2.0**-130  # too small to outweigh any edge


def search_count(
    objective: Objective,
    target: int,
    optimizer: Optimizer,
    seed: int,
    initial_labels: Array | None,
    report: Report,
) -> tuple[Solution, float, int]:
    """Return a solution of a single job with the count nearest to `target`, and its penalty and seed.

    Ties go to the highest `objective`. Each tiny component is one more community, which does not count.
    """
    batch = objective.batch
    components = find_components(batch, target)
    # Without its arcs, each vertex of a tiny component is exactly one community at any penalty.
    tiny_vertex_count = int(components.tiny_sizes.sum())
    if tiny_vertex_count:
        objective = objective._replace(batch=batch.isolate_components(components.is_tiny))
    total_target, arguments = target + tiny_vertex_count, (optimizer, seed, initial_labels, report)
    if starts_warm(batch, optimizer)[0]:
        min_count = components.counted + tiny_vertex_count
        solution, penalty = search_count_warm(objective, total_target, min_count, *arguments)
    else:
        solution, penalty, seed = _bisect_penalty(objective, total_target, *arguments)
    _warn_about_count(target, int(solution.counts[0]) - tiny_vertex_count, components)
    if tiny_vertex_count:
        tiny_label = solution.labels[int(components.is_tiny.argmax())]
        labels = batch.backend.xp.where(components.is_tiny, tiny_label, solution.labels)
        solution = batch.evaluate_labels(labels, split=True)
    return solution, penalty, seed


def _warn_about_count(target: int, count: int, components: Components) -> None:
    """Warn unless the partition has `target` communities in all. `count` excludes the tiny components."""
    sentences, tiny_sizes = [], components.tiny_sizes
    if count != target:
        sentences.append(f"No resolution gave {target:,} communities.")
        if components.counted > target:
            sentences.append(
                "Communities are connected, so there is at least one per component, and the graph has "
                f"{components.counted + len(tiny_sizes):,}."
            )
        sentences.append(f"This partition has {count + len(tiny_sizes):,}, the nearest found.")
    elif len(tiny_sizes):
        sentences.append(f"This partition has {count + len(tiny_sizes):,} communities.")
    if len(tiny_sizes):
        sentences.append(
            f"Tiny components ({len(tiny_sizes):,}, of size up to {tiny_sizes.max():,}) are one community "
            f"each, and do not count toward the {target:,} requested."
        )
    if sentences:
        warn(InputWarning(" ".join(sentences)))


def _bisect_penalty(
    objective: Objective,
    target: int,
    optimizer: Optimizer,
    seed: int,
    initial_labels: Array | None,
    report: Report,
) -> tuple[Solution, float, int]:
    """Try three penalties per round in one batch, between the nearest that gave too few and too many."""
    batch, default_penalty = objective.batch, float(objective.penalties[0]) or 1.0
    lower_bound = upper_bound = None
    best, best_key = None, (-math.inf, 0.0)
    for round_index in range(MAX_ROUNDS):
        penalties = _choose_penalties(default_penalty, lower_bound, upper_bound, round_index)
        seeds, counts = offset_seeds(seed, 3 * round_index + np.arange(3)), np.empty(3, np.int64)
        round_report = scale_progress_open_ended(report, round_index, 3)
        for low, high in split_to_fit(
            batch.backend, batch.vertex_counts.repeat(3), batch.arc_counts.repeat(3)
        ):
            copies = np.zeros(high - low, np.int64)
            labels = None if initial_labels is None else batch.take_vertices(initial_labels, copies)
            probes = Objective(batch.take(copies), penalties[low:high])
            step = scale_progress(round_report, low / 3, high / 3)
            solution = optimize(probes, optimizer, seeds[low:high], labels, step)
            counts[low:high] = solution.counts
            values = solution.compute_objective(default_penalty)
            for job, key in enumerate(zip(-abs(solution.counts - target), values, strict=True)):
                if key > best_key:
                    winner = solution.take(batch.backend, np.array([job]))
                    best, best_key = (winner, penalties[low + job], seeds[low + job]), key
        if best_key[0] == 0:
            break
        if (counts > target).any():
            upper_bound = penalties[counts > target].min()
        low_penalties = penalties[(counts < target) & (penalties < (upper_bound or math.inf))]
        lower_bound = low_penalties.max() if len(low_penalties) else lower_bound
        if upper_bound == MIN_PENALTY or lower_bound == MAX_PENALTY:
            break
    assert best is not None
    return best


def _choose_penalties(
    default_penalty: float, lower_bound: float | None, upper_bound: float | None, round_index: int
) -> np.ndarray:
    stride = 4.0 ** (2 ** min(round_index, 6))
    if lower_bound is None:
        if upper_bound is None:
            return default_penalty * np.array([1 / stride, 1, stride])
        return np.maximum(upper_bound / stride ** np.array([1.5, 1, 0.5]), MIN_PENALTY)
    if upper_bound is None:
        return np.minimum(lower_bound * stride ** np.array([0.5, 1, 1.5]), MAX_PENALTY)
    middle = math.sqrt(lower_bound * upper_bound)
    ratio = max(math.sqrt(math.sqrt(upper_bound / lower_bound)), MIN_PENALTY_RATIO)
    return np.array([middle / ratio, middle, middle * ratio])
