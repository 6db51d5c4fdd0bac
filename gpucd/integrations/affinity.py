"""Decide from the values of a matrix, in any storage order, whether they are weights or distances."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from gpucd._utils.errors import Argument, InputError

WEIGHTS, DISTANCES = "precomputed", "precomputed_nearest_neighbors"
_RELATIVE_TOLERANCE = 1e-6  # entries (i, j) and (j, i) may differ by float32 rounding
_MIRROR_TOLERANCE = 1e-3  # a larger relative difference between (i, j) and (j, i) rules out distances
_MIN_CLOSED_PATHS = 10  # as evidence of a radius-neighbor graph


def infer_affinity(X: Any) -> str:
    """Return the affinity that the values of `X` imply, or raise InputError if both are possible."""
    matrix = sparse.csr_array(X, dtype=np.float64)
    stored, n = matrix.tocoo(), matrix.shape[0]
    is_off_diagonal = stored.row != stored.col
    rows, columns, values = (array[is_off_diagonal] for array in (stored.row, stored.col, stored.data))
    if not len(values) or values.min() == values.max() > 0:
        return WEIGHTS
    tolerance = _RELATIVE_TOLERANCE * values.max()
    if values.max() > 0 and matrix.diagonal().max() >= values.max() - tolerance:
        return WEIGHTS  # a kernel is largest on the diagonal, where a distance is 0
    entries = _Entries(n, rows, columns, values)
    is_one_way = np.isnan(entries.look_up(columns, rows))
    row_lengths = np.diff(matrix.indptr)
    has_equal_rows = row_lengths.min() == row_lengths.max() < n
    if has_equal_rows:
        # In a k-nearest-neighbor graph, if row i lists j but row j omits i, then j is closer to each of its
        # own neighbors than to i. Entry (i, j) thus bounds row j: from above if it is a distance.
        bounds, bounded_rows = values[is_one_way], columns[is_one_way]
        is_distance = (bounds >= entries.get_row_maxima()[bounded_rows] - tolerance).all()
        is_similarity = (bounds <= entries.get_ranked(entries.values, 0)[bounded_rows] + tolerance).all()
        if is_distance != is_similarity:
            return DISTANCES if is_distance else WEIGHTS

    mirrors = columns[is_one_way], rows[is_one_way], values[is_one_way]
    symmetric = _Entries(n, *map(np.append, (rows, columns, values), mirrors))
    if _contradicts_distances(symmetric, entries):
        return WEIGHTS
    # scikit-learn's transformers list each sample as its own neighbor, at distance 0.
    has_stored_zero_diagonal = stored.nnz - len(values) == n and not matrix.diagonal().any()
    if has_stored_zero_diagonal and not is_one_way.any() and (has_equal_rows or _is_radius_graph(symmetric)):
        return DISTANCES
    error = InputError("The entries of ", Argument("X"), " may be weights or distances.")
    error.add_remedy("For weights, pass ", Argument("affinity", WEIGHTS), ".")
    raise error.add_remedy("For distances between neighbors, pass ", Argument("affinity", DISTANCES), ".")


class _Entries:
    """The off-diagonal entries of a matrix, sorted by row, then by value, then by column."""

    def __init__(self, n: int, rows: np.ndarray, columns: np.ndarray, values: np.ndarray) -> None:
        order = np.lexsort((columns, values, rows))
        self.n, self.rows, self.columns, self.values = n, rows[order], columns[order], values[order]
        self.offsets = np.searchsorted(self.rows, np.arange(n + 1))
        self.degrees = np.diff(self.offsets)
        keys = self.rows.astype(np.int64) * n + self.columns
        self._key_order = np.argsort(keys)
        self._keys = keys[self._key_order]

    def look_up(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return the value at each position, or NaN if none is stored."""
        keys = rows.astype(np.int64) * self.n + columns
        indices = np.minimum(np.searchsorted(self._keys, keys), len(self._keys) - 1)
        return np.where(self._keys[indices] == keys, self.values[self._key_order[indices]], np.nan)

    def get_ranked(self, array: np.ndarray, rank: Any) -> np.ndarray:
        """Return the item of `array` for each row's entry of this rank, or 0 if the row has none."""
        has_rank = (rank >= 0) & (rank < self.degrees)
        return np.where(has_rank, array.take(self.offsets[:-1] + rank, mode="clip"), 0)

    def get_row_maxima(self) -> np.ndarray:
        return self.get_ranked(self.values, self.degrees - 1)

    def get_shortest_paths(self) -> list[np.ndarray]:
        """Return the columns and then the values of the two smallest entries of each row that has two."""
        arrays = self.columns, self.values
        return [self.get_ranked(array, rank)[self.degrees > 1] for array in arrays for rank in (0, 1)]


def _contradicts_distances(entries: _Entries, directed: _Entries) -> bool:
    """Return whether no neighbor graph has these distances. `entries` are `directed` and their mirrors."""
    tolerance, radii = _RELATIVE_TOLERANCE * entries.values.max(), directed.get_row_maxima()
    if (
        abs(entries.look_up(entries.columns, entries.rows) - entries.values)
        > _MIRROR_TOLERANCE * entries.values.max()
    ).any():
        return True
    first, second, first_value, second_value = entries.get_shortest_paths()
    lower_bounds = entries.look_up(first, second)
    if not _may_be_neighbor_union(entries):
        # Two points that are not joined are outside the radius of one of them. Duplicate points are an
        # exception, because their zero distance may not be stored.
        may_be_duplicates = (first_value == second_value) & (radii[first] == radii[second])
        may_be_duplicates &= directed.degrees[first] == directed.degrees[second]
        is_open = np.isnan(lower_bounds) & ~may_be_duplicates
        lower_bounds[is_open] = np.minimum(radii[first], radii[second])[is_open]
    upper_bounds = first_value + second_value
    if (entries.values % 1).any():
        # Cosine and squared Euclidean distances satisfy the triangle inequality only for their square roots.
        upper_bounds += 2 * np.sqrt(first_value * second_value)
    return bool((lower_bounds > upper_bounds + tolerance).any())


def _may_be_neighbor_union(entries: _Entries) -> bool:
    """Return whether each entry is among the k smallest of its row or column, for k the minimum degree."""
    radii = entries.get_ranked(entries.values, entries.degrees[entries.degrees > 0].min() - 1)
    bounds = np.maximum(radii[entries.rows], radii[entries.columns])
    return bool((entries.values <= bounds * (1 + _RELATIVE_TOLERANCE)).all())


def _is_radius_graph(entries: _Entries) -> bool:
    """Return whether many paths of two edges are within the radius, and a shorter edge closes each."""
    first, second, first_value, second_value = entries.get_shortest_paths()
    lengths = first_value + second_value
    is_within_radius = lengths < entries.values.max() * (1 - _RELATIVE_TOLERANCE)
    is_closed = entries.look_up(first, second) <= lengths * (1 + _RELATIVE_TOLERANCE)
    return bool(is_within_radius.sum() >= _MIN_CLOSED_PATHS and is_closed[is_within_radius].all())
