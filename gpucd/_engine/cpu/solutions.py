"""Evaluates and ranks the labels of each job, as kernels/labels.cu does."""

import numpy as np

from gpucd._backend.arrays import compute_offsets
from gpucd._backend.cpu.fixed_point import sum_squares
from gpucd._backend.cpu.ranges import add_to_ranges, copy_ranges
from gpucd._backend.limbs import limbs_to_float
from gpucd._engine.cpu.components import find_components
from gpucd._engine.cpu.labels import sum_by_label
from gpucd._engine.level import Level, sum_ranges
from gpucd._engine.solution import Solution
from gpucd._engine.terms import multiply_terms


def evaluate_labels(level: Level, labels: np.ndarray, *, split: bool) -> Solution:
    labels, counts, internal_weights = find_components(level, labels, split)
    offsets = compute_offsets(counts)
    vertex_squares = _sum_self_products(level, level.offsets, level.vertex_weights)
    community_weights = sum_by_label(level, labels, offsets, level.vertex_weights)
    squares = _sum_self_products(level, offsets, community_weights) - vertex_squares
    if level.vertex_weight_squares is None:
        level.vertex_weight_squares = limbs_to_float(vertex_squares)
    return Solution(level.offsets, labels, counts, internal_weights, limbs_to_float(squares) / 2)


def _sum_self_products(level: Level, offsets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return each range's sum as limbs. With two terms it fits the lowest one."""
    if level.term_count == 1:
        return sum_squares(offsets, weights)
    return np.outer(sum_ranges(np, multiply_terms(weights), offsets[:-1], offsets[1:]), [0, 0, 0, 1])


def rank_by_size(level: Level, solution: Solution) -> np.ndarray:
    counts, offsets = solution.counts, compute_offsets(solution.counts)
    sizes = sum_by_label(level, solution.labels, offsets, None)
    keys = add_to_ranges(-sizes, np.arange(len(counts)) << 31, counts)
    ranks = np.empty(len(keys), np.int32)
    ranks[np.argsort(keys, kind="stable")] = copy_ranges(None, 0 * counts, counts)
    return ranks.take(add_to_ranges(solution.labels, offsets[:-1], level.sizes))
