"""Reject a model that misses its parameters because a pair of vertices has at most one edge."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from gpucd._utils.errors import Argument, InputError, Text
from gpucd.models.patches import Blocks, concatenate_blocks, within

MAX_DEGREE_LOSS, MAX_MIXING_ERROR = 0.05, 0.02
STRICT_REMEDY = "To accept the difference, pass ", Argument("strict", False), "."


class DegreeSums(NamedTuple):
    """An expected sum of degrees, before and after each probability is capped at 1."""

    requested: float
    capped: float


_NO_EDGES = DegreeSums(0, 0)


def check_capping(
    vertex_count: int, remedy: Text, total: DegreeSums, external: DegreeSums = _NO_EDGES
) -> None:
    """Raise if the mean degree or the mixing is outside its tolerance. `external` is between communities."""
    if not total.requested:
        return
    requested_degree, degree = (value / vertex_count for value in total)
    requested_mu, mu = (part / value if value else 0 for part, value in zip(external, total, strict=True))
    if degree < (1 - MAX_DEGREE_LOSS) * requested_degree or abs(mu - requested_mu) > MAX_MIXING_ERROR:
        problem = (
            f"Samples would have a mean degree of {degree:.3g} or less instead of {requested_degree:.3g}"
        )
        if external.requested:
            problem += f", and mixing {mu:.3g} instead of {requested_mu:.3g}"
        error = InputError(f"{problem}, because edge probabilities are capped at 1.", remedy=remedy)
        raise error.add_remedy(*STRICT_REMEDY)


def sum_degrees(pending: Blocks, weights: np.ndarray) -> DegreeSums:
    """Return the degree sums of weighted blocks, with each triangle as a square that includes its diagonal.

    Blocks are halved until their probabilities are on one side of 1, so only capped pairs add to the cost.
    """
    prefix_sums = np.append(0, np.cumsum(weights))
    # From here on `flags` is the multiplicity: a rectangle also stands for its transpose.
    pending = pending._replace(flags=np.where(pending.row == pending.column, 1, 2))
    requested = capped = 0.0
    while len(pending.row):
        row, height, column, width, scale, multiplicity = pending
        is_capped = scale * weights[row + height - 1] * weights[column + width - 1] >= 1
        is_mixed = ~is_capped & (scale * weights[row] * weights[column] > 1)
        row_sums = prefix_sums[row + height] - prefix_sums[row]
        sums = multiplicity * scale * row_sums * (prefix_sums[column + width] - prefix_sums[column])
        requested += sums[~is_mixed].sum()
        capped += np.where(is_capped, multiplicity * height * width, sums)[~is_mixed].sum()
        pending = _halve_blocks(pending.take(is_mixed))
    return DegreeSums(requested, capped)


def sum_chung_lu_degrees(weights: np.ndarray) -> DegreeSums:
    """Return the degree sums for the probabilities ``w_i * w_j / sum(w)``."""
    pairs = within(np.array([len(weights)]), compute_reciprocal(weights.sum()))
    return sum_degrees(pairs, -np.sort(-weights.astype(np.float64)))


def compute_reciprocal(total: Any) -> Any:
    return 1 / np.maximum(total, 1e-200)


def _halve_blocks(regions: Blocks) -> Blocks:
    row, height, column, width, scale, flags = regions
    row_split, column_split = (
        np.where(height >= width, height // 2, 0),
        np.where(height < width, width // 2, 0),
    )
    first = regions._replace(height=height - row_split, width=width - column_split)
    second = Blocks(
        np.where(row_split, row + first.height, row),
        np.where(row_split, row_split, height),
        np.where(column_split, column + first.width, column),
        np.where(column_split, column_split, width),
        scale,
        flags,
    )
    return concatenate_blocks([first, second])
