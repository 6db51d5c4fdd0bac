"""Divide a model's vertex pairs into patches whose sampling cost is proportional to their edge count."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from gpucd._backend.arrays import compute_offsets
from gpucd._backend.protocol.sampling import TRIANGLE, WEIGHTED, Patches
from gpucd.models.portable_math import compute_hazard

CANDIDATES_PER_CHUNK = 64
# A patch is split if its expected candidates exceed _MAX_CANDIDATE_RATIO * edges + _MAX_EXTRA_CANDIDATES.
_MAX_CANDIDATE_RATIO, _MAX_EXTRA_CANDIDATES = 1.4, 16


class Blocks(NamedTuple):
    """Rectangles and triangles of the adjacency matrix. If WEIGHTED, weights descend along both axes."""

    row: np.ndarray
    height: np.ndarray
    column: np.ndarray
    width: np.ndarray
    scale: np.ndarray  # the probability; in a WEIGHTED block, before it is multiplied by two weights
    flags: np.ndarray

    @property
    def pair_counts(self) -> np.ndarray:
        return np.where(self.flags & TRIANGLE, self.height * (self.height - 1) // 2, self.height * self.width)

    def take(self, index: np.ndarray) -> Blocks:
        return Blocks._make(field[index] for field in self)


def blocks(row: Any, height: Any, column: Any, width: Any, scale: Any, flags: int = 0) -> Blocks:
    """Return rectangular blocks, or triangular ones where ``row == column``. The arguments broadcast."""
    fields = np.atleast_1d(row, height, column, width, scale, flags | TRIANGLE * np.equal(row, column))
    return Blocks._make(np.broadcast_arrays(*fields))


def within(sizes: np.ndarray, scale: Any, flags: int = 0) -> Blocks:
    """Return the triangular block of the pairs inside each community."""
    starts = compute_offsets(sizes)[:-1]
    return blocks(starts, sizes, starts, sizes, scale, flags)


def lay_out(*parts: Blocks, vertices: Any = (), weights: Any = (), labels: Any = ()) -> Patches:
    """Convert blocks to patches. `vertices`, `weights` and `labels` are indexed by row or column."""
    weights = np.array(weights, np.float64)
    merged = concatenate_blocks(parts)
    if len(weights):
        merged = _split_blocks(merged, weights)
    bounds = _get_corner_probabilities(merged, weights, 0)
    order = np.lexsort((merged.column, merged.row))  # so most adjacency rows are generated in sorted order
    order = order[((bounds > 1e-300) & (merged.pair_counts > 0))[order]]
    merged, bounds = merged.take(order), bounds[order]
    pair_counts = merged.pair_counts
    chunk_pairs = -(-pair_counts // np.ceil(bounds * pair_counts / CANDIDATES_PER_CHUNK).astype(np.int64))
    chunk_offsets = compute_offsets(-(-pair_counts // chunk_pairs))
    return Patches(
        chunk_offsets,
        np.stack([merged.row, merged.column, merged.width, pair_counts, chunk_pairs, merged.flags], axis=1),
        np.stack([bounds, 1 / compute_hazard(bounds), merged.scale], axis=1),
        np.array(vertices, np.int32),
        weights,
        np.array(labels, np.int32),
        int(chunk_offsets[-1]),
        float((bounds * pair_counts).sum()),
    )


def concatenate_blocks(parts: Any) -> Blocks:
    return Blocks._make(map(np.concatenate, zip(*parts, strict=True)))


def _get_corner_probabilities(regions: Blocks, weights: np.ndarray, corner: int) -> np.ndarray:
    """Return each block's maximum probability if `corner` is 0, or its minimum if `corner` is 1."""
    scale = regions.scale
    if len(weights):
        rows = regions.row + corner * (regions.height - 1)
        columns = regions.column + corner * (regions.width - 1)
        scale = np.where(regions.flags & WEIGHTED, scale * weights[rows] * weights[columns], scale)
    return np.minimum(scale, 1.0)


def _split_blocks(pending: Blocks, weights: np.ndarray) -> Blocks:
    """Halve the blocks in which thinning would reject too many candidates."""
    finished = []
    while True:
        high, low = (_get_corner_probabilities(pending, weights, corner) for corner in (0, 1))
        needs_split = (high - _MAX_CANDIDATE_RATIO * low) * pending.pair_counts > _MAX_EXTRA_CANDIDATES
        finished.append(pending.take(~needs_split))
        if not needs_split.any():
            return concatenate_blocks(finished)
        row, height, column, width, scale, flags = pending.take(needs_split)
        is_triangle = (flags & TRIANGLE) > 0
        row_ratio = weights[row + height - 1] / weights[row]
        column_ratio = weights[column + width - 1] / weights[column]
        row_split = np.where(row_ratio <= column_ratio, height // 2, 0)
        column_split = np.where(is_triangle | (row_split == 0), width // 2, 0)
        first_height = np.where(row_split, row_split, height)
        first = Blocks(row, first_height, column, np.where(column_split, column_split, width), scale, flags)
        second_column, second_width = column + column_split, width - column_split
        second = Blocks(row + row_split, height - row_split, second_column, second_width, scale, flags)
        off_diagonal = Blocks(row, row_split, second_column, second_width, scale, flags & ~TRIANGLE)
        pending = concatenate_blocks([first, second, off_diagonal.take(is_triangle)])
