"""The overlaps between two partitions, and the one-to-one assignment that maximizes their sum."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np


class Overlaps(NamedTuple):
    """The nonzero cells of a contingency table on the host, sorted by row and then by column."""

    rows: np.ndarray
    columns: np.ndarray
    counts: np.ndarray

    def select(self, selector: np.ndarray) -> Overlaps:
        return Overlaps._make(array[selector] for array in self)


def find_cells(first: np.ndarray, second: np.ndarray) -> tuple[Overlaps, np.ndarray]:
    """Return the overlaps of two arrays of labels in [0, 2 ** 31), and the cell of each entry."""
    keys, cells, counts = np.unique(
        first.astype(np.int64) << 32 | second, return_inverse=True, return_counts=True
    )
    return Overlaps(keys >> 32, keys & 0xFFFFFFFF, counts), cells


def count_overlaps(first: np.ndarray, second: np.ndarray) -> Overlaps:
    return find_cells(first, second)[0]


def find_group_maxima(groups: np.ndarray, values: np.ndarray, group_count: int) -> np.ndarray:
    """Return the index of the first largest value of each group, or -1 for an empty group."""
    maxima = np.full(group_count, values.min(initial=0))
    np.maximum.at(maxima, groups, values)
    candidates = np.flatnonzero(values == maxima[groups])
    indices = np.full(group_count, len(values))
    np.minimum.at(indices, groups[candidates], candidates)
    return np.where(indices < len(values), indices, -1)


def assign_rows(overlaps: Overlaps, row_count: int) -> np.ndarray:
    """Return a distinct column for each row, or -1, such that the sum of the assigned counts is maximal.

    This is the primal-dual method for a perfect matching, on the table joined to its transpose by arcs of
    weight 0. A phase augments along all shortest paths at once, whereas SciPy's sparse solver spends time
    proportional to the number of rows on each path.
    """
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import dijkstra, maximum_bipartite_matching

    assignment = np.full(row_count, -1)
    if not len(overlaps.counts):
        return assignment
    row_ids, rows = np.unique(overlaps.rows, return_inverse=True)
    column_ids, columns = np.unique(overlaps.columns, return_inverse=True)
    columns, size = columns + len(row_ids), len(row_ids) + len(column_ids)
    vertices = np.arange(size, dtype=np.int32)
    tails = np.concatenate([rows, columns, vertices], dtype=np.int32)
    heads = np.concatenate([columns, rows, vertices], dtype=np.int32)
    weights = np.concatenate([overlaps.counts, overlaps.counts, np.zeros(size)])
    maxima = np.zeros(size)
    np.maximum.at(maxima, tails, weights)
    slacks = maxima[tails] - weights  # integers, so they are exact
    while True:
        is_tight = slacks == 0
        tight_arcs = csr_array((is_tight[is_tight], (tails[is_tight], heads[is_tight])), (size, size))
        owners = maximum_bipartite_matching(tight_arcs, "row")  # the tail that is matched to each head
        if owners.min() >= 0:
            break
        # A path continues from a head at its owner. Each free head is a sink, numbered from `size`.
        nodes = np.where(owners >= 0, owners, size + vertices)
        residual = csr_array((slacks, (tails, nodes[heads])), (2 * size, 2 * size))
        distances = dijkstra(residual, indices=np.setdiff1d(vertices, owners), min_only=True)
        distances = np.minimum(distances, distances[np.isfinite(distances)].max())
        slacks += distances[tails] - distances[nodes[heads]]
    column_owners = owners[len(row_ids) :]
    is_assigned = column_owners < len(row_ids)
    assignment[row_ids[column_owners[is_assigned]]] = column_ids[is_assigned]
    return assignment
